"""Routes the libraries' log records and warnings away from the terminal, and into run.log."""

import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from redherring.core import progress
from redherring.tracking.credentials import redact_credentials

_PROGRESS_BAR_VARIABLES = {
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
    "HF_DATASETS_DISABLE_PROGRESS_BARS": "1",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
}


class _SafeFormatter(logging.Formatter):
    """Redacts credentials and escapes control characters, in tracebacks too."""

    def format(self, record: logging.LogRecord) -> str:
        return progress.escape_control_characters(redact_credentials(super().format(record)))


_FORMATTER = _SafeFormatter("%(asctime)s %(levelname)s %(name)s: %(message)s")


def is_debugging() -> bool:
    """Return whether REDHERRING_DEBUG is set."""
    return bool(os.environ.get("REDHERRING_DEBUG"))


def silence_libraries() -> None:
    """Send every library's records and warnings to the root logger, which prints none of them.

    Call it before importing the libraries. With REDHERRING_DEBUG=1, they reach standard error.
    """
    if not is_debugging():
        for name, value in _PROGRESS_BAR_VARIABLES.items():
            os.environ.setdefault(name, value)
    root_handler = logging.StreamHandler() if is_debugging() else logging.NullHandler()
    root_handler.setFormatter(_FORMATTER)
    logging.basicConfig(handlers=[root_handler])
    logging.setLogRecordFactory(_create_propagating_record)
    logging.captureWarnings(True)
    logging.raiseExceptions = False  # or a full disk prints a traceback for each record
    # Hydra 1.5 will require a list of allowed targets, but a config may name the user's class.
    # Changing the filters also lets each job of a sweep log a warning that an earlier job logged.
    warnings.filterwarnings("ignore", r"(?s).*no\s+_execution_whitelist_")


@contextmanager
def open_run_log(run_directory: Path) -> Iterator[Path]:
    """Write the notes and the libraries' warnings to run.log in `run_directory`; yield its path."""
    path = run_directory / progress.LOG_FILE
    handler = logging.FileHandler(path, "w", encoding="utf-8", errors="backslashreplace")
    handler.setFormatter(_FORMATTER)
    handler.addFilter(lambda record: _is_note(record.name) or record.levelno >= logging.WARNING)
    loggers = (logging.getLogger(), progress.logger)
    for logger in loggers:
        logger.addHandler(handler)
    try:
        yield path
    finally:
        for logger in loggers:
            logger.removeHandler(handler)
        with suppress(OSError):  # a full disk, which the job reports
            handler.close()


def _is_note(logger_name: str) -> bool:
    return logger_name.partition(".")[0] == progress.logger.name


def _create_propagating_record(name: str | None, *args: Any, **kwargs: Any) -> logging.LogRecord:
    """Create a record, after making the logger `name` and its ancestors propagate, not print.

    Libraries add their own stream handlers when they are imported, which may be at any time.
    """
    logger = logging.getLogger(name)
    while logger.parent and not _is_note(logger.name):
        logger.handlers = [handler for handler in logger.handlers if not _is_printing(handler)]
        logger.propagate = True
        logger = logger.parent
    return logging.LogRecord(name, *args, **kwargs)  # type: ignore[arg-type]


def _is_printing(handler: logging.Handler) -> bool:
    """torch's handler has a stream, but does not derive from StreamHandler."""
    return hasattr(handler, "stream") and not isinstance(handler, logging.FileHandler)
