"""Paired bootstrap intervals: each resample of texts is shared by every cell and method."""

import warnings
from collections import Counter
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from scipy import stats

type TextIds = Mapping[str, Sequence[int]]
"""The ids of the evaluation texts, by data set."""
type Weights = Mapping[str, Counter[int]]
"""How often a resample contains each text, by data set and id."""

_RESAMPLE_COUNT = 2000


def count_texts(ids: TextIds) -> Weights:
    """Return the weights of the sample that consists of `ids`."""
    return {dataset: Counter(dataset_ids) for dataset, dataset_ids in ids.items()}


def format_estimate(statistic: Callable[[Weights], float], ids: TextIds) -> str:
    """Return `statistic` with its 95% percentile interval. `ids` are resampled by data set."""

    def compute_statistic(*resamples: Sequence[int]) -> float:
        return statistic(count_texts(dict(zip(ids, resamples, strict=True))))

    # A resample without a success has no statistic, which makes scipy's own interval NaN.
    with warnings.catch_warnings(action="ignore", category=stats.DegenerateDataWarning):
        result = stats.bootstrap(
            tuple(ids.values()),
            compute_statistic,
            n_resamples=_RESAMPLE_COUNT,
            vectorized=False,
            method="percentile",
            rng=0,
        )
    low, high = np.nanquantile(result.bootstrap_distribution, [0.025, 0.975])
    return f"{statistic(count_texts(ids)):.2f} ({low:.2f} to {high:.2f})"


def compute_weighted_mean(values: Mapping[int, float], weights: Counter[int]) -> float:
    """Return the mean of `values` under `weights`, both by text id, or NaN if none has weight."""
    total = sum(weights[text_id] for text_id in values)
    weighted_sum = sum(weights[text_id] * value for text_id, value in values.items())
    return weighted_sum / total if total else np.nan
