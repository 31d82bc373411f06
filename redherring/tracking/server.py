"""Runs MLflow's server on the loopback interface."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from tempfile import TemporaryFile
from typing import IO

from redherring.core.errors import ConfigError, TransientError, require
from redherring.tracking.credentials import redact_credentials

DEFAULT_PORT = 5000
_HOST = "127.0.0.1"
_STARTUP_TIMEOUT_SECONDS = 180
_POLL_INTERVAL_SECONDS = 0.2


@dataclass(frozen=True)
class Server:
    process: subprocess.Popen[bytes]
    port: int
    output: IO[bytes]

    @property
    def url(self) -> str:
        return f"http://{_HOST}:{self.port}"

    def wait_until_listening(self) -> None:
        deadline = time.monotonic() + _STARTUP_TIMEOUT_SECONDS
        while time.monotonic() < deadline and self.process.poll() is None:
            with suppress(ConnectionRefusedError), socket.create_connection((_HOST, self.port)):
                return
            time.sleep(_POLL_INTERVAL_SECONDS)
        raise TransientError(f"MLflow's server did not start ({self._read_last_line()}).")

    def wait_until_stopped(self) -> None:
        if self.process.wait():
            raise TransientError(f"MLflow's server stopped ({self._read_last_line()}).")

    def _read_last_line(self) -> str:
        self.output.seek(0)
        text = redact_credentials(self.output.read().decode(errors="replace"))
        return text.strip().rpartition("\n")[2] or "it printed nothing"


@contextmanager
def run_server(store_uri: str, port: int | None) -> Iterator[Server]:
    """Serve `store_uri` at `port`. None means `DEFAULT_PORT` if it is free, or else any port."""
    port = _choose_port(port)
    options = [f"--host={_HOST}", f"--port={port}", "--workers=1"]
    environment = os.environ | {
        "MLFLOW_BACKEND_STORE_URI": store_uri,  # other users can read a command line
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",  # several more processes, for GenAI features
    }
    command = [sys.executable, "-P", "-m", "mlflow", "server", *options]
    with (
        TemporaryFile() as output,
        subprocess.Popen(command, env=environment, stdout=output, stderr=output) as process,
    ):
        try:
            yield Server(process, port, output)
        finally:
            process.terminate()


def _choose_port(requested_port: int | None) -> int:
    require(
        requested_port is None or 0 < requested_port < 2**16,
        f"--port must be from 1 to 65535, not {requested_port}.",
    )
    for port in [requested_port] if requested_port else [DEFAULT_PORT, 0]:
        with suppress(OSError), socket.create_server((_HOST, port)) as probe:
            return probe.getsockname()[1]
    raise ConfigError(f"Port {requested_port} is in use or reserved. Choose another with --port.")
