from dataclasses import dataclass, replace

import numpy as np
import pytest

from redherring.attacks.redherring import RedHerring
from redherring.core.errors import DataError
from redherring.defenses.confidence_check import ConfidenceCheck
from redherring.detectors.fgws import FGWS
from redherring.detectors.rsv import RSV
from redherring.tasks.text import commands
from redherring.tasks.text.fitting import collect_fit_inputs, fit_defended_detector, fit_detector
from redherring.tasks.text.setup import prepare_run


def test_fgws_respects_max_fpr_on_the_fit_part(experiment, mask_model):
    setup = prepare_run(experiment(detector=FGWS(vectors=mask_model)))
    fitted = fit_detector(setup)
    verdicts = fitted.load(setup.classifier, 0)(collect_fit_inputs(setup).evidence.clean)
    assert len(verdicts) == 60
    assert 0 < sum(verdict.score > fitted.state["gamma"] + 1e-5 for verdict in verdicts) <= 6


def test_random_detector_is_attacked_and_evaluated_with_different_seeds(experiment):
    seeds = []

    @dataclass(frozen=True, kw_only=True)
    class SeedRecordingRSV(RSV):
        def load(self, state, classifier, seed):
            seeds.append(seed)
            return super().load(state, classifier, seed)

    commands.run_attack(experiment(detector=SeedRecordingRSV(votes=3), n_score=0))
    assert seeds == [0, 1, 0]


def test_too_few_real_attacks_error_names_n_fit(experiment):
    with pytest.raises(DataError, match=r"Only \d real attacks .* from 6 fit .* Raise n_fit"):
        commands.run_attack(experiment(n_fit=6))


def test_confidence_check_retains_nine_tenths_of_the_catches(experiment):
    setup = prepare_run(experiment(defense=ConfidenceCheck()))
    _, attacked = collect_fit_inputs(setup).evidence.real_attacks()

    def find_flagged_indices(fitted):
        verdicts = fitted.load(setup.classifier, 0)(attacked)
        return {index for index, verdict in enumerate(verdicts) if verdict.flagged}

    catches = find_flagged_indices(fit_detector(setup))
    retained = find_flagged_indices(fit_defended_detector(setup))
    assert retained < catches
    assert len(retained) == np.ceil(0.9 * len(catches))


def test_defend_reuses_the_cached_attack_and_reports_both_detectors(experiment, monkeypatch):
    baseline = commands.run_attack(experiment())
    searched_texts, search = [], RedHerring.search

    def record_search(self, example, oracle):
        searched_texts.append(example.text)
        return search(self, example, oracle)

    monkeypatch.setattr(RedHerring, "search", record_search)
    run = commands.run_defend(replace(experiment(), defense=ConfidenceCheck(confidence=0.0)))
    assert run.tables["undefended"] == baseline.examples
    assert sorted(searched_texts) == sorted(record.edited.original for record in run.examples)
    assert run.metrics["undefended_fpr_after"] == baseline.metrics["fpr_after"] > 0
    assert [run.metrics[name] for name in ("fpr_replayed", "fpr_adaptive", "tpr")] == [0, 0, 0]
    curve = run.curves["confidence_check"]
    assert curve["red_herring_texts"][-1] == pytest.approx(1 - baseline.metrics["fpr_after"])
