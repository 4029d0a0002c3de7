"""Gradient-boosted trees on any subset of one fold's features."""

from functools import lru_cache
from math import ceil, log2

import numpy as np

from featsel_core.arrays import Bools, Floats
from featsel_core.kernels.binning import fit_bins
from featsel_core.kernels.boosting import BoostingData, BoostingParameters, RecordedTrees, fit_boosted_trees
from featsel_core.kernels.splitting import SPLIT_LANES
from featsel_core.kernels.tree import TreeParameters
from featsel_core.models.fitted.learners import FittedTrees
from featsel_core.models.preprocessing.design import Fold, encode_fold, fit_design_columns
from featsel_core.workers import Workers

# Rounds × learning rate. Fewer rounds get a higher rate, up to MAX_LEARNING_RATE.
TOTAL_SHRINKAGE, MAX_LEARNING_RATE = 7.5, 0.35
ROWS_PER_LEAF, DEPTH_RANGE = 25, (2, 6)
BAG_FRACTION, MAX_BAG_ROWS = 0.7, 4_000
SPLIT_FEATURE_FRACTION, MAX_SPLIT_FEATURES = 0.6, 384
# Row subsampling, and random thresholds in every other tree, smooth the fit. With more features than this
# they would mask the few relevant ones.
MAX_RANDOMIZED_FEATURES = 32
CLASSIFICATION_LEAF_PENALTY, REGRESSION_LEAF_PENALTY = 1.0, 5.0


def _allocate_recorded_trees(n_outputs: int, n_trees: int, max_depth: int) -> RecordedTrees:
    shape = (n_trees, 2 << max_depth)
    column, threshold, child_offset = np.zeros((3, *shape), np.int32)
    return RecordedTrees(column, threshold, child_offset, np.zeros((n_outputs, *shape), np.float32))


_NO_RECORDED_TREES = _allocate_recorded_trees(0, 0, 0)


class BoostedTrees:
    def __init__(self, fold: Fold, workers: Workers) -> None:
        design, self._source_features = encode_fold(fold, "trees")
        target, self._seed, self._workers = fold.train_target, fold.seed, workers
        self._mean, self._std = (0.0, 1.0) if target.is_classification else fold.compute_mean_and_std()
        targets = (target.outputs - self._mean) / self._std
        self._fold = fold
        bins, self._bin_edges = fit_bins(design, fold.n_train)
        self._data = BoostingData(
            bins,
            targets.astype(np.float32),
            np.array(fold.weights, np.float64),
            _compute_initial_margins(targets, fold.weights) if target.is_classification else np.zeros(1),
            not target.is_classification,
            workers.stop.flag,
        )

    def predict(self, mask: Bools, rounds: int) -> Floats:
        """Return predictions indexed [output, test row]."""
        return self._fit(mask, rounds)[0] * np.float64(self._std) + self._mean

    def compute_gains(self, mask: Bools, rounds: int) -> Floats:
        """Return each feature's total reduction in squared error over its splits."""
        return np.bincount(self._source_features, self._fit(mask, rounds)[1]).astype(np.float64)

    def fit(self, rounds: int) -> FittedTrees:
        """Return the model on all features, with each tree padded to a perfect binary tree."""
        parameters = self._choose_parameters(len(self._source_features), rounds)
        depth = parameters.tree.max_depth
        recorded = _allocate_recorded_trees(len(self._data.targets), parameters.n_trees, depth)
        self._fit(np.ones(self._fold.dataset.n_features, np.bool_), rounds, recorded)
        trees = np.arange(parameters.n_trees)[:, None]
        levels = [np.zeros_like(trees)]
        for _ in range(depth):
            # Both children of a leaf are the leaf itself.
            offsets = recorded.child_offset[trees, levels[-1]]
            left = levels[-1] + offsets
            levels.append(np.stack([left, left + (offsets > 0)], axis=2).reshape(len(trees), -1))
        splits = np.hstack(levels[:-1])
        return FittedTrees(
            columns=fit_design_columns(self._fold, "trees"),
            intercepts=self._data.initial_margins,
            target_scale=(self._mean, self._std) if self._data.is_regression else None,
            bin_edges=self._bin_edges,
            split_columns=recorded.column[trees, splits],
            split_bins=recorded.threshold[trees, splits],
            leaf_values=tuple(steps[trees, levels[-1]] for steps in recorded.steps),
        )

    def _choose_parameters(self, n_columns: int, rounds: int) -> BoostingParameters:
        return _choose_boosting_parameters(
            *self._data.targets.shape, n_columns, rounds, self._data.is_regression
        )

    def _fit(
        self, mask: Bools, rounds: int, recorded: RecordedTrees = _NO_RECORDED_TREES
    ) -> tuple[Floats, Floats]:
        columns = np.flatnonzero(mask[self._source_features]).astype(np.uint32)
        parameters = self._choose_parameters(len(columns), rounds)
        fitted = fit_boosted_trees(self._data, columns, parameters, self._seed, recorded)
        self._workers.raise_if_stopped()
        return fitted


@lru_cache(maxsize=1_024)
def _choose_boosting_parameters(
    n_outputs: int, n_rows: int, n_features: int, rounds: int, is_regression: bool
) -> BoostingParameters:
    bag_rows = max(
        2,
        min(MAX_BAG_ROWS, round(BAG_FRACTION * n_rows) if n_features <= MAX_RANDOMIZED_FEATURES else n_rows),
    )
    tree = TreeParameters(
        max_features=SPLIT_LANES
        * ceil(min(MAX_SPLIT_FEATURES, SPLIT_FEATURE_FRACTION * n_features) / SPLIT_LANES),
        max_depth=min(max(round(log2(n_rows / ROWS_PER_LEAF)), DEPTH_RANGE[0]), DEPTH_RANGE[1]),
        min_samples_split=min(max(bag_rows // 8, 4), 16),
        bag_rows=bag_rows,
        test_rows=0,
        exact_every=2 if n_features <= MAX_RANDOMIZED_FEATURES else 1,
    )
    # Each tree is grown for one class but updates all, so multiclass needs more trees at a lower rate.
    trees_per_round = min(4, max(1, n_outputs / 2))
    learning_rate = min(MAX_LEARNING_RATE, TOTAL_SHRINKAGE / rounds) / trees_per_round
    leaf_penalty = REGRESSION_LEAF_PENALTY if is_regression else CLASSIFICATION_LEAF_PENALTY
    return BoostingParameters(round(rounds * trees_per_round), learning_rate, leaf_penalty, tree)


def _compute_initial_margins(targets: Floats, weights: Floats) -> Floats:
    priors = ((targets * weights).sum(axis=1) + 0.5) / (weights.sum() + 1)
    return np.log(priors if len(priors) > 1 else priors / (1 - priors))
