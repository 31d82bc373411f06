"""Groups the runs that differ only by seed, and averages their rates."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from more_itertools import map_reduce

from redherring.metrics.outcomes import RATES, UNDEFENDED_ROUND, select_round
from redherring.metrics.seeds import Estimate, average_estimates, estimate_rate
from redherring.report.headline import get_headline
from redherring.report.labels import list_label_parts
from redherring.storage.run_result import Run

_UNDEFENDED_PREFIX = "undefended_"
_OUTPUT_PREFIXES = ("tracking.", "gate.")  # these settings change no result


@dataclass(frozen=True, eq=False)
class SeedGroup:
    """One combination of settings, with a run for each seed."""

    label: str
    """The options and settings that distinguish the group from the others."""
    runs: Sequence[Run]

    @property
    def first_run(self) -> Run:
        return self.runs[0]

    @cached_property
    def headline_metric(self) -> str:
        return get_headline(self.first_run).metric

    @cached_property
    def is_conclusive(self) -> bool:
        return all(get_headline(run).is_conclusive for run in self.runs)

    def estimate_metric(self, metric: str) -> Estimate | None:
        """Return the mean of the rate `metric` over the seeds that have it, or None."""
        if not (runs := [run for run in self.runs if metric in run.intervals]):
            return None
        estimates = [Estimate(run.metrics[metric] or 0, *run.intervals[metric]) for run in runs]
        if len(runs) == 1:
            return estimates[0]
        round_index = UNDEFENDED_ROUND if metric.startswith(_UNDEFENDED_PREFIX) else None
        return self.estimate_round(metric, round_index) or average_estimates(estimates)

    def estimate_round(self, metric: str, round_index: int | None) -> Estimate | None:
        """Return the mean of `metric` in a round of the defence, or None if no record has it."""
        examples = self.first_run.examples
        rate = RATES[examples[0].objective].get(get_rate_name(metric)) if examples else None
        if rate is None:
            return None
        samples = (rate.list_outcomes(select_round(run.tables, round_index)) for run in self.runs)
        counted_samples = [sample for sample in samples if sample]
        return estimate_rate(counted_samples) if counted_samples else None

    def sum_metric(self, metric: str) -> int:
        """Return the total of the count `metric` over all seeds."""
        return round(sum(run.metrics.get(metric) or 0 for run in self.runs))


def group_by_settings(runs: Sequence[Run]) -> list[SeedGroup]:
    """Return a group for each combination of settings in `runs`, apart from seeds.

    A repeated run counts once. If its results differ, as after a change to the data, it goes to
    another group.
    """
    groups: dict[tuple[object, ...], list[Run]] = {}
    for (*key, _), repeats in map_reduce(runs, _get_run_key).items():
        results = [(run.intervals, run.tables, run.items) for run in repeats]
        distinct_runs = (run for i, run in enumerate(repeats) if results[i] not in results[:i])
        for repeat_index, run in enumerate(distinct_runs):
            groups.setdefault((*key, repeat_index), []).append(run)
    labels = _label_groups([group[0] for group in groups.values()])
    return list(map(SeedGroup, labels, groups.values(), strict=True))


def get_rate_name(metric: str) -> str:
    """Return the name in `RATES` of `metric`, which may be one of a defend run."""
    return "fpr_after" if metric == "fpr_adaptive" else metric.removeprefix(_UNDEFENDED_PREFIX)


def get_seeds(run: Run) -> dict[str, str]:
    """Return `seed` and each stage's seed that is set in `run`."""
    return {key: value for key, value in run.settings.items() if _is_seed(key) and value != "None"}


def get_group_settings(run: Run) -> dict[str, str]:
    """Return the settings of `run` that can change its results, without the seeds."""
    return {
        key: value
        for key, value in run.settings.items()
        if not (_is_seed(key) or key.startswith(_OUTPUT_PREFIXES))
    }


def describe_shared_options(runs: Sequence[Run]) -> str:
    """Return the words that the names of all `runs` have, which the groups' labels omit."""
    first_name, *names = (run.name.split() for run in runs)
    return " ".join(word for word in first_name if all(word in name for name in names))


def _is_seed(key: str) -> bool:
    return key == "seed" or key.startswith("seeds.")


def _get_run_key(run: Run) -> tuple[object, ...]:
    settings = frozenset(get_group_settings(run).items())
    return run.command, settings, frozenset(get_seeds(run).items())


def _label_groups(runs: Sequence[Run]) -> list[str]:
    """Return a distinct label for the group of each of `runs`."""
    shared_words = describe_shared_options(runs).split() if len(runs) > 1 else []
    labels: list[str] = []
    counts: Counter[str] = Counter()
    for run, parts in zip(runs, list_label_parts(runs, get_group_settings), strict=True):
        label = " ".join(part for part in parts if part not in shared_words) or run.name
        counts[label] += 1
        labels.append(label if counts[label] == 1 else f"{label} ({counts[label]})")
    return labels
