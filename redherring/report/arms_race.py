"""The chart of AdvWDR's rounds: false alarms and real attacks caught, beside plain WDR."""

from collections.abc import Sequence
from itertools import cycle
from typing import TYPE_CHECKING

from more_itertools import map_reduce

from redherring.metrics.outcomes import UNDEFENDED_ROUND, count_rounds
from redherring.report.plots import (
    BASELINE_COLOUR,
    COLOURS,
    create_figure,
    encode_png,
    format_chart_label,
    get_panel_title,
)
from redherring.report.seed_groups import (
    SeedGroup,
    get_group_settings,
    get_seeds,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ROW_HEIGHT = 3.3  # inches
_OFFSET_RANGE = 0.24  # rounds over which the settings are spread, so that no bar hides another


def select_arms_race_groups(groups: Sequence[SeedGroup]) -> list[SeedGroup]:
    """Return the `groups` that defend with AdvWDR, if any of them has several rounds."""
    selected = [
        group
        for group in groups
        if group.first_run.get_option_name("defense") == "adv_wdr"
        and "undefended" in group.first_run.tables
    ]
    return selected if any(count_rounds(group.first_run.tables) > 1 for group in selected) else []


def render_arms_race(groups: Sequence[SeedGroup]) -> bytes:
    """Return a PNG with a line for each of `groups`, and a row for each undefended detector."""
    rows = list(map_reduce(groups, _get_undefended_key).values())
    figure = create_figure(10, _ROW_HEIGHT * len(rows) + 0.3)
    for panels, row in zip(figure.subplots(len(rows), 2, squeeze=False), rows, strict=True):
        for axes, metric in zip(panels, ("fpr_adaptive", "tpr"), strict=True):
            _draw_panel(axes, row, metric)
        labels = ["plain WDR", *map(format_chart_label, row)]
        handles = [panels[0].lines[0], *panels[0].containers]
        panels[1].legend(handles, labels, frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    note = "Dots are means over seeds. Bars and the grey band are 95% intervals."
    figure.supxlabel(note, fontsize="small", color=BASELINE_COLOUR)
    return encode_png(figure)


def _get_undefended_key(group: SeedGroup) -> tuple[frozenset[object], ...]:
    """Return a key that is equal for the groups whose undefended results are the same."""
    settings = get_group_settings(group.first_run).items()
    return (
        frozenset(item for item in settings if not item[0].startswith("defense.")),
        frozenset(frozenset(get_seeds(run).items()) for run in group.runs),
    )


def _draw_panel(axes: Axes, groups: Sequence[SeedGroup], metric: str) -> None:
    plain = groups[0].estimate_round(metric, UNDEFENDED_ROUND)
    value, low, high = plain or [float("nan")] * 3
    axes.axhline(value, color=BASELINE_COLOUR, linestyle="--")
    axes.axhspan(low, high, color=BASELINE_COLOUR, alpha=0.12, linewidth=0)
    for index, (group, colour) in enumerate(zip(groups, cycle(COLOURS), strict=False)):
        offset = _OFFSET_RANGE * ((index + 0.5) / len(groups) - 0.5)
        _draw_rounds(axes, group, metric, offset, colour)
    round_count = max(count_rounds(group.first_run.tables) for group in groups)
    axes.set(xlabel="round", xticks=range(1, round_count + 1))
    axes.set(xlim=(0.6, round_count + 0.4), ylim=(-0.02, 1.02))
    axes.set_title(get_panel_title(metric), loc="left", fontsize="medium")
    axes.yaxis.set_major_formatter("{x:.0%}")
    axes.spines[["top", "right"]].set_visible(False)


def _draw_rounds(axes: Axes, group: SeedGroup, metric: str, offset: float, colour: str) -> None:
    rounds = range(1, count_rounds(group.first_run.tables) + 1)
    points = {i + offset: e for i in rounds if (e := group.estimate_round(metric, i))}
    estimates = points.values()
    errors = [[e.value - e.low for e in estimates], [e.high - e.value for e in estimates]]
    values = [estimate.value for estimate in estimates]
    axes.errorbar(list(points), values, errors, color=colour, marker="o", capsize=3, elinewidth=1)
