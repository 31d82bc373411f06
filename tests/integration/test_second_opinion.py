import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from redherring import load_detector
from redherring.core.errors import (
    ConfigError,
    ModelError,
)
from redherring.defenses.second_opinion import SecondOpinion
from redherring.metrics.text import compute_best_triage_error, is_catch
from redherring.storage.files import read_json
from redherring.storage.run_result import Run
from redherring.tasks.text.fitting import fit_defended_detector
from redherring.tasks.text.setup import prepare_run
from tests.support import tiny

NO_ATTACK = {"attack.mask_model": None, "attack.budget": None}


def compute_triage_error(false_alarms, catches, max_confidence):
    """Average the fractions of false alarms kept and of catches cleared, from confidences."""
    kept_fraction = np.mean(np.array(false_alarms) <= max_confidence)
    return (kept_fraction + np.mean(np.array(catches) > max_confidence)) / 2


def test_finetuned_second_model_is_copied_to_the_run_directory(
    tiny_cli, cli, checkpoint, empty_cache
):
    bases = f"defense.bases=[{checkpoint(seed=1)},{checkpoint('roberta')}]"
    defense = ["detector=wdr", "defense=second_opinion", bases, "defense.max_steps=3"]
    defense += ["precision=fp32", "fit_precision=fp32"]
    assert tiny_cli("train", *defense, "hydra.run.dir=run", **NO_ATTACK)[0] == 0
    assert read_json(Path("run/defense_model/config.json"))["model_type"] == "roberta"
    assert tiny_cli("defend", *defense, "hydra.run.dir=defended")[0] == 0
    run = Run.load(Path("defended"))
    assert 0 < run.metrics["fpr_replayed"] < run.metrics["undefended_fpr_after"]
    false_alarms = [r.after.confidence for r in run.tables["undefended"] if r.is_false_alarm]
    catches = [r.after.confidence for r in run.tables["undefended_real_attacks"] if is_catch(r)]
    expected_error = min(
        compute_triage_error(false_alarms, catches, c) for c in (0, *false_alarms, *catches)
    )
    assert run.metrics["triage_error_best_c"] == pytest.approx(expected_error)
    assert run.metrics["triage_error"] < 0.5  # 0.5 is the error of keeping every flag, or none
    shutil.rmtree(empty_cache)
    assert cli("verify", "run")[0] == 0
    with pytest.raises(ModelError, match="no longer in"):
        load_detector("defended")([example.text for example in tiny.DEMO.eval])


def test_classifier_is_refused_as_its_own_second_model(experiment, checkpoint):
    setup = prepare_run(experiment(defense=SecondOpinion(checkpoint=checkpoint())))
    with pytest.raises(ConfigError, match="is the classifier itself"):
        fit_defended_detector(setup)


CONFIDENCES = st.lists(st.sampled_from([0.5, 0.6, 0.9, 0.99, 1.0]), min_size=1, max_size=9)


@given(CONFIDENCES, CONFIDENCES)
def test_best_triage_error_is_the_minimum_over_thresholds(false_alarms, catches):
    errors = [compute_triage_error(false_alarms, catches, c) for c in (0, 0.5, 0.6, 0.9, 0.99, 1.0)]
    assert compute_best_triage_error(false_alarms, catches) == pytest.approx(min(errors))
