"""The cached loop that attacks clips or people one at a time, and the check of its records."""

import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path, PurePath
from typing import Any, NamedTuple, Protocol

from redherring.storage import cache
from redherring.storage.files import read_json, write_json
from redherring.storage.keys import build_key
from redherring.storage.run_result import Run
from redherring.tasks.item_records import ItemRecord
from redherring.tasks.mismatches import format_mismatch

type Files = dict[str, bytes]
"""File contents by name. The stem of a name is the file's role, as in attacked.wav."""

_MANIFEST_FILE = "search.json"


class ItemAttack[RecordT: ItemRecord](Protocol):
    """The attack on one clip or one person."""

    def get_cache_fields(self) -> dict[str, Any]:
        """Return everything that the result of `search` depends on."""

    def search(self) -> Files:
        """Run the search, and return its result as files."""

    def evaluate_files(self, files: Files, search_seconds: float) -> RecordT:
        """Return the record of `files`, which `search` produced in `search_seconds`."""

    def render_previews(self, files: Files) -> Files:
        """Return the images that illustrate `files` in a report."""


class ItemResults[RecordT: ItemRecord](NamedTuple):
    records: list[RecordT]
    media: dict[str, bytes]
    """The files of all items, by their names in media/."""


def attack_items[RecordT: ItemRecord](
    cache_stage: str, attacks: Iterable[ItemAttack[RecordT]]
) -> ItemResults[RecordT]:
    """Run and evaluate each of `attacks`. Each finished search is cached under `cache_stage`."""
    results = ItemResults[RecordT]([], {})
    for attack in attacks:
        files, search_seconds = _get_or_run_search(cache_stage, attack)
        record = attack.evaluate_files(files, search_seconds)
        files |= attack.render_previews(files)
        media_names = {PurePath(name).stem: f"{record.id}-{name}" for name in files}
        results.records.append(record.model_copy(update={"media": media_names}))
        results.media.update(zip(media_names.values(), files.values(), strict=True))
    return results


def find_item_mismatches[RecordT: ItemRecord](
    run: Run, records: Iterable[RecordT], recompute_record: Callable[[RecordT, Files], ItemRecord]
) -> Iterator[str]:
    """Yield each field of `records` that `recompute_record` does not reproduce from `run.media`."""
    for record in records:
        files = {
            role + PurePath(name).suffix: run.media[name] for role, name in record.media.items()
        }
        stored = record.to_json()
        for field, actual in recompute_record(record, files).to_json().items():
            if field in stored and stored[field] != actual:  # an earlier release stored fewer
                yield format_mismatch(f"{record.name}, {field}", stored[field], actual)


def _get_or_run_search(cache_stage: str, attack: ItemAttack[Any]) -> tuple[Files, float]:
    key = build_key(**attack.get_cache_fields())
    directory = cache.get_or_build_directory(cache_stage, key, partial(_run_search, attack))
    manifest = read_json(directory / _MANIFEST_FILE)
    files = {name: (directory / name).read_bytes() for name in manifest["files"]}
    return files, manifest["seconds"]


def _run_search(attack: ItemAttack[Any], output_directory: Path) -> None:
    start_time = time.perf_counter()
    files = attack.search()
    manifest = {"files": list(files), "seconds": time.perf_counter() - start_time}
    write_json(output_directory / _MANIFEST_FILE, manifest)
    for name, content in files.items():
        (output_directory / name).write_bytes(content)
