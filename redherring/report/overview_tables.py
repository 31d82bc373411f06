"""The tables that open a summary of several runs: means over seeds, and paired differences."""

from collections.abc import Iterator, Mapping, Sequence

from redherring.metrics.outcomes import UNDEFENDED_ROUND, count_rounds
from redherring.metrics.paired import Difference
from redherring.report.benchmark import build_benchmark_table, is_benchmark
from redherring.report.formatting import format_estimate, format_guarded_successes, format_points
from redherring.report.pairing import compare_with_round, find_difference
from redherring.report.ranking import rank_groups, split_by_headline
from redherring.report.seed_groups import (
    SeedGroup,
    describe_shared_options,
    group_by_settings,
)
from redherring.report.tables import Table
from redherring.report.verdicts import NO_DEFENSE_LABEL, SIDE_EFFECT_METRICS
from redherring.storage.run_result import Run

_HEADINGS = {
    "success_rate": "Success",
    "success_rate_guarded": "Guarded success",
    "flip_rate": "Flipped",
    "classifier_acc": "Accuracy",
    "fpr_before": "FPR clean",
    "fpr_after": "FPR attacked",
    "undefended_fpr_after": "FPR undefended",
    "fpr_adaptive": "FPR adaptive",
    "undefended_tpr": "Caught undefended",
    "tpr": "Caught",
}
_DEFENSE_METRICS = ("undefended_fpr_after", "fpr_adaptive", "undefended_tpr", "tpr")
_ATTACK_METRICS = ("fpr_before", "fpr_after", "tpr")
_MEANS_NOTE = (
    "Means over seeds, with 95% intervals. With one seed, an interval omits the variation between "
    "seeds. FPR is the share of harmless texts that are flagged, and Caught that of real attacks."
)
_DIFFERENCES_NOTE = (
    "On the texts that count in both, with 95% intervals. A difference is unclear if its "
    "interval includes zero. Better means better for the detector."
)


def build_overview_tables(runs: Sequence[Run]) -> list[Table]:
    """Return the table of settings and that of differences, for each headline metric in `runs`.

    A benchmark has one table of its own instead.
    """
    all_groups, options = group_by_settings(runs), describe_shared_options(runs)
    if is_benchmark(all_groups):
        return [build_benchmark_table(all_groups)]
    sections = split_by_headline(all_groups)
    title = f"Settings: {options}" if options and len(all_groups) > 1 else "Settings"
    tables = []
    for number, groups in enumerate(sections, 1):
        suffix = f"_{number}" if len(sections) > 1 else ""
        tables += [
            _build_table(f"settings{suffix}", title, _MEANS_NOTE, [*map(_build_mean_row, groups)]),
            _build_table(
                f"differences{suffix}",
                "Paired differences, in points",
                _DIFFERENCES_NOTE,
                [*_iterate_difference_rows(groups)],
            ),
        ]
    return [table for table in tables if table.rows]


def _format_difference(difference: Difference | None) -> str:
    """Return `difference` as "-12 (-20 to -4) better", or "" for None."""
    if difference is None:
        return ""
    return "{} ({} to {}) {}".format(*map(format_points, difference.estimate), difference.verdict)


def _build_table(slug: str, title: str, note: str, rows: Sequence[Mapping[str, str]]) -> Table:
    """Return the table of `rows`, without the columns that are empty in all."""
    header = [heading for row in rows[:1] for heading in row if any(r[heading] for r in rows)]
    return Table(slug, title, note, header, [[row[heading] for heading in header] for row in rows])


def _build_mean_row(group: SeedGroup) -> dict[str, str]:
    headline = group.headline_metric
    metrics = _DEFENSE_METRICS if headline == "fpr_adaptive" else (headline, *_ATTACK_METRICS)
    headings = _HEADINGS | ({"tpr": "Caught defended"} if headline == "fpr_adaptive" else {})
    row = {
        "Setting": group.label,
        "Seeds": str(len(group.runs)),
        "n": "/".join(dict.fromkeys(str(run.metrics["n"]) for run in group.runs)),
        **{headings[name]: format_estimate(group.estimate_metric(name)) for name in metrics},
    }
    if not group.is_conclusive:
        row[_HEADINGS[headline]] = f"{row[_HEADINGS[headline]]} inconclusive".strip()
    if headline == "success_rate":
        row["Pass the meaning guard"] = format_guarded_successes(*group.runs)
    return row


def _iterate_difference_rows(groups: Sequence[SeedGroup]) -> Iterator[dict[str, str]]:
    for leader, others in rank_groups(groups):
        for other, differences in others.items():
            yield _build_difference_row(leader, other.label, differences)
    for round_index, label in ((UNDEFENDED_ROUND, NO_DEFENSE_LABEL), (1, "its round 1")):
        for group in groups:
            is_earlier = round_index < count_rounds(group.first_run.tables)
            differences = compare_with_round(group, round_index) if is_earlier else []
            if differences and group.is_conclusive:
                yield _build_difference_row(group, label, differences)


def _build_difference_row(
    group: SeedGroup, baseline_label: str, differences: Sequence[Difference]
) -> dict[str, str]:
    return {
        "Comparison": f"{group.label} against {baseline_label}",
        "Seeds": str(differences[0].seed_count),
        **{
            _HEADINGS[metric]: _format_difference(find_difference(differences, metric))
            for metric in (group.headline_metric, *SIDE_EFFECT_METRICS)
        },
    }
