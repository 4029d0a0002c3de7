"""Logistic and ridge regression on any subset of one fold's features."""

from collections.abc import Sequence

import numpy as np

from featsel_core.arrays import Bools, Floats
from featsel_core.kernels.linear import build_warm_start, predict_subsets
from featsel_core.kernels.losses import TrainingData
from featsel_core.kernels.solver import WarmStart, fit_linear
from featsel_core.models.fitted.learners import FittedLinear
from featsel_core.models.preprocessing.design import Fold, encode_fold, fit_design_columns
from featsel_core.workers import Workers

# The warm start's Hessian is built only within these limits on its size and its multiplication count.
MAX_HESSIAN_SIZE = 1_200
MAX_HESSIAN_PRODUCTS = 4e9
# scikit-learn's default: C = 1, alpha = 1.
DEFAULT_PENALTY = 1.0
_NO_WARM_START = WarmStart(np.empty((0, 0)), np.empty(0))


class LinearModel:
    def __init__(
        self, fold: Fold, workers: Workers, *, clip: float = np.inf, max_hessian_size: int = MAX_HESSIAN_SIZE
    ) -> None:
        """Clip values at `clip` standard deviations, and skip the warm start above `max_hessian_size`."""
        self._fold, self._workers, self._clip = fold, workers, clip
        design, source_features = encode_fold(fold, "scaled")
        # The last index is a placeholder for the intercept.
        self._mask_indices = np.append(source_features, 0).astype(np.intp)
        design = np.concatenate([design.clip(-clip, clip), np.ones((1, design.shape[1]), np.float32)])
        target = fold.train_target
        self._mean, self._std = (0.0, 1.0) if target.is_classification else fold.compute_mean_and_std()
        targets = (target.outputs - self._mean) / self._std
        self._training = TrainingData(
            design,
            targets.astype(np.float32),
            fold.weights.astype(np.float32),
            not target.is_classification,
            DEFAULT_PENALTY,
            workers.stop.flag,
        )
        self._warm_start = self._make_warm_start(max_hessian_size)

    def predict(self, masks: Bools, penalty: float = DEFAULT_PENALTY) -> Floats:
        return self.predict_with_penalties(masks, (penalty,))

    def predict_with_penalties(self, masks: Bools, penalties: Sequence[float]) -> Floats:
        """Return the predictions for `masks` at each of `penalties`, concatenated on the first axis."""
        design_masks = masks.take(self._mask_indices, axis=1)
        design_masks[:, -1] = True
        predictions = np.concatenate(
            [
                predict_subsets(self._training._replace(penalty=penalty), design_masks, self._warm_start)
                for penalty in penalties
            ]
        )
        self._workers.raise_if_stopped()
        return predictions * self._std + self._mean if self._training.is_ridge else predictions

    def fit(self, penalty: float) -> FittedLinear:
        """Return the model on all features."""
        training = self._training._replace(penalty=penalty)
        coefficients = fit_linear(training, np.arange(len(training.design)), self._warm_start)
        self._workers.raise_if_stopped()
        return FittedLinear(
            columns=fit_design_columns(self._fold, "scaled"),
            intercepts=coefficients[:, -1].copy(),
            target_scale=(self._mean, self._std) if training.is_ridge else None,
            coefficients=tuple(coefficients[:, :-1]),
            max_z_score=self._clip,
        )

    def _make_warm_start(self, max_hessian_size: int) -> WarmStart:
        training = self._training
        (n_outputs, n_rows), columns = training.targets.shape, np.arange(len(training.design))
        size = n_outputs * len(columns)
        if size > max_hessian_size or size * size * n_rows > MAX_HESSIAN_PRODUCTS:
            return _NO_WARM_START
        if training.is_ridge:
            # Ridge coefficients are solved directly from the warm start, so it is accumulated in float64.
            return build_warm_start(training, columns, np.zeros(size), np.empty((2, n_rows), np.float64))
        coefficients = fit_linear(training, columns, _NO_WARM_START).ravel()
        return build_warm_start(training, columns, coefficients, np.empty((2, n_rows), np.float32))
