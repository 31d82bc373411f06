import os

import pytest

from redherring.storage import large_files
from redherring.storage.checksums import fingerprint_files
from redherring.storage.large_files import fingerprint_large_files


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(large_files, "MIN_CACHED_BYTES", 1)
    (tmp_path / "weights").write_bytes(b"one")
    return tmp_path / "weights"


def test_later_process_does_not_read_the_file(path, monkeypatch):
    assert fingerprint_large_files([path]) == fingerprint_files([path])
    large_files._get_cached_fingerprint.cache_clear()
    monkeypatch.setattr(large_files, "fingerprint_files", lambda _: pytest.fail("read again"))
    assert fingerprint_large_files([path]) == fingerprint_files([path])


def test_write_that_keeps_the_size_and_modification_time_is_detected(path):
    before, status = fingerprint_large_files([path]), path.stat()
    while path.stat().st_ctime_ns == status.st_ctime_ns:
        path.write_bytes(b"two")
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert before != fingerprint_large_files([path]) == fingerprint_files([path])


def test_unwritable_cache_gives_the_same_checksum(path, monkeypatch):
    monkeypatch.setenv("REDHERRING_CACHE", str(path))
    assert fingerprint_large_files([path]) == fingerprint_files([path])
