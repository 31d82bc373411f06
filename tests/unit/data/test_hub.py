import socket
import time

import datasets
import huggingface_hub
import pytest
from datasets.packaged_modules.parquet.parquet import Parquet

from redherring.core.errors import DataError, TransientError
from redherring.data import hub


@pytest.fixture
def cached_repository(tmp_path, monkeypatch):
    """Return the id of a data set that is in the `datasets` cache."""
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    datasets.Dataset.from_dict({"text": ["cached"]}).to_parquet("rows.parquet")
    names = {"repo_id": "owner/TinyReviews", "dataset_name": "TinyReviews"}
    builder = Parquet(**names, config_name="plain_text", hash="abc")
    builder.config.data_files = datasets.data_files.DataFilesDict.from_patterns(
        {"test": ["rows.parquet"]}
    )
    builder.download_and_prepare()
    return names["repo_id"]


@pytest.mark.parametrize("is_listening", [False, True])
def test_cached_data_set_loads_without_hub(cached_repository, is_listening, monkeypatch, capsys):
    monkeypatch.setattr(hub, "_CACHED_TIMEOUT_SECONDS", 0.2)
    with socket.socket() as server:  # refuses connections, or accepts them and never responds
        server.bind(("127.0.0.1", 0))
        if is_listening:
            server.listen()
        api = huggingface_hub.HfApi(f"http://127.0.0.1:{server.getsockname()[1]}", token=False)
        monkeypatch.setattr(huggingface_hub, "dataset_info", api.dataset_info)
        monkeypatch.delattr(datasets, "load_dataset")
        start = time.monotonic()
        assert hub.load_splits(cached_repository, None, "")["test"]["text"] == ["cached"]
        assert time.monotonic() - start < 5
        assert "cached copy of owner/TinyReviews (subset plain_text)" in capsys.readouterr().err
        if not is_listening:
            with pytest.raises(TransientError, match=r"owner/TinyReviews .* use a file"):
                hub.load_splits(cached_repository, "other_subset", "use a file")


def test_reachable_hub_takes_precedence_over_cache(cached_repository, monkeypatch):
    monkeypatch.setattr(huggingface_hub, "dataset_info", lambda *_, **__: None)
    monkeypatch.setattr(datasets, "load_dataset", lambda *_: "latest revision")
    assert hub.load_splits(cached_repository, None, "") == "latest revision"


def test_directory_without_data_is_not_a_transient_error(tmp_path):
    with pytest.raises(DataError, match="Cannot load the data set"):
        hub.load_splits(str(tmp_path), None, "")
