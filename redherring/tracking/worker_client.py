"""Starts the `worker` process on first use, and sends it requests through a private pipe."""

import os
import pickle
import subprocess
import sys
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

from redherring.core.errors import TransientError


class Request(NamedTuple):
    method: str
    arguments: tuple[Any, ...]
    environment: dict[str, str]
    """`hydra.job.env_set` may change it from job to job."""
    needs_reply: bool


class Reply(NamedTuple):
    value: Any = None
    error: str | None = None
    traceback: str = ""


class WorkerClient:
    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "redherring.tracking.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,  # so that it outlives a kill of the job's process group
        )
        self._has_requests = False
        self._unread_reply_count = 0

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def send(self, method: str, *arguments: Any) -> None:
        """Queue a call of `method` with `arguments`. Its result and any error are discarded."""
        with suppress(OSError):
            self._write_request(method, arguments, needs_reply=False)

    def call(self, method: str, *arguments: Any) -> Any:
        """Return the result of `method` with `arguments`, once earlier requests are served."""
        assert self._process.stdout is not None
        try:
            self._write_request(method, arguments, needs_reply=True)
            self._unread_reply_count += 1
            while self._unread_reply_count:  # Ctrl-C may have ended the wait for an earlier one
                reply: Reply = pickle.load(self._process.stdout)
                self._unread_reply_count -= 1
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            raise TransientError("Cannot log to MLflow (its process has ended).") from error
        if reply.error is not None:
            remote_error = TransientError(reply.error)
            remote_error.add_note(reply.traceback)
            raise remote_error
        return reply.value

    def stop(self) -> None:
        """Close the pipes. The worker then serves what is queued, without being waited for."""
        if not self._has_requests:
            self._process.kill()
        for pipe in filter(None, (self._process.stdin, self._process.stdout)):
            with suppress(OSError):
                pipe.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(timeout=0.1)

    def _write_request(self, method: str, arguments: tuple[Any, ...], needs_reply: bool) -> None:
        assert self._process.stdin is not None
        self._has_requests = True
        request = Request(method, arguments, dict(os.environ), needs_reply)
        self._process.stdin.write(pickle.dumps(request))
        self._process.stdin.flush()


def get_worker() -> WorkerClient:
    """Return this process's worker, which is started if it is not running."""
    if not _start_worker().is_running:
        stop_worker()
    return _start_worker()


def stop_worker() -> None:
    """Stop this process's worker, if it has one."""
    if _start_worker.cache_info().currsize:
        _start_worker().stop()
        _start_worker.cache_clear()


@cache
def _start_worker() -> WorkerClient:
    return WorkerClient()
