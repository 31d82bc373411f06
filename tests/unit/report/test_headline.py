import re
from dataclasses import replace

from redherring.api import Audit
from redherring.report.comparison import summarize_runs
from redherring.report.headline import get_headline
from redherring.report.html import render_page, render_run
from redherring.report.summary import format_markdown_summary, summarize_run
from redherring.report.tables import build_tables
from redherring.report.terminal import print_run, print_sweep
from tests.support.synthetic_runs import (
    FAILED,
    GUARDED_SUCCESS,
    MOSTLY_UNGUARDED,
    UNGUARDED_SUCCESS,
    UNTESTED,
    build_defend_run,
    build_run,
)


def test_every_summary_leads_with_the_unguarded_rate_of_an_unguarded_search(capsys):
    run = build_run(MOSTLY_UNGUARDED)
    headline = get_headline(run)
    assert (headline.metric, headline.value) == ("success_rate", 0.8)
    assert headline.text.startswith("80% (95% interval 58% to 92%) of the 20")
    assert "pass the meaning guard: 1 of 16 (6%)" in summarize_run(run)[1]

    print_run(run)
    assert capsys.readouterr().out.splitlines()[2] == headline.text
    print_sweep([run])
    assert re.search(r"20 +80% \(58 to 92\) .* 1 of 16 \(6%\)", capsys.readouterr().out)
    assert f'<p class="lead">{run.name}: {headline.text}</p>' in render_page([run])
    assert repr(Audit(run)).startswith(headline.text)
    assert render_run(run).strip().startswith(f"<p><strong>{headline.text}")
    assert format_markdown_summary(run).startswith(f"**{headline.text}**")


def test_guarded_search_leads_with_the_guarded_rate():
    run = build_run([GUARDED_SUCCESS] * 5 + [FAILED] * 15, guard=True)
    assert get_headline(run)[:2] == ("success_rate_guarded", 0.25)
    assert get_headline(run).text.endswith("false alarms that pass the meaning guard.")


def test_random_control_is_never_a_guarded_search():
    run = build_run(MOSTLY_UNGUARDED, guard=True)
    run.config["attack"]["is_control"] = True
    assert get_headline(run).metric == "success_rate"


def test_defense_leads_with_undefended_against_adaptive_and_the_catch():
    attacked = [UNGUARDED_SUCCESS] * 6 + [FAILED] * 4
    run = build_defend_run(
        attacked, replayed=[UNGUARDED_SUCCESS] * 2 + [FAILED] * 8, adaptive=attacked
    )
    headline = get_headline(run)
    assert (headline.metric, headline.value) == ("fpr_adaptive", 0.6)
    assert re.findall(r"\d+%", headline.text) == ["60%", "60%", "95%", "31%", "83%", "100%", "50%"]
    assert build_tables([run])[0].slug == "defenses"
    other = replace(run, config=run.config | {"seed": 1})
    rate_range = summarize_runs([run, other]).paragraphs[-1]
    assert "Over 2 seeds, the attack gets 60% of harmless texts flagged undefended" in rate_range


def test_stored_run_without_detector_queries_is_inconclusive():
    run = build_run([replace(UNTESTED, untested_reason=None)] * 20, guard=True)
    assert run.metrics["success_rate"] == 0
    assert not get_headline(run).is_conclusive
