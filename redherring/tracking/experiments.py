"""Finds, creates or restores the MLflow experiment that a run is logged to."""

from typing import Any

from redherring.core.errors import require_choice
from redherring.tracking import store


def get_or_create_experiment(client: Any, name: str, uri: str) -> str:
    """Return the id of the experiment `name` in the store at `uri`, to which `client` connects."""
    from mlflow.exceptions import MlflowException

    experiment = client.get_experiment_by_name(name)
    try:
        if experiment is None:
            return _create_experiment(client, name, uri)
        if experiment.lifecycle_stage == "deleted":
            client.restore_experiment(experiment.experiment_id)
    except MlflowException:  # a concurrent job may have created or restored it first
        experiment = client.get_experiment_by_name(name)
        if experiment is None or experiment.lifecycle_stage == "deleted":
            raise
    return experiment.experiment_id


def require_experiment(client: Any, name: str) -> None:
    """Require that the store of `client` has the experiment `name`, and that it is not deleted."""
    experiment = client.get_experiment_by_name(name)
    if experiment is None or experiment.lifecycle_stage == "deleted":
        require_choice("--experiment", name, [other.name for other in client.search_experiments()])


def _create_experiment(client: Any, name: str, uri: str) -> str:
    database_path = store.get_database_path(uri)
    location = database_path and database_path.with_name(store.ARTIFACT_DIRECTORY).as_uri()
    tags = dict([store.EXPERIMENT_KIND_TAG])
    return client.create_experiment(name, artifact_location=location, tags=tags)
