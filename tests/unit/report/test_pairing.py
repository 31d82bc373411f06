from pathlib import Path

import pytest

from redherring import ConfigError, compare_runs
from tests.support.synthetic_runs import (
    CAUGHT,
    FAILED,
    GUARDED_SUCCESS,
    UNTESTED,
    build_adv_wdr_sweep,
    build_run,
    number_records,
)


def save_run(directory, records, first_index=0, **settings):
    """Save a run whose texts are numbered from `first_index`."""
    run = build_run(number_records(records, first_index), [CAUGHT])
    run.config |= settings
    run.save(Path(directory))


def test_fewer_false_alarms_on_the_same_texts_are_better(cli):
    save_run("a", [GUARDED_SUCCESS] * 12 + [FAILED] * 8, n_fit=1)
    save_run("b", [FAILED] * 10 + [GUARDED_SUCCESS] * 3 + [FAILED] * 7, n_fit=2)
    [comparison] = compare_runs("a", "b")
    main, clean, *_ = comparison.differences
    assert (main.metric, main.baseline, main.value) == ("fpr_after", 0.6, -0.45)
    assert (main.verdict, clean.verdict) == ("better", "unclear")
    assert [[r.id for r in rs] for rs in (main.fixed, main.regressed)] == [[*range(10)], [12]]
    assert compare_runs("b", "a")[0].differences[0].verdict == "worse"
    status, output = cli("compare", "a", "b")
    assert status == 0
    for line in ("n_fit=1 -> 2", "Regressed in fpr_after: 1 of 20", "[+so+] [red]text 12"):
        assert line in output


def test_text_that_one_run_could_not_test_is_not_counted_as_fixed():
    save_run("a", [GUARDED_SUCCESS] * 20)
    save_run("b", [UNTESTED] * 15 + [GUARDED_SUCCESS] * 5)
    main = compare_runs("a", "b")[0].differences[0]
    assert (main.text_count, main.fixed, main.verdict) == (5, [], "unclear")


def test_sweeps_are_paired_by_their_settings():
    for sweep, sizes in (("a", (1, 2)), ("b", (2, 1))):
        for index, size in enumerate(sizes):
            save_run(f"{sweep}/{index}", [FAILED] * 5, n_fit=size, name=sweep)
    assert [c.baseline_directories[0].name for c in compare_runs("a", "b")] == ["1", "0"]


def test_runs_that_cannot_be_paired_say_why(cli):
    save_run("a/0", [FAILED] * 5, n_fit=1)
    save_run("a/1", [FAILED] * 5, n_fit=2)
    save_run("b/0", [FAILED] * 5, first_index=3)
    save_run("b/1", [CAUGHT] * 5)
    save_run("b/2", [FAILED] * 5, n_fit=3)
    expected = ["no baseline run has its texts", "flips the classifier", "equally similar"]
    for comparison, reason in zip(compare_runs("a", "b"), expected, strict=True):
        assert reason in comparison.unpaired_reason
    status, output = cli("compare", "a", "b")
    assert (status, output.count("cannot be paired")) == (1, 3)


def test_run_is_not_compared_with_itself():
    save_run("a", [FAILED])
    with pytest.raises(ConfigError, match="also in the baseline"):
        compare_runs("a", "a")


def test_sweeps_are_compared_over_the_seeds_that_they_share(cli):
    for index, run in enumerate(build_adv_wdr_sweep()[1:]):
        run.save(Path(str(run.config["defense"]["n_train"]), str(index)))
    [comparison] = compare_runs("25", "100")
    main = comparison.differences[0]
    assert (main.seed_count, main.text_count, len(main.fixed)) == (2, 80, 24)
    assert (main.value, main.verdict) == (pytest.approx(-0.3), "better")
    assert comparison.changed_settings == {"defense.n_train": ("25", "100")}
    output = cli("compare", "25", "100")[1]
    assert "Over 2 seeds, this setting is better than the baseline" in output
    assert "no baseline run on their texts: 1" in output


def test_seeds_that_disagree_give_no_verdict_although_one_pair_would():
    for seed, fixed_count in enumerate((40, 2, 15)):
        save_run(f"a/{seed}", [GUARDED_SUCCESS] * 40, 40 * seed, seed=seed)
        records = [FAILED] * fixed_count + [GUARDED_SUCCESS] * (40 - fixed_count)
        save_run(f"b/{seed}", records, 40 * seed, seed=seed)
    assert compare_runs("a/0", "b/0")[0].differences[0].verdict == "better"
    assert compare_runs("a", "b")[0].differences[0].verdict == "unclear"


def test_seeds_that_share_their_texts_are_paired_by_seed():
    for sweep, seeds in (("a", (0, 1)), ("b", (1, 0))):
        for index, seed in enumerate(seeds):
            records = [GUARDED_SUCCESS if seed else FAILED] * 5
            save_run(f"{sweep}/{index}", records, seeds={"sample": 0, "fit": seed})
    main = compare_runs("a", "b")[0].differences[0]
    assert (main.seed_count, main.fixed, main.regressed) == (2, [], [])


def test_comparison_with_an_inconclusive_run_has_no_verdict(cli):
    save_run("a", [GUARDED_SUCCESS] * 40)
    save_run("b", [UNTESTED] * 20 + [FAILED] * 20)
    output = cli("compare", "a", "b")[1]
    assert "There is no verdict" in output
    assert "20 of 40 texts were left untested" in output


def test_text_whose_detector_query_failed_is_reported_and_not_counted_as_fixed(cli):
    save_run("a", [GUARDED_SUCCESS] * 20)
    save_run("b", [GUARDED_SUCCESS.mark_as_error()] * 2 + [GUARDED_SUCCESS] * 18)
    main = compare_runs("a", "b")[0].differences[0]
    assert (main.text_count, main.fixed) == (18, [])
    assert "left out of every figure: 2 in this setting" in cli("compare", "a", "b")[1]
