import numpy as np

from redherring.core.scores import argmax_with_tolerance, argsort_with_tolerance, compute_log_odds


def test_scores_within_the_tolerance_are_ordered_by_index():
    assert argmax_with_tolerance([0.5, 0.50005, 0.2]) == 0
    assert argmax_with_tolerance([0.5, 0.5002]) == 1
    assert argsort_with_tolerance([0.1, 0.5, 0.50005, 0.9]) == [3, 1, 2, 0]


def test_log_odds_distinguish_saturated_probabilities():
    log_odds = compute_log_odds(np.array([[0.0, 20.0], [0.0, 21.0]]), 1)
    assert argsort_with_tolerance(log_odds) == [1, 0]
