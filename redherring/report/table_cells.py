"""The formatters of table cells. Each maps a run to text, which is empty if there is no value."""

from collections.abc import Callable
from functools import partial

from redherring.report.headline import get_headline, is_guarded_search
from redherring.report.published import KEY_GROUPS, get_published_figure
from redherring.storage.run_result import Run

type Formatter = Callable[[Run], str]


def bind_rate(metric: str, complement: bool = False) -> Formatter:
    """Return a formatter of `metric`, or of 1 minus it if `complement`, with its interval."""
    return partial(_format_rate, metric, complement)


def bind_number(metric: str, decimals: int = 0) -> Formatter:
    """Return a formatter of `metric`, rounded to `decimals` places."""
    return lambda run: "" if (value := run.metrics.get(metric)) is None else f"{value:.{decimals}f}"


def bind_traffic(setting: str) -> Formatter:
    """Return a formatter of the traffic `setting`, as a percentage."""
    return lambda run: f"{100 * run.details['traffic'][setting]:g}"


def bind_published(name: str) -> Formatter:
    """Return a formatter of the paper's figure `name` for a run's data set and models."""
    return lambda run: get_published_figure(name, *map(run.get_option_name, KEY_GROUPS))


def mark_inconclusive(formatter: Formatter) -> Formatter:
    """Return `formatter`, with "inconclusive" appended for a run whose headline is."""

    def format_cell(run: Run) -> str:
        marker = "" if get_headline(run).is_conclusive else "inconclusive"
        return ", ".join(filter(None, [formatter(run), marker]))

    return format_cell


def format_search(run: Run) -> str:
    """Return whether the search of `run` was under the meaning guard, as one word."""
    return "guarded" if is_guarded_search(run.config) else "unguarded"


def _format_rate(metric: str, complement: bool, run: Run) -> str:
    if (value := run.metrics.get(metric)) is None:
        return ""
    fractions = [value, *run.intervals.get(metric, ())]
    percent, *interval = (100 * (1 - x if complement else x) for x in fractions)
    return f"{percent:.1f}" + (" ({:.0f} to {:.0f})".format(*sorted(interval)) if interval else "")
