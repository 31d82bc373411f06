import importlib
import pkgutil
from pathlib import Path

import pytest

import studies
from benchmarks.common import compose_experiment
from redherring.metrics.statistics import Rate
from studies.bootstrap import compute_weighted_mean, format_estimate
from studies.generated_sections import DOCS_DIRECTORY
from studies.reproduce import page
from studies.reproduce.cells import add_result, list_cells, read_results
from studies.reproduce.claims import CLAIMS, Estimate

DROP_CLAIM, _, FGWS_CLAIM, SHORT_TEXT_CLAIM, *_ = CLAIMS


def build_row(drop, n=100, dataset="rt", detector="fgws", run=""):
    options = {"dataset": dataset, "classifier": "t5", "detector": detector, "run": run}
    return options | {"attack": "redherring", "defense": "none", "n": n, "fpr_increase": drop}


def test_page_shows_the_stored_results():
    markdown = (DOCS_DIRECTORY / "reproduction.md").read_text("utf-8")
    assert page.fill_sections(markdown, read_results()) == markdown


def test_every_attack_cell_is_a_valid_experiment():
    attacks = [cell.split()[1:] for cell in list_cells() if cell.startswith("attack")]
    assert {compose_experiment("experiment=reproduce", *cell).n for cell in attacks} == {
        20,
        50,
        100,
    }


def test_cell_replaces_its_own_row_and_keeps_the_others(tmp_path):
    path, (first, second, *_) = tmp_path / "results.csv", list_cells()
    for row in ({"run": second, "a": "1"}, {"run": first, "a": "2"}, {"run": first, "b": "3"}):
        add_result(row, path)
    assert read_results(path) == [
        {"run": first, "a": "", "b": "3"},
        {"run": second, "a": "1", "b": ""},
    ]


@pytest.mark.parametrize(
    ("rows", "verdict"),
    [
        ([], "Not measured"),
        ([build_row(0.5)], "Held"),
        ([build_row(0.3, n=10)], "Inconclusive"),
        ([build_row(0.5), build_row(0.6), build_row(0.05)], "Failed"),
    ],
)
def test_verdict_follows_the_intervals(rows, verdict):
    assert DROP_CLAIM.decide_verdict(rows) == verdict


@pytest.mark.parametrize("limit", ["attack.budget=50", "dataset.max_words=100"])
def test_runs_are_compared_only_without_limits(limit):
    rows = [
        build_row(0.8),
        build_row(0.3, detector="wdr"),
        build_row(0.1, dataset="imdb", run=limit),
    ]
    assert [e.value for e in FGWS_CLAIM.compute_estimates(rows)] == [pytest.approx(0.5)]
    assert SHORT_TEXT_CLAIM.decide_verdict(rows) == "Not measured"
    assert SHORT_TEXT_CLAIM.decide_verdict([*rows, build_row(0.1, dataset="ag_news")]) == "Held"


def test_difference_has_newcombes_interval():
    first, second = (Estimate(r.value, *r.interval) for r in (Rate(56, 70), Rate(48, 80)))
    assert first - second == pytest.approx((0.2, 0.0524, 0.3339), abs=1e-4)


def test_note_marks_its_rows_and_claims_until_the_cells_are_run_again():
    path, template = Path("results.csv"), "<!-- generated claims --><!-- end -->"
    rows = [{**row, "note": ""} for row in read_results()]
    ablated = next(row for row in rows if row["attack"] == "detector_only")
    for row in (*rows, ablated | {"note": "Outdated."}):
        add_result(row, path)
    lines = page.fill_sections(template, read_results(path)).splitlines()
    claim_line, note_line = [line for line in lines if "†" in line]
    assert ("detector-only" in claim_line, note_line) == (True, "† Outdated.")
    add_result({name: value for name, value in ablated.items() if name != "note"}, path)
    assert "†" not in page.fill_sections(template, read_results(path))


@pytest.mark.parametrize(
    "module", list(pkgutil.walk_packages(studies.__path__, "studies.")), ids=lambda m: m.name
)
def test_study_imports(module):
    assert importlib.import_module(module.name).__doc__


def test_bootstrap_interval_of_a_mean_matches_the_normal_approximation():
    values = {text_id: text_id % 2 for text_id in range(100)}
    ids = {"rt": list(values), "sst2": [1, 2, 3]}
    estimate = format_estimate(lambda weights: compute_weighted_mean(values, weights["rt"]), ids)
    assert estimate == "0.50 (0.40 to 0.60)"


def test_bootstrap_ignores_resamples_without_a_statistic():
    ids = {"rt": list(range(20))}
    estimate = format_estimate(lambda weights: compute_weighted_mean({0: 3}, weights["rt"]), ids)
    assert estimate == "3.00 (3.00 to 3.00)"
