"""`redherring ui`: MLflow's UI, opened on the runs."""

import signal
from argparse import Namespace
from contextlib import suppress
from typing import Any

from redherring.core.errors import DataError, require
from redherring.core.progress import log_note
from redherring.tracking import store
from redherring.tracking.credentials import remove_credentials
from redherring.tracking.settings import TrackingSettings


def add_ui_command(commands: Any) -> None:
    """Add `ui` to the argparse subparsers `commands`."""
    description = "browse the runs in MLflow"
    parser = commands.add_parser("ui", help=description, description=description)
    parser.add_argument("--port", type=int, help="default: 5000, or a free port if that is in use")
    parser.add_argument("--experiment", help="default: MLFLOW_EXPERIMENT_NAME, or else redherring")
    parser.set_defaults(handler=serve_ui)


def serve_ui(arguments: Namespace) -> None:
    """Print the link to the runs of `arguments.experiment`, and serve it at `port` if necessary."""
    from redherring.tracking.server import run_server
    from redherring.tracking.view import prepare_view

    uri = store.get_tracking_uri()
    experiment_name = TrackingSettings(experiment=arguments.experiment).experiment_name
    if uri.startswith(("http://", "https://")):
        print(f"{remove_credentials(uri).rstrip('/')}/{prepare_view(experiment_name)}")
        return
    database_path = store.get_database_path(uri)
    require(
        database_path is None or database_path.is_file(),
        f"There is no {database_path}. Run this where you ran the experiments, or set "
        "MLFLOW_TRACKING_URI. `redherring log DIRECTORY` logs saved runs.",
        DataError,
    )
    log_note("Starting MLflow. Ctrl-C stops it.")
    with suppress(KeyboardInterrupt), run_server(uri, arguments.port) as server:
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the server stops too
        view_url = prepare_view(experiment_name)
        server.wait_until_listening()
        print(f"{server.url}/{view_url}", flush=True)
        server.wait_until_stopped()
