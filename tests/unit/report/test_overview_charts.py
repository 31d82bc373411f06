import pytest

from redherring.report import arms_race, overview_charts
from tests.support.synthetic_runs import (
    MOSTLY_UNGUARDED,
    build_adv_wdr_run,
    build_adv_wdr_sweep,
    build_run,
)


@pytest.fixture
def draw_figures(monkeypatch):
    """A function from runs to their charts' figures, which are not encoded."""
    for module in (arms_race, overview_charts):
        monkeypatch.setattr(module, "encode_png", lambda figure: figure)
    return lambda runs: [chart.image for chart in overview_charts.render_overview_charts(runs)]


def test_chart_shows_each_setting_undefended_and_defended(draw_figures):
    [figure] = draw_figures(build_adv_wdr_sweep())
    false_alarms, catches = figure.axes
    labels = [label.get_text() for label in false_alarms.get_yticklabels()]
    assert labels == ["n_train=25", "n_train=100"]
    assert [text.get_text() for text in false_alarms.texts] == ["88%", "60%", "88%", "30%"]
    assert [text.get_text() for text in catches.texts] == ["90%", "88%"] * 2


def test_arms_race_has_a_line_for_each_n_train_beside_plain_wdr(draw_figures):
    runs = [
        build_adv_wdr_run(25, 0, [36, 30, 20], [40, 36, 32]),
        build_adv_wdr_run(100, 0, [36, 20, 10], [40, 32, 20]),
    ]
    [figure] = draw_figures(runs)
    expected = [[0.9, 0.9, 0.75, 0.5, 0.5, 0.25], [1, 1, 0.9, 0.8, 0.8, 0.5]]
    for axes, expected_values in zip(figure.axes, expected, strict=True):
        lines = [axes.lines[0], *(container.lines[0] for container in axes.containers)]
        assert [y for line in lines for y in line.get_ydata()] == pytest.approx(expected_values)
    labels = [text.get_text() for text in figure.axes[1].get_legend().texts]
    assert labels == ["plain WDR", "n_train=25", "n_train=100"]
    assert len(draw_figures([*runs, build_run(MOSTLY_UNGUARDED)])) == 2
