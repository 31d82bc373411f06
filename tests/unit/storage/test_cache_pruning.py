import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from redherring.core.recipes import MODEL_DIRECTORY_KEY
from redherring.storage import cache
from redherring.storage.cache_pruning import list_entries, list_stages, prune_cache
from redherring.storage.files import write_json
from tests.conftest import ROOT

DAY_SECONDS = 86_400


def write_entry(name, size_bytes=10, age_days=0):
    """Write a cache directory as a job that has exited would leave it."""
    directory = cache.get_cache_root() / name
    directory.mkdir(parents=True)
    (directory / "data").write_bytes(b"x" * size_bytes)
    set_age(directory, age_days)
    return directory


def write_defense(key, model_directory, age_days=0):
    directory = write_entry(f"defenses/{key}")
    write_json(directory / cache.VALUE_FILE, {MODEL_DIRECTORY_KEY: str(model_directory)})
    set_age(directory, age_days)


def set_age(path, age_days):
    timestamp = time.time() - age_days * DAY_SECONDS
    os.utime(path, (timestamp, timestamp))


def map_items(items, function=list):
    return cache.map_cached("attacks", "key", items, cache.compute_in_batches(function), "")


def get_names(usages):
    return sorted(usage.entry.name for usage in usages)


def list_names():
    return get_names(list_entries(list_stages()))


def test_entry_includes_its_draft_and_damaged_copy():
    for name in ("a", "a.draft", "a.damaged", "a.removed", "b"):
        write_entry(f"vectors/{name}", size_bytes=100)
    usages = list_entries(["vectors"])
    assert [(usage.entry.key, usage.size_bytes) for usage in usages] == [("a", 400), ("b", 100)]
    prune_cache()
    assert not list((cache.get_cache_root() / "vectors").iterdir())


def test_prune_removes_models_only_if_their_stage_is_named():
    for name in ("classifiers/a", "vectors/b", "glove/c"):
        write_entry(name)
    assert get_names(prune_cache(["glove"]).removed) == ["glove/c"]
    assert get_names(prune_cache().removed) == ["vectors/b"]
    assert list_names() == ["classifiers/a"]
    prune_cache(["classifiers"])
    assert list_names() == []


def test_prune_removes_a_journal_with_its_metadata():
    map_items([1, 2])
    assert list_stages() == ["attacks"]
    prune_cache()
    root = cache.get_cache_root()
    assert {path.parent.name for path in root.glob("*/*")} == {"locks"}
    assert map_items([1, 2], lambda items: [-item for item in items]) == [-1, -2]


def test_prune_ignores_a_stage_name_that_is_not_a_stage():
    write_entry("vectors/a")
    assert prune_cache(["..", "locks"]).removed == []
    assert list_names() == ["vectors/a"]


def test_age_counts_from_the_last_use():
    write_entry("vectors/old", age_days=31)
    write_entry("vectors/recent", age_days=29)
    map_items([1, 2])
    [journal_path] = cache.get_cache_root().glob("attacks/*")
    set_age(journal_path, 31)
    map_items([2])  # reads the journal of the longer list
    reused_directory = write_entry("vectors/reused", age_days=31)
    cache.get_or_build_directory("vectors", reused_directory.name, None)
    result = prune_cache(min_age_seconds=30 * DAY_SECONDS)
    assert (get_names(result.removed), result.in_use) == (["vectors/old"], [])


@pytest.mark.parametrize("stages", [["classifiers"], ["classifiers", "defenses"]])
def test_dry_run_predicts_the_result_and_removes_nothing(stages):
    write_defense("b", write_entry("classifiers/a"))
    predicted = prune_cache(stages, dry_run=True)
    assert list_names() == get_names(predicted.removed) == ["classifiers/a", "defenses/b"]
    assert prune_cache(stages) == predicted


def test_model_is_removed_with_the_defenses_that_name_it():
    write_defense("old", write_entry("classifiers/old", age_days=9), age_days=9)
    write_defense("recent", write_entry("classifiers/used_by_recent", age_days=9))
    write_defense("unrelated", Path("elsewhere"), age_days=9)
    result = prune_cache(["classifiers"], DAY_SECONDS)
    assert get_names(result.removed) == ["classifiers/old", "defenses/old"]


def test_model_stays_while_a_job_uses_its_defense():
    write_defense("b", write_entry("classifiers/a"))
    cache.get_or_compute_value("defenses", "b", None)
    assert get_names(prune_cache(["classifiers"]).in_use) == ["classifiers/a"]
    assert list_names() == ["classifiers/a", "defenses/b"]


def test_entries_being_written_are_not_removed():
    results = []

    def compute_and_prune(items):
        yield items[0], 0
        results.append(prune_cache())

    def build_directory(directory):
        (directory / "data").write_text("content")
        cache.map_cached("attacks", "key", [1], compute_and_prune, "")

    directory = cache.get_or_build_directory("vectors", "key", build_directory)
    [result] = results
    assert (result.removed, len(result.in_use)) == ([], 2)
    assert (directory / "data").read_text() == "content"


def test_directory_stays_until_the_process_that_received_it_is_killed():
    script = (
        "from redherring.storage import cache\n"
        "print(cache.get_or_compute_value('detectors', 'key', lambda: 1), flush=True)\n"
        "input()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script],
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as process:
        assert process.stdout.readline().strip() == b"1"
        assert get_names(prune_cache().in_use) == ["detectors/key"]
        process.kill()
    assert get_names(prune_cache().removed) == ["detectors/key"]
    assert {path.parent.name for path in cache.get_cache_root().glob("*/*")} == {"locks"}
