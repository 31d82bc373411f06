import re

import pytest

from redherring.report.html import render_run
from redherring.report.terminal import print_run, print_sweep
from tests.support.synthetic_runs import (
    EXHAUSTED,
    MOSTLY_UNGUARDED,
    UNTESTED,
    build_adv_wdr_run,
    build_adv_wdr_sweep,
    build_markup_run,
    build_run,
)


def test_examples_are_labelled_and_guarded_ones_come_first(capsys):
    run = build_run(MOSTLY_UNGUARDED)
    print_run(run)
    labels = re.findall(r"(\w+) the meaning guard: *\n.*?\[\+(\w+)", capsys.readouterr().out)
    assert labels == [("Passes", "truly"), ("Fails", "not"), ("Fails", "not")]
    assert re.findall(r"<td>(yes|no)</td>", render_run(run)) == ["yes", *["no"] * 4]


def test_markup_and_escape_sequences_are_printed_as_text(capsys):
    print_run(build_markup_run())
    output = capsys.readouterr().out
    assert "\x1b" not in output
    assert all(part in output for part in (r"\x1b[2J", "[bold red]but[/]", "${oc.env:USER}"))


def test_run_is_a_table_followed_by_its_warnings(capsys):
    print_run(build_run([*MOSTLY_UNGUARDED, EXHAUSTED, UNTESTED]))
    output = capsys.readouterr().out
    assert re.search(r"Harmless texts flagged +0% \(0 to 15\) +76% \(55 to 89\)", output)
    assert all(part in output for part in ("ran out of budget: 1.", "Untested texts"))


@pytest.mark.parametrize("width", [70, 80, 120])
def test_sweep_table_cuts_no_cell_in_a_narrow_terminal(capsys, monkeypatch, width):
    monkeypatch.setenv("COLUMNS", str(width))
    print_sweep(build_adv_wdr_sweep())
    output = capsys.readouterr().out
    assert max(map(len, output.splitlines())) <= width
    assert all(cell in output for cell in ("n_train=100 ", "(80 to 94)", "(23 to 39)"))
    assert re.search(r"88%( \(80 to 94\))? +30%", output)


def test_defend_run_shows_undefended_beside_defended_and_each_earlier_round(capsys):
    print_run(build_adv_wdr_run(25, 0, [36, 30, 20], [40, 36, 32]))
    output = capsys.readouterr().out
    assert re.search(r"adaptive attack +90% \(.*\) +50% \(", output)
    assert re.search(r"Round 1: flagged, adaptive +75% \(", output)
