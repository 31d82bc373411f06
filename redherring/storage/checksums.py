"""The checksums that stored runs hold. Their definition must never change."""

import hashlib
import json
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Any


def fingerprint(*parts: Any) -> str:
    """Return the checksum of `parts`, which are JSON values. Cache keys use `keys.build_key`."""
    return hash_text(encode_json(parts))


def fingerprint_files(paths: Iterable[Path]) -> str:
    """Return one checksum of the contents of `paths`, in sorted order."""
    return fingerprint([_hash_file(path, path.stat().st_ctime_ns) for path in sorted(paths)])


def encode_json(value: Any, default: Callable[[Any], Any] | None = None) -> str:
    """Return `value` as canonical JSON. `default` converts other objects."""
    return json.dumps(value, sort_keys=True, default=default)


def hash_text(text: str) -> str:
    """Return the first 24 hexadecimal digits of the SHA-256 of `text`."""
    return hashlib.sha256(text.encode()).hexdigest()[:24]


@cache
def _hash_file(path: Path, _change_time: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
