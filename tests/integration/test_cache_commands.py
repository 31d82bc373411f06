import shutil
from pathlib import Path

import pytest

from redherring.storage.cache import get_cache_root
from tests.conftest import ROOT
from tests.stored.weights import restore_weights


def write_file(name, size_bytes):
    path = get_cache_root() / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"x" * size_bytes)
    return path


def read_table(output):
    """Return the entry count and size in each row of the printed table, by stage."""
    rows = (line.split() for line in output.splitlines())
    return {row[0]: " ".join(row[1:4]) for row in rows if len(row) == 5 and row[1].isdigit()}


def test_cache_lists_stages_with_counts_and_sizes(cli):
    write_file("attacks/a.jsonl", 1500)
    write_file("attacks/b.jsonl", 500)
    write_file("classifiers/c/model.safetensors", 3_000_000)
    write_file("checksums/c.classifiers", 10)
    status, output = cli("cache")
    assert (status, str(get_cache_root()) in output) == (0, True)
    expected = {"attacks": "2 2.0 kB", "classifiers": "1 3.0 MB", "total": "3 3.0 MB"}
    assert read_table(output) == expected


def test_commands_do_not_create_a_missing_cache(cli, empty_cache):
    assert "is empty" in cli("cache")[1]
    assert cli("cache", "prune", "--stage", "attacks") == (0, "Nothing to remove.\n")
    assert not empty_cache.exists()


def test_prune_selects_by_stage_and_age_and_has_a_dry_run(cli):
    paths = [write_file(f"{stage}/a.jsonl", 1000) for stage in ("attacks", "meaning", "wdr")]
    assert cli("cache", "prune", "--older-than", 1) == (0, "Nothing to remove.\n")
    _, preview = cli("cache", "prune", "--stage", "attacks", "wdr", "--dry-run")
    assert all(path.exists() for path in paths)
    _, output = cli("cache", "prune", "--stage", "attacks", "--stage", "wdr")
    assert [path.exists() for path in paths] == [False, True, False]
    assert preview.replace("Would remove", "Removed") == output
    assert read_table(output)["total"] == "2 2.0 kB"


@pytest.mark.parametrize(
    ("option", "value", "expected_message"),
    [
        ("--stage", "attack", "Did you mean 'attacks'?"),
        ("--older-than", "-1", "--older-than must be"),
        ("--older-than", "nan", "--older-than must be"),
    ],
)
def test_invalid_option_removes_nothing(cli, option, value, expected_message):
    path = write_file("attacks/a.jsonl", 1)
    status, output = cli("cache", "prune", option, value)
    assert (status, expected_message in output, path.exists()) == (1, True, True)


def test_saved_run_verifies_until_its_model_is_pruned_by_name(cli, monkeypatch):
    workspace = shutil.copytree(ROOT / "tests/stored/release-0126a8a", Path("workspace").resolve())
    restore_weights(workspace)
    monkeypatch.chdir(workspace)
    monkeypatch.setenv("REDHERRING_CACHE", "cache")
    assert (
        "Kept the fine-tuned models, which saved runs need: 3 entries" in cli("cache", "prune")[1]
    )
    assert cli("verify", "runs/finetuned-attack")[0] == 0
    assert cli("cache", "prune", "--stage", "classifiers")[0] == 0
    assert not list(Path("cache/v1/classifiers").iterdir())
    assert cli("verify", "runs/finetuned-train")[0] == 0
