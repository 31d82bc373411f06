"""The parent run of a sweep. It has no params or metrics, so queries for results pass over it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from filelock import FileLock
from more_itertools import first

from redherring.storage.checksums import fingerprint
from redherring.storage.files import write_text
from redherring.storage.run_result import Run
from redherring.tracking import descriptions, run_content, tags
from redherring.tracking.connection import Connection
from redherring.tracking.executions import METADATA_DIRECTORY, Job, Sweep, find_jobs
from redherring.tracking.privacy import remove_texts

_CREATION_LOCK_FILE = "parent.lock"
_MAX_HEADLINE_LENGTH = 1000
_DESCRIPTION_WIDTH = 700  # pixels on a laptop; MLflow does not scale an image to fit


def build_child_tags(connection: Connection, sweep: Sweep, directory: Path) -> dict[str, str]:
    """Return the tags that put a run under the parent of `sweep`, which runs in `directory`."""
    parent = _get_or_create_parent(connection, sweep, directory)
    sort_key = f"{sweep.start_time}-0"  # just below the parent's
    return {tags.PARENT: parent.info.run_id, tags.SWEEP_ID: sweep.id, tags.SORT_KEY: sort_key}


def find_equal_child(connection: Connection, run_directory: Path) -> Any:
    """Return the finished child of any sweep with the outcome in `run_directory`, or None."""
    outcome = {tags.OUTCOME_FINGERPRINT: run_content.fingerprint_outcome(run_directory)}
    equal_runs = connection.search_runs("FINISHED", **outcome)
    return first((run for run in equal_runs if tags.SWEEP_ID in run.data.tags), None)


def move_child(
    connection: Connection, child: Any, name: str, sweep: Sweep, directory: Path
) -> None:
    """Move `child` to `sweep` as `name`, unless its own is later. Delete a parent left empty."""
    client, old_sweep_id = connection.client, child.data.tags[tags.SWEEP_ID]
    old_parent = connection.find_run(**{tags.EXECUTION_ID: old_sweep_id})
    if old_parent and old_parent.info.start_time >= sweep.start_time:
        return
    run_content.set_tags(client, child.info.run_id, build_child_tags(connection, sweep, directory))
    client.update_run(child.info.run_id, name=name)
    has_ended = old_parent and old_parent.info.status != "RUNNING"
    if has_ended and not connection.find_run(**{tags.SWEEP_ID: old_sweep_id}):
        client.delete_run(old_parent.info.run_id)


def end_sweep(connection: Connection, sweep: Sweep, directory: Path) -> None:
    """End the parent of `sweep`, and summarize the jobs in `directory` once all are logged."""
    if not (parent := connection.find_run(**{tags.EXECUTION_ID: sweep.id})):
        return
    try:
        _update_summary(connection, parent, sweep, find_jobs(sweep, directory))
    finally:
        connection.client.set_terminated(parent.info.run_id, sweep.status, sweep.end_time)


def _update_summary(
    connection: Connection, parent: Any, sweep: Sweep, jobs: Mapping[Path, Job]
) -> None:
    jobs_fingerprint = fingerprint([(job.id, job.status) for job in jobs.values()])
    if parent.data.tags.get(tags.SUMMARY_FINGERPRINT) == jobs_fingerprint:
        return
    finished = [path for path, job in jobs.items() if _is_logged_here(connection, job)]
    children = connection.search_runs("FINISHED", **{tags.SWEEP_ID: sweep.id})
    outcomes = {child.data.tags.get(tags.OUTCOME_FINGERPRINT) for child in children}
    if all(run_content.fingerprint_outcome(path) in outcomes for path in finished):
        _log_summary(connection, parent.info.run_id, [Run.load(path) for path in finished], jobs)
        connection.client.set_tag(parent.info.run_id, tags.SUMMARY_FINGERPRINT, jobs_fingerprint)


def _is_logged_here(connection: Connection, job: Job) -> bool:
    """Return whether `job` has results for this experiment: a sweep may span several."""
    return job.status == "FINISHED" and job.settings.experiment_name == connection.experiment_name


def _get_or_create_parent(connection: Connection, sweep: Sweep, directory: Path) -> Any:
    with FileLock(directory / METADATA_DIRECTORY / _CREATION_LOCK_FILE):  # jobs start together
        return run_content.get_or_create_run(connection, sweep, directory, {"command": "sweep"})


def _log_summary(
    connection: Connection, run_id: str, runs: Sequence[Run], jobs: Mapping[Path, Job]
) -> None:
    from redherring.report.comparison import summarize_runs
    from redherring.report.html import render_page
    from redherring.report.overview import format_overview

    log_texts = all(job.settings.log_texts for job in jobs.values())
    runs = runs if log_texts else list(map(remove_texts, runs))
    overview = format_overview(runs) if runs else ""
    if runs:
        with TemporaryDirectory() as upload_directory:
            write_text(Path(upload_directory, descriptions.OVERVIEW_FILE), overview)
            _save_charts(runs, Path(upload_directory))
            if log_texts:
                write_text(Path(upload_directory, descriptions.REPORT_FILE), render_page(runs))
            connection.client.log_artifacts(run_id, upload_directory)
    page = descriptions.RunPage(connection.experiment_id, run_id)
    summary_tags = {
        tags.DESCRIPTION: descriptions.describe_sweep(overview, jobs.values(), page, log_texts),
        tags.HEADLINE: summarize_runs(runs).lead[:_MAX_HEADLINE_LENGTH] if runs else "No results",
    }
    run_content.set_tags(connection.client, run_id, summary_tags)


def _save_charts(runs: Sequence[Run], directory: Path) -> None:
    from PIL import Image  # matplotlib requires it

    from redherring.report.overview import save_overview_chart

    save_overview_chart(runs, directory / descriptions.CHART_FILE)
    with Image.open(directory / descriptions.CHART_FILE) as image:
        image.thumbnail((_DESCRIPTION_WIDTH, image.height), Image.Resampling.LANCZOS)
        image.save(directory / descriptions.THUMBNAIL_FILE)
