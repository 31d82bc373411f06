"""Formats metrics for use in sentences."""

from redherring.metrics.seeds import Estimate
from redherring.storage.run_result import Run

_ROUNDING_ERROR = 1e-9


def format_rate(run: Run, name: str, interval: bool = False) -> str:
    """Return the metric `name` of `run` as a percentage, with its 95% interval if `interval`."""
    if (value := run.metrics.get(name)) is None:
        return "n/a"
    if interval and name in run.intervals:
        return f"{format_percent(value)} (95% interval {format_interval(run, name)})"
    return format_percent(value)


def format_percent(fraction: float) -> str:
    """Return `fraction` as a whole percentage, unless that would be a false 0% or 100%."""
    rounded = f"{fraction:.0%}"
    is_misleading = rounded in ("0%", "100%") and fraction not in (0, 1)
    return f"{fraction:.2%}" if is_misleading else rounded


def format_interval(run: Run, name: str) -> str:
    """Return the interval of the metric `name` in `run`, or "" if it has none."""
    return "{:.0%} to {:.0%}".format(*run.intervals[name]) if name in run.intervals else ""


def format_estimate(estimate: Estimate | None, prefix: str = "") -> str:
    """Return `estimate` as "40% (31 to 50)", with `prefix` before its interval, or "" for None."""
    if estimate is None:
        return ""
    interval = f"{estimate.low:.0%} to {estimate.high:.0%}"
    interval = prefix + interval if prefix else interval.replace("%", "")
    return f"{format_percent(estimate.value)} ({interval})"


def format_points(difference: float) -> str:
    """Return `difference` in signed percentage points. Only zero is rounded to zero."""
    points = 100 * difference
    if abs(points) < _ROUNDING_ERROR:
        return "0"
    return f"{points:+.0f}" if abs(points) >= 1 else f"{points:+.1g}"


def format_overlap(run: Run) -> str:
    """Return how many tested texts of `run` end up correct and flagged, as "7 of 10"."""
    tested_count = (run.metrics["n"] or 0) - (run.metrics.get("untested") or 0)
    return f"{run.metrics['overlap']} of {tested_count}"


def _count_guarded_successes(run: Run) -> int:
    """Return how many successes of `run` pass the meaning guard."""
    rate, eligible_count = (run.metrics[name] or 0 for name in ("success_rate_guarded", "eligible"))
    return round(rate * eligible_count)


def format_guarded_successes(*runs: Run) -> str:
    """Return how many successes of `runs` pass the meaning guard, as "2 of 40 (5%)", or ""."""
    checked_runs = [run for run in runs if "success_rate_guarded" in run.metrics]
    if not (success_count := sum(run.metrics["successes"] or 0 for run in checked_runs)):
        return ""
    guarded_count = sum(map(_count_guarded_successes, checked_runs))
    return f"{guarded_count} of {success_count} ({format_percent(guarded_count / success_count)})"


def format_decibels(level: float | None) -> str:
    """Return `level` with its unit, or "n/a" for None."""
    return "n/a" if level is None else f"{level:.1f} dB"
