import numpy as np
import pytest

from redherring.metrics.statistics import compute_paired_interval


@pytest.mark.parametrize("total", [20, 100, 1000])
@pytest.mark.parametrize(("gain", "loss"), [(0.1, 0.1), (0.3, 0.05), (0.05, 0.15), (0.2, 0.4)])
def test_interval_covers_the_true_difference_about_95_percent_of_the_time(total, gain, loss):
    counts = np.random.default_rng(0).multinomial(total, [gain, loss, 1 - gain - loss], 4000)
    low, high = np.array([compute_paired_interval(g, lost, total) for g, lost, _ in counts]).T
    assert 0.935 < np.mean((low <= gain - loss) & (gain - loss <= high)) < 0.99


def test_identical_outcomes_have_an_interval_of_positive_width():
    low, high = compute_paired_interval(0, 0, 20)
    assert low == -high < -0.1
