"""The fitted blend, and its handling of categories that the training rows did not have."""

from functools import partial, reduce
from math import prod

import numpy as np

from featsel_core.arrays import Floats, Ints
from featsel_core.models.fitted.columns import FittedRecord, is_finite_array
from featsel_core.models.fitted.learners import FittedLinear, FittedTrees, Predictor
from featsel_core.workers import Workers

BATCH_ROWS = 32_768
# Above this many combinations of levels, the average effect is estimated from a Latin hypercube sample.
MAX_LEVEL_COMBINATIONS = 64


class LevelFrequencies(FittedRecord):
    """The category codes of a low-cardinality feature, and their fractions of the training weight."""

    codes: tuple[int, ...]
    frequencies: Floats

    def is_valid(self) -> bool:
        return (
            all(0 <= code < 2**31 for code in self.codes)
            and is_finite_array(self.frequencies, len(self.codes))
            and bool((self.frequencies >= 0).all() and np.isclose(self.frequencies.sum(), 1))
        )


class FittedBlend(FittedRecord):
    """The prior plus each learner's weighted offset from it. A learner with weight 0 is None.

    Attributes
    ----------
    levels : for each low-cardinality categorical feature, its levels, else None. A row with any other code
        gets the weighted mean of the levels' predictions. Target encoding covers the other features.
    """

    prior: Floats
    linear: FittedLinear | None
    linear_weight: float
    trees: FittedTrees | None
    tree_weight: float
    levels: tuple[LevelFrequencies | None, ...]

    def predict(self, values: Floats, workers: Workers) -> Floats:
        """Return predictions indexed [output, row], for `values` indexed [feature, row]."""
        learners: list[tuple[float, Predictor]] = []
        if self.linear:
            learners.append((self.linear_weight, self.linear.predict))
        if self.trees:
            learners.append((self.tree_weight, self.trees.build_predictor()))
        predict_known = partial(self._combine_learners, learners)
        batches = [
            values[:, start : start + BATCH_ROWS] for start in range(0, values.shape[1] or 1, BATCH_ROWS)
        ]
        return np.concatenate(workers.map(partial(self._predict_batch, predict_known), batches), axis=1)

    def _combine_learners(self, learners: list[tuple[float, Predictor]], values: Floats) -> Floats:
        prior = self.prior[:, None].repeat(values.shape[1], axis=1)
        return sum((weight * (predict(values) - prior) for weight, predict in learners), prior)

    def _predict_batch(self, predict_known: Predictor, values: Floats) -> Floats:
        predictions, is_unseen = predict_known(values), np.zeros(values.shape, np.bool_)
        for feature, levels in enumerate(self.levels):
            if levels:
                is_unseen[feature] = ~np.isin(values[feature], levels.codes) & ~np.isnan(values[feature])
        unseen_rows = np.flatnonzero(is_unseen.any(axis=0))
        packed = np.ascontiguousarray(np.packbits(is_unseen[:, unseen_rows], axis=0).T)
        patterns = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_inverse=True)[1]
        for pattern in np.unique(patterns):
            rows = unseen_rows[patterns == pattern]
            features = np.flatnonzero(is_unseen[:, rows[0]])
            codes, weights = _combine_levels([levels for index in features if (levels := self.levels[index])])
            for block in np.array_split(rows, 1 + len(rows) * len(weights) // BATCH_ROWS):
                expanded = values[:, block].repeat(len(weights), axis=1)
                expanded[features] = np.tile(codes, len(block))
                by_combination = predict_known(expanded).reshape(len(self.prior), len(block), len(weights))
                predictions[:, block] = (by_combination * weights).sum(axis=2)
        return predictions

    def is_valid(self, feature_count: int, output_count: int) -> bool:
        learners = filter(None, (self.linear, self.trees))
        return (
            is_finite_array(self.prior, output_count)
            and all(0 <= weight <= 1 for weight in (self.linear_weight, self.tree_weight))
            and all(learner.is_valid(feature_count, output_count) for learner in learners)
            and len(self.levels) == feature_count
            and all(levels.is_valid() for levels in filter(None, self.levels))
        )


def _combine_levels(features: list[LevelFrequencies]) -> tuple[Ints, Floats]:
    """Return combinations of codes, indexed [feature, combination], and their weights."""
    if prod(len(levels.codes) for levels in features) <= MAX_LEVEL_COMBINATIONS:
        grid = np.meshgrid(*(levels.codes for levels in features), indexing="ij")
        weights = reduce(np.multiply.outer, (levels.frequencies for levels in features))
        return np.reshape(grid, (len(features), -1)), weights.ravel()
    # RandomState's stream is frozen, so a saved model predicts the same under any NumPy version.
    rng, quantiles = (
        np.random.RandomState(0),
        (np.arange(MAX_LEVEL_COMBINATIONS) + 0.5) / MAX_LEVEL_COMBINATIONS,
    )
    codes = [
        np.take(levels.codes, levels.frequencies.cumsum().searchsorted(rng.permutation(quantiles)))
        for levels in features
    ]
    return np.array(codes), np.full(MAX_LEVEL_COMBINATIONS, 1 / MAX_LEVEL_COMBINATIONS)
