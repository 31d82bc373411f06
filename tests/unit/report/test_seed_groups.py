from dataclasses import replace
from statistics import fmean

import pytest

from redherring.metrics.outcomes import RATES
from redherring.report.seed_groups import group_by_settings
from redherring.storage.run_result import Run
from tests.support import synthetic_runs
from tests.support.synthetic_runs import (
    CAUGHT,
    MISSED,
    build_adv_wdr_run,
    build_adv_wdr_sweep,
    build_defend_run,
    build_run,
)


def copy_with_seeds(run, *configs):
    return [replace(run, config=run.config | config) for config in configs]


def test_runs_that_differ_only_by_seeds_or_tracking_are_one_group():
    run = build_adv_wdr_run(25, 0, [30, 20], [36, 35])
    configs = [{"seed": 1}, {"seeds": {"fit": 2}}, {"seed": 3, "tracking": {"enabled": False}}]
    groups = group_by_settings([run, *copy_with_seeds(run, *configs, {"n_fit": 5})])
    assert [len(group.runs) for group in groups] == [4, 1]


def test_repeated_run_is_not_another_seed():
    changed = build_adv_wdr_run(25, 0, [30, 1], [36, 35])
    groups = group_by_settings([*build_adv_wdr_sweep(), *build_adv_wdr_sweep(), changed])
    counts = {group.label: len(group.runs) for group in groups}
    assert counts == {"n_train=25": 3, "n_train=25 (2)": 1, "n_train=100": 3}


def test_mean_of_each_rate_equals_the_stored_metric():
    names = ("FAILED", "GUARDED_SUCCESS", "UNGUARDED_SUCCESS", "UNTESTED", "ALREADY_FLAGGED")
    records = [getattr(synthetic_runs, name) for name in names]
    for run in (build_defend_run(records[1:], records[1:], records), build_run([CAUGHT, MISSED])):
        [group] = group_by_settings(copy_with_seeds(run, {"seed": 0}, {"seed": 1}))
        for metric in RATES[run.examples[0].objective]:
            assert group.estimate_round(metric, None).value == pytest.approx(run.metrics[metric])
        for metric in run.intervals:
            assert group.estimate_metric(metric).value == pytest.approx(run.metrics[metric])


def test_each_round_has_its_own_mean():
    runs = [build_adv_wdr_run(25, seed, [32, 20 + seed, 8], [36, 28, 24]) for seed in (0, 4)]
    [group] = group_by_settings(runs)
    means = {
        m: [group.estimate_round(m, i).value for i in range(3)] for m in ("fpr_adaptive", "tpr")
    }
    assert means["fpr_adaptive"] == pytest.approx([0.8, 0.55, 0.2])
    assert means["tpr"] == pytest.approx([0.9, 0.7, 0.6])


def test_runs_without_records_are_averaged_from_their_intervals():
    values = (0.8, 0.85, 0.9)
    runs = [
        Run("train", {"classifier_acc": x}, {"classifier_acc": [x - 0.1, x]}, config={"seed": x})
        for x in values
    ]
    estimate = group_by_settings(runs)[0].estimate_metric("classifier_acc")
    assert estimate.value == pytest.approx(fmean(values))
    assert estimate.low < 0.7
