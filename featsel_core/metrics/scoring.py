"""Vectorized scoring of many subsets' predictions, equivalent to scikit-learn's metrics.

Predictions are indexed [subset, output, row]. Regression and binary classification have one output (the
second class's probability). Multiclass has one probability per class, and is macro-averaged.
"""

import numpy as np

from featsel_core.arrays import Bools, Floats
from featsel_core.dataset.target import Target
from featsel_core.metrics.concordance import compute_concordance
from featsel_core.metrics.registry import METRICS


def score_predictions(metric: str, predictions: Floats, target: Target, weights: Floats) -> Floats:
    """Return one score per subset, or NaN where the metric is undefined on these rows."""
    if METRICS[metric].uses_labels:
        # A local import, so that a saved model with any other metric does not load numba.
        from featsel_core.kernels.scores import LABEL_METRICS, compute_label_scores

        probabilities = np.ascontiguousarray(predictions, dtype=np.float64)
        return compute_label_scores(
            LABEL_METRICS.index(metric), probabilities, target.values, weights, target.positive_index
        )
    weights = weights / weights.sum()
    if metric == "concordance":
        return np.array(
            [compute_concordance(risks[0], target, weights / target.weights) for risks in predictions]
        )
    if not target.is_classification:
        return _score_regression(metric, predictions, target.outputs, weights)
    if metric == "brier_skill":
        return _compute_r2(predictions, target.outputs, weights)
    if len(target.classes) == 2:
        predictions = np.concatenate([1 - predictions, predictions], axis=1)
    if metric == "log_loss":
        true_class_probability = np.ascontiguousarray(predictions[:, target.codes, np.arange(len(weights))])
        return -(np.log(np.maximum(true_class_probability, np.finfo(float).eps)) * weights).sum(axis=1)
    present = np.flatnonzero(target.class_counts)
    if len(present) < 2:
        return np.full(len(predictions), np.nan)
    labels = [target.positive_index] if len(target.classes) == 2 else present.tolist()
    scores = [
        _score_ranking(metric, predictions[:, label], target.values == label, weights) for label in labels
    ]
    return sum(scores, np.zeros(len(predictions))) / len(scores)


def _score_regression(metric: str, predictions: Floats, outputs: Floats, weights: Floats) -> Floats:
    if metric == "mae":
        return (np.abs(predictions - outputs)[:, 0] * weights).sum(axis=1)
    if metric == "rmse":
        return np.sqrt(_compute_mean_square(predictions - outputs, weights))
    return _compute_r2(predictions, outputs, weights)


def _compute_r2(predictions: Floats, outputs: Floats, weights: Floats) -> Floats:
    """Return R², which for class probabilities is the Brier skill score."""
    error = _compute_mean_square(predictions - outputs, weights)
    if not np.ptp(outputs, axis=1).any():
        return (error == 0).astype(np.float64)
    return 1 - error / _compute_mean_square(outputs - (outputs * weights).sum(axis=1, keepdims=True), weights)


def _compute_mean_square(errors: Floats, weights: Floats) -> Floats:
    return (np.square(errors) * weights).sum(axis=-1).sum(axis=-1)


def _score_ranking(metric: str, probabilities: Floats, is_positive: Bools, weights: Floats) -> Floats:
    order = np.argsort(-probabilities, axis=1)
    sorted_probabilities = np.take_along_axis(probabilities, order, axis=1)
    is_tie_end = np.ones(sorted_probabilities.shape, dtype=np.bool_)
    is_tie_end[:, :-1] = sorted_probabilities[:, :-1] != sorted_probabilities[:, 1:]
    true_positives = (weights * is_positive)[order].cumsum(axis=1)
    predicted_positives = weights[order].cumsum(axis=1)
    tp_increments = _compute_tie_increments(true_positives, is_tie_end)
    if metric == "average_precision":
        return (tp_increments * true_positives / predicted_positives).sum(axis=1) / true_positives[:, -1]
    false_positives = predicted_positives - true_positives
    fp_increments = _compute_tie_increments(predicted_positives, is_tie_end) - tp_increments
    return (fp_increments * (true_positives - tp_increments / 2)).sum(axis=1) / (
        true_positives[:, -1] * false_positives[:, -1]
    )


def _compute_tie_increments(cumulative: Floats, is_tie_end: Bools) -> Floats:
    """Return the increase of `cumulative` over each run of ties, at the run's last index."""
    increments = np.maximum.accumulate(cumulative * is_tie_end, axis=1)
    increments[:, 1:] -= increments[:, :-1].copy()
    return increments
