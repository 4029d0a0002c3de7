"""A blend of gradient-boosted trees and a regularized linear model, weighted by out-of-fold error.

Trees capture nonlinear effects and interactions, and the linear model has less variance on small samples.
Either one alone misses the signal in some datasets.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from featsel_core.arrays import Bools, Floats
from featsel_core.dataset import EncodedDataset
from featsel_core.dataset.splits import Split, make_inner_splits, subsample_dataset
from featsel_core.dataset.target import Target
from featsel_core.models.boosted import BoostedTrees
from featsel_core.models.fitted.blend import FittedBlend, LevelFrequencies
from featsel_core.models.linear import DEFAULT_PENALTY, LinearModel
from featsel_core.models.preprocessing.design import Fold, make_fold
from featsel_core.models.preprocessing.target_encoding import MAX_ORDINAL_CATEGORIES
from featsel_core.workers import Workers

# A search only ranks its hundreds of subsets. An evaluator needs accurate scores for a few.
SEARCH_ROUNDS, FULL_ROUNDS = 20, 100
# The inner folds take enough rows to hold `INNER_ROWS_PER_CLASS` of the rarest class, within the range.
INNER_FOLDS, INNER_ROW_RANGE, INNER_ROWS_PER_CLASS = 3, (2_000, 5_000), 300
# A fit's cost grows with the class count, so above this count only the first inner fold is fitted.
MAX_CLASSES_FOR_ALL_FOLDS = 20
CLASSIFICATION_PENALTIES, REGRESSION_PENALTIES = (0.1, 1.0, 10.0), (0.001, 0.1, 30.0)
# Standardized values are clipped, to bound the effect of an outlier on the linear prediction.
MAX_Z_SCORE = 8.0
MAX_HESSIAN_SIZE = 250
# Each row is (tree weight, linear weight). The remainder of 1 is the weight of the prior.
_WEIGHT_GRID = np.array(
    [
        (shrinkage * trees, shrinkage * (1 - trees))
        for shrinkage in (1, 0.85, 0.6, 0.3)
        for trees in np.linspace(0, 1, 9)
    ]
)


class BlendWeights(NamedTuple):
    trees: float
    linear: float
    penalty: float


class _BaseLearners:
    """Both base learners on one fold. Each predicts an offset from the prior."""

    def __init__(self, fold: Fold, workers: Workers) -> None:
        self.prior = fold.compute_prior()[:, None]
        self._trees = BoostedTrees(fold, workers)
        self._linear = LinearModel(fold, workers, clip=MAX_Z_SCORE, max_hessian_size=MAX_HESSIAN_SIZE)

    def predict_trees(self, mask: Bools, rounds: int) -> Floats:
        return self._trees.predict(mask, rounds) - self.prior

    def predict_linear(self, mask: Bools, penalties: Sequence[float]) -> Floats:
        """Return offsets indexed [penalty, output, row]."""
        return self._linear.predict_with_penalties(mask[None], penalties) - self.prior

    def fit(
        self, training: EncodedDataset, blend_weights: BlendWeights, is_categorical: Bools
    ) -> FittedBlend:
        return FittedBlend(
            prior=self.prior[:, 0],
            linear=self._linear.fit(blend_weights.penalty) if blend_weights.linear else None,
            linear_weight=blend_weights.linear,
            trees=self._trees.fit(FULL_ROUNDS) if blend_weights.trees else None,
            tree_weight=blend_weights.trees,
            levels=tuple(
                _compute_level_frequencies(training, index) if is_categorical[index] else None
                for index in range(training.n_features)
            ),
        )


def _compute_level_frequencies(training: EncodedDataset, feature: int) -> LevelFrequencies | None:
    """Return None if `feature` has so many levels that the trees read it target-encoded."""
    values = training.get_columns(np.array([feature]))[0]
    is_observed = ~np.isnan(values)
    codes, indices = np.unique(values[is_observed].astype(np.intp), return_inverse=True)
    if not 0 < len(codes) <= MAX_ORDINAL_CATEGORIES:
        return None
    weights = np.bincount(indices, (training.weights / training.target.weights)[is_observed])
    return LevelFrequencies(tuple(codes.tolist()), weights / weights.sum())


class BlendFolds:
    """The blend with `SEARCH_ROUNDS` on several folds. `test_dataset` concatenates their test rows."""

    def __init__(
        self, dataset: EncodedDataset, splits: Sequence[Split], balance: bool, seed: int, workers: Workers
    ) -> None:
        self._learners = workers.map(
            lambda split: _BaseLearners(make_fold(dataset, *split, balance, seed), workers), splits
        )
        self.test_dataset = dataset.take_rows(np.concatenate([test for _, test in splits]))
        self._prior = np.concatenate([learners.prior for learners in self._learners], axis=1).repeat(
            [len(test) for _, test in splits], axis=1
        )
        target, weights = self.test_dataset.target, self.test_dataset.weights
        self._weights = target.balance_weights(weights) if balance else weights
        self._residuals = target.outputs - self._prior

    def predict(
        self, mask: Bools, penalties: Sequence[float] = (DEFAULT_PENALTY,)
    ) -> tuple[Floats, BlendWeights]:
        """Return the lowest-error out-of-fold predictions, indexed [output, row], and their weights."""
        if not mask.any():
            return self._prior, BlendWeights(0, 0, DEFAULT_PENALTY)
        trees = np.concatenate(
            [learners.predict_trees(mask, SEARCH_ROUNDS) for learners in self._learners], axis=1
        )
        linear = np.concatenate(
            [learners.predict_linear(mask, penalties) for learners in self._learners], axis=2
        )
        penalty_index, (tree_weight, linear_weight) = self._find_best_weights(trees, linear)
        predictions = self._prior + tree_weight * trees + linear_weight * linear[penalty_index]
        return predictions, BlendWeights(tree_weight, linear_weight, penalties[penalty_index])

    def _find_best_weights(self, trees: Floats, linear: Floats) -> tuple[int, list[float]]:
        """Return the index into `linear` and the row of `_WEIGHT_GRID` with the least squared error.

        |residuals − w·predictions|² = w·G·w − 2 w·c + constant, where G and c are inner products.
        """
        stacked = np.empty((len(linear), 3, *trees.shape))
        stacked[:, 0], stacked[:, 1], stacked[:, 2] = trees, linear, self._residuals
        products = np.einsum("pior,pjor->pij", stacked[:, :2] * self._weights, stacked)
        errors = np.einsum("si,pij,sj->ps", _WEIGHT_GRID, products[:, :, :2], _WEIGHT_GRID)
        errors -= 2 * np.einsum("si,pi->ps", _WEIGHT_GRID, products[:, :, 2])
        penalty_index, grid_index = divmod(int(errors.argmin()), len(_WEIGHT_GRID))
        return penalty_index, _WEIGHT_GRID[grid_index].tolist()


class BlendModel:
    """The full blend on one fold. Inner cross-validation tunes each subset's weights and penalty."""

    def __init__(self, fold: Fold, workers: Workers) -> None:
        self._fold, self._learners, self._n_test = fold, _BaseLearners(fold, workers), fold.n_test
        training = subsample_dataset(
            fold.get_training_dataset(), _choose_inner_row_limit(fold.train_target), fold.seed
        )
        splits = make_inner_splits(training, INNER_FOLDS, fold.seed)
        if len(fold.train_target.classes) > MAX_CLASSES_FOR_ALL_FOLDS:
            splits = splits[:1]
        self.inner_folds = BlendFolds(training, splits, False, fold.seed, workers) if splits else None
        self._penalties = (
            CLASSIFICATION_PENALTIES if fold.train_target.is_classification else REGRESSION_PENALTIES
        )

    def tune_weights(self, mask: Bools) -> tuple[BlendWeights, Floats | None]:
        """Return the weights and inner out-of-fold predictions, or equal weights with too few rows."""
        if self.inner_folds is None:
            return BlendWeights(0.5, 0.5, DEFAULT_PENALTY), None
        predictions, blend_weights = self.inner_folds.predict(mask, self._penalties)
        return blend_weights, predictions

    def fit(self, blend_weights: BlendWeights, is_categorical: Bools) -> FittedBlend:
        """Return the model on all features, as plain data that predicts like `predict_with_weights`.

        `is_categorical` also marks boolean features, which the dataset encodes as the numbers 0 and 1.
        """
        return self._learners.fit(self._fold.get_training_dataset(), blend_weights, is_categorical)

    def predict(self, masks: Bools) -> Floats:
        return np.array([self.predict_with_weights(mask, self.tune_weights(mask)[0]) for mask in masks])

    def predict_with_weights(
        self, mask: Bools, blend_weights: BlendWeights, rounds: int = FULL_ROUNDS
    ) -> Floats:
        if not mask.any():
            return self._learners.prior.repeat(self._n_test, axis=1)
        predictions = self._learners.prior
        if blend_weights.linear:
            linear = self._learners.predict_linear(mask, (blend_weights.penalty,))[0]
            predictions = predictions + blend_weights.linear * linear
        if blend_weights.trees:
            predictions = predictions + blend_weights.trees * self._learners.predict_trees(mask, rounds)
        return np.broadcast_to(predictions, (len(predictions), self._n_test)).copy()


def _choose_inner_row_limit(target: Target) -> int:
    counts = np.unique(target.strata, return_counts=True)[1]
    return int(np.clip(INNER_ROWS_PER_CLASS * counts.sum() / counts.min(), *INNER_ROW_RANGE))
