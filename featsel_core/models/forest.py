"""The built-in random forest as a predictor on any subset of one fold's features."""

from typing import NamedTuple

import numpy as np

from featsel_core.arrays import Bools, Floats
from featsel_core.kernels.binning import bin_columns
from featsel_core.kernels.forest import UNLIMITED_DEPTH, pack_targets, sum_tree_predictions
from featsel_core.kernels.tree import TreeParameters
from featsel_core.models.preprocessing.design import Fold, encode_fold
from featsel_core.workers import Workers

_VALUES_PER_CALL = 2_000_000


class ForestSize(NamedTuple):
    n_trees: int
    bag_rows: int
    exact_every: int


# A search scores about a thousand subsets and only needs to rank them.
SEARCH_FOREST = ForestSize(n_trees=30, bag_rows=1_000, exact_every=1)
MIN_SAMPLES_SPLIT = 5


class ForestModel:
    def __init__(self, fold: Fold, workers: Workers, size: ForestSize = SEARCH_FOREST) -> None:
        design, self._source_features = encode_fold(fold, "trees")
        self._bins = bin_columns(design, fold.n_train)
        target = fold.train_target
        self._mean = 0.0 if target.is_classification else fold.compute_mean_and_std()[0]
        cluster_starts = np.arange(fold.n_train + 1)
        self._targets = pack_targets(
            target.values - self._mean, len(target.classes), fold.weights, cluster_starts
        )
        self._fold, self._size, self._workers = fold, size, workers
        # Small leaves give poorly calibrated probabilities, and cancel the class weights of a rare class.
        bag_rows = min(size.bag_rows, fold.n_train)
        self._min_samples_split = max(
            MIN_SAMPLES_SPLIT, round(bag_rows**0.5 / 2) if target.is_classification and bag_rows > 500 else 0
        )

    def predict(self, masks: Bools) -> Floats:
        return np.array([self._predict_subset(mask) for mask in masks])

    def _predict_subset(self, mask: Bools) -> Floats:
        columns = np.flatnonzero(mask[self._source_features]).astype(np.uint32)
        max_features = round(len(columns) ** 0.5)
        if not self._fold.dataset.target.is_classification:
            max_features = max(max_features, min(len(columns) // 3, 3 * max_features))
        n_trees, bag_rows = self._size.n_trees, min(self._size.bag_rows, self._fold.n_train)
        parameters = TreeParameters(
            max_features,
            UNLIMITED_DEPTH,
            self._min_samples_split,
            bag_rows,
            test_rows=0,
            exact_every=self._size.exact_every,
        )
        step = max(1, _VALUES_PER_CALL // (bag_rows * max_features))
        sums = np.zeros((self._fold.n_test, self._targets.n_outputs))
        for first in range(0, n_trees, step):
            self._workers.raise_if_stopped()
            last = min(n_trees, first + step)
            sums += sum_tree_predictions(
                self._bins, columns, self._targets, parameters, self._fold.seed, first, last
            )
        return sums.T / n_trees + self._mean
