"""The saved view that opens MLflow's UI on an experiment's runs, with the key metrics."""

import json
from urllib.parse import urlencode

from redherring.tracking import tags
from redherring.tracking.abandoned_runs import end_abandoned_runs
from redherring.tracking.connection import Connection, connect
from redherring.tracking.executions import get_timestamp

_VIEW_ID = "redherring"
_METRICS = (
    "undefended_fpr_after",
    "fpr_adaptive",
    "undefended_tpr",
    "tpr",
    "success_rate",
    "success_rate_guarded",
    "flip_rate",
    "classifier_acc",
)
"""MLflow hides the column of a metric that no run has."""
_NAME_COLUMN = "attributes.`Run Name`"
_NAME_WIDTH = 380  # pixels
_STAGE_WIDTH = 300
_HEADLINE_WIDTH = 900
_CHARACTER_WIDTH = 8
_MIN_METRIC_WIDTH = 90


def prepare_view(experiment_name: str) -> str:
    """Return the URL of the view of `experiment_name`, relative to the server's."""
    with connect(experiment_name, create=False) as connection:
        _save_view(connection)
        end_abandoned_runs(connection)
    query = urlencode({"workflowType": "machine_learning", "viewStateShareKey": _VIEW_ID})
    return f"#/experiments/{connection.experiment_id}/runs?{query}"


def _save_view(connection: Connection) -> None:
    metric_widths = {
        f"metrics.`{name}`": max(_MIN_METRIC_WIDTH, _CHARACTER_WIDTH * len(name))
        for name in _METRICS
    }
    stage_column, headline_column = (f"tags.`{name}`" for name in (tags.STAGE, tags.HEADLINE))
    selected_columns = [stage_column, *metric_widths, "attributes.`Dataset`", headline_column]
    widths = {
        _NAME_COLUMN: _NAME_WIDTH,
        stage_column: _STAGE_WIDTH,
        headline_column: _HEADLINE_WIDTH,
    }
    state = {
        # Sorted by time, MLflow folds a sweep's children, and a saved view cannot unfold them.
        "orderByKey": f"tags.`{tags.SORT_KEY}`",
        "orderByAsc": False,
        "selectedColumns": selected_columns,
        "columnOrder": [_NAME_COLUMN, *selected_columns],
        "columnWidths": widths | metric_widths,
    }
    view = {"name": "RedHerring", "createdAt": get_timestamp(), "state": json.dumps(state)}
    connection.client.set_experiment_tag(
        connection.experiment_id, f"mlflow.sharedViewState.{_VIEW_ID}", json.dumps(view)
    )
