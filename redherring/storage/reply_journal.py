"""Keeps each reply of a service as it arrives, so that a resumed run pays for none twice."""

import uuid
from typing import Any

from redherring.storage.cache import CacheEntry
from redherring.storage.checksums import hash_text
from redherring.storage.journal import append_result, read_journal


class ReplyJournal:
    def __init__(self, key: str) -> None:
        """Read what earlier jobs stored under `key`. Each job writes its own file, with no lock."""
        self._path = CacheEntry("replies", f"{key}-{uuid.uuid4().hex}").path.with_suffix(".jsonl")
        self._replies: dict[str, Any] = {}
        for path in sorted(self._path.parent.glob(f"{key}-*.jsonl")):
            self._replies |= read_journal(path).results

    def get_reply(self, text: str) -> Any:
        """Return the JSON value that an earlier job stored for `text`, or None."""
        return self._replies.get(hash_text(text))

    def add_reply(self, text: str, reply: Any) -> None:
        """Store the JSON value `reply` under the hash of `text`."""
        self._path.parent.mkdir(parents=True, exist_ok=True)
        append_result(self._path, hash_text(text), reply)
