"""Saves runs to log, reads the local MLflow store, and provides an address without a server."""

import socket
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

from mlflow import MlflowClient
from more_itertools import map_reduce

from redherring.storage.run_result import Run

STORED_RUNS = Path(__file__).parents[1] / "stored/release-0126a8a/runs"


def open_local_store():
    return MlflowClient(f"sqlite:///{Path('mlflow.db').resolve()}")


def search_runs(client, experiment_name="redherring"):
    return client.search_runs([client.get_experiment_by_name(experiment_name).experiment_id])


def wait_until(get_value, timeout_seconds=180):
    """Return the first true result of `get_value`."""
    deadline = time.monotonic() + timeout_seconds
    while not (value := get_value()):
        assert time.monotonic() < deadline
        time.sleep(0.2)
    return value


def save_run(name, source="wdr", **tracking_settings):
    """Save a copy of a stored run as a new run, and return its directory."""
    run = replace(Run.load(STORED_RUNS / source), id=uuid4().hex)
    run.config["tracking"] = tracking_settings
    run.save(Path(name))
    return Path(name).resolve()


def read_local_store():
    files = [Path("mlflow.db"), *filter(Path.is_file, Path("mlartifacts").rglob("*"))]
    return b"".join(path.read_bytes() for path in files)


def list_sweeps(client):
    """Return the status of each parent run, with the statuses of its children by name."""
    runs = search_runs(client)
    children = map_reduce(runs, lambda run: run.data.tags.get("mlflow.parentRunId"))
    return [
        (run.info.status, {c.info.run_name: c.info.status for c in children[run.info.run_id]})
        for run in runs
        if run.data.tags.get("command") == "sweep"
    ]


@contextmanager
def reserve_closed_port():
    """Yield the URL of a loopback port that this process holds without listening on it."""
    with socket.socket() as bound_socket:
        bound_socket.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{bound_socket.getsockname()[1]}"
