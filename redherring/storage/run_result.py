"""A finished run, stored as result.json, one JSON Lines file for each table, and media."""

import uuid
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from redherring.core.errors import DataError, require
from redherring.core.records import Record, Tables
from redherring.storage.checksums import fingerprint_files
from redherring.storage.documents import (
    get_stored_format,
    read_stored_bytes,
    read_stored_json,
    read_stored_lines,
)
from redherring.storage.files import write_bytes, write_json, write_json_lines
from redherring.storage.record_schema import dump_record, read_records
from redherring.storage.run_directories import (
    DETECTOR_FILE,
    ITEMS_FILE,
    MEDIA_DIRECTORY,
    RESULT_FILE,
    archive_other_run,
    resolve_stored_file,
)
from redherring.storage.schemas import StoredDetector, StoredResult
from redherring.storage.versions import get_installed_versions

GROUPS = ("dataset", "classifier", "detector", "attack", "defense")
_INTERNAL_KEYS = ("_target_", "preset", "published")  # other keys show the values that they select
type Item = dict[str, Any]
"""A line of items.jsonl, for one clip or one person. Its task defines the schema."""


@dataclass
class Run:
    """The results of one `train`, `attack` or `defend` command."""

    command: str
    metrics: dict[str, float | None]
    intervals: dict[str, list[float]] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)
    """The resolved inputs: the checkpoint, the label mapping and the fitted scalars."""
    curves: dict[str, dict[str, list[Any]]] = field(default_factory=dict)
    """Each curve's columns. The first is its x axis."""
    tables: Tables = field(default_factory=dict)
    detector: dict[str, Any] | None = None
    """The content of detector.json, in its stored format. `StoredDetector.from_json` parses it."""
    config: dict[str, Any] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=get_installed_versions)
    items: list[Item] = field(default_factory=list)
    media: dict[str, bytes] = field(default_factory=dict)
    """Audio and image files, by name."""
    id: str | None = field(default_factory=lambda: uuid.uuid4().hex, compare=False)
    """Distinguishes runs that have equal results. None for a run of release 0.1.0."""

    @property
    def modality(self) -> str:
        return self.config.get("modality", "text")

    def get_option_name(self, group: str) -> str:
        """Return the name of the option chosen for the config `group`, one of `GROUPS`."""
        return (self.config.get(group) or {}).get("name", "none")

    @property
    def name(self) -> str:
        groups = (group for group in GROUPS if (group, self.command) != ("attack", "train"))
        words = [name for name in map(self.get_option_name, groups) if name != "none"]
        if self.command == "train" or (self.command == "defend" and self.items):
            words.insert(0, self.command)
        if train_count := (self.config.get("defense") or {}).get("n_train"):
            words.append(f"n_train={train_count}")
        return " ".join(words)

    @cached_property
    def settings(self) -> dict[str, str]:
        """The config under the keys that the command line takes."""
        return dict(flatten_settings(self.config))

    @property
    def metrics_with_intervals(self) -> dict[str, float | None]:
        """The metrics and the bounds of their intervals, under the names that MLflow shows."""
        metrics = dict(self.metrics)
        for name, (low, high) in self.intervals.items():
            metrics |= {f"{name}_low": low, f"{name}_high": high}
        return metrics

    @property
    def examples(self) -> list[Record]:
        return self.tables.get("examples", [])

    def list_false_alarms(self) -> list[Record]:
        """Return the false-alarm successes, against both detectors if this is a defend run."""
        records = (*self.tables.get("undefended", ()), *self.examples)
        return [record for record in records if record.is_success and record.objective.is_harmless]

    def save(self, run_directory: Path) -> None:
        """Write the run to `run_directory`, after archiving any other run that is there."""
        archive_other_run(run_directory, self.id)
        run_directory.mkdir(parents=True, exist_ok=True)
        checksums = {
            path.relative_to(run_directory).as_posix(): fingerprint_files([path])
            for path in self._write_data_files(run_directory)
        }
        # Written last, so that a directory with result.json is complete.
        StoredResult(
            id=self.id,
            command=self.command,
            config=self.config,
            versions=self.versions,
            metrics=self.metrics,
            intervals=self.intervals,
            details=self.details,
            curves=self.curves,
            files=checksums,
        ).save(run_directory / RESULT_FILE)

    @classmethod
    def load(cls, run_directory: Path) -> Run:
        """Read, migrate and validate the run in `run_directory`."""
        result_path = run_directory / RESULT_FILE
        require(result_path.is_file(), f"{run_directory} has no {RESULT_FILE}.", DataError)
        document = read_stored_json(result_path)
        stored_format = get_stored_format("result", document, result_path)
        result = StoredResult.from_json(document, result_path)
        run = cls(
            id=result.id,
            command=result.command,
            config=result.config,
            versions=result.versions,
            metrics=result.metrics,
            intervals=result.intervals,
            details=result.details,
            curves=result.curves,
        )
        for name in result.files:
            run._read_data_file(resolve_stored_file(run_directory, name), name, stored_format)
        return run

    def _write_data_files(self, run_directory: Path) -> list[Path]:
        """Write every file but result.json to `run_directory`, and return their paths."""
        paths = [run_directory / f"{name}.jsonl" for name in self.tables]
        for path, records in zip(paths, self.tables.values(), strict=True):
            write_json_lines(path, map(dump_record, records))
        if self.detector:
            paths.append(run_directory / DETECTOR_FILE)
            write_json(paths[-1], self.detector)
        if self.items:
            paths.append(run_directory / ITEMS_FILE)
            write_json_lines(paths[-1], self.items)
        for name, content in self.media.items():
            paths.append(run_directory / MEDIA_DIRECTORY / name)
            paths[-1].parent.mkdir(exist_ok=True)
            write_bytes(paths[-1], content)
        return paths

    def _read_data_file(self, path: Path, name: str, stored_format: int) -> None:
        """Add the content of `path`, which a result.json of `stored_format` lists as `name`."""
        if name.startswith(f"{MEDIA_DIRECTORY}/"):
            self.media[path.name] = read_stored_bytes(path)
        elif path.name == DETECTOR_FILE:
            self.detector = read_stored_json(path)
            StoredDetector.from_json(self.detector, path)  # validates it while the path is known
        elif path.name == ITEMS_FILE:
            self.items = list(read_stored_lines(path).values())
        elif path.suffix == ".jsonl":
            self.tables[path.stem] = read_records(path, stored_format)


def select_scalars(state: Mapping[str, Any]) -> dict[str, Any]:
    """Return the entries of `state` whose values are neither lists nor dictionaries."""
    return {name: value for name, value in state.items() if not isinstance(value, list | dict)}


def flatten_settings(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Yield the nested `settings` as command-line keys, which start with `prefix`, and values."""
    for key, value in settings.items():
        if key in _INTERNAL_KEYS:
            continue
        if isinstance(value, Mapping):
            yield from flatten_settings(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}".removesuffix(".name"), str(value)
