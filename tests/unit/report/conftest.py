import pytest


@pytest.fixture(autouse=True)
def set_wide_terminal(monkeypatch):
    monkeypatch.setenv("COLUMNS", "400")
