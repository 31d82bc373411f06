"""Lists the entries of the cache, and removes those that no saved run or running job needs."""

import shutil
import time
from collections.abc import Collection, Iterable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path

from more_itertools import map_reduce

from redherring.core.recipes import MODEL_DIRECTORY_KEY
from redherring.storage.cache import (
    METADATA_DIRECTORIES,
    READER_DIRECTORY,
    VALUE_FILE,
    CacheEntry,
    get_cache_root,
)
from redherring.storage.cache_locks import collect_entries_in_use, try_lock
from redherring.storage.files import read_json

MODEL_STAGE = "classifiers"
"""Saved runs name the fine-tuned models of this stage by their path."""
_DEFENSE_STAGE = "defenses"


@dataclass(frozen=True)
class EntryUsage:
    """The disk usage of `entry`, with its draft and its damaged copy."""

    entry: CacheEntry
    size_bytes: int
    last_used: float
    """In seconds since the epoch."""


@dataclass
class PruneResult:
    removed: list[EntryUsage] = field(default_factory=list)
    in_use: list[EntryUsage] = field(default_factory=list)
    """The selected entries that a running job has locked."""


def list_stages() -> list[str]:
    """Return the sorted names of the stages that have a directory in the cache."""
    names = (path.name for path in get_cache_root().glob("*/"))
    return sorted(name for name in names if name not in METADATA_DIRECTORIES)


def list_entries(stages: Iterable[str]) -> list[EntryUsage]:
    """Return the entries of `stages`, sorted by key within each stage."""
    usages = []
    for stage in stages:
        paths = sorted((get_cache_root() / stage).glob("[!.]*"))
        paths_by_key = map_reduce(paths, lambda path: path.name.partition(".")[0])
        for key, entry_paths in paths_by_key.items():
            with suppress(FileNotFoundError):  # a running job renamed its draft
                usages.append(_measure_entry(CacheEntry(stage, key), entry_paths))
    return usages


def prune_cache(
    stages: Collection[str] = (), min_age_seconds: float = 0, dry_run: bool = False
) -> PruneResult:
    """Remove the entries of `stages` that were last used at least `min_age_seconds` ago.

    `stages` defaults to all but `MODEL_STAGE`. A model is removed together with the cached defences
    that name it. Locked entries stay. If `dry_run`, return the same result but remove nothing.
    """
    selected_stages = [s for s in list_stages() if (s in stages if stages else s != MODEL_STAGE)]
    result, removed_entries = PruneResult(), set[CacheEntry]()
    for usage in list_entries(selected_stages):
        group = [*_find_dependent_defenses(usage.entry), usage]
        age_seconds = time.time() - max(member.last_used for member in group)
        if usage.entry in removed_entries or max(age_seconds, 0) < min_age_seconds:
            continue
        if _remove_unless_locked([member.entry for member in group], dry_run):
            result.removed += group
            removed_entries.update(member.entry for member in group)
        else:
            result.in_use.append(usage)
    return result


def _measure_entry(entry: CacheEntry, paths: Sequence[Path]) -> EntryUsage:
    descendants = (descendant for path in paths for descendant in (path, *path.rglob("*")))
    size_bytes = sum(path.stat().st_size for path in descendants if path.is_file())
    return EntryUsage(entry, size_bytes, max(path.stat().st_mtime for path in paths))


def _find_dependent_defenses(entry: CacheEntry) -> list[EntryUsage]:
    """Return the cached defence states that name the model of `entry`, and fail without it."""
    if entry.stage != MODEL_STAGE:
        return []
    defenses = list_entries([_DEFENSE_STAGE])
    return [usage for usage in defenses if _read_model_directory(usage.entry) == str(entry.path)]


def _read_model_directory(defense_entry: CacheEntry) -> str | None:
    with suppress(OSError, ValueError):  # a draft, or a damaged state that will be rebuilt
        if isinstance(state := read_json(defense_entry.path / VALUE_FILE), dict):
            return state.get(MODEL_DIRECTORY_KEY)
    return None


def _remove_unless_locked(entries: Sequence[CacheEntry], dry_run: bool) -> bool:
    """Return whether none of `entries` is locked. If so, remove them all, unless `dry_run`."""
    with ExitStack() as locks:
        if not all(locks.enter_context(try_lock(entry.lock_path)) for entry in entries):
            return False
        # A reader registers under the entry's lock, so none can be added after this check.
        names_in_use = collect_entries_in_use(get_cache_root() / READER_DIRECTORY)
        if any(entry.name in names_in_use for entry in entries):
            return False
        if not dry_run:
            for entry in entries:
                _remove_entry(entry)
    return True


def _remove_entry(entry: CacheEntry) -> None:
    """Delete the files of `entry` except its lock, on which another job may be waiting."""
    removed_path = entry.path.with_suffix(".removed")
    for suffix in (".removed", "", ".draft", ".damaged", ".jsonl", ".jsonl.draft"):
        path = entry.path.with_name(entry.key + suffix)
        if path.is_symlink() or path.is_file():
            path.unlink()
        elif path.is_dir():
            # Renamed first, so that an interrupt leaves no partial directory that a job would use.
            shutil.rmtree(path.rename(removed_path))
    entry.checksum_path.unlink(missing_ok=True)
    entry.versions_path.unlink(missing_ok=True)
