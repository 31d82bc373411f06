"""Keeps the checksums of large files in the cache, so that each job need not read them again."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from redherring.storage.cache import get_or_compute_value
from redherring.storage.checksums import fingerprint_files
from redherring.storage.keys import build_key

MIN_CACHED_BYTES = 100_000_000


def fingerprint_large_files(paths: Sequence[Path]) -> str:
    """Return `fingerprint_files(paths)`. Any write to a file changes its status, and so the key."""
    statuses = {str(path): path.stat() for path in paths}
    if sum(status.st_size for status in statuses.values()) >= MIN_CACHED_BYTES:
        stamps = {
            name: [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]
            for name, status in statuses.items()
        }
        with suppress(OSError):  # a deployed detector may have no writable cache
            return _get_cached_fingerprint(build_key(files=stamps), tuple(paths))
    return fingerprint_files(paths)


@cache
def _get_cached_fingerprint(key: str, paths: tuple[Path, ...]) -> str:
    return get_or_compute_value("fingerprints", key, partial(fingerprint_files, paths))
