"""Permutation importance on held-out rows, for estimators with no importance attribute."""

from typing import Any, NamedTuple

import numpy as np

from featsel_core.arrays import Bools, Floats, Ints
from featsel_core.dataset.permutations import RowSample
from featsel_core.errors import InputError
from featsel_core.workers import Workers

TEST_CLUSTER_STRIDE = 3
# Per-call overhead dominates prediction time, so permuted matrices are batched up to this size.
CELLS_PER_CALL = 4_000_000


class HeldOutRows(NamedTuple):
    X: Floats
    y: Any
    weights: Floats
    is_classification: bool


def select_test_rows(draw: RowSample, strata: Ints) -> Bools:
    """Return a mask of a third of the draw's clusters, leaving each stratum a training cluster."""
    sizes, rng = np.diff(draw.cluster_starts), np.random.default_rng([draw.seed, 4])
    order = np.lexsort((rng.random(len(sizes)), strata[draw.cluster_starts[:-1]]))
    test_mask = (np.argsort(order) % TEST_CLUSTER_STRIDE == 1).repeat(sizes)
    lacks_training_rows = np.isin(strata, strata[~test_mask], invert=True)
    test_mask &= ~np.logical_or.reduceat(lacks_training_rows, draw.cluster_starts[:-1]).repeat(sizes)
    if test_mask.sum() < 2:
        raise InputError(
            f"Permutation importance needs at least 2 held-out rows, got {test_mask.sum()}. The estimator "
            "has no feature_importances_ or coef_, so add rows or use the built-in forest."
        )
    return test_mask


def compute_permutation_importances(
    model: Any, rows: HeldOutRows, source_indices: Ints, seed: int, workers: Workers
) -> Floats:
    """Return each source feature's increase in loss when its columns of X are permuted jointly."""
    shuffled = rows.X[np.random.default_rng([seed, 5]).permutation(len(rows.X))]
    n_features, batch_size = source_indices.max() + 1, max(1, CELLS_PER_CALL // rows.X.size)
    losses = []
    # Index -1 matches no column, and so gives the baseline loss.
    for start in range(-1, n_features, batch_size):
        workers.raise_if_stopped()
        column_masks = np.arange(start, min(start + batch_size, n_features))[:, None, None] == source_indices
        losses.append(_compute_losses(model, np.where(column_masks, shuffled, rows.X), rows))
    baseline_loss, *permuted_losses = np.concatenate(losses)
    return np.array(permuted_losses) - baseline_loss


def _compute_losses(model: Any, matrices: Floats, rows: HeldOutRows) -> Floats:
    """Return each matrix's mean squared error, Brier score or (without probabilities) error rate."""
    X, shape = matrices.reshape(-1, matrices.shape[2]), matrices.shape[:2]
    if not rows.is_classification:
        row_losses = np.square(np.reshape(model.predict(X), shape) - rows.y)
    elif hasattr(model, "predict_proba"):
        one_hot = rows.y[:, None] == model.classes_
        row_losses = np.square(model.predict_proba(X).reshape(*shape, -1) - one_hot).sum(axis=2)
    else:
        row_losses = np.reshape(model.predict(X), shape) != rows.y
    return np.average(row_losses, axis=1, weights=rows.weights)
