"""The panels of the overview's charts: one row for each setting, with its mean and interval."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from redherring.report.formatting import format_percent
from redherring.report.plots import BASELINE_COLOUR
from redherring.report.seed_groups import SeedGroup

if TYPE_CHECKING:
    from matplotlib.axes import Axes

UNDEFENDED_OFFSET, DEFENDED_OFFSET = -0.2, 0.2  # rows


def get_undefended_metric(metric: str) -> str:
    """Return the name that a defend run gives `metric` for the undefended detector."""
    return "undefended_" + ("fpr_after" if metric == "fpr_adaptive" else metric)


def draw_rate_panel(axes: Axes, groups: Sequence[SeedGroup], metric: str, colour: str) -> None:
    """Draw `metric` of each of `groups` in `colour`, below any undefended rate in grey."""
    for row, group in enumerate(groups):
        if (undefended := get_undefended_metric(metric)) in group.first_run.metrics:
            _draw_estimate(axes, group, undefended, row + UNDEFENDED_OFFSET, BASELINE_COLOUR)
            _draw_estimate(axes, group, metric, row + DEFENDED_OFFSET, colour)
        else:
            _draw_estimate(axes, group, metric, row, colour)
    axes.set_xlim(-0.02, 1.02)
    axes.xaxis.set_major_formatter("{x:.0%}")
    style_panel(axes, len(groups))


def style_panel(axes: Axes, row_count: int) -> None:
    """Give `axes` `row_count` unlabelled rows from the top, and a vertical grid."""
    axes.set(ylim=(row_count - 0.4, -0.6), yticks=[])
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x", alpha=0.25)
    axes.spines[["top", "right", "left"]].set_visible(False)


def draw_labelled_point(axes: Axes, value: float, y: float, label: str, colour: str) -> None:
    """Draw a dot at `value` and `y`, with `label` to the right of the panel."""
    axes.plot(value, y, "o", color=colour)
    axes.text(1.03, y, label, transform=axes.get_yaxis_transform(), color=colour, va="center")


def _draw_estimate(axes: Axes, group: SeedGroup, metric: str, y: float, colour: str) -> None:
    if not (estimate := group.estimate_metric(metric)):
        return
    axes.hlines(y, estimate.low, estimate.high, color=colour, linewidth=4, alpha=0.35)
    values = [value for run in group.runs if (value := run.metrics.get(metric)) is not None]
    axes.plot(values, [y] * len(values), "|", color=colour)
    draw_labelled_point(axes, estimate.value, y, format_percent(estimate.value), colour)
