"""Exit statuses, and the message that reports an error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum
from pathlib import Path

from redherring.cli.logging_config import is_debugging
from redherring.core.errors import RedHerringError, get_first_line
from redherring.core.progress import logger
from redherring.tracking.credentials import redact_credentials


class Status(IntEnum):
    OK = 0
    FAILED = 1
    # argparse exits with 2 on an invalid command line.
    GATE_CLOSED = 3
    INTERRUPTED = 130


def format_error(error: BaseException, log_path: Path | None = None) -> str:
    """Return the message of the first RedHerringError among `error` and its causes.

    Any other error is summarized in one line, which names the `log_path` that has its traceback.
    """
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, RedHerringError):
            return str(cause)
        cause = cause.__cause__
    if "No space left on device" in str(error):
        return "The disk is full. Free some space, then repeat the command."
    summary = redact_credentials(get_first_line(error))
    if not isinstance(error, OSError) and summary != type(error).__name__:
        summary = f"{type(error).__name__}: {summary}"
    if log_path:
        return f"{summary} (the traceback is in {log_path})"
    return f"{summary} (REDHERRING_DEBUG=1 shows the traceback)"


@contextmanager
def exit_on_error() -> Iterator[None]:
    """Report an exception or an interrupt in one message, and exit with its status."""
    try:
        yield
    except KeyboardInterrupt as interrupt:
        logger.error(" ".join(["Interrupted.", *getattr(interrupt, "__notes__", [])]))
        sys.exit(Status.INTERRUPTED)
    except Exception as error:
        if is_debugging():
            raise
        logger.error(f"Error: {format_error(error)}")
        sys.exit(Status.FAILED)
