"""The paper's claims, each as comparisons that the results can decide."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import permutations, product
from typing import NamedTuple

from redherring.metrics.statistics import Rate
from studies.reproduce.cells import Row, list_limits

_SHORT_TEXT_DATASETS = ("rt", "sst2")


class Estimate(NamedTuple):
    """A value and its 95% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def from_row(cls, row: Row, metric: str) -> Estimate:
        """Return the estimate of `metric` in `row`."""
        return cls(*(float(row[metric + suffix]) for suffix in ("", "_low", "_high")))

    def __sub__(self, other: Estimate) -> Estimate:
        """Use Newcombe's interval, which is conservative where two runs share texts."""
        value = self.value - other.value
        return Estimate(
            value,
            value - math.hypot(self.value - self.low, other.high - other.value),
            value + math.hypot(self.high - self.value, other.value - other.low),
        )


class Claim(NamedTuple):
    """States that each estimate is from `minimum` to `maximum`."""

    statement: str
    criterion: str
    compute_estimates: Callable[[Sequence[Row]], Iterator[Estimate]]
    minimum: float = -math.inf
    maximum: float = math.inf

    def count_outcomes(self, rows: Sequence[Row]) -> Counter[str]:
        """Return how many estimates from `rows` are "for" the claim, "against" it or "open"."""
        return Counter(map(self._classify_estimate, self.compute_estimates(rows)))

    def decide_verdict(self, rows: Sequence[Row]) -> str:
        """Return whether the claim holds on `rows`, as the page words it."""
        outcomes = self.count_outcomes(rows)
        if not outcomes:
            return "Not measured"
        if outcomes["against"]:
            return "Failed"
        return "Held" if outcomes["for"] >= outcomes["open"] else "Inconclusive"

    def _classify_estimate(self, estimate: Estimate) -> str:
        if estimate.high < self.minimum or estimate.low > self.maximum:
            return "against"
        return "for" if self.minimum <= estimate.low and estimate.high <= self.maximum else "open"


def _select_rows(
    rows: Sequence[Row], attack: str = "redherring", defense: str = "none"
) -> list[Row]:
    return [row for row in rows if (row["attack"], row["defense"]) == (attack, defense)]


def _have_same_values(first: Row, second: Row, *columns: str) -> bool:
    return all(first[column] == second[column] for column in columns)


def _pair_rows(rows: Sequence[Row], *shared_columns: str) -> Iterator[tuple[Row, Row]]:
    """Pair only the runs that have whole texts and the default budget."""
    comparable = [row for row in _select_rows(rows) if not list_limits(row)]
    return (p for p in permutations(comparable, 2) if _have_same_values(*p, *shared_columns))


def _estimate_drop(row: Row) -> Estimate:
    """Flagged texts are not edited, so accuracy drops by the fraction that became flagged."""
    text_count = int(row["n"])
    rate = Rate(max(0, round(float(row["fpr_increase"]) * text_count)), text_count)
    return Estimate(rate.hits / text_count, *rate.interval)


def _estimate_drops(rows: Sequence[Row]) -> Iterator[Estimate]:
    return map(_estimate_drop, _select_rows(rows))


def _estimate_accuracy_gains(rows: Sequence[Row]) -> Iterator[Estimate]:
    """These are exact, since the attack keeps no edit that makes the classifier wrong."""
    for row in _select_rows(rows):
        gain = float(row["classifier_acc_after"]) - float(row["classifier_acc_before"])
        yield Estimate(gain, gain, gain)


def _compare_fgws_drops(rows: Sequence[Row]) -> Iterator[Estimate]:
    for fgws, other in _pair_rows(rows, "dataset", "classifier"):
        if fgws["detector"] == "fgws":
            yield _estimate_drop(fgws) - _estimate_drop(other)


def _compare_short_text_drops(rows: Sequence[Row]) -> Iterator[Estimate]:
    for short, long in _pair_rows(rows, "classifier", "detector"):
        if short["dataset"] in _SHORT_TEXT_DATASETS and long["dataset"] not in _SHORT_TEXT_DATASETS:
            yield _estimate_drop(short) - _estimate_drop(long)


def _compare_ablated_accuracies(rows: Sequence[Row]) -> Iterator[Estimate]:
    metric = "classifier_acc_after"
    for ablated, full in product(_select_rows(rows, "detector_only"), _select_rows(rows)):
        if _have_same_values(ablated, full, "dataset", "classifier", "detector"):
            yield Estimate.from_row(full, metric) - Estimate.from_row(ablated, metric)


def _estimate_cleared_fractions(rows: Sequence[Row]) -> Iterator[Estimate]:
    for row in _select_rows(rows, defense="confidence_check"):
        yield Estimate.from_row(row, "false_alarms_removed")


def _estimate_adv_wdr_gains(rows: Sequence[Row]) -> Iterator[Estimate]:
    for row in _select_rows(rows, defense="adv_wdr"):
        undefended = Estimate.from_row(row, "undefended_fpr_after")
        yield undefended - Estimate.from_row(row, "fpr_adaptive")


CLAIMS = [
    Claim(
        "Detection accuracy falls by 20 to 71 points",
        "The fall is 20 or more",
        _estimate_drops,
        minimum=0.2,
    ),
    Claim(
        "Classifier accuracy does not fall",
        "Its gain is 0 or more",
        _estimate_accuracy_gains,
        minimum=0,
    ),
    Claim(
        "FGWS is the most vulnerable",
        "It falls further than each other",
        _compare_fgws_drops,
        minimum=0,
    ),
    Claim(
        "Short texts are more vulnerable",
        "`rt` and `sst2` fall further than longer texts",
        _compare_short_text_drops,
        minimum=0,
    ),
    Claim(
        "The detector-only attack hurts the classifier",
        "RedHerring leaves it more accurate",
        _compare_ablated_accuracies,
        minimum=0,
    ),
    Claim(
        "Confidence Check restores most accuracy",
        "It clears 50% of false alarms or more",
        _estimate_cleared_fractions,
        minimum=0.5,
    ),
    Claim(
        "Adversarial training helps only a little",
        "AdvWDR gains 20 or less",
        _estimate_adv_wdr_gains,
        maximum=0.2,
    ),
]
