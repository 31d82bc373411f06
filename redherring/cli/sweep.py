"""Hydra callbacks: clear a reused output directory, and end a sweep with its summary."""

import sys
from pathlib import Path
from typing import Any

from hydra.core.utils import env_override
from hydra.experimental.callback import Callback
from omegaconf import DictConfig

from redherring.cli.job import STATUS_FILE
from redherring.cli.job_tracking import create_sweep_tracker
from redherring.cli.status import Status, exit_on_error
from redherring.core.progress import LOG_FILE, log_note
from redherring.storage.files import read_json
from redherring.storage.run_directories import RESULT_FILE, archive_runs
from redherring.storage.run_result import Run
from redherring.tracking.executions import RunStatus
from redherring.tracking.trackers import SweepTracker

_SWEEP_FILE = "multirun.yaml"  # written by Hydra


class ArchivePreviousRuns(Callback):
    """Moves the runs that a reused output directory holds to previous-runs/."""

    def on_run_start(self, config: DictConfig, **_: Any) -> None:
        _clear_output_directory(Path(config.hydra.run.dir))

    def on_multirun_start(self, config: DictConfig, **_: Any) -> None:
        _clear_output_directory(Path(config.hydra.sweep.dir))


class SweepSummary(Callback):
    """Prints one table of the runs and the failed jobs, logs the sweep and sets the exit status."""

    _tracker: SweepTracker | None = None

    def __getstate__(self) -> None:
        """A launcher sends the callbacks to its workers, which must not get the tracker's lock."""

    def on_multirun_start(self, config: DictConfig, **_: Any) -> None:
        self._tracker = create_sweep_tracker(config)
        with env_override(config.hydra.job.env_set):  # which may set MLflow's variables
            self._tracker.start()

    def on_multirun_end(self, config: DictConfig, **_: Any) -> None:
        exception = sys.exception()  # if there is one, it sets the exit status
        statuses = _print_summary(Path(config.hydra.sweep.dir))
        has_failure = not statuses or Status.FAILED in statuses
        if self._tracker:
            with env_override(config.hydra.job.env_set):
                self._tracker.end(_select_run_status(exception, has_failure))
        if statuses != {Status.OK} and exception is None:
            sys.exit(Status.FAILED if has_failure else Status.GATE_CLOSED)


def _print_summary(sweep_directory: Path) -> set[Status]:
    """Print the runs and the failed jobs in `sweep_directory`, and return the jobs' statuses."""
    from redherring.report.terminal import print_sweep

    directories = _find_job_directories(sweep_directory)
    jobs = {directory: read_json(directory / STATUS_FILE) for directory in directories}
    runs = [
        Run.load(directory)
        for directory, job in jobs.items()
        if job["status"] != Status.FAILED and (directory / RESULT_FILE).exists()  # no shard
    ]
    if runs:
        print_sweep(runs)
        log_note(f"For the full report: redherring report {sweep_directory}")
    for directory, job in jobs.items():
        if job["status"] != Status.OK:
            outcome = "Failed" if job["status"] == Status.FAILED else "Gate closed"
            reason = job["message"] or f"The reason is above, and in {directory / LOG_FILE}"
            log_note(f"{outcome}: {' '.join(job['overrides'])}\n  {reason}")
    return {job["status"] for job in jobs.values()}


def _select_run_status(exception: BaseException | None, has_failure: bool) -> RunStatus:
    if isinstance(exception, KeyboardInterrupt):
        return "KILLED"
    return "FAILED" if exception or has_failure else "FINISHED"


def _clear_output_directory(output_directory: Path) -> None:
    """Archive the runs, and delete the job statuses, that an earlier command left there."""
    with exit_on_error():  # Hydra ignores a callback's exceptions
        job_directories = _find_job_directories(output_directory)
        for directory in job_directories:
            (directory / STATUS_FILE).unlink()
        directories = dict.fromkeys([output_directory, *job_directories])
        if finished := [path for path in directories if (path / RESULT_FILE).exists()]:
            archive_runs(output_directory, finished)


def _find_job_directories(sweep_directory: Path) -> list[Path]:
    """Return the jobs of the sweep in `sweep_directory`, and none of a sweep nested in it."""

    def is_direct_job(directory: Path) -> bool:
        relative = directory.relative_to(sweep_directory)
        ancestors = (sweep_directory / parent for parent in relative.parents[:-1])
        return not any((ancestor / _SWEEP_FILE).exists() for ancestor in ancestors)

    directories = (path.parents[1] for path in sweep_directory.rglob(STATUS_FILE))
    return sorted(filter(is_direct_job, directories), key=lambda path: (len(str(path)), path))
