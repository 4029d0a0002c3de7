"""Five nearest neighbors on any subset of one fold's standardized features."""

import numpy as np

from featsel_core.arrays import Bools, Floats, Ints
from featsel_core.kernels.neighbors import find_nearest
from featsel_core.models.preprocessing.design import Fold, encode_fold
from featsel_core.workers import Workers

_PRODUCTS_PER_CALL = 10**9


class NeighborsModel:
    def __init__(self, fold: Fold, workers: Workers) -> None:
        self._design, self._source_features = encode_fold(fold, "scaled")
        self._fold, self._workers, self._target = fold, workers, fold.train_target

    def predict(self, masks: Bools) -> Floats:
        nearest = np.array([self._find_neighbors(mask[self._source_features]) for mask in masks])
        weights, values = self._fold.weights[nearest], self._target.values[nearest]
        weights /= weights.sum(axis=1, keepdims=True)
        if not self._target.is_multiclass:
            return (weights * values).sum(axis=1, keepdims=True)
        votes = [(weights * (values == label)).sum(axis=1) for label in range(len(self._target.classes))]
        return np.stack(votes, axis=1)

    def _find_neighbors(self, mask: Bools) -> Ints:
        n_train, n_rows = self._fold.n_train, self._design.shape[1]
        step = max(1, _PRODUCTS_PER_CALL // (n_train * int(mask.sum())))
        parts = []
        for first in range(n_train, n_rows, step):
            self._workers.raise_if_stopped()
            parts.append(find_nearest(self._design, mask, n_train, first, min(n_rows, first + step)))
        return np.concatenate(parts, axis=1)
