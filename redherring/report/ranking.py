"""Ranks the settings that have the same headline metric and the same texts."""

from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from more_itertools import map_reduce

from redherring.metrics.paired import Difference
from redherring.report.headline import is_guarded_search
from redherring.report.pairing import compare_groups, find_difference
from redherring.report.seed_groups import SeedGroup

_HEADLINE_ORDER = (
    *("success_rate", "success_rate_guarded", "fpr_adaptive", "flip_rate", "classifier_acc"),
    "tpr",
)


class Ranking(NamedTuple):
    leader: SeedGroup
    """The group with the lowest headline rate."""
    differences: dict[SeedGroup, list[Difference]]
    """The leader's rates minus those of each other group, from the second lowest to the highest."""


def split_by_headline(groups: Sequence[SeedGroup]) -> list[list[SeedGroup]]:
    """Return the lists of `groups` whose headline rates have the same meaning."""

    def get_key(group: SeedGroup) -> tuple[object, ...]:
        run, order = group.first_run, _HEADLINE_ORDER.index(group.headline_metric)
        return run.modality != "text", order, run.modality, is_guarded_search(run.config)

    sections = map_reduce(groups, get_key)
    return [sections[key] for key in sorted(sections)]


def rank_groups(groups: Sequence[SeedGroup]) -> Iterator[Ranking]:
    """Yield a ranking for each set of texts in the conclusive `groups`, of one headline metric."""
    remaining = sorted((g for g in groups if g.is_conclusive), key=compute_headline_mean)
    while remaining:
        leader, *others = remaining
        differences = {
            other: rates
            for other in others
            if find_difference(rates := compare_groups(other, leader), leader.headline_metric)
        }
        remaining = [other for other in others if other not in differences]
        yield Ranking(leader, differences)


def compute_headline_mean(group: SeedGroup) -> float:
    """Return the mean headline rate of `group`, which is conclusive."""
    return fmean(run.metrics[group.headline_metric] or 0 for run in group.runs)
