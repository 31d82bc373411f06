from dataclasses import replace

import pytest

from redherring.storage.run_result import Run
from redherring.tracking.example_page import find_threshold, render_examples
from tests.support.tracking import STORED_RUNS


@pytest.mark.parametrize("name", ["wdr", "rsv", "uapad", "fgws", "rde", "confidence-check"])
def test_threshold_separates_the_stored_flags(name):
    run = Run.load(STORED_RUNS / name)
    assert f"threshold is <b>{find_threshold(run):.3g}</b>" in render_examples(run, 5)


def test_threshold_that_the_records_contradict_is_not_shown():
    run = Run.load(STORED_RUNS / "wdr")
    record = run.examples[0]
    run.examples[0] = replace(record, after=record.after._replace(flagged=True, score=0.1))
    assert "threshold" not in render_examples(run, 5)
