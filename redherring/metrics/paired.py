"""Differences between two settings' rates, on the texts that count in both."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean

from redherring.core.objectives import Objective
from redherring.core.records import Record, Tables
from redherring.metrics.outcomes import RATES, RateDefinition, get_text_key
from redherring.metrics.seeds import Estimate, estimate_difference

type RecordPair = tuple[Record, Record]
"""The baseline's record and the other run's, for one text."""


@dataclass(frozen=True)
class Difference:
    """One rate in a baseline and in another setting, as a mean over their paired seeds."""

    metric: str
    rate: RateDefinition = field(repr=False)
    pairs_by_seed: list[list[RecordPair]] = field(repr=False)

    @property
    def seed_count(self) -> int:
        return len(self.pairs_by_seed)

    @property
    def text_count(self) -> int:
        """The number of pairs. A text counts once for each seed that has it."""
        return sum(map(len, self.pairs_by_seed))

    @property
    def baseline(self) -> float:
        return fmean(fmean(self.rate.is_hit(old) for old, _ in p) for p in self.pairs_by_seed)

    @property
    def other(self) -> float:
        return fmean(fmean(self.rate.is_hit(new) for _, new in p) for p in self.pairs_by_seed)

    @cached_property
    def estimate(self) -> Estimate:
        return estimate_difference(
            [
                [(get_text_key(pair[0]), self._compute_change(pair)) for pair in pairs]
                for pairs in self.pairs_by_seed
            ]
        )

    @property
    def value(self) -> float:
        """The other setting's rate minus the baseline's."""
        return self.estimate.value

    @property
    def interval(self) -> tuple[float, float]:
        return self.estimate.low, self.estimate.high

    @property
    def verdict(self) -> str:
        """Whether the other detector and classifier fare "better", "worse" or "unclear"."""
        low, high = self.interval
        if low <= 0 <= high:
            return "unclear"
        return "better" if (low > 0) == self.rate.higher_is_better else "worse"

    @property
    def fixed(self) -> list[Record]:
        return self._select_changed(1 if self.rate.higher_is_better else -1)

    @property
    def regressed(self) -> list[Record]:
        return self._select_changed(-1 if self.rate.higher_is_better else 1)

    def _compute_change(self, pair: RecordPair) -> int:
        return self.rate.is_hit(pair[1]) - self.rate.is_hit(pair[0])

    def _select_changed(self, change: int) -> list[Record]:
        """Return the record that is in the numerator, of each pair that differs by `change`."""
        pairs = (pair for pairs in self.pairs_by_seed for pair in pairs)
        return [pair[change > 0] for pair in pairs if self._compute_change(pair) == change]


def compute_differences(
    table_pairs: Sequence[tuple[Tables, Tables]], objective: Objective
) -> list[Difference]:
    """Return each main rate of `objective` for which one of `table_pairs` shares a text.

    `table_pairs` holds the baseline's tables and the other run's, for each seed.
    """
    return [
        Difference(metric, rate, pairs_by_seed)
        for metric, rate in RATES[objective].items()
        if (pairs_by_seed := [p for tables in table_pairs if (p := _pair_records(rate, *tables))])
    ]


def _pair_records(rate: RateDefinition, baseline: Tables, other: Tables) -> list[RecordPair]:
    old, new = ({get_text_key(r): r for r in rate.select_records(t)} for t in (baseline, other))
    return [(record, new[key]) for key, record in old.items() if key in new]
