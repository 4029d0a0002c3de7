"""Stratified row sampling for the importance forest of each trial."""

import numpy as np

from featsel_core.arrays import Ints
from featsel_core.dataset import EncodedDataset
from featsel_core.dataset.permutations import RowSample, assign_clusters, sort_by_cluster
from featsel_core.models.importance.forest_size import resolve_tree_rows
from featsel_core.models.registry import ForestSettings

# A trial of the built-in forest samples this many times a tree's rows.
TRIAL_ROWS_PER_TREE_ROW = 8
# The majority class is undersampled to this multiple of all other classes. More rows add very little.
MAX_MAJORITY_RATIO = 4
MIN_MAJORITY_ROWS = 200


class RowSampler:
    """Returns all rows for every trial, unless the dataset is large or highly imbalanced.

    Only the built-in forest is subsampled. For any other model, `forest` is None.
    """

    def __init__(self, dataset: EncodedDataset, forest: ForestSettings | None) -> None:
        self._clusters = assign_clusters(dataset)
        target = dataset.target
        codes = target.strata
        self._strata = np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])
        self._sample_sizes: Ints = np.bincount(codes)
        if forest is not None and forest.tree_rows is not None:
            limit = TRIAL_ROWS_PER_TREE_ROW * resolve_tree_rows(dataset.n_rows, forest)
            self._sample_sizes = _allocate_sample_sizes(self._sample_sizes, limit)
        self.n_rows = int(self._sample_sizes.sum())
        self.is_sampling = self.n_rows < dataset.n_rows
        self._all_rows = (
            None if self.is_sampling else sort_by_cluster(np.arange(dataset.n_rows), self._clusters)
        )

    def draw_sample(self, seed: int) -> RowSample:
        if self._all_rows is not None:
            return RowSample(*self._all_rows, seed)
        rng = np.random.default_rng([seed, 0])
        samples = [
            rng.choice(rows, size, replace=False)
            for rows, size in zip(self._strata, self._sample_sizes, strict=True)
        ]
        return RowSample(*sort_by_cluster(np.sort(np.concatenate(samples)), self._clusters), seed)


def _allocate_sample_sizes(counts: Ints, limit: int) -> Ints:
    """Return the sample size of each class within `limit`, reducing the largest classes first."""
    cap = int(counts.max())
    if len(counts) > 1:
        cap = min(cap, max(MIN_MAJORITY_ROWS, MAX_MAJORITY_RATIO * int(counts.sum() - cap)))
    sorted_counts = np.sort(counts)
    equal_allocations = (limit - (sorted_counts.cumsum() - sorted_counts)) // np.arange(len(counts), 0, -1)
    return np.minimum(counts, min(cap, max(2, int(equal_allocations.max()))))
