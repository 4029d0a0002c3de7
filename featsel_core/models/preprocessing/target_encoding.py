"""Cross-fitted target encoding of high-cardinality categorical features."""

import numpy as np

from featsel_core.arrays import Floats, Ints

# Trees can separate this many categories in any order, so ordinal codes are enough.
MAX_ORDINAL_CATEGORIES = 13
INNER_FOLDS = 5
# A category's mean is shrunk toward the global mean, with the weight of this many rows.
SMOOTHING_ROWS = 10.0


def assign_inner_folds(groups: Ints | None, n_rows: int, rng: np.random.Generator) -> Ints:
    """Assign each of the first `n_rows` rows to a random fold, keeping groups together."""
    clusters = np.arange(n_rows) if groups is None else np.unique(groups[:n_rows], return_inverse=True)[1]
    return rng.permutation(clusters.max() + 1)[clusters] % INNER_FOLDS


def encode_by_target(codes: Ints, target_values: Floats, weights: Floats, folds: Ints) -> Floats:
    """Return the smoothed mean of the centered `target_values` in each row's category.

    The first `len(target_values)` rows are training rows, each encoded from the folds other than its own.
    The remaining rows are encoded from all folds.
    """
    n_categories, n_train = codes.max() + 1, len(target_values)
    flat_indices = folds * n_categories + codes[:n_train]
    deviations = weights * (target_values - np.average(target_values, weights=weights))
    sums, counts = (
        np.bincount(flat_indices, values, (INNER_FOLDS + 1) * n_categories).reshape(-1, n_categories)
        for values in (deviations, weights)
    )
    means = (sums.sum(axis=0) - sums) / (counts.sum(axis=0) - counts + SMOOTHING_ROWS * weights.mean())
    return np.concatenate([means.ravel()[flat_indices], means[INNER_FOLDS, codes[n_train:]]])
