"""Pairs settings seed by seed, on the same texts, and compares a directory with a baseline."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from redherring.core.errors import require
from redherring.metrics.outcomes import get_text_key, select_round
from redherring.metrics.paired import Difference, compute_differences
from redherring.report.seed_groups import (
    SeedGroup,
    get_group_settings,
    get_rate_name,
    get_seeds,
    group_by_settings,
)
from redherring.storage.run_directories import find_runs
from redherring.storage.run_result import Run


@dataclass(frozen=True)
class Comparison:
    """One combination of settings against its baseline, over the seeds that can be paired."""

    directories: list[Path]
    """The run of each seed."""
    group: SeedGroup = field(repr=False)
    baseline_directories: list[Path] = field(default_factory=list)
    """The baseline's runs that were paired."""
    baseline_group: SeedGroup | None = field(default=None, repr=False)
    changed_settings: dict[str, tuple[str, str]] = field(default_factory=dict)
    """The baseline's value and this group's, for each setting that both have."""
    differences: list[Difference] = field(default_factory=list)
    """The first is the rate of texts that are flagged, or flipped, after the attack."""
    unpaired_reason: str | None = None


def compare_runs(
    baseline: str | os.PathLike[str], *others: str | os.PathLike[str]
) -> list[Comparison]:
    """Compare each setting in or below `others` with its counterpart in or below `baseline`.

    Runs that differ only by seed are one setting. The counterpart has the same
    texts and kind of attack, and the fewest settings that differ.
    """
    require(others, "Give a baseline and at least one other run or sweep directory.")
    baseline_paths = find_runs([Path(baseline)])
    paths = [path for path in find_runs(map(Path, others)) if path not in baseline_paths]
    require(paths, f"Every run to compare is also in the baseline, {baseline}.")
    runs = {path: Run.load(path) for path in (*baseline_paths, *paths)}
    directories = {id(run): path for path, run in runs.items()}
    baselines = group_by_settings([runs[path] for path in baseline_paths])
    groups = group_by_settings([runs[path] for path in paths])
    return [_compare_group(group, baselines, directories) for group in groups]


def pair_seeds(baseline: SeedGroup, other: SeedGroup) -> list[tuple[Run, Run]]:
    """Return pairs of runs on the same texts. Equal seeds come first, and no run is used twice."""
    candidates = [(old, new) for old in baseline.runs for new in other.runs]
    pairs: list[tuple[Run, Run]] = []
    for old, new in sorted(candidates, key=lambda pair: get_seeds(pair[0]) != get_seeds(pair[1])):
        is_used = any(old is first or new is second for first, second in pairs)
        if not is_used and _share_texts(old, new):
            pairs.append((old, new))
    return pairs


def compare_groups(baseline: SeedGroup, other: SeedGroup) -> list[Difference]:
    """Return the rates of `other` minus those of `baseline`, which has the same kind of attack."""
    if not (pairs := pair_seeds(baseline, other)):
        return []
    table_pairs = [(old.tables, new.tables) for old, new in pairs]
    return compute_differences(table_pairs, other.first_run.examples[0].objective)


def compare_with_round(group: SeedGroup, round_index: int) -> list[Difference]:
    """Return the final rates of `group` minus those of `round_index`, if it is of defend runs."""
    if "undefended" not in group.first_run.tables:
        return []
    table_pairs = [(select_round(run.tables, round_index), run.tables) for run in group.runs]
    return compute_differences(table_pairs, group.first_run.examples[0].objective)


def find_difference(differences: Sequence[Difference], metric: str) -> Difference | None:
    """Return the one of `differences` in a run's `metric`, or None."""
    return next((d for d in differences if d.metric == get_rate_name(metric)), None)


def _compare_group(
    group: SeedGroup, baselines: Sequence[SeedGroup], directories: dict[int, Path]
) -> Comparison:
    """Compare `group` with one of `baselines`. `directories` is indexed by the `id` of a run."""
    paths = [directories[id(run)] for run in group.runs]

    def refuse_pairing(reason: str) -> Comparison:
        return Comparison(paths, group, unpaired_reason=reason)

    if not (examples := group.first_run.examples):
        return refuse_pairing("only attacks on texts can be compared")
    if not (candidates := [baseline for baseline in baselines if pair_seeds(baseline, group)]):
        return refuse_pairing("no baseline run has its texts. Use the same dataset and seed")
    changes = {
        baseline: _find_changed_settings(baseline.first_run, group.first_run)
        for baseline in candidates
        if baseline.first_run.examples[0].objective == examples[0].objective
    }
    if not changes:
        return refuse_pairing("one attack raises false alarms, and the other flips the classifier")
    baseline, *ties = _select_shortest(changes)
    if ties:
        first, second = (directories[id(tied.first_run)] for tied in (baseline, ties[0]))
        return refuse_pairing(f"{first} and {second} are equally similar. Name one as the baseline")
    differences = compare_groups(baseline, group)
    if not (differences and differences[0].metric in ("fpr_after", "flip_rate")):
        return refuse_pairing("no text was tested in both runs")
    baseline_paths = [directories[id(old)] for old, _ in pair_seeds(baseline, group)]
    return Comparison(paths, group, baseline_paths, baseline, changes[baseline], differences)


def _share_texts(first: Run, second: Run) -> bool:
    """Return whether one run has all the other's texts, as when only `n` differs."""
    texts, other = (set(map(get_text_key, run.examples)) for run in (first, second))
    return bool(texts and other) and (texts <= other or other <= texts)


def _find_changed_settings(baseline: Run, run: Run) -> dict[str, tuple[str, str]]:
    values = {
        key: (baseline.settings.get(key, value), value)
        for key, value in get_group_settings(run).items()
    }
    return {key: (old, new) for key, (old, new) in values.items() if old != new}


def _select_shortest(changes: dict[SeedGroup, dict[str, tuple[str, str]]]) -> list[SeedGroup]:
    minimum = min(map(len, changes.values()))
    return [group for group, changed in changes.items() if len(changed) == minimum]
