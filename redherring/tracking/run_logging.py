"""Logs a saved run to MLflow, once. Nothing is ever read back from there as a cache."""

from pathlib import Path

from redherring.core.errors import TransientError
from redherring.core.validation import validate_fields
from redherring.storage.run_result import Run
from redherring.tracking.connection import connect
from redherring.tracking.executions import Job
from redherring.tracking.job_runs import LoggedRun, log_results
from redherring.tracking.settings import TrackingSettings
from redherring.tracking.sweep_runs import end_sweep


def log_run(run_directory: Path) -> LoggedRun:
    """Log the run in `run_directory` under its own tracking settings."""
    run = Run.load(run_directory)
    job = _get_job(run, run_directory)
    try:
        with connect(job.settings.experiment_name) as connection:
            logged_run = log_results(connection, job, run_directory.resolve(), run)
            sweep = job.find_sweep(run_directory)
            if sweep and sweep[0].status != "RUNNING":
                end_sweep(connection, *sweep)
            return logged_run
    except TransientError as error:
        raise TransientError(f"{error} {describe_recovery(run_directory)}") from error.__cause__


def describe_recovery(directory: Path) -> str:
    """Return how to log the results in `directory` after logging failed."""
    return f"The results are safe. Log them later with: redherring log {directory}"


def _get_job(run: Run, run_directory: Path) -> Job:
    """Return the job that saved `run`, or a new one if `run_directory` has no record of it."""
    stored_settings = run.config.get("tracking", {})
    settings = TrackingSettings(**validate_fields(TrackingSettings, stored_settings, "tracking."))
    job = Job.find(run_directory)
    if job and run.id and job.result_id == run.id:
        return job.model_copy(update={"settings": settings})
    return Job(name=run.name, settings=settings, status="FINISHED")
