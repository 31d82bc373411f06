"""Locates and lists a directory of audio or image files."""

import os
from collections.abc import Collection
from pathlib import Path

from redherring.core.errors import DataError, require


def locate_directory(path: str | None, default_name: str) -> Path:
    """Return `path`, or else the directory `default_name` in REDHERRING_DATA."""
    root = os.environ.get("REDHERRING_DATA")
    require(
        path or root,
        "Set dataset.path to your files, or REDHERRING_DATA to a directory that has "
        f"{default_name}/.",
    )
    directory = (Path(path) if path else Path(str(root)) / default_name).expanduser()
    require(directory.exists(), f"There is no {directory}. Set dataset.path.", DataError)
    return directory


def list_files(directory: Path, suffixes: Collection[str]) -> list[Path]:
    """Return the sorted files under `directory` that have one of `suffixes` and are not hidden."""
    return sorted(
        path
        for path in directory.rglob("*")
        if path.suffix.lower() in suffixes and path.is_file() and not is_hidden(path, directory)
    )


def is_hidden(path: Path, root: Path) -> bool:
    """Return whether `path` is a dot file or macOS metadata, or is inside one below `root`."""
    return any(part.startswith((".", "__MACOSX")) for part in path.relative_to(root).parts)
