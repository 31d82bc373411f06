"""The generated sections of docs/reproduction.md, and its chart."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.common import format_markdown_table
from redherring.report.published import KEY_GROUPS, get_published_figure
from redherring.storage.run_result import GROUPS
from studies.generated_sections import replace_sections
from studies.reproduce.cells import Row, list_cells, list_limits
from studies.reproduce.claims import CLAIMS, Claim, Estimate

_NOTE_MARK = "†"
_CLAIM_HEADER = ["Claim", "Test", "Verdict", "Figures", "For, against, open"]
_ATTACK_HEADER = [
    *("Cell", "n", "Real attacks", "Classifier before", "After", "Detector before", "After"),
]
_DEFENSE_HEADER = [
    *("Cell", "n", "Undefended", "Replayed", "Adaptive"),
    *("False alarms cleared", "Real attacks cleared"),
]
_GREY, _RED, _BLUE = "#6b6b6b", "#b3261e", "#1f5fa8"


def fill_sections(page: str, rows: Sequence[Row]) -> str:
    """Return the Markdown `page` with its generated sections computed from `rows`."""
    claims = (_format_claim(claim, rows) for claim in CLAIMS)
    attacks = (_format_attack(row) for row in rows if row["defense"] == "none")
    defenses = (_format_defense(row) for row in rows if row["defense"] != "none")
    notes = [line for note in _list_notes(rows) for line in ("", note)]
    sections = {
        "count": [f"{len(rows)} of the {len(list_cells())} cells have been run."],
        "claims": [*format_markdown_table(_CLAIM_HEADER, claims), *notes],
        "attacks": [*format_markdown_table(_ATTACK_HEADER, attacks), *notes],
        "defenses": [*format_markdown_table(_DEFENSE_HEADER, defenses)],
    }
    return replace_sections(page, sections)


def save_chart(rows: Sequence[Row], path: Path) -> None:
    """Plot the detector's accuracy before and after the attack for `rows`, to the image `path`."""
    figure = Figure(figsize=(8, 1.3 + 0.3 * len(rows)), dpi=130, layout="constrained")
    axes, positions = figure.subplots(), range(len(rows))
    before, after = (
        [_estimate_pass_rate(row, metric) for row in rows] for metric in ("fpr_before", "fpr_after")
    )
    published = [float(_get_published(row, "passed_after") or "nan") for row in rows]
    axes.hlines(positions, [100 * e.low for e in after], [100 * e.high for e in after], _RED)
    for label, percents, marker, color in (
        ("Before", [100 * e.value for e in before], "o", _GREY),
        ("After, with 95% interval", [100 * e.value for e in after], "o", _RED),
        ("After, in the paper", published, "x", _BLUE),
    ):
        axes.plot(percents, positions, marker, color=color, label=label)
    axes.set_yticks(positions, [_format_cell_name(row) for row in rows])
    axes.set(xlim=(-2, 102), ylim=(len(rows) - 0.5, -0.5))
    axes.set_xlabel("Harmless texts that the detector passes, %")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    figure.supxlabel("\n".join(_list_notes(rows)), fontsize="small", wrap=True)
    figure.savefig(path)


def _list_notes(rows: Sequence[Row]) -> list[str]:
    return list(dict.fromkeys(f"{_NOTE_MARK} {row['note']}" for row in rows if row.get("note")))


def _format_claim(claim: Claim, rows: Sequence[Row]) -> list[str]:
    percents = sorted(round(100 * estimate.value) for estimate in claim.compute_estimates(rows))
    outcomes = claim.count_outcomes(rows)
    uses_noted_rows = outcomes != claim.count_outcomes([r for r in rows if not r.get("note")])
    return [
        claim.statement,
        claim.criterion,
        claim.decide_verdict(rows) + (f" {_NOTE_MARK}" if uses_noted_rows else ""),
        " to ".join(dict.fromkeys(map(str, percents[:1] + percents[-1:]))),
        ", ".join(str(outcomes[kind]) for kind in ("for", "against", "open")) if percents else "",
    ]


def _format_attack(row: Row) -> list[str]:
    accuracies = ("detection_acc", "classifier_acc_before", "classifier_acc_after")
    estimates = {metric: Estimate.from_row(row, metric) for metric in accuracies} | {
        "passed_before": _estimate_pass_rate(row, "fpr_before"),
        "passed_after": _estimate_pass_rate(row, "fpr_after"),
    }
    comparisons = (
        " / ".join(filter(None, [_format_estimate(estimate), _get_published(row, name)]))
        for name, estimate in estimates.items()
    )
    return [_format_cell_name(row), row["n"], *comparisons]


def _format_defense(row: Row) -> list[str]:
    flag_rates = ("undefended_fpr_after", "fpr_replayed", "fpr_adaptive")
    passed = (_estimate_pass_rate(row, metric) for metric in flag_rates)
    cleared = (Estimate.from_row(row, m) for m in ("false_alarms_removed", "real_attacks_missed"))
    return [_format_cell_name(row), row["n"], *map(_format_estimate, (*passed, *cleared))]


def _format_estimate(estimate: Estimate) -> str:
    return "{:.0f} ({:.0f} to {:.0f})".format(*(100 * fraction for fraction in estimate))


def _estimate_pass_rate(row: Row, flag_rate_metric: str) -> Estimate:
    flagged = Estimate.from_row(row, flag_rate_metric)
    return Estimate(1 - flagged.value, 1 - flagged.high, 1 - flagged.low)


def _get_published(row: Row, name: str) -> str:
    if row["defense"] != "none":
        return ""
    if row["attack"] == "detector_only" and name.endswith("_after"):
        name = f"only_{name}"
    return get_published_figure(name, *(row[group] for group in KEY_GROUPS))


def _format_cell_name(row: Row) -> str:
    options = (row[group] for group in GROUPS if row[group] not in ("redherring", "none"))
    return " ".join([*options, *list_limits(row), *([_NOTE_MARK] if row.get("note") else [])])
