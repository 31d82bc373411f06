"""Progress bars on standard error, and notes through the `redherring` logger."""

import logging
import re
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, Protocol

from tqdm import tqdm

LOG_FILE = "run.log"
"""The file in a run directory to which the command line also writes the notes."""
IS_PRINTED = "is_printed"
"""A record with this attribute set to False goes only to the log file."""
REPORT_INTERVAL_SECONDS = 5
"""Listeners are told of progress this often, and not at all of a stage that is shorter."""
_BAR_FORMAT = "{desc}: {done_count}/{total} |{bar:20}| {elapsed} gone, {time_left} left{postfix}"
_REDRAW_SECONDS = 0.2
_FILE_REDRAW_SECONDS = 20  # reached by doubling
_MIN_UNFINISHED_FRACTION = 0.25  # of an unfinished item's rows, however many have been spent
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class _TerminalHandler(logging.Handler):
    """Writes each message, without its traceback, above any progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        if getattr(record, IS_PRINTED, True):
            tqdm.write(escape_control_characters(record.getMessage()), file=sys.stderr)


logger = logging.getLogger("redherring")
logger.addHandler(_TerminalHandler())
logger.setLevel(logger.level or logging.INFO)  # an application may have set it before this import
logger.propagate = False  # an application's root handler would print each note again


class StageProgress(NamedTuple):
    title: str
    fraction: float
    text: str
    """The title, the counts and the time left, in one line."""


class ProgressListener(Protocol):
    def on_stage_progress(self, stage: StageProgress) -> None: ...

    def on_curve_values(self, name: str, first_step: int, values: Sequence[float]) -> None: ...


class WorkEstimate:
    """Estimates the model rows that `item_count` items need, although several run at once."""

    def __init__(self, item_count: int) -> None:
        self.item_count = item_count
        self.row_count = self._finished_count = 0
        self._first_finish = self._last_finish = (0, 0)  # the finished items and the rows by then

    def finish_items(self, count: int) -> None:
        self._finished_count += count
        self._last_finish = (self._finished_count, self.row_count)
        if self._first_finish[1] in (0, self.row_count):
            self._first_finish = self._last_finish

    @property
    def fraction(self) -> float:
        """The fraction of the work that is done. It is 0 until an item has finished."""
        (first_count, first_rows), (count, rows) = self._first_finish, self._last_finish
        if not rows or count >= self.item_count:
            return min(count / max(self.item_count, 1), 1)
        rows_per_item = rows / count
        if count > first_count:  # the rows of unfinished items cancel out between two finishes
            rows_per_item = (rows - first_rows) / (count - first_count)
        min_rows_left = _MIN_UNFINISHED_FRACTION * rows_per_item * (self.item_count - count)
        return self.row_count / max(rows_per_item * self.item_count, self.row_count + min_rows_left)


class _Bar(tqdm):
    """Counts finished items, while its length and its time left follow the model rows."""

    def __init__(self, title: str, total: int, done: int) -> None:
        self.estimate, self.is_reported = WorkEstimate(total - done), False
        self.title, self.done_count, self._cached_count = title, done, done
        self._max_redraw_seconds = _REDRAW_SECONDS if sys.stderr.isatty() else _FILE_REDRAW_SECONDS
        self._start_time = self._report_time = time.monotonic()
        # A bar that ends within `delay` seconds is never drawn.
        super().__init__(
            desc=title, total=total, initial=done, bar_format=_BAR_FORMAT, delay=1, miniters=0
        )

    def update(self, n: int = 1) -> None:
        self.estimate.item_count = self.total - self._cached_count  # a caller may raise `total`
        if n:
            self.done_count += n
            self.estimate.finish_items(n)
        now = time.monotonic()
        self.mininterval = min(self._max_redraw_seconds, (now - self._start_time) / 2)
        super().update(n)
        if now - self._report_time >= REPORT_INTERVAL_SECONDS:
            self.report_progress()

    def report_progress(self) -> None:
        self.is_reported, self._report_time = True, time.monotonic()
        text = f"{self.title}: {self.done_count}/{self.total}, {self._format_time_left()} left"
        for listener in _listeners:
            listener.on_stage_progress(StageProgress(self.title, self._get_fraction(), text))

    @property
    def format_dict(self) -> dict[str, Any]:
        row_count = self.estimate.row_count
        return super().format_dict | {
            "n": self._get_fraction() * self.total,
            "done_count": self.done_count,
            "time_left": self._format_time_left(),
            "postfix": f"{row_count:,} model rows" if row_count else None,
        }

    def _get_fraction(self) -> float:
        """Return the fraction that is done, including what was cached."""
        items_left = self.estimate.item_count * (1 - self.estimate.fraction)
        return 1 - items_left / max(self.total, 1)

    def _format_time_left(self) -> str:
        fraction, elapsed_seconds = self.estimate.fraction, time.monotonic() - self._start_time
        return self.format_interval(elapsed_seconds * (1 / fraction - 1)) if fraction else "?"


_active_bars: list[_Bar] = []
_listeners: list[ProgressListener] = []


def escape_control_characters(text: str) -> str:
    """Return `text` with its control characters escaped, so that a terminal only displays it."""
    return _CONTROL_CHARACTERS.sub(lambda match: repr(match.group())[1:-1], text)


def log_note(message: str) -> None:
    """Log `message` at the INFO level, which prints it on standard error."""
    logger.info(message)


@contextmanager
def show_progress(title: str, total: int, done: int = 0) -> Iterator[Any]:
    """Yield a tqdm bar named `title` that counts from `done` to `total`, with the time left."""
    with _Bar(title, total, done) as bar:
        _active_bars.append(bar)
        try:
            yield bar
        finally:
            _active_bars.pop()
        if bar.is_reported:
            bar.report_progress()


def count_rows(row_count: int) -> None:
    """Add `row_count` model rows to the innermost bar, so that it updates during a slow text."""
    if _active_bars:
        _active_bars[-1].estimate.row_count += row_count
        _active_bars[-1].update(0)


@contextmanager
def send_progress(listener: ProgressListener) -> Iterator[None]:
    """Send the progress of slow stages, and the training curves, to `listener`."""
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)


def report_curve(name: str, first_step: int, values: Sequence[float]) -> None:
    """Send the listeners the `values` of the curve `name`, one for each step from `first_step`."""
    for listener in _listeners:
        listener.on_curve_values(name, first_step, values)
