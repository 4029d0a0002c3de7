"""A scikit-learn compatible estimator on any subset of one fold's features."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier, DummyRegressor

from featsel_core.arrays import Bools, Floats
from featsel_core.metrics.scorer_adapter import apply_scorer
from featsel_core.models.preprocessing.design import Fold
from featsel_core.models.sklearn_adapter.estimators import encode_labels, fit_clone
from featsel_core.models.sklearn_adapter.feature_parameters import FeatureParameters
from featsel_core.models.sklearn_adapter.frame_pipeline import build_estimator_design
from featsel_core.models.sklearn_adapter.thread_limits import limit_native_threads


class EstimatorModel:
    def __init__(self, fold: Fold, estimator: Any, needs_probabilities: bool) -> None:
        self._design, self._source_features, adapted = build_estimator_design(fold, estimator)
        self._parameters = FeatureParameters(adapted, fold.dataset, self._source_features)
        self._fold, self._needs_probabilities = fold, needs_probabilities
        self._y = encode_labels(estimator, fold.train_target)

    def predict(self, masks: Bools) -> Floats:
        return np.array(
            [self._predict_outputs(*self._fit(mask), self._needs_probabilities) for mask in masks]
        )

    def predict_probabilities(self, mask: Bools) -> Floats:
        return self._predict_outputs(*self._fit(mask), needs_probabilities=True)

    def apply_scorer(self, scorer: Any, mask: Bools) -> float:
        fold, (model, X) = self._fold, self._fit(mask)
        test_dataset = fold.dataset.take_rows(np.arange(fold.n_train, fold.dataset.n_rows))
        return apply_scorer(
            scorer,
            test_dataset.target,
            test_dataset.weights,
            partial(self._predict_outputs, model, X),
            model,
            X,
        )

    def _fit(self, mask: Bools) -> tuple[Any, Floats]:
        fold = self._fold
        design_columns = np.flatnonzero(mask[self._source_features])
        X = self._design[design_columns].T
        dummy_class = DummyClassifier if fold.dataset.target.is_classification else DummyRegressor
        estimator = self._parameters.build_estimator(design_columns) if mask.any() else dummy_class()
        return fit_clone(estimator, X[: fold.n_train], self._y, fold.weights, fold.seed), X[fold.n_train :]

    @limit_native_threads()
    def _predict_outputs(self, model: Any, X: Floats, needs_probabilities: bool) -> Floats:
        target = self._fold.train_target
        if not target.is_classification:
            return np.asarray(model.predict(X), dtype=np.float64).reshape(1, -1)
        labels, first_rows = np.unique(self._y, return_index=True)
        if needs_probabilities and hasattr(model, "predict_proba"):
            class_scores = model.predict_proba(X)
        elif needs_probabilities and hasattr(model, "decision_function"):
            margins = model.decision_function(X)
            class_scores = (
                0.5
                + np.arctan(np.column_stack([-margins, margins]) if margins.ndim == 1 else margins) / np.pi
            )
        else:
            class_scores = np.reshape(model.predict(X), (-1, 1)) == labels
        probabilities = np.zeros((len(target.classes), len(X)))
        probabilities[target.codes[first_rows]] = class_scores.T
        return probabilities[1:] if len(target.classes) == 2 else probabilities
