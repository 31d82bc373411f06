"""Ends the runs that are still RUNNING in MLflow although their processes are gone."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from redherring.core.errors import DataError
from redherring.storage.cache_locks import try_lock
from redherring.tracking import tags
from redherring.tracking.connection import Connection
from redherring.tracking.executions import Job, Sweep, get_lock_path
from redherring.tracking.job_runs import end_job
from redherring.tracking.sweep_runs import end_sweep


def end_abandoned_runs(connection: Connection) -> None:
    """End each RUNNING run whose directory is on this machine and whose lock is free."""
    running = connection.search_runs("RUNNING")
    # Children come first, since a parent's summary counts them.
    for mlflow_run in sorted(running, key=lambda run: tags.PARENT not in run.data.tags):
        execution_id = mlflow_run.data.tags.get(tags.EXECUTION_ID, "")
        if execution_id.isalnum() and (directory := mlflow_run.data.tags.get(tags.DIRECTORY)):
            with suppress(OSError, DataError):  # another user's directory, or damaged results
                _end_if_abandoned(connection, mlflow_run, Path(directory), execution_id)


def _end_if_abandoned(
    connection: Connection, mlflow_run: Any, directory: Path, execution_id: str
) -> None:
    records = (Job.find(directory), Sweep.find(directory))
    execution = next((record for record in records if record and record.id == execution_id), None)
    lock_path = get_lock_path(directory, execution_id)
    try:
        last_report_time = int(lock_path.stat().st_mtime * 1000)
    except OSError:
        if execution is None or execution.status == "RUNNING":
            return  # it may be running on a machine that does not share the directory
        last_report_time = execution.start_time
    with try_lock(lock_path) as is_abandoned:
        if not is_abandoned:
            return
        if execution is None:  # a later command reused the directory
            connection.client.set_terminated(mlflow_run.info.run_id, "KILLED", last_report_time)
            return
        if execution.status == "RUNNING":
            execution = execution.copy_as_ended("KILLED", end_time=last_report_time)
            execution.save(directory)
        if isinstance(execution, Job):
            end_job(connection, execution, directory)
        else:
            end_sweep(connection, execution, directory)
