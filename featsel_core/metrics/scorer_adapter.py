"""Apply a scikit-learn scorer, which expects an estimator, to precomputed predictions."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from featsel_core.arrays import Floats
from featsel_core.dataset.target import Target
from featsel_core.metrics.scorer_names import get_score_function_name

# The exclusive lower bound of the predictions for which each of scikit-learn's metrics is defined.
_PREDICTION_BOUNDS = {
    "mean_poisson_deviance": 0,
    "mean_gamma_deviance": 0,
    "mean_tweedie_deviance": 0,
    "d2_tweedie_score": 0,
    "mean_squared_log_error": -1,
    "root_mean_squared_log_error": -1,
}
# Predictions below this fraction of their mean magnitude are compressed towards 0.
RELATIVE_CUTOFF = 0.5


class _PrecomputedEstimator(BaseEstimator):
    """`get_outputs(as_probabilities)` is indexed [output, row]. Other attributes come from `fitted`."""

    def __init__(self, target: Target, get_outputs: Callable[[bool], Floats], fitted: Any) -> None:
        self.target, self.get_outputs, self.fitted = target, get_outputs, fitted

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name in ("decision_function", "predict_log_proba"):
            raise AttributeError(name)
        return getattr(vars(self).get("fitted"), name)


class _PrecomputedRegressor(RegressorMixin, _PrecomputedEstimator):
    def predict(self, X: Any) -> Floats:
        return self.get_outputs(False)[0]


class _PrecomputedClassifier(ClassifierMixin, _PrecomputedEstimator):
    """Predicts the original labels, since a scorer's `pos_label` may refer to one."""

    @property
    def classes_(self) -> Any:
        return np.array(self.target.classes)

    def predict(self, X: Any) -> Any:
        return self.classes_[_to_class_probabilities(self.get_outputs(False)).argmax(axis=1)]

    def predict_proba(self, X: Any) -> Floats:
        return _to_class_probabilities(self.get_outputs(True))


def _to_class_probabilities(outputs: Floats) -> Floats:
    return (np.concatenate([1 - outputs, outputs]) if len(outputs) == 1 else outputs).T


def _map_to_domain(scorer: Any, outputs: Floats) -> Floats:
    """Make predictions positive, keeping their order, if any is outside the metric's domain.

    Least squares predicts below 0 for counts. Clipping near 0 would let a single row dominate a deviance.
    """
    bound = _PREDICTION_BOUNDS.get(get_score_function_name(scorer))
    if bound is None or outputs.min() > bound:
        return outputs
    if "tweedie" in get_score_function_name(scorer) and not scorer._kwargs.get("power"):
        return outputs
    cutoff = RELATIVE_CUTOFF * np.abs(outputs).mean() or np.finfo(np.float64).eps
    return np.where(outputs < cutoff, cutoff / (2 - np.minimum(outputs / cutoff, 1)), outputs)


def apply_scorer(
    scorer: Any,
    target: Target,
    weights: Floats,
    get_outputs: Callable[[bool], Floats],
    fitted: Any = None,
    X: Any = None,
) -> float:
    estimator = (_PrecomputedClassifier if target.is_classification else _PrecomputedRegressor)(
        target, lambda as_probabilities: _map_to_domain(scorer, get_outputs(as_probabilities)), fitted
    )
    options = {"sample_weight": weights} if np.ptp(weights) > 0 else {}
    return float(
        scorer(estimator, np.zeros((len(weights), 1)) if X is None else X, target.decode_values(), **options)
    )
