"""JSON files, and atomic writes: a crash leaves either the old content or the new."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any


def write_bytes(path: Path, content: bytes) -> None:
    """Replace the file at `path` with `content` atomically."""
    temporary_path = path.with_name(path.name + ".draft")
    try:
        temporary_path.write_bytes(content)
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Write `text` to `path` atomically, in UTF-8."""
    write_bytes(path, text.encode())


def write_json(path: Path, value: Any, indent: int | None = None) -> None:
    """Write `value` to `path` atomically, on one line unless `indent` is given."""
    write_text(path, json.dumps(value, indent=indent, allow_nan=False) + "\n")


def write_json_lines(path: Path, values: Iterable[Any]) -> None:
    """Write each of `values` as one line of `path`, atomically."""
    write_text(path, "".join(json.dumps(value, allow_nan=False) + "\n" for value in values))


def read_json(path: Path) -> Any:
    """Return the JSON value in the file at `path`."""
    return json.loads(path.read_bytes())


def read_json_lines(path: Path) -> list[Any]:
    """Return the JSON value on each non-blank line of the file at `path`."""
    return [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]
