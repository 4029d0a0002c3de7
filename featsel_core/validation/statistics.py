"""Confidence intervals of cross-validated scores, and selection stability."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import stdtrit

from featsel_core.arrays import Bools, Floats
from featsel_core.dataset.splits import Split
from featsel_core.metrics.registry import Metric
from featsel_core.validation.records import Estimate


def compute_standard_errors(values: Floats, splits: Sequence[Split]) -> Floats:
    """Return Nadeau and Bengio's (2003) standard error of the mean over folds, which are the last axis."""
    test_to_train = np.mean([len(test) / len(train) for train, test in splits])
    return np.sqrt((1 / values.shape[-1] + test_to_train) * values.var(axis=-1, ddof=1))


def estimate_mean(values: Sequence[float], splits: Sequence[Split]) -> Estimate:
    """Return the mean with a t interval, corrected for overlapping folds."""
    mean, standard_error = float(np.mean(values)), float(compute_standard_errors(np.array(values), splits))
    half_width = float(stdtrit(len(values) - 1, 0.975)) * standard_error
    return Estimate(mean, standard_error, mean - half_width, mean + half_width)


def estimate_score(scores: Sequence[float], splits: Sequence[Split], metric: Metric) -> Estimate:
    """Return `estimate_mean` of `scores`, with the interval clipped to the range of `metric`."""
    estimate = estimate_mean(scores, splits)
    half_width = estimate.high - estimate.score
    if metric.bounds == (0, 1):
        # Rule of three: equal fold scores have no variance, but n rows cannot exclude an error rate of 3 / n.
        half_width = max(half_width, 3 / max(len(train) + len(test) for train, test in splits))
    low, high = metric.clip_interval(estimate.score - half_width, estimate.score + half_width)
    return replace(estimate, low=low, high=high)


def compute_stability(masks: Bools) -> float:
    """Return the stability of Nogueira, Sechidis and Brown (2018) for masks indexed [fold, feature]."""
    selected_fraction = masks.mean()
    return (
        float(1 - masks.var(axis=0, ddof=1).mean() / (selected_fraction * (1 - selected_fraction)))
        if 0 < selected_fraction < 1
        else float("nan")
    )
