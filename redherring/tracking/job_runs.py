"""The MLflow run of one job: its start, its progress and its end."""

from pathlib import Path
from typing import Any, NamedTuple

from redherring.core.progress import LOG_FILE
from redherring.storage.checksums import fingerprint_files
from redherring.storage.run_directories import RESULT_FILE
from redherring.storage.run_result import Run
from redherring.tracking import descriptions, lineage, run_content, sweep_runs, tags
from redherring.tracking.connection import Connection
from redherring.tracking.executions import Job
from redherring.tracking.privacy import remove_texts


class LoggedRun(NamedTuple):
    run_id: str
    is_new: bool
    """False if the experiment already held the run, which was then not logged again."""


def start_job(connection: Connection, job: Job, directory: Path, config: dict[str, Any]) -> str:
    """Return the id of a new run for `job`, which runs in `directory`, with `config` as params."""
    run_id = _get_or_create_run(connection, job, directory)
    run = Run("", {}, config=config)
    run = run if job.settings.log_texts or not config else remove_texts(run)
    run_content.log_params(connection.client, run_id, run)
    return run_id


def end_job(connection: Connection, job: Job, directory: Path) -> LoggedRun:
    """Log the results in `directory` if `job` finished, and otherwise why it did not."""
    if job.status == "FINISHED":
        return log_results(connection, job, directory, Run.load(directory))
    client, run_id = connection.client, _get_or_create_run(connection, job, directory)
    has_log = job.settings.log_texts and (directory / LOG_FILE).is_file()
    if has_log:
        client.log_artifact(run_id, directory / LOG_FILE)
    page = descriptions.RunPage(connection.experiment_id, run_id)
    client.set_tag(run_id, tags.DESCRIPTION, descriptions.describe_failure(job, page, has_log))
    client.set_tag(run_id, tags.HEADLINE, job.status.capitalize())
    _remove_stage(client, run_id)
    client.set_terminated(run_id, job.status, job.end_time)
    return LoggedRun(run_id, is_new=True)


def log_results(connection: Connection, job: Job, directory: Path, run: Run) -> LoggedRun:
    """Log `run`, which `job` saved in `directory`, unless the experiment already holds it."""
    fingerprints = {
        tags.RESULT_FINGERPRINT: fingerprint_files([directory / RESULT_FILE]),
        tags.OUTCOME_FINGERPRINT: run_content.fingerprint_outcome(directory),
    }
    for mlflow_run in _find_uploads(connection, run, fingerprints[tags.RESULT_FINGERPRINT]):
        if mlflow_run.info.status == "FINISHED":
            return LoggedRun(mlflow_run.info.run_id, is_new=False)
        connection.client.delete_run(mlflow_run.info.run_id)  # an interrupted upload
    if run_id := _reuse_equal_run(connection, job, directory):
        return LoggedRun(run_id, is_new=False)
    run_id = _get_or_create_run(connection, job, directory)
    run_content.set_tags(connection.client, run_id, fingerprints)
    _upload_run(connection, run_id, run, directory, job.settings.log_texts)
    connection.client.set_terminated(run_id, "FINISHED", job.end_time)
    return LoggedRun(run_id, is_new=True)


def _get_or_create_run(connection: Connection, job: Job, directory: Path) -> str:
    sweep = job.find_sweep(directory)
    parent_tags = sweep_runs.build_child_tags(connection, *sweep) if sweep else {}
    return run_content.get_or_create_run(connection, job, directory, parent_tags).info.run_id


def _upload_run(
    connection: Connection, run_id: str, run: Run, directory: Path, log_texts: bool
) -> None:
    client, page = connection.client, descriptions.RunPage(connection.experiment_id, run_id)
    lineage.log_inputs(connection, run_id, run)
    run = run if log_texts else remove_texts(run)
    description = descriptions.describe_run(run, page, log_texts)
    run_content.set_tags(client, run_id, run_content.build_tags(run, description))
    run_content.log_params(client, run_id, run)
    run_content.log_metrics(client, run_id, run)
    run_content.log_result_and_plots(client, run_id, run, directory)
    if log_texts:
        run_content.log_texts(client, run_id, run, directory)
    _remove_stage(client, run_id)


def _remove_stage(client: Any, run_id: str) -> None:
    if tags.STAGE in client.get_run(run_id).data.tags:
        client.delete_tag(run_id, tags.STAGE)


def _find_uploads(connection: Connection, run: Run, result_fingerprint: str) -> list[Any]:
    """Return the MLflow runs that hold `run`."""
    matches = connection.search_runs(**{tags.RESULT_FINGERPRINT: result_fingerprint})
    if matches or run.id:
        return matches
    # Release 0.1.0 wrote neither `Run.id` nor the tag, so compare the metrics and params.
    metrics, params = run_content.select_measured_metrics(run), run_content.build_params(run.config)
    return [
        candidate
        for candidate in connection.search_runs()
        if tags.RESULT_FINGERPRINT not in candidate.data.tags
        and candidate.data.metrics.items() >= metrics.items()
        and candidate.data.params.items() >= params.items()
    ]


def _reuse_equal_run(connection: Connection, job: Job, directory: Path) -> str | None:
    """If an earlier sweep has the outcome of `job`, replace the job's run with that one."""
    if not (sweep := job.find_sweep(directory)):
        return None
    if not (equal_run := sweep_runs.find_equal_child(connection, directory)):
        return None
    sweep_runs.move_child(connection, equal_run, job.name, *sweep)
    for live_run in connection.search_runs(**{tags.EXECUTION_ID: job.id}):
        if live_run.info.run_id != equal_run.info.run_id:
            connection.client.delete_run(live_run.info.run_id)
    return equal_run.info.run_id
