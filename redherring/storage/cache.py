"""The cache of prerequisites and per-item results, safe under kills and parallel jobs.

docs/cache.md describes its layout.
"""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from more_itertools import chunked
from platformdirs import user_cache_path

from redherring.core import progress
from redherring.core.errors import RedHerringError
from redherring.storage.cache_integrity import verify_directory, write_checksums
from redherring.storage.cache_locks import hold_lock, register_reader
from redherring.storage.files import read_json, write_json
from redherring.storage.journal import append_result, read_journal, repair_journal
from redherring.storage.keys import build_key, is_volatile
from redherring.storage.versions import get_installed_versions

FORMAT = 1
VALUE_FILE = "value.json"
READER_DIRECTORY = "readers"
METADATA_DIRECTORIES = ("checksums", "locks", "versions", READER_DIRECTORY)
"""Every other directory in the cache root is a stage."""


def get_cache_root() -> Path:
    """Return the directory that holds the stages, in REDHERRING_CACHE or the user's cache."""
    configured = os.environ.get("REDHERRING_CACHE")
    root = Path(configured).expanduser().resolve() if configured else user_cache_path("redherring")
    return root / f"v{FORMAT}"


@dataclass(frozen=True)
class CacheEntry:
    """The paths of what `stage` stores under `key`."""

    stage: str
    key: str

    @property
    def name(self) -> str:
        return f"{self.stage}/{self.key}"

    @property
    def root(self) -> Path:
        return Path(_create_volatile_root().name) if is_volatile(self.key) else get_cache_root()

    @property
    def path(self) -> Path:
        """The entry's directory. A journal, a draft and a damaged copy add a suffix to it."""
        return self.root / self.name

    @property
    def checksum_path(self) -> Path:
        return self.root / "checksums" / f"{self.key}.{self.stage}"

    @property
    def lock_path(self) -> Path:
        return self.root / "locks" / f"{self.key}.{self.stage}"

    @property
    def versions_path(self) -> Path:
        return self.root / "versions" / f"{self.key}.{self.stage}"


def get_or_build_directory(
    stage: str, key: str, build: Callable[[Path], object], resumable: bool = False
) -> Path:
    """Return the directory that `stage` stores under `key`, which stays until this process exits.

    If it is missing or damaged, `build` fills a draft directory that is then renamed. If
    `resumable`, `build` receives the draft that an interrupted call left.
    """
    entry = CacheEntry(stage, key)
    with hold_lock(entry.lock_path, stage):
        _ensure_directory(entry, build, resumable)
        if not is_volatile(key):
            register_reader(entry.root / READER_DIRECTORY, entry.name)
    return entry.path


def get_or_compute_value(stage: str, key: str, compute: Callable[[], Any]) -> Any:
    """Return the JSON value that `stage` stores under `key`. If it is missing, call `compute`."""
    directory = get_or_build_directory(
        stage, key, lambda draft_directory: write_json(draft_directory / VALUE_FILE, compute())
    )
    return read_json(directory / VALUE_FILE)


def map_cached[Item](
    stage: str,
    key: str,
    items: Sequence[Item],
    compute: Callable[[list[Item]], Iterable[tuple[Item, Any]]],
    title: str,
) -> list[Any]:
    """Return the JSON value that `stage` stores under `key` for each of `items`.

    `compute` yields the missing items with their values, in any order, under a progress bar named
    `title`. Each is appended to a journal at once, so a killed job resumes after the last finished
    item. Each list of items has its own journal and lock, and reads the other journals of `key`:
    jobs with the same items wait for each other, and the shards of one run do not.
    """
    item_keys = [build_key(item=item) for item in items]
    entry = CacheEntry(stage, f"{key}-{build_key(names=item_keys)}")
    journal_path = entry.path.with_suffix(".jsonl")
    with hold_lock(entry.lock_path, stage):
        results = _read_results(sorted(journal_path.parent.glob(f"{key}*.jsonl")), set(item_keys))
        repair_journal(journal_path)
        missing = {k: item for k, item in zip(item_keys, items, strict=True) if k not in results}
        if missing:
            journal_path.parent.mkdir(exist_ok=True)
            _record_versions(entry, keep_earlier=journal_path.exists())
            with progress.show_progress(title, len(items), done=len(items) - len(missing)) as bar:
                for item, result in compute(list(missing.values())):
                    item_key = build_key(item=item)
                    results[item_key] = append_result(journal_path, item_key, result)
                    bar.update(1)
    return [results[item_key] for item_key in item_keys]


def compute_in_batches[Item](
    function: Callable[[list[Item]], Iterable[Any]], size: int = 32
) -> Callable[[list[Item]], Iterator[tuple[Item, Any]]]:
    """Return a `compute` argument for `map_cached` that calls `function` on batches of `size`."""

    def compute_results(items: list[Item]) -> Iterator[tuple[Item, Any]]:
        for batch in chunked(items, size):
            yield from zip(batch, function(batch), strict=True)

    return compute_results


def _ensure_directory(entry: CacheEntry, build: Callable[[Path], object], resumable: bool) -> None:
    """Build the directory of `entry`, which must be locked, unless it exists and is intact."""
    if entry.path.exists():
        if verify_directory(entry.path, entry.checksum_path):
            _record_use(entry.path)
            return
        _quarantine_directory(entry.path)
    entry.checksum_path.unlink(missing_ok=True)
    draft_directory = entry.path.with_suffix(".draft")
    if not resumable:
        shutil.rmtree(draft_directory, ignore_errors=True)
    _record_versions(entry, keep_earlier=draft_directory.exists())
    draft_directory.mkdir(parents=True, exist_ok=True)
    try:
        build(draft_directory)
    except BaseException as error:
        if not resumable or isinstance(error, RedHerringError):
            shutil.rmtree(draft_directory)
        raise
    draft_directory.rename(entry.path)
    write_checksums(entry.path, entry.checksum_path)


def _quarantine_directory(directory: Path) -> None:
    """Rename `directory` instead of deleting it: saved runs may need a model's intact files."""
    progress.log_note(f"The cache entry {directory} is damaged. Rebuilding it.")
    quarantine_directory = directory.with_suffix(".damaged")
    shutil.rmtree(quarantine_directory, ignore_errors=True)
    directory.rename(quarantine_directory)


def _read_results(journal_paths: Iterable[Path], item_keys: set[str]) -> dict[str, Any]:
    """Return the results that `journal_paths` hold for `item_keys`."""
    results: dict[str, Any] = {}
    damaged_paths = []
    for path in journal_paths:
        content = read_journal(path)
        if matching_keys := content.results.keys() & item_keys:
            results |= {item_key: content.results[item_key] for item_key in matching_keys}
            _record_use(path)
        if content.has_damaged_lines:
            damaged_paths.append(path)
    if len(results) < len(item_keys):
        for path in damaged_paths:
            progress.log_note(f"The cache entry {path} has damaged lines. Rebuilding them.")
    return results


def _record_use(path: Path) -> None:
    """Set the modification time of `path`, by which entries are pruned."""
    with suppress(FileNotFoundError, PermissionError):  # just pruned, or another user's
        os.utime(path)


def _record_versions(entry: CacheEntry, keep_earlier: bool) -> None:
    """Store the installed versions for `entry`, after those of earlier jobs if `keep_earlier`."""
    version_sets = []
    if keep_earlier:
        with suppress(FileNotFoundError, TypeError, ValueError):
            version_sets = list(read_json(entry.versions_path))
    if (versions := get_installed_versions()) not in version_sets:
        entry.versions_path.parent.mkdir(exist_ok=True)
        write_json(entry.versions_path, [*version_sets, versions])


@cache
def _create_volatile_root() -> TemporaryDirectory[str]:
    return TemporaryDirectory(prefix="redherring-")
