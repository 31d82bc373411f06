from pathlib import Path

import pytest

from redherring import DataError
from redherring.cli.status import format_error


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (ValueError("first\nsecond"), "ValueError: first (the traceback is in run.log)"),
        (AssertionError(), "AssertionError (the traceback is in run.log)"),
        (PermissionError("a.csv is locked"), "a.csv is locked (the traceback is in run.log)"),
        (DataError("No rows."), "No rows."),
    ],
)
def test_only_a_foreign_error_names_the_log(error, expected):
    assert format_error(error, Path("run.log")) == expected


def test_wrapped_error_is_reported_by_its_cause():
    error = RuntimeError("The worker failed.")
    error.__cause__ = DataError("No rows.")
    assert format_error(error) == "No rows."


def test_error_outside_a_job_names_the_debug_variable():
    assert "REDHERRING_DEBUG=1" in format_error(KeyError("id"))
