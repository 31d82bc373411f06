"""The layout of a run directory, and finding and archiving runs without loading them."""

import re
import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from redherring.core import progress
from redherring.core.errors import DataError, require
from redherring.storage.files import read_json

RESULT_FILE = "result.json"
DETECTOR_FILE = "detector.json"
ITEMS_FILE = "items.jsonl"
MEDIA_DIRECTORY = "media"
ARCHIVE_DIRECTORY = "previous-runs"
_MODEL_DIRECTORIES = ("classifier", "defense_model")  # written by train
_MLFLOW_ARTIFACTS = re.compile(r"(^|/)[0-9a-f]{32}/artifacts$")


def resolve_stored_file(run_directory: Path, name: str) -> Path:
    """Return the path of the file that result.json lists as `name`, always in `run_directory`."""
    is_media = name.startswith(f"{MEDIA_DIRECTORY}/")
    return run_directory / (MEDIA_DIRECTORY if is_media else "") / Path(name).name


def find_runs(roots: Iterable[Path]) -> list[Path]:
    """Return every run directory in or below `roots`, each of which must hold at least one."""
    directories = []
    for root in roots:
        matches = [root.parent] if root.name == RESULT_FILE else _list_runs(root)
        require(matches, f"There is no {RESULT_FILE} of a run in or below {root}.", DataError)
        directories += [directory.resolve() for directory in matches]
    return list(dict.fromkeys(directories))


def archive_other_run(run_directory: Path, run_id: str | None) -> None:
    """Archive the run in `run_directory`, if there is one and its id is not `run_id`."""
    if (run_directory / RESULT_FILE).exists() and _read_result(run_directory).get("id") != run_id:
        archive_runs(run_directory, [run_directory])


def archive_runs(output_directory: Path, run_directories: Sequence[Path]) -> None:
    """Move the runs in `run_directories` to `output_directory`/previous-runs/<number>.

    Only the files that a run wrote are moved. Its models are copied, since settings and other
    runs name them by path.
    """
    for number in count(1):
        archive_directory = output_directory / ARCHIVE_DIRECTORY / str(number)
        with suppress(FileExistsError):
            archive_directory.mkdir(parents=True)
            break
    for source in run_directories:
        _move_run(source, archive_directory / source.relative_to(output_directory))
    progress.log_note(f"Moved the earlier results in {output_directory} to {archive_directory}")


def _list_runs(root: Path) -> list[Path]:
    """Return the run directories under `root`, without archived runs and MLflow's copies."""

    def is_run(directory: Path) -> bool:
        relative = directory.relative_to(root)
        if ARCHIVE_DIRECTORY in relative.parts or _MLFLOW_ARTIFACTS.search(relative.as_posix()):
            return False
        try:
            result = read_json(directory / RESULT_FILE)
        except ValueError:
            return True  # `Run.load` reports it as damaged
        return isinstance(result, dict) and "format" in result  # or another program wrote it

    return [path.parent for path in sorted(root.rglob(RESULT_FILE)) if is_run(path.parent)]


def _move_run(source: Path, destination: Path) -> None:
    result = _read_result(source)
    for name in _MODEL_DIRECTORIES:
        if result.get("command") == "train" and (source / name).is_dir():
            shutil.copytree(source / name, destination / name)
    files = [resolve_stored_file(source, name) for name in result.get("files", ())]
    unlisted_names = (".hydra", progress.LOG_FILE, RESULT_FILE)
    paths = [*filter(Path.is_file, files), *(source / name for name in unlisted_names)]
    for path in filter(Path.exists, paths):
        target = destination / path.relative_to(source)
        target.parent.mkdir(parents=True, exist_ok=True)
        path.move(target)


def _read_result(run_directory: Path) -> dict[str, Any]:
    """Return result.json without validation, or {} if it is not a JSON object.

    A damaged run, or one of a newer format, must be archived too.
    """
    try:
        result = read_json(run_directory / RESULT_FILE)
    except ValueError:
        return {}
    return result if isinstance(result, dict) else {}
