import shutil
from importlib.metadata import version

import pytest

import redherring
from redherring.storage import cache
from redherring.storage.files import read_json
from redherring.storage.keys import build_key, create_volatile_key


def map_squares(count, computed_items):
    """Return the first `count` squares through the cache, and extend `computed_items`."""

    def compute_squares(items):
        computed_items.extend(items)
        return [item * item for item in items]

    compute = cache.compute_in_batches(compute_squares)
    return cache.map_cached("stage", "key", range(count), compute, "")


def get_only_path(directory_name):
    [path] = (cache.get_cache_root() / directory_name).iterdir()
    return path


def test_failed_build_leaves_no_entry_and_finished_build_is_reused():
    def fail_build(directory):
        (directory / "partial").touch()
        raise OSError("No space left on device")

    with pytest.raises(OSError, match="No space"):
        cache.get_or_build_directory("stage", "key", fail_build)
    assert not list((cache.get_cache_root() / "stage").iterdir())
    assert [cache.get_or_compute_value("stage", "key", lambda n=n: n) for n in (1, 2)] == [1, 1]


def test_journal_resumes_after_truncated_line():
    computed_items = []
    map_squares(9, computed_items)
    journal_path = get_only_path("stage")
    journal_path.write_bytes(journal_path.read_bytes()[:-7])
    for count in (20, 20, 9):
        assert map_squares(count, computed_items) == [n * n for n in range(count)]
    assert computed_items == [*range(9), *range(8, 20)]
    assert journal_path.read_bytes().endswith(b"\n")


def test_different_items_under_one_key_do_not_wait_for_each_other():
    def map_items(items, function):
        return cache.map_cached("stage", "key", items, cache.compute_in_batches(function), "")

    assert map_items([1], lambda items: map_items([-n for n in items], list)) == [-1]
    assert map_items([1, -1], None) == [-1, -1]


def test_volatile_key_writes_nothing_to_the_cache(empty_cache):
    key = build_key(function=create_volatile_key())
    assert cache.get_or_compute_value("stage", key, lambda: 5) == 5
    assert cache.map_cached("stage", key, [1], cache.compute_in_batches(list), "") == [1]
    assert not empty_cache.exists()


@pytest.mark.parametrize("damaged_line", [b"\0" * 20 + b"\n", b"\xff\xfe\n", b"7\n", b"\0" * 20])
def test_damaged_journal_line_is_rebuilt_once(capsys, damaged_line):
    computed_items = []
    map_squares(5, computed_items)
    journal_path = get_only_path("stage")
    lines = journal_path.read_bytes().splitlines(keepends=True)
    index = 2 if damaged_line.endswith(b"\n") else 4
    journal_path.write_bytes(b"".join([*lines[:index], damaged_line, *lines[index + 1 :]]))
    assert map_squares(5, computed_items) == [0, 1, 4, 9, 16]
    assert "damaged" in capsys.readouterr().err
    assert map_squares(6, computed_items) == [0, 1, 4, 9, 16, 25]
    assert "damaged" not in capsys.readouterr().err
    assert computed_items == [*range(5), index, 5]


@pytest.mark.parametrize("has_checksums", [True, False])
@pytest.mark.parametrize("content", [b"", b"\0\0\0", b'{"a": ', None])
def test_damaged_value_is_rebuilt_once(capsys, content, has_checksums):
    cache.get_or_compute_value("stage", "key", lambda: {"a": 1})
    path = cache.get_cache_root() / "stage/key/value.json"
    path.unlink() if content is None else path.write_bytes(content)
    if not has_checksums:
        shutil.rmtree(cache.get_cache_root() / "checksums")
    assert [cache.get_or_compute_value("stage", "key", lambda n=n: n) for n in (2, 3)] == [2, 2]
    assert capsys.readouterr().err.count("is damaged") == 1


def test_truncated_binary_file_is_rebuilt():
    def write_weights(directory):
        (directory / "weights").write_bytes(b"0123456789")

    path = cache.get_or_build_directory("stage", "key", write_weights) / "weights"
    shutil.rmtree(cache.get_cache_root() / "checksums")  # as in a cache of release 0.1.0
    assert cache.get_or_build_directory("stage", "key", None) == path.parent
    path.write_bytes(b"01234")
    cache.get_or_build_directory("stage", "key", write_weights)
    assert path.read_bytes() == b"0123456789"


def test_directory_keeps_the_versions_that_built_it(monkeypatch):
    cache.get_or_compute_value("stage", "key", lambda: 1)
    monkeypatch.setattr(cache, "get_installed_versions", lambda: {"numpy": "99"})
    cache.get_or_compute_value("stage", "key", lambda: 1)
    [versions] = read_json(get_only_path("versions"))
    assert (versions["redherring"], versions["numpy"]) == (redherring.__version__, version("numpy"))

    (get_only_path("stage") / "value.json").unlink()
    cache.get_or_compute_value("stage", "key", lambda: 1)
    assert read_json(get_only_path("versions")) == [{"numpy": "99"}]


def test_resumed_journal_records_the_versions_of_each_job(monkeypatch):
    def compute_one_item(items):
        yield items[0], 0
        raise KeyboardInterrupt

    for number in ("1", "2", "2"):
        monkeypatch.setattr(cache, "get_installed_versions", lambda n=number: {"numpy": n})
        with pytest.raises(KeyboardInterrupt):
            cache.map_cached("stage", "key", range(5), compute_one_item, "")
    assert read_json(get_only_path("versions")) == [{"numpy": "1"}, {"numpy": "2"}]
