"""Seeded simulations. An outcome is a threshold on a text effect, a seed effect and noise."""

import math
from statistics import NormalDist

import numpy as np
import pytest

from redherring.metrics.seeds import Estimate, average_estimates, estimate_difference, estimate_rate
from redherring.metrics.statistics import Rate, compute_paired_interval

TEXT_COUNT = 40
TRIAL_COUNT = 500
# seed_count, seed_deviation, shares_texts
DESIGNS = [(2, 0.3, False), (3, 0, False), (3, 0.3, True), (3, 0.6, False), (5, 0.1, True)]


def simulate_outcomes(generator, rates, design, text_count=TEXT_COUNT):
    """Return the texts of each seed, and their outcomes under one setting for each of `rates`."""
    seed_count, seed_deviation, shares_texts = design
    texts = np.arange(seed_count * text_count).reshape(seed_count, -1)
    texts = texts % text_count if shares_texts else texts
    scores = (
        generator.normal(size=texts.size)[texts]
        + generator.normal(0, 0.5, (len(rates), texts.size))[:, texts]
        + generator.normal(0, seed_deviation, (len(rates), seed_count, 1))
        + generator.normal(0, 0.5, (len(rates), *texts.shape))
    )
    distribution = NormalDist(0, math.sqrt(1.5 + seed_deviation**2))
    thresholds = np.array([distribution.inv_cdf(rate) for rate in rates])
    return texts, (scores < thresholds[:, None, None]).astype(int)


def measure_coverage(rates, design, text_count=TEXT_COUNT, trial_count=TRIAL_COUNT):
    """Return how often the interval covers one rate, or the difference of two `rates`."""
    generator, covered_count = np.random.default_rng(0), 0
    is_paired = len(rates) == 2
    expected = rates[1] - rates[0] if is_paired else rates[0]
    for _ in range(trial_count):
        texts, outcomes = simulate_outcomes(generator, rates, design, text_count)
        values = outcomes[1] - outcomes[0] if is_paired else outcomes[0]
        rows = zip(texts.tolist(), values.tolist(), strict=True)
        samples = [list(zip(*row, strict=True)) for row in rows]
        _, low, high = (estimate_difference if is_paired else estimate_rate)(samples)
        covered_count += low <= expected <= high
    return covered_count / trial_count


@pytest.mark.parametrize("rates", [[0.5], [0.5, 0.5], [0.6, 0.3]])
def test_interval_covers_the_true_value_about_95_percent_of_the_time(rates):
    coverages = [measure_coverage(rates, design) for design in DESIGNS]
    assert min(coverages) > 0.925
    assert 0.945 < np.mean(coverages) < 0.99


@pytest.mark.parametrize("rates", [[0.02], [0.9], [0.05, 0.01]])
def test_interval_is_not_too_narrow_near_0_or_1(rates):
    assert min(measure_coverage(rates, design) for design in DESIGNS) > 0.925


def test_one_seed_has_the_interval_over_its_texts():
    sample = list(enumerate([1] * 7 + [0] * 13))
    assert estimate_rate([sample])[1:] == pytest.approx(Rate(7, 20).interval)
    assert estimate_difference([sample])[1:] == pytest.approx(compute_paired_interval(7, 0, 20))


@pytest.mark.parametrize("hits", [0, 7, 20])
def test_seeds_that_repeat_the_same_outcomes_do_not_narrow_the_interval(hits):
    sample = list(enumerate([1] * hits + [0] * (20 - hits)))
    once, repeated = estimate_rate([sample]), estimate_rate([sample] * 5)
    assert repeated.low <= once.low + 1e-9 and repeated.high >= once.high - 1e-9


def test_seeds_with_other_texts_narrow_the_interval():
    samples = [[((seed, index), 0) for index in range(20)] for seed in range(3)]
    assert estimate_rate(samples)[1:] == pytest.approx(Rate(0, 60).interval)


def test_estimates_without_texts_keep_their_own_width_and_add_that_of_seeds():
    estimate = Estimate(0.5, 0.4, 0.6)
    assert average_estimates([estimate] * 3) == pytest.approx(estimate)
    spread = [Estimate(value, value - 0.1, value + 0.1) for value in (0.4, 0.5, 0.6)]
    assert average_estimates(spread).high == pytest.approx(0.5 + math.hypot(0.1, 0.2484), abs=1e-4)
