"""The benchmark's chart: a panel for each column of its table."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from redherring.report import benchmark, panels
from redherring.report.plots import (
    BASELINE_COLOUR,
    COLOURS,
    create_figure,
    encode_png,
    format_chart_label,
)
from redherring.report.seed_groups import SeedGroup

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ROW_HEIGHT, _MARGIN = 0.48, 1.3  # inches
_NOTE = (
    "Grey is the undefended detector, and colour the defended one. Bars are 95% intervals. "
    "Lower is better for flags and time, and higher for catches."
)


def render_benchmark(groups: Sequence[SeedGroup]) -> bytes:
    """Return a PNG with a row for each of `groups`."""
    figure = create_figure(12, _MARGIN + _ROW_HEIGHT * len(groups))
    headings = benchmark.FALSE_ALARM_HEADINGS | benchmark.CATCH_HEADINGS
    *rate_axes, cost_axes = all_axes = figure.subplots(1, len(headings) + 1)
    for axes, metric in zip(rate_axes, headings, strict=True):
        panels.draw_rate_panel(axes, groups, metric, COLOURS[metric in benchmark.CATCH_HEADINGS])
        axes.set_xticks([0, 0.5, 1])
    _draw_cost_panel(cost_axes, groups)
    for axes, title in zip(all_axes, [*headings.values(), benchmark.COST_HEADING], strict=True):
        axes.set_title(title, loc="left", fontsize="medium")
        for row in range(0, len(groups), 2):
            axes.axhspan(row - 0.5, row + 0.5, color=BASELINE_COLOUR, alpha=0.07, linewidth=0)
    rate_axes[0].set_yticks(range(len(groups)), list(map(format_chart_label, groups)))
    figure.supxlabel(_NOTE, fontsize="small", color=BASELINE_COLOUR)
    return encode_png(figure)


def _draw_cost_panel(axes: Axes, groups: Sequence[SeedGroup]) -> None:
    undefended_metric = panels.get_undefended_metric(benchmark.COST_METRIC)
    series = (
        (undefended_metric, panels.UNDEFENDED_OFFSET, BASELINE_COLOUR),
        (benchmark.COST_METRIC, panels.DEFENDED_OFFSET, COLOURS[3]),
    )
    for row, group in enumerate(groups):
        for metric, offset, colour in series:
            if cost := benchmark.compute_mean_cost(group, metric):
                label = benchmark.format_cost(cost)
                panels.draw_labelled_point(axes, cost, row + offset, label, colour)
    axes.set_xscale("log")
    axes.margins(x=0.1)
    axes.minorticks_off()
    axes.xaxis.set_major_formatter("{x:,g}")
    panels.style_panel(axes, len(groups))
