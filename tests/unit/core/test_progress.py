import logging
from types import SimpleNamespace

import numpy as np
import pytest

from redherring.core import progress
from redherring.core.progress import (
    WorkEstimate,
    count_rows,
    log_note,
    logger,
    send_progress,
    show_progress,
)
from redherring.core.scheduler import Request, run_batched


def test_note_is_printed_once_and_escaped_despite_a_root_handler(capsys, monkeypatch):
    monkeypatch.setattr(logging.getLogger(), "handlers", [logging.StreamHandler()])
    log_note("100%s of \x1b[2J\ntexts")
    assert capsys.readouterr() == ("", "100%s of \\x1b[2J\ntexts\n")


def test_logger_level_silences_notes(capsys):
    logger.setLevel(logging.WARNING)
    try:
        log_note("hidden")
    finally:
        logger.setLevel(logging.INFO)
    assert capsys.readouterr().err == ""


class Listener:
    def __init__(self):
        self.stages = []

    def on_stage_progress(self, stage):
        self.stages.append(stage)


@pytest.fixture
def clock(monkeypatch):
    """The seconds that the bars and tqdm read."""
    clock = SimpleNamespace(seconds=0.0)
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: clock.seconds))
    monkeypatch.setattr("tqdm.std.time", lambda: clock.seconds)
    return clock


def test_estimate_follows_the_rows_of_concurrent_searches():
    costs = np.random.default_rng(0).integers(20, 180, 100).tolist()
    estimate, errors, errors_by_count = WorkEstimate(len(costs)), [], []

    def compute_rows(rows):
        estimate.row_count += len(rows)
        return rows

    async def search(cost):
        for _ in range(cost):
            await Request(compute_rows, [None])

    for count, _ in enumerate(run_batched(enumerate(map(search, costs)), width=32), 1):
        estimate.finish_items(1)
        actual_fraction = estimate.row_count / sum(costs)
        errors.append(abs(estimate.fraction - actual_fraction))
        errors_by_count.append(abs(count / len(costs) - actual_fraction))
    assert np.mean(errors) < 0.75 * np.mean(errors_by_count)
    assert estimate.fraction == 1


def test_bar_and_time_left_move_while_no_item_finishes(clock, capsys):
    with send_progress(listener := Listener()), show_progress("Attack", 12, done=2) as bar:
        for second in range(1, 101):
            clock.seconds = second
            count_rows(10)
            bar.update({10: 1, 100: 9}.get(second, 0))
    lines = capsys.readouterr().err.split("\r")
    assert lines[1].endswith("00:01 gone, ? left, 10 model rows")
    assert len(lines) < 15
    assert [stage.text for stage in listener.stages[:4]] == [
        "Attack: 2/12, ? left",
        "Attack: 2/12, ? left",
        "Attack: 3/12, 01:25 left",
        "Attack: 3/12, 01:20 left",
    ]
    fractions = [stage.fraction for stage in listener.stages]
    assert (fractions == sorted(fractions), fractions[-1]) == (True, 1)


def test_stage_without_rows_is_estimated_from_its_items(clock):
    with send_progress(listener := Listener()), show_progress("Fine-tuning", 2) as bar:
        bar.total += 2
        clock.seconds = 10
        bar.update(1)
    assert listener.stages[0] == ("Fine-tuning", 0.25, "Fine-tuning: 1/4, 00:30 left")


def test_short_stage_is_not_reported(clock):
    with send_progress(listener := Listener()), show_progress("Detecting", 1) as bar:
        bar.update(1)
    assert listener.stages == []
