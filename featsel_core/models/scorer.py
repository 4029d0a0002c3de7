"""Predict and score any feature subsets with one model on one fold."""

from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from featsel_core.arrays import Bools, Floats, Ints
from featsel_core.dataset import EncodedDataset
from featsel_core.dataset.target import Target
from featsel_core.errors import InputError, StoppedError
from featsel_core.metrics.registry import Metric, Response
from featsel_core.metrics.scoring import score_predictions
from featsel_core.models.preprocessing.design import Fold, make_fold
from featsel_core.models.registry import ModelSpec, resolve_model
from featsel_core.workers import Workers

# Modules that need scikit-learn are imported lazily, so that built-in models avoid its import time.
if TYPE_CHECKING:
    from featsel_core.models.sklearn_adapter.estimator_model import EstimatorModel


class Predictor(Protocol):
    def predict(self, masks: Bools) -> Floats:
        """Return predictions for the test rows, indexed [subset, output, row]."""


def should_balance_classes(
    dataset: EncodedDataset, metric: Metric, model: ModelSpec, class_weight: str | None
) -> bool:
    """Return whether to balance classes: by default, for a rare class and a registered model."""
    if not dataset.target.is_classification or class_weight is None:
        return False
    if class_weight == "balanced":
        from featsel_core.models.sklearn_adapter.estimators import has_sample_weight

        return model.is_registered or has_sample_weight(model.estimator)
    return model.is_registered and dataset.target.is_imbalanced and metric.allows_class_weights


def score_with_metric(metric: Metric, predictions: Floats, target: Target, weights: Floats) -> Floats:
    """Return one score per subset, for predictions indexed [subset, output, row]."""
    if metric.scorer is None:
        return score_predictions(metric.key, predictions, target, weights)
    from featsel_core.metrics.scorer_adapter import apply_scorer

    def score_subset(outputs: Floats) -> float:
        try:
            return apply_scorer(metric.scorer, target, weights, lambda _: outputs)
        except ValueError as error:
            raise InputError(
                f"The metric {metric.key!r} cannot score this target. Choose another metric. {error}"
            ) from error

    return np.array([score_subset(outputs) for outputs in predictions])


class FoldScorer:
    """`last_error` holds the estimator's latest exception, to report if most subsets fail."""

    def __init__(
        self,
        dataset: EncodedDataset,
        split: tuple[Ints, Ints],
        model: Any,
        metric: Metric,
        *,
        class_weight: str | None,
        seed: int,
        workers: Workers,
    ) -> None:
        model = resolve_model(model)
        balance = should_balance_classes(dataset, metric, model, class_weight)
        self.fold = make_fold(dataset, *split, balance, seed)
        self.test_target = dataset.target.take_rows(split[1])
        self.last_error: Exception | None = None
        self._test_weights, self._metric = dataset.weights[split[1]], metric
        self._adapter = None if model.is_built_in else _create_adapter(self.fold, model, metric)
        self.predictor: Predictor = self._adapter or model.create(dataset.target.task, self.fold, workers)

    def predict(self, masks: Bools) -> Floats:
        """Return predictions for each mask. An empty mask predicts the training mean."""
        is_nonempty = masks.any(axis=1)
        if is_nonempty.all():
            return self.predictor.predict(masks)
        predictions = np.tile(self.fold.compute_prior()[:, None], (len(masks), 1, self.fold.n_test))
        if is_nonempty.any():
            predictions[is_nonempty] = self.predictor.predict(masks[is_nonempty])
        return predictions

    def predict_probabilities(self, mask: Bools) -> Floats:
        """Return one subset's continuous predictions, for ranking rows."""
        if self._adapter:
            return self._adapter.predict_probabilities(mask)
        return self.predict(mask[None])[0]

    def score_predictions(self, predictions: Floats) -> Floats:
        return score_with_metric(self._metric, predictions, self.test_target, self._test_weights)

    def score(self, masks: Bools) -> Floats:
        """Return one score per subset, or NaN where the model fails."""
        if self._adapter:
            return np.array([self._try_score(self._adapter, mask) for mask in masks])
        return self.score_predictions(self.predict(masks))

    def _try_score(self, model: "EstimatorModel", mask: Bools) -> float:
        try:
            if self._metric.scorer is not None:
                score = model.apply_scorer(self._metric.scorer, mask)
            else:
                predictions = self.predict(mask[None])
                score = self.score_predictions(predictions)[0] if np.isfinite(predictions).all() else np.nan
        except (InputError, StoppedError):
            raise
        except Exception as error:
            self.last_error = error
            return np.nan
        return score if np.isfinite(score) else np.nan


def _create_adapter(fold: Fold, model: ModelSpec, metric: Metric) -> "EstimatorModel":
    from featsel_core.models.sklearn_adapter.estimator_model import EstimatorModel

    estimator = model.create(fold.dataset.target.task)
    if (
        metric.response is Response.PROBABILITIES
        and not metric.is_explained_variation
        and not hasattr(estimator, "predict_proba")
    ):
        raise InputError(
            f"The metric {metric.key!r} needs predict_proba, which {model.label} does not have. "
            "Choose another model or metric."
        )
    return EstimatorModel(fold, estimator, metric.uses_probabilities)
