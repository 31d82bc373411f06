"""Locates the MLflow store, and repairs a SQLite store whose directory was moved or copied."""

import os
import sqlite3
from contextlib import AbstractContextManager, closing, nullcontext
from pathlib import Path
from typing import Any

from filelock import FileLock

ARTIFACT_DIRECTORY = "mlartifacts"
EXPERIMENT_KIND_TAG = ("mlflow.experimentKind", "custom_model_development")
"""Set on the experiments that RedHerring creates."""
_MLFLOW_ARTIFACT_DIRECTORY = "mlruns"  # of the experiments that MLflow creates, such as Default
_SQLITE_PREFIX = "sqlite:///"
_LOCATION_COLUMNS = {
    "experiments": ("experiment_id", "artifact_location"),
    "runs": ("run_uuid", "artifact_uri"),
    "logged_models": ("model_id", "artifact_location"),
}


def get_tracking_uri() -> str:
    """Return MLFLOW_TRACKING_URI, or else the URI of mlflow.db in the working directory."""
    return os.environ.get("MLFLOW_TRACKING_URI") or f"{_SQLITE_PREFIX}{Path('mlflow.db').resolve()}"


def get_database_path(uri: str) -> Path | None:
    """Return the file of the SQLite store at `uri`, or None for any other store."""
    is_sqlite = uri.startswith(_SQLITE_PREFIX)
    return Path(uri.removeprefix(_SQLITE_PREFIX)).resolve() if is_sqlite else None


def lock_store(uri: str) -> AbstractContextManager[Any]:
    """Return a lock on the store at `uri` if it is SQLite, whose creation MLflow does not lock."""
    database_path = get_database_path(uri)
    return FileLock(f"{database_path}.lock") if database_path else nullcontext()


def relocate_artifacts(uri: str) -> None:
    """Point the artifact locations of a moved SQLite store at `uri` to its current directory.

    MLflow stores absolute locations, and has no API that changes them.
    """
    database_path = get_database_path(uri)
    if database_path is None or not database_path.is_file():
        return
    with closing(sqlite3.connect(database_path)) as connection:
        for old_directory in _find_old_directories(connection, database_path.parent):
            with connection:
                _update_locations(connection, old_directory, database_path.parent)


def _find_old_directories(connection: sqlite3.Connection, directory: Path) -> set[Path]:
    """Return where the store used to be. A location that the user chose is no evidence of that."""
    tables = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
    if not tables >= {"experiment_tags", *_LOCATION_COLUMNS}:  # creation was interrupted
        return set()
    query = "SELECT experiment_id FROM experiment_tags WHERE key = ? AND value = ?"
    tagged_ids = {row[0] for row in connection.execute(query, EXPERIMENT_KIND_TAG)}
    old_directories = set()
    for experiment_id, path in _read_locations(connection, "experiments").items():
        default_path = f"{_MLFLOW_ARTIFACT_DIRECTORY}/{experiment_id}"
        if experiment_id in tagged_ids and path.name == ARTIFACT_DIRECTORY:
            old_directories.add(path.parent)
        elif path.match(default_path) and (directory / default_path).is_dir():
            old_directories.add(path.parents[1])
    return old_directories - {directory}


def _read_locations(connection: sqlite3.Connection, table: str) -> dict[Any, Path]:
    """Return the local artifact path of each row of `table`, by primary key."""
    key_column, location_column = _LOCATION_COLUMNS[table]
    rows = connection.execute(f"SELECT {key_column}, {location_column} FROM {table}")
    return {
        key: Path.from_uri(location) if location.startswith("file:") else Path(location)
        for key, location in rows
        if location and location.startswith(("file:///", "/"))
    }


def _update_locations(
    connection: sqlite3.Connection, old_directory: Path, new_directory: Path
) -> None:
    old_roots = [old_directory / ARTIFACT_DIRECTORY, old_directory / _MLFLOW_ARTIFACT_DIRECTORY]
    for table, (key_column, location_column) in _LOCATION_COLUMNS.items():
        statement = f"UPDATE {table} SET {location_column} = ? WHERE {key_column} = ?"
        for key, path in _read_locations(connection, table).items():
            if any(map(path.is_relative_to, old_roots)):
                new_path = new_directory / path.relative_to(old_directory)
                # If the database moved alone, a run's artifacts are still in the old directory.
                if table == "experiments" or new_path.exists() or not path.exists():
                    connection.execute(statement, (new_path.as_uri(), key))
