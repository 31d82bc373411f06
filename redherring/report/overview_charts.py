"""The chart that compares settings: each one's mean and interval, and the value of each seed."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from redherring.report.arms_race import render_arms_race, select_arms_race_groups
from redherring.report.benchmark import is_benchmark
from redherring.report.benchmark_chart import render_benchmark
from redherring.report.panels import draw_rate_panel
from redherring.report.plots import (
    BASELINE_COLOUR,
    COLOURS,
    create_figure,
    encode_png,
    format_chart_label,
    get_panel_title,
)
from redherring.report.ranking import split_by_headline
from redherring.report.seed_groups import SeedGroup, group_by_settings
from redherring.storage.run_result import Run

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ROW_HEIGHT, _PANEL_MARGIN = 0.5, 0.9  # inches


class Chart(NamedTuple):
    description: str
    image: bytes
    """A PNG file."""


def render_overview_charts(runs: Sequence[Run]) -> Iterator[Chart]:
    """Yield a chart of all `runs`, then the arms race if only some of them are part of one."""
    groups = group_by_settings(runs)
    if is_benchmark(groups):
        yield Chart("Each detector's false alarms, catches and time", render_benchmark(groups))
        return
    arms_race_groups = select_arms_race_groups(groups)
    if len(arms_race_groups) < len(groups):
        yield Chart("The main rates of each setting", _render_settings(groups))
    if arms_race_groups:
        yield Chart("AdvWDR by round, beside plain WDR", render_arms_race(arms_race_groups))


def _render_settings(groups: Sequence[SeedGroup]) -> bytes:
    sections = split_by_headline(groups)
    heights = [_PANEL_MARGIN + _ROW_HEIGHT * len(section) for section in sections]
    figure = create_figure(10, sum(heights) + 0.3)
    grid = figure.add_gridspec(len(sections), 2, height_ratios=[len(s) + 0.5 for s in sections])
    for row, section in enumerate(sections):
        has_catch = any(group.estimate_metric("tpr") for group in section)
        axes = figure.add_subplot(grid[row, 0] if has_catch else grid[row, :])
        _draw_panel(axes, section, section[0].headline_metric, COLOURS[0])
        axes.set_yticks(range(len(section)), list(map(format_chart_label, section)))
        if has_catch:
            _draw_panel(figure.add_subplot(grid[row, 1]), section, "tpr", COLOURS[1])
    note = "Dots are means, bars are 95% intervals, and ticks are single seeds."
    if any("undefended" in group.first_run.tables for group in groups):
        note += " Grey is the undefended detector."
    figure.supxlabel(note, fontsize="small", color=BASELINE_COLOUR)
    return encode_png(figure)


def _draw_panel(axes: Axes, groups: Sequence[SeedGroup], metric: str, colour: str) -> None:
    draw_rate_panel(axes, groups, metric, colour)
    axes.set_title(get_panel_title(metric), loc="left", fontsize="medium")
