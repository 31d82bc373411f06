"""Links a run to its data set, its fine-tuned classifier and its fitted detector."""

import json
import re
from typing import Any

from redherring.storage.checksums import fingerprint
from redherring.storage.run_result import Run
from redherring.tracking.connection import Connection
from redherring.tracking.run_content import build_params

_DIGEST_LENGTH = 8  # as in MLflow's own data sets
_INVALID_NAME_CHARACTERS = re.compile(r"""[/:.%"']""")  # MLflow refuses them in a model's name


def log_inputs(connection: Connection, run_id: str, run: Run) -> None:
    """Log the data set and the models of `run` as inputs of `run_id`. No text is logged."""
    from mlflow.entities import LoggedModelInput
    from mlflow.exceptions import MlflowException

    models = [
        LoggedModelInput(_get_or_create_model(connection, run_id, *model))
        for model in _list_models(run)
    ]
    datasets = [_build_dataset_input(run)]
    try:
        connection.client.log_inputs(run_id, datasets, models)
    except MlflowException:  # a concurrent job may have created the same data set first
        connection.client.log_inputs(run_id, datasets, models)


def _build_dataset_input(run: Run) -> Any:
    """Runs on the same evaluation texts get the same digest."""
    from mlflow.entities import Dataset, DatasetInput, InputTag

    settings = build_params({"dataset": run.config.get("dataset") or {}})
    texts = [(record.input_before, record.label) for record in run.examples]
    dataset = Dataset(
        name=run.get_option_name("dataset"),
        digest=fingerprint(texts or [settings, run.metrics.get("n")])[:_DIGEST_LENGTH],
        source_type="code",
        source=json.dumps({"tags": settings}),
        profile=json.dumps({"num_rows": run.metrics.get("n")}),
    )
    context = "train" if run.command == "train" else "eval"
    return DatasetInput(dataset, [InputTag("mlflow.data.context", context)])


def _list_models(run: Run) -> list[tuple[str, str, dict[str, str]]]:
    """Return the name, fingerprint and params of each model that was trained for `run`."""
    models = []
    if "training" in run.details and (classifier := run.details.get("classifier")):
        name = f"{run.get_option_name('classifier')} {run.get_option_name('dataset')}"
        params = _select_params(run, "classifier") | {"checkpoint": str(classifier["checkpoint"])}
        models.append((name, fingerprint(classifier["fingerprint"]), params))
    if run.detector:
        groups = [
            group for group in ("detector", "defense") if run.get_option_name(group) != "none"
        ]
        name = " ".join(map(run.get_option_name, groups)) or "detector"
        models.append((name, fingerprint(run.detector), _select_params(run, *groups)))
    return models


def _select_params(run: Run, *groups: str) -> dict[str, str]:
    return build_params({group: run.config.get(group) or {} for group in groups})


def _get_or_create_model(
    connection: Connection, run_id: str, name: str, model_fingerprint: str, params: dict[str, str]
) -> str:
    """Return the id of the model `model_fingerprint`. If it is new, `run_id` is its source."""
    client, query = connection.client, f"tags.fingerprint = '{model_fingerprint}'"
    if matches := client.search_logged_models([connection.experiment_id], query):
        return matches[0].model_id
    model = client.create_logged_model(
        connection.experiment_id,
        name=_INVALID_NAME_CHARACTERS.sub("-", name),
        source_run_id=run_id,
        tags={"fingerprint": model_fingerprint},
        params=params,
    )
    client.finalize_logged_model(model.model_id, "READY")
    return model.model_id
