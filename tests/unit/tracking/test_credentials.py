import pytest

from redherring.tracking.credentials import may_hold_credentials, redact_credentials


@pytest.mark.parametrize(
    ("uri", "spellings"),
    [
        ("https://ann:hunter2@host/path", ["hunter2"]),
        ("https://ann:hun%40ter%202@host", ["hun%40ter%202", "hun@ter 2", "hun%40ter+2"]),
        ("postgresql://ann:hun/t:er@2@host:5432/db", ["hun/t:er@2", "hun%2Ft%3Aer%402"]),
        ("postgresql://host/db?timeout=1&password=hunter2", ["hunter2"]),
        ("https://ann:hunter2@host/db?token=a@b1", ["hunter2", "a@b1"]),
    ],
)
def test_each_spelling_of_a_secret_is_redacted(monkeypatch, uri, spellings):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    assert may_hold_credentials(uri)
    for spelling in spellings:
        assert redact_credentials(f"1 error: {spelling}.") == "1 error: ***."


@pytest.mark.parametrize("uri", ["http://host:5000/a", "sqlite:////home/a:b@c/mlflow.db"])
def test_uri_without_credentials_redacts_nothing(monkeypatch, uri):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    assert (may_hold_credentials(uri), redact_credentials(uri)) == (False, uri)
