import re

from markupsafe import escape

from redherring.report.comparison import summarize_runs
from redherring.report.html import render_page
from redherring.report.tables import build_tables
from redherring.report.terminal import print_sweep
from tests.support.synthetic_runs import (
    FAILED,
    GUARDED_SUCCESS,
    MISSED,
    MOSTLY_UNGUARDED,
    UNGUARDED_SUCCESS,
    UNTESTED,
    build_run,
)


def test_sweep_and_report_open_with_the_same_verdict(capsys):
    runs = [build_run(MOSTLY_UNGUARDED), build_run([UNGUARDED_SUCCESS, FAILED], detector="fgws")]
    lead, _, (rate_range, guarded_successes) = summarize_runs(runs)
    assert lead.startswith("On one seed, it is unclear whether fgws is better or worse than wdr")
    assert "turned 50% to 80% of correct" in rate_range
    assert "1 of 17 (6%)" in guarded_successes
    assert f'<p class="lead">{escape(lead)}</p>' in render_page(runs)
    print_sweep(runs)
    assert capsys.readouterr().out.lstrip().startswith(lead)


def test_guarded_and_unguarded_searches_are_not_ranked_together():
    guided = build_run([GUARDED_SUCCESS] + [FAILED] * 9, guard=True)
    lead, _, paragraphs = summarize_runs([guided, build_run(MOSTLY_UNGUARDED)])
    assert lead.startswith("redherring: 80%")
    assert paragraphs[-1].startswith("guided: 10%")


def test_inconclusive_runs_are_not_ranked(capsys):
    runs = [
        build_run([FAILED] * 20, [MISSED], detector="constant"),
        build_run([FAILED] * 7 + [UNTESTED] * 3, detector="unqueried"),
        build_run(MOSTLY_UNGUARDED),
        build_run([UNGUARDED_SUCCESS, FAILED], detector="fgws"),
    ]
    lead, (constant, unqueried, untested), paragraphs = summarize_runs(runs)
    assert "fgws is better or worse than wdr" in lead
    assert paragraphs[0].startswith("Across 2 settings, added words turned 50% to 80%")
    assert untested.endswith("after the attack: 3 of 10 in unqueried.")
    assert constant.startswith("constant redherring: Inconclusive: the detector flagged nothing")
    assert unqueried.startswith("unqueried redherring: Inconclusive: 3 of 10 texts")
    table = build_tables(runs)[0]
    cells = [row[table.header.index("Success")] for row in table.rows]
    assert ["inconclusive" in cell for cell in cells] == [True, True, False, False]
    print_sweep(runs)
    assert len(re.findall(r"0% \(0 to \d+\) inconclusive", capsys.readouterr().out)) == 2
