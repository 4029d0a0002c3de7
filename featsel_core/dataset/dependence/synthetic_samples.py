"""Detect synthetic samples: rows on the segment between two others of their class, as from SMOTE."""

import numpy as np

from featsel_core.arrays import Bools, Floats, Ints
from featsel_core.dataset.dependence.neighbors import (
    Neighbors,
    find_nearest_neighbors,
    sample_probe_rows,
    select_compared_features,
    select_spaced_indices,
)
from featsel_core.dataset.encoded import EncodedDataset

# With a lower rank, or fewer distinct values in a feature, three rows can be collinear by coincidence.
MIN_FEATURES, MIN_DISTINCT_VALUES = 4, 20
# The distance from the segment, as a fraction of its length. It allows for rounded values.
COLLINEARITY_TOLERANCE = 0.005
# Below this cosine, two rows lie on opposite sides of a third.
MAX_OPPOSITE_COSINE = -0.95
MIN_SYNTHETIC_FRACTION = 0.03
# Coincidences multiply with the tolerance and cross classes, and interpolations do neither. So a search with
# this multiple of the tolerance and no classes must find fewer than twice as many.
CONTROL_TOLERANCE_FACTOR = 4
MAX_FEATURES, ROWS_PER_BLOCK, PROBE_NEIGHBOR_COUNT = 16, 500, 12


def find_synthetic_rows(dataset: EncodedDataset, points: Floats, probe_neighbors: Neighbors) -> Bools:
    """Return a mask of the rows that interpolate two other rows of their class.

    Such rows connect a whole class, so no split can separate them from their parents. They are dropped.
    """
    is_synthetic = np.zeros(dataset.n_rows, dtype=bool)
    X = _extract_continuous_features(dataset) if dataset.target.is_classification else None
    if X is None:
        return is_synthetic
    labels = dataset.target.codes
    probe_rows, probe_pairs = (
        sample_probe_rows(dataset.n_rows),
        probe_neighbors.rows[:, :PROBE_NEIGHBOR_COUNT],
    )
    pair_counts = _count_collinear_pairs(X, labels, probe_rows, probe_pairs)
    if (pair_counts > 0).mean() < MIN_SYNTHETIC_FRACTION:
        return is_synthetic
    control_tolerance = CONTROL_TOLERANCE_FACTOR * COLLINEARITY_TOLERANCE
    control_counts = _count_collinear_pairs(X, 0 * labels, probe_rows, probe_pairs, control_tolerance)
    singular_values = np.linalg.svd(X[probe_rows] - X[probe_rows].mean(axis=0), compute_uv=False)
    rank = int((singular_values > control_tolerance * singular_values[0]).sum())
    if rank < MIN_FEATURES or control_counts.sum() >= 2 * pair_counts.sum():
        return is_synthetic
    # Once synthetic rows are detected, more features allow a larger tolerance without false positives.
    tolerance = COLLINEARITY_TOLERANCE * min(CONTROL_TOLERANCE_FACTOR, rank - MIN_FEATURES + 1)
    # Each iteration leaves fewer synthetic rows between a row and its two parents.
    for label in np.unique(labels[probe_rows[pair_counts > 0]]):
        while len(remaining := np.flatnonzero((labels == label) & ~is_synthetic)) >= 3:
            neighbors = remaining[
                find_nearest_neighbors(
                    points[remaining], np.arange(len(remaining)), min(len(remaining) - 1, 48)
                ).rows
            ]
            interpolated = remaining[_count_collinear_pairs(X, labels, remaining, neighbors, tolerance) > 0]
            if not interpolated.size:
                break
            is_synthetic[interpolated] = True
    # Real rows along a single curve would be reduced to its endpoints, so require 5 rows per class to remain.
    return (
        is_synthetic
        if (np.bincount(labels[~is_synthetic])[labels[is_synthetic]] >= 5).all()
        else np.zeros_like(is_synthetic)
    )


def _extract_continuous_features(dataset: EncodedDataset) -> Floats | None:
    """Return the continuous features without missing values, scaled and indexed [row, column]."""
    columns = select_compared_features(dataset)
    X = dataset.get_columns(columns[dataset.category_counts[columns] == 0])
    distinct_counts = 1 + (np.diff(np.sort(X[:, :2000], axis=1), axis=1) != 0).sum(axis=1)
    X = X[(distinct_counts >= MIN_DISTINCT_VALUES) & ~np.isnan(X).any(axis=1)]
    if len(X) < MIN_FEATURES:
        return None
    X = X[select_spaced_indices(len(X), MAX_FEATURES)]
    X /= np.abs(X).max(axis=1, keepdims=True)
    return np.ascontiguousarray(X.T / X.std(axis=1))


def _count_collinear_pairs(
    X: Floats, labels: Ints, rows: Ints, neighbors: Ints, tolerance: float = COLLINEARITY_TOLERANCE
) -> Ints:
    """Count, for each of `rows`, the pairs of its `neighbors` whose segment passes through it."""
    counts = []
    for start in range(0, len(rows), ROWS_PER_BLOCK):
        block = slice(start, start + ROWS_PER_BLOCK)
        offsets = X[neighbors[block]] - X[rows[block], None]
        # Grid points are collinear along a single feature, so an offset must be nonzero in several.
        is_eligible = (labels[neighbors[block]] == labels[rows[block], None]) & (
            np.count_nonzero(offsets, axis=2) >= MIN_FEATURES
        )
        lengths = np.sqrt((offsets**2).sum(axis=2)).clip(min=1e-100)
        offsets *= (is_eligible / lengths)[:, :, None]
        cosines = np.einsum("rac,rbc->rab", offsets, offsets)
        # Near a parent, rounding distorts the angle, so the test uses the distance from the segment.
        length_factor = lengths[:, :, None] * lengths[:, None] / (lengths[:, :, None] + lengths[:, None]) ** 2
        is_collinear = (cosines < MAX_OPPOSITE_COSINE) & ((1 - cosines**2) * length_factor**2 < tolerance**2)
        counts.append(is_collinear.sum(axis=(1, 2)) // 2)
    return np.concatenate(counts)
