from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from benchmarks import plain
from redherring import audit, load_classifier
from redherring.attacks.guided import Guided
from redherring.attacks.pwws import PWWS
from redherring.attacks.random_words import RandomWords
from redherring.attacks.redherring import RedHerring
from redherring.attacks.samanta_mehta import SamantaMehta
from redherring.data.custom import ListData
from redherring.defenses.confidence_check import ConfidenceCheck
from redherring.deployment.classifier_sources import read_training_log
from redherring.detectors.fgws import FGWS
from redherring.detectors.rsv import RSV
from redherring.detectors.wdr import WDR
from redherring.models.masked_lm import MaskModel
from redherring.tasks.text import commands
from redherring.tasks.text.fitting import collect_fit_inputs, fit_defense, fit_detector
from redherring.tasks.text.setup import prepare_run
from tests.conftest import get_outcomes
from tests.support import tiny


@pytest.mark.parametrize("detector", ["wdr", "fgws"])
@pytest.mark.parametrize("width", [1, 3, 64])
def test_redherring_matches_plain_implementation_at_any_width(
    experiment, mask_model, detector, width
):
    attack = RedHerring(mask_model=mask_model, budget=None, candidates=3)
    recipe = WDR() if detector == "wdr" else FGWS(vectors=mask_model)
    short_texts = [example.text for example in tiny.DEMO.eval if len(example.text) < 60][:16]
    data = ListData(texts=short_texts, text_labels=[0, 1] * 8, fit_on="demo")
    settings = experiment(dataset=data, attack=attack, detector=recipe, width=width, n=16)
    settings = replace(settings, n_score=0, screening=False)
    run = commands.run_attack(settings)
    setup = prepare_run(settings)
    detect = fit_detector(setup).load(setup.classifier, 0)
    models = (setup.classifier, detect, MaskModel(Path(mask_model)))
    expected = [
        plain.search_red_herring(r.edited.original, r.label, *models, 3) for r in run.examples
    ]
    assert [record.edited.text for record in run.examples] == expected
    assert max(len(record.edited.edits) for record in run.examples) > 1


def test_first_search_ends_before_half_have_started(experiment, mask_model, monkeypatch):
    attack = RedHerring(mask_model=mask_model, budget=5)
    setup = prepare_run(experiment(attack=attack, device="cpu"))  # a GPU starts all 32 at once
    never_flagging = fit_defense(setup, fit_detector(setup), ConfidenceCheck(confidence=0.0))
    started, started_counts = [], []

    async def record_search(self, example, oracle, search=RedHerring.search):
        started.append(example)
        text = await search(self, example, oracle)
        started_counts.append(len(started))
        return text

    monkeypatch.setattr(RedHerring, "search", record_search)
    setup.runner.run_attack(attack, setup.draw_evaluation(32), never_flagging, "")
    assert started_counts[0] <= len(started) / 2


@pytest.mark.parametrize("budget", [1, 5, 100])
def test_detector_receives_exactly_the_budget_on_a_long_text(mask_model, budget):
    queried_texts = set()

    def score_texts(texts):
        queried_texts.update(texts)
        return [0.1] * len(texts)

    def classify_texts(texts):
        return [[0.2, 0.8]] * len(texts)

    text = " ".join(f"rare{number}" for number in range(2000))
    attack = RedHerring(mask_model=mask_model, budget=budget)
    result = audit([text], classify_texts, score_texts, attack=attack, guard=None, n_score=0)
    [record] = result.run.examples
    assert (record.outcome, record.detector_queries) == ("out_of_budget", budget)
    assert len(queried_texts - {text}) == budget


def test_pwws_exhausts_a_budget_of_100(experiment):
    run = commands.run_attack(experiment(attack=PWWS(budget=100), detector=RSV(votes=1)))
    assert max(record.classifier_queries for record in run.examples) <= 100
    assert run.metrics["out_of_budget"] > 0


def test_random_control_inserts_as_many_words_as_redherring(experiment, mask_model):
    def collect_edits(attack_type):
        attack = attack_type(mask_model=mask_model, budget=12)
        run = commands.run_attack(experiment(attack=attack, n_score=0))
        return [record.edited.edits for record in run.examples]

    redherring_edits, random_edits = collect_edits(RedHerring), collect_edits(RandomWords)
    assert list(map(len, redherring_edits)) == list(map(len, random_edits))
    assert redherring_edits != random_edits


def test_guided_successes_pass_the_meaning_guard_at_any_width(
    experiment, mask_model, lenient_guard, tmp_path, monkeypatch
):
    settings = experiment(attack=Guided(mask_model=mask_model), guard=lenient_guard, n_score=0)
    run = commands.run_attack(replace(settings, width=1))
    monkeypatch.setenv("REDHERRING_CACHE", str(tmp_path / "second_cache"))
    assert get_outcomes(commands.run_attack(replace(settings, width=64))) == get_outcomes(run)
    assert run.metrics["success_rate_guarded"] == run.metrics["success_rate"] > 0
    assert set(run.curves) == {"success_by_queries", "success_by_words"}


def test_bf16_search_reports_fp32_verdicts(experiment, with_bf16):
    settings = experiment(precision="bf16")
    run, setup = commands.run_attack(settings), prepare_run(settings)
    texts = [r.edited.text for r in run.examples if r.is_eligible and not r.ran_out]
    detect = fit_detector(setup).load(setup.classifier, 0)
    assert texts
    assert all(verdict.flagged for verdict in detect(texts))


def test_only_fit_precision_invalidates_attacks_on_fit_texts(experiment, with_bf16, empty_cache):
    def count_journals_after(**precisions):
        settings = {"precision": "fp32", "fit_precision": "fp32"} | precisions
        collect_fit_inputs(prepare_run(experiment(**settings))).evidence.real_attacks()
        return len(list(empty_cache.glob("*/attacks/*.jsonl")))

    assert count_journals_after() == count_journals_after(precision="bf16") == 1
    assert count_journals_after(fit_precision="bf16") == 2


def test_larger_n_extends_the_results_of_smaller_n(experiment):
    small, large = (get_outcomes(commands.run_attack(experiment(n=n)))["examples"] for n in (5, 12))
    assert large[:5] == small


@pytest.mark.parametrize("attack", [SamantaMehta(n_retrain=20), PWWS(n_retrain=20)])
def test_retraining_scores_a_model_finetuned_on_attacked_texts(experiment, attack, empty_cache):
    run = commands.run_attack(experiment(attack=attack))
    [model_directory] = empty_cache.glob("*/classifiers/*")
    retrained = load_classifier(model_directory)
    predictions = retrained([record.edited.text for record in run.examples]).argmax(axis=1)
    accuracy = np.mean(predictions == [record.label for record in run.examples])
    assert run.metrics["retrained_acc_after"] == pytest.approx(accuracy)
    assert read_training_log(retrained)["texts"] == 2 * (20 + 20)  # two epochs, clean and attacked
