"""Searches that estimate most of their queries."""

from dataclasses import dataclass

import pytest

from redherring import load_classifier
from redherring.attacks.pwws import PWWS
from redherring.core.types import Example, verdicts
from redherring.defenses.adv_wdr import AdvWDR
from redherring.defenses.confidence_check import ConfidenceCheck
from redherring.deployment.fitted_detector import FittedDetector
from redherring.detectors import wdr
from redherring.detectors.wdr import WDR
from redherring.models.backends import windowed
from redherring.tasks.text import commands
from redherring.tasks.text.real_attacks import choose_fit_attack
from redherring.tasks.text.setup import prepare_run


@dataclass(frozen=True, kw_only=True)
class InvertedWDR(WDR):
    def load(self, state, classifier, seed):
        detect = super().load(state, classifier, seed)
        return lambda texts: [v._replace(flagged=not v.flagged) for v in detect(texts)]


@pytest.mark.parametrize("defense", [None, AdvWDR(n_train=5)])
def test_screening_saves_rows_of_a_search_that_spends_its_budget(experiment, defense, monkeypatch):
    monkeypatch.setattr(wdr, "verdicts", lambda _, scores: verdicts(scores > 1, scores))
    screened, exact = (
        commands.run_attack(experiment(screening=screening, defense=defense, n=4, n_score=0))
        for screening in (True, False)
    )
    assert screened.metrics["classifier_rows"] < 0.7 * exact.metrics["classifier_rows"]


def test_screened_pwws_flips_the_same_texts(experiment, monkeypatch):
    monkeypatch.setattr(windowed, "MIN_ROW_TOKENS", windowed.WINDOW_TOKENS)
    results = []
    for screening in (True, False):
        setup = prepare_run(experiment(screening=screening))
        results.append(setup.runner.run_attack(PWWS(), setup.draw_evaluation(30), None, ""))
    screened, exact = results
    assert screened.rows_per_text != exact.rows_per_text
    pairs = list(zip(screened.records, exact.records, strict=True))
    assert sum(a.is_success == b.is_success for a, b in pairs) >= 27


def test_screening_saves_queries_on_fit_sentences_and_flips_as_many(experiment):
    results = []
    for screening in (True, False):
        setup = prepare_run(experiment(screening=screening))
        examples = setup.sampler.draw_fit(40)
        attack = choose_fit_attack(setup.experiment, examples)
        results.append(setup.runner.run_attack(attack, examples, None, ""))
    screened, exact = results
    assert screened.rows_per_text < 0.8 * exact.rows_per_text
    counts = [sum(record.is_success for record in result.records) for result in results]
    assert counts[0] == pytest.approx(counts[1], abs=2)


def test_fit_attack_on_long_texts_is_pwws_itself(experiment):
    assert choose_fit_attack(experiment(), [Example(0, "word " * 31, 0)]) == PWWS()


@pytest.mark.parametrize(("recipe", "defense"), [(InvertedWDR(), None), (WDR(), ConfidenceCheck())])
def test_changed_detector_does_not_inherit_an_estimator(checkpoint, recipe, defense):
    fitted = FittedDetector(recipe, {}, defense)
    assert fitted.load_estimator(load_classifier(checkpoint())) is None
