"""Metrics computed in one pass over predictions indexed [subset, output, row]."""

import numpy as np

from featsel_core.arrays import Floats
from featsel_core.kernels.compilation import compile_inline, compile_kernel

LABEL_METRICS = ("accuracy", "balanced_accuracy", "f1", "precision", "recall")
_ACCURACY, _BALANCED_ACCURACY, _F1, _PRECISION = range(4)


@compile_kernel
def compute_label_scores(
    metric: int, predictions: Floats, classes: Floats, weights: Floats, positive: int
) -> Floats:
    """Return each subset's score on `LABEL_METRICS[metric]`, from its most probable labels."""
    n_subsets, n_outputs, n_rows = predictions.shape
    scores, counts = np.empty(n_subsets), np.empty((3, max(2, n_outputs)))
    for subset in range(n_subsets):
        counts[:] = 0.0
        for row in range(n_rows):
            label = int(predictions[subset, 0, row] > 0.5) if n_outputs == 1 else 0
            for output in range(1, n_outputs):
                label = (
                    output if predictions[subset, output, row] > predictions[subset, label, row] else label
                )
            counts[0, int(classes[row])] += weights[row]
            counts[1, label] += weights[row]
            counts[2, label] += weights[row] * (label == classes[row])
        scores[subset] = _score_counts(metric, counts[0], counts[1], counts[2], positive)
    return scores


@compile_inline
def _score_counts(metric: int, actual: Floats, predicted: Floats, correct: Floats, positive: int) -> float:
    total = count = 0.0
    for label in range(len(actual)):
        if metric == _ACCURACY:
            total, count = total + correct[label], count + actual[label]
            continue
        denominator = (
            (actual[label] + predicted[label]) / 2
            if metric == _F1
            else predicted[label]
            if metric == _PRECISION
            else actual[label]
        )
        if metric == _BALANCED_ACCURACY:
            is_included = actual[label] > 0
        else:
            is_included = label == positive if len(actual) == 2 else actual[label] + predicted[label] > 0
        if is_included:
            total, count = total + (correct[label] / denominator if denominator > 0 else 0.0), count + 1
    return total / count
