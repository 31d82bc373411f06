"""Detects damaged cache directories by the checksums of their files."""

from pathlib import Path

from redherring.storage.checksums import fingerprint_files
from redherring.storage.files import read_json, write_json

_HEADER_SIZE_BYTES = 512


def write_checksums(directory: Path, checksum_path: Path) -> None:
    """Write the checksum of each file in `directory` to `checksum_path`."""
    checksums = {
        path.relative_to(directory).as_posix(): fingerprint_files([path])
        for path in _list_files(directory)
    }
    checksum_path.parent.mkdir(exist_ok=True)
    write_json(checksum_path, checksums)


def verify_directory(directory: Path, checksum_path: Path) -> bool:
    """Return whether the files in `directory` match `checksum_path`.

    Without checksums, as in a cache of release 0.1.0, well-formed files pass and get checksums.
    """
    try:
        checksums = dict(read_json(checksum_path))
    except FileNotFoundError, TypeError, ValueError:
        files = _list_files(directory)
        if is_intact := bool(files) and all(map(_is_well_formed, files)):
            write_checksums(directory, checksum_path)
        return is_intact
    return all(
        (directory / name).is_file() and fingerprint_files([directory / name]) == checksum
        for name, checksum in checksums.items()
    )


def _is_well_formed(path: Path) -> bool:
    """Return False for a file that is empty, starts with zeroed bytes, or is invalid JSON."""
    with path.open("rb") as file:
        if not any(file.read(_HEADER_SIZE_BYTES)):
            return False
    try:
        if path.suffix == ".json":
            read_json(path)
    except ValueError:
        return False
    return True


def _list_files(directory: Path) -> list[Path]:
    return [path for path in directory.rglob("*") if path.is_file()]
