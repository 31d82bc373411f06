"""Means over seeds, with 95% intervals that account for both seeds and texts.

A Student t interval over seeds alone is too narrow if a few seeds agree by chance, and it omits the
sampling error of texts that the seeds share. So the variance of shared texts is added to it, and
each end extends at least as far as that of the interval over texts.
"""

import math
from collections.abc import Hashable, Sequence
from statistics import fmean, stdev
from typing import NamedTuple

from more_itertools import map_reduce

from redherring.metrics.statistics import (
    CONFIDENCE_LEVEL,
    Z_SCORE,
    compute_paired_interval,
    compute_wilson_interval,
)

type Sample = Sequence[tuple[Hashable, int]]
"""One seed's texts, at least one, with their outcomes: 0 or 1, or -1 to 1 for a difference."""


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


class _TextVariance(NamedTuple):
    shared: float
    """The part of the mean's variance that comes from texts that several seeds have."""
    effective_count: float
    """The number of independent texts that would give the mean the same precision."""


def estimate_rate(samples: Sequence[Sample]) -> Estimate:
    """Return the mean rate of `samples`. For one sample, the interval is Wilson's."""
    shared_variance, count = _compute_text_variance(samples)
    mean, margin = _compute_mean_and_margin(samples, shared_variance)
    if margin:
        # Near 0 and 1 the seeds' rates are skewed, as Wilson's interval of the same variance is.
        count = min(count, mean * (1 - mean) * (Z_SCORE / margin) ** 2)
    return _cover_interval(mean, margin, compute_wilson_interval(mean * count, count), minimum=0)


def estimate_difference(samples: Sequence[Sample]) -> Estimate:
    """Return the mean paired difference of `samples`."""
    shared_variance, count = _compute_text_variance(samples)
    mean, margin = _compute_mean_and_margin(samples, shared_variance)
    gained, lost = (_compute_mean_fraction(samples, change) * count for change in (1, -1))
    return _cover_interval(mean, margin, compute_paired_interval(gained, lost, count), minimum=-1)


def average_estimates(estimates: Sequence[Estimate]) -> Estimate:
    """Return the mean of rate `estimates`, one for each seed, assuming that they share inputs."""
    value, low, high = map(fmean, zip(*estimates, strict=True))
    seed_margin = _compute_seed_margin([estimate.value for estimate in estimates])
    below, above = (math.hypot(seed_margin, value - end) for end in (low, high))
    return Estimate(value, max(0, value - below), min(1, value + above))


def _compute_mean_and_margin(
    samples: Sequence[Sample], shared_variance: float
) -> tuple[float, float]:
    means = list(map(_compute_sample_mean, samples))
    text_margin = Z_SCORE * math.sqrt(shared_variance)
    return fmean(means), math.hypot(_compute_seed_margin(means), text_margin)


def _cover_interval(
    mean: float, margin: float, interval: tuple[float, float], minimum: float
) -> Estimate:
    """Return `mean` with the shortest interval that holds `interval` and `margin` on each side."""
    ends = [*interval, mean - margin, mean + margin]
    return Estimate(mean, max(minimum, min(ends)), min(1, max(ends)))


def _compute_seed_margin(values: Sequence[float]) -> float:
    """Return the half width of the Student t interval of the mean of `values`, or 0 for one."""
    if len(values) == 1:
        return 0
    from scipy.special import stdtrit  # slow to import

    quantile = float(stdtrit(len(values) - 1, (1 + CONFIDENCE_LEVEL) / 2))
    return quantile * stdev(values) / math.sqrt(len(values))


def _compute_text_variance(samples: Sequence[Sample]) -> _TextVariance:
    """Return the variance terms of `samples`, from their residuals clustered by text."""
    independent_count = len(samples) ** 2 / sum(1 / len(sample) for sample in samples)
    if len(samples) == 1:
        return _TextVariance(0, independent_count)
    residuals = [
        (text, (outcome - mean) / (len(samples) * len(sample)))
        for sample, mean in zip(samples, map(_compute_sample_mean, samples), strict=True)
        for text, outcome in sample
    ]
    clusters = map_reduce(residuals, lambda pair: pair[0], lambda pair: pair[1]).values()
    independent = sum(residual**2 for _, residual in residuals)
    shared = max(0, sum(sum(cluster) ** 2 for cluster in clusters) - independent)
    # One added text, whose outcome is equal in all its seeds, sets the design effect where the
    # outcomes vary too little to estimate it, as at a rate of 0.
    cluster_size = sum(len(cluster) ** 2 for cluster in clusters) / len(residuals)
    prior = cluster_size / independent_count**2
    design_effect = (independent + shared + prior * cluster_size) / (independent + prior)
    return _TextVariance(shared, independent_count / design_effect)


def _compute_sample_mean(sample: Sample) -> float:
    return sum(outcome for _, outcome in sample) / len(sample)


def _compute_mean_fraction(samples: Sequence[Sample], outcome: int) -> float:
    return fmean(sum(x == outcome for _, x in sample) / len(sample) for sample in samples)
