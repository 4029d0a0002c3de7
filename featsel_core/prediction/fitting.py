"""Fit the final model on a whole dataset, and bootstrap the sampling error of its score."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from featsel_core.arrays import Bools, Floats
from featsel_core.dataset import EncodedDataset
from featsel_core.metrics.registry import Metric, ThresholdRule
from featsel_core.models.blend import BlendModel
from featsel_core.models.preprocessing.design import make_full_fold
from featsel_core.models.registry import MODELS
from featsel_core.models.scorer import should_balance_classes
from featsel_core.prediction.final_model import FinalModel, Label, SamplingError
from featsel_core.validation.evaluator import tune_f1_threshold
from featsel_core.validation.settings import ValidationSettings
from featsel_core.workers import Workers

BOOTSTRAP_SAMPLE_COUNT, BOOTSTRAP_ROW_COUNTS = 400, (1, 2, 4, 10, 30, 150, 1_000)


class OutOfFold(NamedTuple):
    """The inner folds' test rows, and their predictions indexed [output, row]."""

    dataset: EncodedDataset
    predictions: Floats


def fit_final_model(
    dataset: EncodedDataset,
    is_categorical: Bools,
    settings: ValidationSettings,
    metric: Metric,
    tuned_threshold: float | None,
    workers: Workers,
) -> tuple[FinalModel, OutOfFold | None]:
    """Fit the blend on every feature of `dataset`. With too few rows there are no out-of-fold predictions."""
    model, target = BlendModel(make_full_fold(dataset, False, settings.seed), workers), dataset.target
    blend_weights, predictions = model.tune_weights(np.ones(dataset.n_features, np.bool_))
    out_of_fold = (
        OutOfFold(model.inner_folds.test_dataset, predictions)
        if model.inner_folds and predictions is not None
        else None
    )
    # Validation reweights rare classes. Dividing by the class frequencies gives the same labels, and leaves
    # the probabilities calibrated.
    is_balanced = metric.uses_labels and should_balance_classes(
        dataset, metric, MODELS["blend"], settings.class_weight
    )
    is_binary = len(target.classes) == 2
    return FinalModel(
        blend=model.fit(blend_weights, is_categorical),
        task=target.task,
        classes=tuple(label if isinstance(label, Label) else str(label) for label in target.classes),
        positive_index=int(target.positive_index),
        threshold=float(_choose_threshold(dataset, metric, tuned_threshold, out_of_fold))
        if is_binary
        else None,
        class_frequencies=np.bincount(target.codes, dataset.weights, len(target.classes)).astype(np.float64)
        if is_balanced
        else None,
    ), out_of_fold


def _choose_threshold(
    dataset: EncodedDataset, metric: Metric, tuned_threshold: float | None, out_of_fold: OutOfFold | None
) -> float:
    """Return the decision threshold at which `metric` was cross-validated."""
    if metric.threshold_rule is ThresholdRule.HALF:
        return 0.5
    if metric.threshold_rule is ThresholdRule.PRIOR:
        is_positive = dataset.target.values == dataset.target.positive_index
        return float(np.average(is_positive, weights=dataset.weights))
    if tuned_threshold is None and out_of_fold:
        return tune_f1_threshold(
            out_of_fold.predictions[0], out_of_fold.dataset.target, out_of_fold.dataset.weights
        )
    return 0.5 if tuned_threshold is None else tuned_threshold


def iter_sampling_errors(
    model: FinalModel, metric: Metric, out_of_fold: OutOfFold, seed: int
) -> Iterator[SamplingError]:
    """Yield a cluster bootstrap's error at each of `BOOTSTRAP_ROW_COUNTS` where `metric` is often defined."""
    dataset, predictions = out_of_fold
    rng, all_rows = np.random.default_rng(seed), np.arange(dataset.n_rows)
    labels, groups = np.unique(all_rows if dataset.groups is None else dataset.groups, return_inverse=True)
    overall_score = model.score(metric, predictions, dataset.target, dataset.weights)

    def score_bootstrap_sample(group_count: int) -> float:
        counts = np.bincount(rng.integers(len(labels), size=group_count), minlength=len(labels))
        rows = np.repeat(all_rows, counts[groups])
        try:
            return model.score(
                metric, predictions[:, rows], dataset.target.take_rows(rows), dataset.weights[rows]
            )
        except ValueError:
            # Some scikit-learn scorers raise on a sample that lacks a class.
            return np.nan

    for row_count in BOOTSTRAP_ROW_COUNTS:
        # scikit-learn's scorers are slow, and warn on most samples of a few rows.
        if metric.scorer is not None and row_count < 30:
            continue
        group_count = max(1, round(row_count * len(labels) / dataset.n_rows))
        scores = np.array([score_bootstrap_sample(group_count) for _ in range(BOOTSTRAP_SAMPLE_COUNT)])
        deviations = scores[np.isfinite(scores)] - overall_score
        if len(deviations) >= BOOTSTRAP_SAMPLE_COUNT / 4:
            yield SamplingError(row_count, *np.quantile(deviations, [0.025, 0.975]).tolist())
