from dataclasses import replace
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from PIL import Image

from redherring import load_overview
from redherring.report.overview import format_overview, save_overview_chart
from tests.support.synthetic_runs import (
    EXHAUSTED,
    FAILED,
    GUARDED_SUCCESS,
    build_adv_wdr_run,
    build_adv_wdr_sweep,
    build_run,
    number_records,
)


def test_overview_states_the_better_setting_then_means_then_differences():
    overview = format_overview(build_adv_wdr_sweep())
    assert overview.startswith(
        "**Over 3 seeds, n_train=100 is better than n_train=25: the false positive rate under "
        "attack is 30% against 60% (-30 points, 95% interval -38 to -21)."
    )
    rows = [line.split(" | ") for line in overview.splitlines() if line.startswith("| n_train")]
    assert rows[0][:5] == ["| n_train=25", "3", "40", "88% (80 to 94)", "60% (51 to 68)"]
    assert [row[0] for row in rows[2:]] == [
        "| n_train=100 against n_train=25",
        "| n_train=25 against no defence",
        "| n_train=100 against no defence",
    ]
    assert "text 0" not in overview


@pytest.mark.parametrize(
    ("flagged_count", "caught_count", "expected"),
    [(19, 36, "it is unclear whether"), (5, 10, "against n_train=25 is a trade-off")],
)
def test_small_or_costly_gain_is_not_called_better(flagged_count, caught_count, expected):
    runs = [
        build_adv_wdr_run(25, 0, [35, 20], [36, 36]),
        build_adv_wdr_run(100, 0, [35, flagged_count], [36, caught_count]),
    ]
    assert expected in format_overview(runs).splitlines()[0]


def test_settings_on_other_texts_get_no_verdict():
    runs = [
        build_run(number_records([GUARDED_SUCCESS] * 30), detector="fgws"),
        build_run(number_records([FAILED] * 30, first_index=30)),
    ]
    overview = format_overview(runs)
    assert "no difference is tested" in overview
    assert "better" not in overview


def test_exhausted_budgets_follow_the_verdict():
    runs = [
        build_run(number_records([GUARDED_SUCCESS] * 30), detector="fgws"),
        build_run(number_records([EXHAUSTED] * 30)),
    ]
    warning = format_overview(runs).split("\n\n")[1]
    assert warning == "Texts whose search ran out of budget: 30 of 30 in wdr."


def test_caveat_of_the_data_is_stated_once():
    runs = build_adv_wdr_sweep()
    for run in runs:
        run.config["dataset"] = {"name": "rt", "max_words": 8}
        run.details["labels_are_predictions"] = run.config["defense"]["n_train"] == 25
    _, unlabelled, cut, *_ = format_overview(runs).split("\n\n")
    assert unlabelled.startswith("n_train=25: The texts had no labels")
    assert cut == "Texts were cut to 8 words."


def test_verdict_says_when_the_catch_was_not_compared():
    runs = [
        build_run(number_records([GUARDED_SUCCESS] * 30), [], detector="fgws"),
        build_run(number_records([GUARDED_SUCCESS] + [FAILED] * 29), []),
    ]
    lead = format_overview(runs).splitlines()[0]
    assert "wdr is better than fgws" in lead
    assert "No real attack was scored" in lead


def test_last_round_is_compared_with_the_first():
    overview = format_overview([build_adv_wdr_run(25, 0, [36, 30, 20, 10], [36] * 4)])
    assert "n_train=25 against its round 1 | 1 | -50 (" in overview


def test_notebook_shows_the_chart_and_tables_of_a_directory():
    for index, run in enumerate(build_adv_wdr_sweep()):
        run.save(Path("sweep", str(index)))
    overview = load_overview("sweep")
    assert repr(overview) == format_overview(build_adv_wdr_sweep())
    assert [overview._repr_html_().count(tag) for tag in ("<img", "<table")] == [1, 2]


def test_markup_in_a_setting_stays_text():
    name = "<b>|*x*_y_[a](b)`$\\frac$&amp;"
    runs = build_adv_wdr_sweep()
    runs += [replace(run, config=run.config | {"dataset": {"name": name}}) for run in runs]
    tokens = MarkdownIt().enable("table").parse(format_overview(runs))
    inline_tokens = [child for token in tokens for child in token.children or []]
    assert {token.type for token in inline_tokens} == {"text", "strong_open", "strong_close"}
    assert f"{name} n_train=25" in [token.content for token in inline_tokens]
    save_overview_chart(runs, Path("chart.png"))
    assert Image.open("chart.png").format == "PNG"
