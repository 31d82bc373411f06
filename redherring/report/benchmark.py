"""The benchmark's table and verdict: each detector without and with its defence, on both sides."""

from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from more_itertools import map_reduce, unique_everseen

from redherring.report.formatting import format_percent
from redherring.report.panels import get_undefended_metric
from redherring.report.seed_groups import SeedGroup, describe_shared_options
from redherring.report.tables import Table

FALSE_ALARM_HEADINGS = {"fpr_before": "Clean flagged", "fpr_adaptive": "Attacked flagged"}
CATCH_HEADINGS = {
    "tpr": "Ordinary caught",
    "tpr_confident": "Confident caught",
    "tpr_adaptive": "Adaptive caught",
}
COST_METRIC, COST_HEADING = "ms_per_text", "ms per text"
_RATE_HEADINGS = FALSE_ALARM_HEADINGS | CATCH_HEADINGS
_NOTE = (
    "Flagged is the share of harmless texts, before and after an attack aimed at the row's "
    "detector. Caught is the share of real attacks that flip the classifier. The chart has the "
    "95% intervals."
)


class _Row(NamedTuple):
    label: str
    rates: dict[str, float | None]
    milliseconds: float | None


def is_benchmark(groups: Sequence[SeedGroup]) -> bool:
    """Return whether there are several `groups`, all from defend runs with `n_timing`."""
    return len(groups) > 1 and all(COST_METRIC in group.first_run.metrics for group in groups)


def compute_mean_cost(group: SeedGroup, metric: str) -> float | None:
    """Return the mean over seeds of the timing `metric`, or None if it was not measured."""
    values = [value for run in group.runs if (value := run.metrics.get(metric)) is not None]
    return fmean(values) if values else None


def format_cost(milliseconds: float | None) -> str:
    """Return `milliseconds` to two significant digits, or "" for None."""
    return "" if milliseconds is None else f"{float(f'{milliseconds:.2g}'):,g}"


def build_benchmark_table(groups: Sequence[SeedGroup]) -> Table:
    """Return the table with a row for each detector of `groups`, and one for each defence."""
    options = describe_shared_options([group.first_run for group in groups])
    rows = [
        [
            row.label,
            *("" if rate is None else format_percent(rate) for rate in row.rates.values()),
            format_cost(row.milliseconds),
        ]
        for row in _list_rows(groups)
    ]
    header = ["Detector", *_RATE_HEADINGS.values(), COST_HEADING]
    return Table("benchmark", f"Benchmark: {options}".rstrip(": "), _NOTE, header, rows)


def describe_benchmark(groups: Sequence[SeedGroup]) -> Iterator[str]:
    """Yield a sentence on the best row of the conclusive `groups`, for each data set and model."""

    def get_sample_label(group: SeedGroup) -> str:
        return " with ".join(map(group.first_run.get_option_name, ("dataset", "classifier")))

    for label, sample_groups in map_reduce(groups, get_sample_label).items():
        best = min(_list_rows(sample_groups), key=_compute_mean_error)
        rates = (
            f"{_RATE_HEADINGS[metric].lower()} {format_percent(rate)}"
            for metric, rate in best.rates.items()
            if rate is not None
        )
        yield (
            f"On {label}, {best.label} has the lowest mean of its false alarms and its misses: "
            f"{', '.join(rates)}. No difference is tested."
        )


def _list_rows(groups: Sequence[SeedGroup]) -> list[_Row]:
    rows = (_build_row(group, is_defended) for group in groups for is_defended in (False, True))
    return list(unique_everseen(rows, key=lambda row: (row.label, *row.rates.values())))


def _build_row(group: SeedGroup, is_defended: bool) -> _Row:
    def get_name(metric: str) -> str:
        return metric if is_defended else get_undefended_metric(metric)

    defense, words = group.first_run.get_option_name("defense"), group.label.split(" ")
    defense_words = [word for word in words if word.startswith("defense.")]
    label = " ".join(word for word in words if word not in (defense, *defense_words))
    label = label or group.first_run.get_option_name("detector")
    if is_defended and defense != "none":
        label = " ".join([label, "+", defense, *defense_words])
    estimates = {metric: group.estimate_metric(get_name(metric)) for metric in _RATE_HEADINGS}
    rates = {metric: e.value if e else None for metric, e in estimates.items()}
    return _Row(label, rates, compute_mean_cost(group, get_name(COST_METRIC)))


def _compute_mean_error(row: _Row) -> float:
    """False alarms and misses weigh equally, so flagging nothing and everything both give 0.5."""
    false_alarms, catches = (
        [rate for metric in headings if (rate := row.rates[metric]) is not None] or [0]
        for headings in (FALSE_ALARM_HEADINGS, CATCH_HEADINGS)
    )
    return (fmean(false_alarms) + 1 - fmean(catches)) / 2
