"""The file locks of the cache. The operating system releases them if their process is killed.

An entry's own lock is exclusive, and is held while the entry is built, checked or removed. Callers
read a cached directory after that, so each process also holds one reader lock until it exits,
beside the list of the directories that it received.
"""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from redherring.core import progress

_SILENT_TIMEOUT_SECONDS = 1


@contextmanager
def hold_lock(path: Path, stage: str) -> Iterator[None]:
    """Hold the lock at `path`. If another job has it, log a note that names `stage`, and wait."""
    lock = _create_lock(path)
    try:
        lock.acquire(timeout=_SILENT_TIMEOUT_SECONDS)
    except Timeout:
        progress.log_note(f"Waiting for another run to finish the same work ({stage}).")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


@contextmanager
def try_lock(path: Path) -> Iterator[bool]:
    """Hold the lock at `path` if it is free, and yield whether it was."""
    lock = _create_lock(path)
    with suppress(Timeout):
        lock.acquire(blocking=False)
    try:
        yield lock.is_locked
    finally:
        lock.release()


def register_reader(reader_directory: Path, entry_name: str) -> None:
    """Record in `reader_directory` that this process may read `entry_name` until it exits."""
    list_path = Path(_acquire_reader_lock(reader_directory).lock_file).with_suffix(".txt")
    reader_directory.mkdir(parents=True, exist_ok=True)  # the cache may have been deleted
    with list_path.open("a", encoding="utf-8") as file:
        file.write(entry_name + "\n")


def collect_entries_in_use(reader_directory: Path) -> set[str]:
    """Return the entry names that running processes registered in `reader_directory`.

    The files of processes that have exited are deleted.
    """
    entry_names: set[str] = set()
    for list_path in reader_directory.glob("*.txt"):
        lock_path = list_path.with_suffix(".lock")
        with try_lock(lock_path) as has_exited, suppress(FileNotFoundError):
            if not has_exited:
                entry_names.update(list_path.read_text(encoding="utf-8").splitlines())
        if has_exited:
            list_path.unlink(missing_ok=True)
            lock_path.unlink(missing_ok=True)
    return entry_names


@lru_cache(maxsize=1)  # the reference keeps the lock, until REDHERRING_CACHE changes
def _acquire_reader_lock(reader_directory: Path) -> BaseFileLock:
    lock = _create_lock(reader_directory / f"{uuid.uuid4().hex}.lock")
    lock.acquire()
    return lock


def _create_lock(path: Path) -> BaseFileLock:
    path.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(path, thread_local=False)
