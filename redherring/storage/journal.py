"""Append-only files of per-item results. Each line is the JSON array [item key, result]."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from redherring.storage.files import write_bytes


class JournalContent(NamedTuple):
    results: dict[str, Any]
    has_damaged_lines: bool


def read_journal(path: Path) -> JournalContent:
    """Return the results in the journal at `path` by item key. A missing journal is empty."""
    # An unterminated last line is not damaged: its job was killed, or is still writing it.
    complete_lines = (line for line in _read_lines(path) if line.endswith((b"\n", b"\0")))
    entries = [_parse_line(line) for line in complete_lines]
    return JournalContent(dict(filter(None, entries)), None in entries)


def append_result(path: Path, item_key: str, result: Any) -> Any:
    """Append `result` under `item_key` to the journal at `path`, and return it as it reads back."""
    line = json.dumps([item_key, result])
    with path.open("a", encoding="utf-8") as file:
        file.write(line + "\n")
    return json.loads(line)[1]


def repair_journal(path: Path) -> None:
    """Remove the damaged and truncated lines of the journal at `path`, which must be locked."""
    lines = _read_lines(path)
    if len(intact_lines := list(filter(_parse_line, lines))) < len(lines):
        write_bytes(path, b"".join(intact_lines))


def _read_lines(path: Path) -> list[bytes]:
    try:
        return path.read_bytes().splitlines(keepends=True)
    except FileNotFoundError:  # not written yet, or pruned
        return []


def _parse_line(line: bytes) -> tuple[str, Any] | None:
    """Return the item key and result on `line`, or None if it is damaged or truncated."""
    with suppress(ValueError):
        match json.loads(line):
            case [str(item_key), result] if line.endswith(b"\n"):
                return item_key, result
    return None
