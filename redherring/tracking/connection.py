"""Opens the MLflow store. Its failures become a `TransientError` that shows no credential."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

from more_itertools import first

from redherring.core.errors import ConfigError, TransientError, get_first_line
from redherring.tracking import store
from redherring.tracking.credentials import may_hold_credentials
from redherring.tracking.experiments import get_or_create_experiment, require_experiment

_MAX_SEARCH_RESULTS = 50_000  # MLflow's limit


class UnreachableStoreError(TransientError):
    """The first request to the store failed."""


@dataclass(frozen=True)
class Connection:
    client: Any
    """An `MlflowClient`."""
    experiment_name: str
    experiment_id: str

    def search_runs(self, status: str | None = None, **tags: str) -> list[Any]:
        """Return the experiment's runs with `status` and `tags`, whose values are hexadecimal."""
        conditions = [f"tags.{name} = '{value}'" for name, value in tags.items()]
        conditions += [f"attributes.status = '{status}'"] if status else []
        query = " and ".join(conditions)
        return self.client.search_runs([self.experiment_id], query, max_results=_MAX_SEARCH_RESULTS)

    def find_run(self, status: str | None = None, **tags: str) -> Any:
        """Return the latest of `search_runs(status, **tags)`, or None."""
        return first(self.search_runs(status, **tags), None)


@contextmanager
def connect(experiment_name: str, create: bool = True) -> Iterator[Connection]:
    """Yield a connection to the experiment `experiment_name`, which must exist unless `create`."""
    uri = store.get_tracking_uri()
    # MLflow's own default retries an unreachable server for four minutes.
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "1")
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_TIMEOUT", "20")
    os.environ["MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT"] = "true"  # the URL includes any password
    from mlflow import MlflowClient

    # A library's warning or error may quote any part of the URI, in any encoding.
    has_credentials = may_hold_credentials(uri)
    error_type: type[TransientError] = UnreachableStoreError
    try:
        with store.lock_store(uri), _disable_logging() if has_credentials else nullcontext():
            client = MlflowClient(uri)
            store.relocate_artifacts(uri)
            if not create:
                require_experiment(client, experiment_name)
            experiment_id = get_or_create_experiment(client, experiment_name, uri)
            error_type = TransientError
            yield Connection(client, experiment_name, experiment_id)
    except ConfigError:
        raise
    except Exception as error:
        reason = _get_error_type(error) if has_credentials else get_first_line(error)
        cause = None if has_credentials else error
        raise error_type(f"Cannot log to MLflow ({reason:.200}).") from cause


@contextmanager
def _disable_logging() -> Iterator[None]:
    logging.disable()
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)


def _get_error_type(error: BaseException) -> str:
    """Return the class name of the root cause of `error`, with any MLflow error code."""
    while cause := error.__cause__ or error.__context__:
        error = cause
    return f"{type(error).__name__} {getattr(error, 'error_code', '')}".strip()
