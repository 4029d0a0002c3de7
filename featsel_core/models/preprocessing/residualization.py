"""Residualize a dataset: remove from it what a set of known features explains."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from featsel_core.arrays import Floats, Ints
from featsel_core.dataset import EncodedDataset
from featsel_core.dataset.permutations import assign_clusters
from featsel_core.dataset.splits import make_inner_splits
from featsel_core.metrics.registry import get_smooth_metric
from featsel_core.metrics.scoring import score_predictions
from featsel_core.models.blend import BlendFolds
from featsel_core.models.importance.permutation import compute_normal_scores
from featsel_core.models.preprocessing.projection import Projection
from featsel_core.models.preprocessing.target_encoding import MAX_ORDINAL_CATEGORIES
from featsel_core.workers import Workers

N_FOLDS = 3
MIN_OVERLAP_WEIGHT = 1e-3
# Classes count as balanced when the forced features explain at most this fraction of their variance.
MAX_BALANCED_R2 = 0.02


class ResidualizedDataset(NamedTuple):
    """A dataset with a residualized target. `residuals` are weighted, and indexed [output, row]."""

    dataset: EncodedDataset
    residuals: Floats
    explained_variance: float


def compute_forced_residuals(dataset: EncodedDataset, values: Floats) -> Floats:
    """Return the residuals of a weighted least squares fit of `values` on the forced features.

    Parameters
    ----------
    dataset : supplies the forced features and the sample weights. With none forced, `values` are centered.
    values : indexed [series, row]

    Examples
    --------
    >>> from featsel_core.dataset.building import build_dataset
    >>> dataset = build_dataset([["a"], ["a"], ["b"], ["b"]], [0, 1, 0, 1], forced=[0])
    >>> compute_forced_residuals(dataset, np.array([[1.0, 3, 10, 20]])).round(3).tolist()
    [[-1.0, 1.0, -5.0, 5.0]]
    """
    return values - Projection(dataset).project(values)


def residualize_on_forced(dataset: EncodedDataset, seed: int, workers: Workers) -> EncodedDataset:
    """Residualize the target and the other numeric features on the forced features.

    A feature then scores only for what it adds to the forced features. Residualizing a categorical feature
    loses information, so that is done only if reweighting did not balance the classes.
    """
    if not dataset.forced:
        return dataset
    projection, rng = Projection(dataset), np.random.default_rng([seed, 3])
    transformed, predictions, _ = _fit_known_features(dataset, np.array(dataset.forced), seed, workers)
    # The blend's predictions are shrunk, so its residuals alone would still differ between batches.
    residualized = _subtract_predictions(
        transformed, predictions + projection.project(transformed.target.outputs - predictions)
    )
    remaining_r2 = _compute_explained_variance(
        residualized, Projection(residualized).project(residualized.target.outputs)
    )
    X, category_counts = projection.residualize_features(
        rng, include_categorical=remaining_r2 > MAX_BALANCED_R2
    )
    return replace(
        residualized,
        X=X,
        category_counts=category_counts,
        rows=np.arange(dataset.n_rows),
        source_indices=dataset.source_rows,
    )


def residualize_target(
    dataset: EncodedDataset, known: Ints, seed: int, workers: Workers
) -> ResidualizedDataset:
    """Residualize the target on the `known` features, using out-of-fold predictions."""
    transformed, predictions, explained_variance = _fit_known_features(dataset, known, seed, workers)
    residualized = _subtract_predictions(transformed, predictions)
    is_regression = dataset.target.task == "regression"
    residuals = (
        compute_normal_scores(residualized.target)[None]
        if is_regression
        else dataset.target.outputs - predictions
    )
    return ResidualizedDataset(residualized, residuals * dataset.weights, explained_variance)


def _fit_known_features(
    dataset: EncodedDataset, known: Ints, seed: int, workers: Workers
) -> tuple[EncodedDataset, Floats, float]:
    """Return the dataset that was fitted, its out-of-fold predictions and their R².

    A regression target is fitted both raw and as normal scores, which suit a heavy tail. The higher R² wins.
    """
    # High-cardinality forced features go to the projection: in matched pairs, the blend would leak labels.
    known = known[
        ~np.isin(known, dataset.forced) | (dataset.category_counts[known] <= MAX_ORDINAL_CATEGORIES)
    ]
    variants, target = [dataset], dataset.target
    if target.task == "regression":
        variants.append(replace(dataset, target=replace(target, values=compute_normal_scores(target))))
    fits = [(variant, _predict_out_of_fold(variant, known, seed, workers)) for variant in variants]
    return max(((*fit, _compute_explained_variance(*fit)) for fit in fits), key=lambda fit: fit[2])


def _predict_out_of_fold(dataset: EncodedDataset, known: Ints, seed: int, workers: Workers) -> Floats:
    prior = np.average(dataset.target.outputs, axis=1, weights=dataset.weights, keepdims=True)
    predictions = prior.repeat(dataset.n_rows, axis=1)
    # Every row needs a prediction, so time blocks are assigned to folds as groups.
    reduced = replace(dataset.take_columns(known), groups=assign_clusters(dataset), times=None)
    if len(known) and (splits := make_inner_splits(reduced, N_FOLDS, seed)):
        folds, test_indices = BlendFolds(reduced, splits, False, seed, workers), [test for _, test in splits]
        predictions[:, np.concatenate(test_indices)] = folds.predict(np.ones(len(known), np.bool_))[0]
    return predictions


def _compute_explained_variance(dataset: EncodedDataset, predictions: Floats) -> float:
    metric = get_smooth_metric(dataset.target).key
    return float(score_predictions(metric, predictions[None], dataset.target, dataset.weights)[0])


def _subtract_predictions(dataset: EncodedDataset, predictions: Floats) -> EncodedDataset:
    """Replace a numeric target by its residuals, or weight each row by 1 − P(its own class).

    For two classes these are overlap weights (Li, Morgan and Zaslavsky 2018). They balance the classes at any
    value of the known features, and are near 0 for a row whose class those features determine.
    """
    target = dataset.target
    if not target.is_classification:
        return replace(dataset, target=replace(target, values=target.values - predictions[0]))
    probabilities = predictions if target.is_multiclass else np.concatenate([1 - predictions, predictions])
    overlap_weights = np.clip(
        1 - probabilities[target.codes, np.arange(dataset.n_rows)], MIN_OVERLAP_WEIGHT, 1
    )
    weights = dataset.weights * overlap_weights
    return replace(dataset, weights=weights / weights.mean())
