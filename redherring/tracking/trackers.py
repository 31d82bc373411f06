"""Follow a job or a sweep from its start to its end. Neither imports MLflow or fails with it."""

import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from redherring.core.errors import TransientError
from redherring.core.progress import StageProgress, log_note, logger
from redherring.tracking.executions import Job, RunStatus, Sweep, get_lock_path, get_timestamp
from redherring.tracking.run_logging import describe_recovery
from redherring.tracking.worker_client import get_worker

_INVALID_KEY_CHARACTERS = re.compile(r"[^\w\- ]")


class _Tracker[ExecutionT: (Job, Sweep)]:
    def __init__(self, execution: ExecutionT, directory: Path, is_enabled: bool) -> None:
        """The `execution` is always recorded in `directory`, and logged too if `is_enabled`."""
        self._execution: ExecutionT = execution
        self._directory, self._is_enabled = directory, is_enabled
        self._lock_path = get_lock_path(directory, execution.id)
        self._lock = FileLock(self._lock_path, thread_local=False)

    def _start(self, method: str, *arguments: Any) -> None:
        self._execution.save(self._directory)
        if self._is_enabled:
            self._lock.acquire()
            get_worker().send(method, self._execution, self._directory, *arguments)

    def _end(self, method: str, status: RunStatus, **changes: Any) -> Any:
        """Return the worker's result for `method`, or None if nothing was logged."""
        self._execution = self._execution.copy_as_ended(status, **changes)
        with suppress(OSError):  # a full disk, which the job reports
            self._execution.save(self._directory)
        if not self._is_enabled:
            return None
        try:
            return get_worker().call(method, self._execution, self._directory)
        except TransientError as error:
            advice = f" {describe_recovery(self._directory)}" if status == "FINISHED" else ""
            logger.warning(f"Warning: {error}{advice}", exc_info=True)
            return None
        finally:
            self._lock.release()
            self._lock_path.unlink(missing_ok=True)


class SweepTracker(_Tracker[Sweep]):
    def start(self) -> None:
        self._start("start_sweep")

    def end(self, status: RunStatus) -> None:
        """End the parent run with `status`, and log the summary of the sweep."""
        self._end("end_sweep", status)


class JobTracker(_Tracker[Job]):
    """It is also a `ProgressListener`."""

    def __init__(self, job: Job, run_directory: Path) -> None:
        super().__init__(job, run_directory, job.settings.enabled)
        self.is_started = False
        self._training_counts: Counter[str] = Counter()

    def start(self, name: str, config: Mapping[str, Any]) -> None:
        """Start the run `name`, with the settings `config` as its params."""
        self._execution, self.is_started = self._execution.model_copy(update={"name": name}), True
        self._start("start_job", json.loads(json.dumps(config, default=str)))  # as in result.json

    def finish(self, result_id: str | None) -> None:
        """Log the saved run, whose `Run.id` is `result_id`."""
        if logged_run := self._end("end_job", "FINISHED", result_id=result_id):
            outcome = "Logged to MLflow" if logged_run.is_new else "Already in MLflow"
            log_note(f"{outcome} as '{self._execution.name}'. Browse it with: redherring ui")

    def abort(self, status: RunStatus, error: str | None = None) -> None:
        """If the run is open, end it with `status`, the message `error` and the log."""
        if self.is_started and self._execution.status == "RUNNING":
            self._end("end_job", status, error=error)

    def on_stage_progress(self, stage: StageProgress) -> None:
        timestamp = get_timestamp()
        elapsed_seconds = (timestamp - self._execution.start_time) // 1000
        # MLflow lists the metrics under system/ apart from the results.
        key = f"system/progress/{_INVALID_KEY_CHARACTERS.sub('', stage.title)}"
        self._send_progress([(key, stage.fraction, timestamp, elapsed_seconds)], stage.text)

    def on_curve_values(self, name: str, first_step: int, values: Sequence[float]) -> None:
        self._training_counts[name] += first_step == 0  # a job may train several models
        count, timestamp = self._training_counts[name], get_timestamp()
        key = f"progress/{name}" + (f" {count}" if count > 1 else "")
        steps = enumerate(values, first_step)
        self._send_progress([(key, value, timestamp, step) for step, value in steps], None)

    def _send_progress(self, metrics: list[tuple[Any, ...]], stage: str | None) -> None:
        if self._lock.is_locked:
            with suppress(OSError):
                self._lock_path.touch()  # the end time, if this machine stops
            get_worker().send("log_progress", self._execution, metrics, stage)
