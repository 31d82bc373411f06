"""Summarizes several runs. Only conclusive runs with the same headline metric are ranked."""

from collections.abc import Sequence
from typing import NamedTuple

from more_itertools import map_reduce

from redherring.report.benchmark import describe_benchmark, is_benchmark
from redherring.report.formatting import format_estimate, format_guarded_successes, format_percent
from redherring.report.headline import describe_search, get_headline
from redherring.report.labels import pair_with_labels
from redherring.report.ranking import (
    Ranking,
    compute_headline_mean,
    rank_groups,
    split_by_headline,
)
from redherring.report.seed_groups import SeedGroup, group_by_settings
from redherring.report.summary import (
    ERROR_DESCRIPTION,
    list_caveats,
    list_data_caveats,
    summarize_run,
)
from redherring.report.terms import describe_eligible, describe_positives
from redherring.report.verdicts import describe_defense, describe_ranking
from redherring.storage.run_result import Run

# By modality and headline metric.
_RANGE_CLAUSES = {
    ("text", "success_rate"): "added words turned {range} of {eligible} texts into false alarms",
    ("text", "success_rate_guarded"): (
        "added words turned {range} of {eligible} texts into false alarms that pass the "
        "meaning guard"
    ),
    ("text", "fpr_adaptive"): (
        "the attack gets {undefended_fpr_after} of harmless texts flagged undefended, and {range} "
        "when adapted to the defence, {search}. The catch of {positives} is "
        "{undefended_tpr} undefended, and {tpr} defended"
    ),
    ("text", "flip_rate"): "the attack flipped {range} of correctly classified texts",
    ("text", "tpr"): "the detector catches {range} of {positives}",
    ("speech", "success_rate"): "{range} of clips transcribe exactly as their target",
    ("face", "success_rate"): "a frame succeeds in {range} of the images that it was made on",
    ("text", "classifier_acc"): "the classifier is right on {range} of held-out texts",
    ("face", "classifier_acc"): "the classifier is right on {range} of held-out images",
}
_WARNING_COUNTS = {
    "Untested texts, left out of every figure after the attack": "untested",
    "Texts whose search ran out of budget": "out_of_budget",
    "Texts whose search ran out of budget undefended": "undefended_out_of_budget",
}


class Summary(NamedTuple):
    lead: str
    warnings: list[str]
    """The limits of the evidence, which are shown beside `lead`."""
    paragraphs: list[str]


def summarize_runs(runs: Sequence[Run]) -> Summary:
    """Return the summary of `runs`, in which those that differ only by seed are averaged."""
    if len(runs) == 1:
        return _summarize_single_run(runs[0])
    groups = group_by_settings(runs)
    sections = split_by_headline([group for group in groups if group.is_conclusive])
    describe = describe_benchmark if is_benchmark(groups) else _summarize_section
    paragraphs = [paragraph for section in sections for paragraph in describe(section)]
    lead, *paragraphs = paragraphs or ["There is no verdict: each setting has an inconclusive run."]
    return Summary(lead, list_warnings(groups), paragraphs)


def list_warnings(groups: Sequence[SeedGroup]) -> list[str]:
    """Return sentences on the inconclusive runs of `groups`, incomplete searches and the data."""
    warnings = [
        f"{label}: {headline.text}"
        for label, run in pair_with_labels([run for group in groups for run in group.runs])
        if not (headline := get_headline(run)).is_conclusive
    ]
    for description, metric in _WARNING_COUNTS.items():
        counts = [
            f"{count} of {group.sum_metric('n')} in {group.label}"
            for group in groups
            if (count := group.sum_metric(metric))
        ]
        warnings += [f"{description}: {', '.join(counts)}."] if counts else []
    errors = [f"{count} in {g.label}" for g in groups if (count := g.sum_metric("errors"))]
    warnings += [f"{ERROR_DESCRIPTION}: {', '.join(errors)}."] if errors else []
    return warnings + _list_data_warnings(groups)


def _list_data_warnings(groups: Sequence[SeedGroup]) -> list[str]:
    """Return each caveat once, after the labels of its groups unless it holds for all."""
    pairs = ((caveat, g.label) for g in groups for caveat in list_data_caveats(g.first_run))
    return [
        caveat if len(labels) == len(groups) else f"{', '.join(labels)}: {caveat}"
        for caveat, labels in map_reduce(pairs, lambda pair: pair[0], lambda pair: pair[1]).items()
    ]


def _summarize_single_run(run: Run) -> Summary:
    lead, *sentences = summarize_run(run)
    caveats = list_caveats(run)
    paragraph = " ".join(sentence for sentence in sentences if sentence not in caveats)
    return Summary(f"{run.name}: {lead}", caveats, [paragraph] if paragraph else [])


def _summarize_section(groups: Sequence[SeedGroup]) -> list[str]:
    """Lead with the verdict if all `groups` have the same texts, and otherwise with the range."""
    rankings = list(rank_groups(groups))
    verdicts = [paragraph for ranking in rankings for paragraph in _describe_verdicts(ranking)]
    summary = [_describe_range(groups), *_describe_guarded_successes(groups)]
    if len(rankings) == 1:
        return verdicts + summary
    return [*summary, _describe_extremes(groups, len(rankings)), *verdicts]


def _describe_verdicts(ranking: Ranking) -> list[str]:
    verdicts = describe_ranking(ranking) if ranking.differences else []
    return verdicts + describe_defense(ranking.leader)


def _describe_range(groups: Sequence[SeedGroup]) -> str:
    group, run = groups[0], groups[0].first_run
    if len(groups) == 1 and len(group.runs) == 1:
        return f"{group.label}: {get_headline(run).text}"
    metric = group.headline_metric
    clause = _RANGE_CLAUSES[run.modality, metric].format(
        range=_format_range(groups, metric) if len(groups) > 1 else _format_headline(group),
        search=describe_search(run),
        eligible=describe_eligible(run),
        positives=describe_positives(run),
        **{
            name: _format_range(groups, name)
            for name in ("undefended_fpr_after", "undefended_tpr", "tpr")
        },
    )
    if len(groups) == 1:
        return f"{group.label}: Over {len(group.runs)} seeds, {clause}."
    return f"Across {len(groups)} settings, {clause}."


def _describe_guarded_successes(groups: Sequence[SeedGroup]) -> list[str]:
    counts = format_guarded_successes(*(run for group in groups for run in group.runs))
    if not counts or groups[0].headline_metric != "success_rate":
        return []
    return [f"Successes that pass the meaning guard, which the search ignored: {counts}."]


def _describe_extremes(groups: Sequence[SeedGroup], sample_count: int) -> str:
    lowest, *_, highest = sorted(groups, key=compute_headline_mean)
    unpaired = "Only text attacks on the same texts can be paired"
    if compute_headline_mean(lowest) == compute_headline_mean(highest):
        return f"{unpaired}."
    return (
        f"The rate was highest in {highest.label}, at {_format_headline(highest)}, and lowest in "
        f"{lowest.label}, at {_format_headline(lowest)}. {unpaired}"
        f"{', so no difference is tested' if sample_count == len(groups) else ''}."
    )


def _format_headline(group: SeedGroup) -> str:
    return format_estimate(group.estimate_metric(group.headline_metric), "95% interval ")


def _format_range(groups: Sequence[SeedGroup], metric: str) -> str:
    values = sorted(e.value for group in groups if (e := group.estimate_metric(metric)))
    return " to ".join(dict.fromkeys(map(format_percent, values[:1] + values[-1:]))) or "n/a"
