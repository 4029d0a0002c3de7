"""Clone, fit and inspect any scikit-learn compatible estimator."""

import inspect
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from featsel_core.arrays import Floats
from featsel_core.dataset.target import Target, Task
from featsel_core.errors import InputError
from featsel_core.models.registry import get_final_estimator
from featsel_core.models.sklearn_adapter.thread_limits import limit_native_threads


def infer_estimator_task(model: Any) -> Task | None:
    if not hasattr(model, "__sklearn_tags__"):
        return None
    return "classification" if is_classifier(model) else "regression" if is_regressor(model) else None


def has_sample_weight(estimator: Any) -> bool:
    return bool(has_fit_parameter(get_final_estimator(estimator), "sample_weight"))


def is_from_library(estimator: Any, library: str) -> bool:
    base_classes = type(get_final_estimator(estimator)).__mro__
    return any(base_class.__module__.partition(".")[0] == library for base_class in base_classes)


def clone_with_parameters(estimator: Any, values: dict[str, Any], *, only_unset: bool = False) -> Any:
    """Clone `estimator` and set `values` on it and on every nested step that has those parameters."""
    model = clone(estimator, safe=False)
    if hasattr(model, "get_params"):
        for key, current in model.get_params().items():
            name = key.rpartition("__")[2]
            if name in values and (current is None or not only_unset):
                model.set_params(**{key: values[name]})
    return model


def fit_clone(estimator: Any, X: Any, y: Any, weights: Floats, seed: int) -> Any:
    """Fit a clone. An unset `random_state` is set from `seed`, so the global RNG is not used."""
    model = clone_with_parameters(estimator, {"random_state": seed % 2**31}, only_unset=True)
    if is_from_library(model, "lightgbm"):
        # LightGBM's default is one thread per core, whatever OpenMP's limit.
        model = clone_with_parameters(model, {"n_jobs": 1}, only_unset=True)
    options = {}
    if np.ptp(weights) > 0:
        if not has_sample_weight(model):
            raise InputError(
                f"{type(get_final_estimator(model)).__name__}.fit does not accept sample_weight. "
                "Use another model, or remove the weights."
            )
        key, step = "", model
        while isinstance(step, Pipeline):
            key, step = f"{key}{step.steps[-1][0]}__", step[-1]
        options[f"{key}sample_weight"] = weights
    # Metadata routing rejects these keys. The setting is thread-local, so results must not depend on it.
    with config_context(enable_metadata_routing=False), limit_native_threads():
        model.fit(X, y, **options)
    return model


def encode_labels(estimator: Any, target: Target) -> Any:
    """Return consecutive labels from 0, as XGBoost requires, unless `class_weight` is a dict."""
    if not target.is_classification or isinstance(
        getattr(get_final_estimator(estimator), "class_weight", None), dict
    ):
        return target.decode_values()
    return np.unique(target.codes, return_inverse=True)[1]


def extract_importances(model: Any, X: Floats, y: Any, importance: Any) -> Floats:
    """Return one importance per column of X, from a callable, `feature_importances_` or `coef_`."""
    fitted = get_final_estimator(model)
    if importance is not None:
        importances = np.asarray(
            importance(model, X, y) if _has_data_parameters(importance) else importance(model)
        )
    elif is_from_library(fitted, "lightgbm"):
        # `feature_importances_` counts splits by default, and a binary feature needs only one per tree.
        importances = fitted.booster_.feature_importance("gain")
    elif hasattr(fitted, "feature_importances_"):
        importances = np.asarray(fitted.feature_importances_)
    else:
        importances = np.abs(fitted.coef_)
        if fitted is model:
            # A coefficient's magnitude depends on its column's units, unless a pipeline has scaled them.
            importances = importances * X.std(axis=0)
    importances = np.linalg.norm(importances, axis=0) if importances.ndim == 2 else importances
    if importances.shape != (X.shape[1],) or not np.isfinite(importances).all():
        raise InputError(
            f"The model must return {X.shape[1]:,} finite importances, one per column of X, got shape "
            f"{importances.shape} with {np.isfinite(importances).sum():,} finite values."
        )
    return importances.astype(np.float64)


def _has_data_parameters(importance: Any) -> bool:
    try:
        inspect.signature(importance).bind("model")
    except (TypeError, ValueError) as error:
        # inspect.signature raises ValueError for a built-in such as attrgetter.
        return isinstance(error, TypeError)
    return False
