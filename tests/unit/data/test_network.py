from unittest.mock import Mock

import pytest

from redherring.data.network import is_network_failure


@pytest.mark.parametrize(
    ("status", "expected"), [(401, False), (404, False), (429, True), (503, True)]
)
def test_http_error_is_classified_by_status(status, expected):
    error = OSError("request failed")
    error.response = Mock(status_code=status)
    assert is_network_failure(error) == expected


@pytest.mark.parametrize(
    ("cause", "expected"), [(TimeoutError(), True), (ValueError(), False), (None, False)]
)
def test_wrapped_error_is_classified_by_its_cause(cause, expected):
    error = FileNotFoundError("not in the cache")
    error.__cause__ = cause
    assert is_network_failure(error) == expected
