"""Verifies a run directory of any task: its checksums, its metrics, then its model outputs."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from redherring.metrics.statistics import Measures, split_intervals
from redherring.storage.checksums import fingerprint_files
from redherring.storage.run_directories import RESULT_FILE, resolve_stored_file
from redherring.storage.run_result import Run
from redherring.storage.schemas import StoredResult
from redherring.tasks.mismatches import format_mismatch, values_match
from redherring.tasks.protocol import UserComponents
from redherring.tasks.registry import get_task
from redherring.tasks.text.verification import uses_custom_judge


@dataclass(frozen=True)
class Verification:
    record_count: int
    """The number of records that were checked."""
    mismatches: list[str]
    unchecked_metrics: list[str]
    """The metrics that the records do not determine, and the verdicts of a `guard.function`."""


def verify_run(
    run_directory: Path, classifier: Any = None, detector: Any = None, defense: Any = None
) -> Verification:
    """Recompute the run in `run_directory` without the cache, and return the differences.

    `classifier`, `detector` and `defense` name the user's own code, as in `load_detector`. Models
    are loaded only if the files are consistent.
    """
    run = Run.load(run_directory)
    task = get_task(run.modality)
    measures = task.compute_metrics(run)
    mismatches = [
        *_find_checksum_mismatches(run_directory),
        *_find_metric_mismatches(run, measures, task.unrecorded_metrics),
        *task.find_record_mismatches(run, run_directory),
    ]
    if not mismatches:
        components = UserComponents(classifier, detector, defense)
        mismatches += task.find_model_mismatches(run, run_directory, components)
    unchecked = sorted(run.metrics.keys() - measures)
    if uses_custom_judge(run):
        unchecked.append("meaning_kept")
    return Verification(task.count_records(run), mismatches, unchecked)


def _find_checksum_mismatches(run_directory: Path) -> Iterator[str]:
    for name, checksum in StoredResult.load(run_directory / RESULT_FILE).files.items():
        if fingerprint_files([resolve_stored_file(run_directory, name)]) != checksum:
            yield f"{name} has changed since the run wrote it."


def _find_metric_mismatches(
    run: Run, measures: Measures, unrecorded_metrics: Collection[str]
) -> Iterator[str]:
    metrics, intervals = split_intervals(measures)
    # Only the stored metrics are compared, since a later release may compute more.
    for name in sorted(run.metrics):
        if name in unrecorded_metrics and name not in metrics:
            continue
        stored = run.metrics[name], *run.intervals.get(name, ())
        actual = metrics.get(name), *intervals.get(name, ())
        if not values_match(stored, actual):
            yield format_mismatch(name, stored, actual)
