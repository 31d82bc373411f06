from redherring.report import benchmark_chart
from redherring.report.comparison import summarize_runs
from redherring.report.overview_charts import render_overview_charts
from redherring.report.overview_tables import build_overview_tables
from tests.support.synthetic_runs import (
    CAUGHT,
    FAILED,
    GUARDED_SUCCESS,
    MISSED,
    build_run,
    number_records,
)


def build_benchmark_run(detector, flagged_counts, caught_counts, defense="second_opinion"):
    """Each pair of counts, out of 20, is for the undefended and the defended detector."""

    def build_tables(hit, miss, counts):
        return [number_records([hit] * count + [miss] * (20 - count)) for count in counts]

    undefended, defended = build_tables(GUARDED_SUCCESS, FAILED, flagged_counts)
    catches = dict(
        zip(("undefended_", ""), build_tables(CAUGHT, MISSED, caught_counts), strict=True)
    )
    tables = {
        f"{prefix}{kind}_attacks": records[: 20 - 5 * index][::-1]
        for prefix, records in catches.items()
        for index, kind in enumerate(("real", "confident", "adaptive"))
    }
    run = build_run(defended, detector=detector, undefended=undefended, replayed=defended, **tables)
    run.metrics |= {"undefended_ms_per_text": 12.3, "ms_per_text": 1234.0}
    run.config |= {"dataset": {"name": "rt"}, "classifier": {"name": "bert"}}
    run.config["defense"] = {"name": defense}
    return run


RUNS = [build_benchmark_run("wdr", (12, 4), (9, 6)), build_benchmark_run("rde", (2, 1), (2, 1))]


def test_table_has_each_detector_without_and_with_its_defense():
    [table] = build_overview_tables(RUNS)
    assert table.rows[:2] == [
        ["wdr", "0%", "60%", "45%", "60%", "90%", "12"],
        ["wdr + second_opinion", "0%", "20%", "30%", "40%", "60%", "1,200"],
    ]
    assert [row[0] for row in table.rows[2:]] == ["rde", "rde + second_opinion"]


def test_undefended_row_appears_once_in_a_sweep_over_defenses():
    runs = [RUNS[0], build_benchmark_run("wdr", (12, 9), (9, 8), "threshold")]
    [table] = build_overview_tables(runs)
    assert [row[0] for row in table.rows] == ["wdr", "wdr + second_opinion", "wdr + threshold"]


def test_verdict_does_not_favour_a_detector_that_flags_little():
    assert summarize_runs(RUNS).lead.startswith("On rt with bert, wdr has the lowest mean")


def test_chart_has_a_panel_for_each_column(monkeypatch):
    monkeypatch.setattr(benchmark_chart, "encode_png", lambda figure: figure)
    [chart], [table] = render_overview_charts(RUNS), build_overview_tables(RUNS)
    columns = [
        [axes.get_title("left"), *(text.get_text() for text in axes.texts)]
        for axes in chart.image.axes
    ]
    assert columns == list(map(list, zip(table.header, *table.rows, strict=True)))[1:]
