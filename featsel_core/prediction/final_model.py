"""The final model as plain data: predictions for encoded rows, their score and its prediction interval."""

from dataclasses import replace

import numpy as np

from featsel_core.arrays import Floats, Ints
from featsel_core.dataset.target import Target, Task
from featsel_core.metrics.registry import Metric
from featsel_core.metrics.scoring import score_predictions
from featsel_core.models.fitted.blend import FittedBlend
from featsel_core.models.fitted.columns import FittedRecord, is_finite_array

Label = str | bool | int | float


class SamplingError(FittedRecord):
    """The 2.5% and 97.5% quantiles of the score's deviation in bootstrap samples of `row_count` rows."""

    row_count: int
    lower: float
    upper: float


class CrossValidatedScore(FittedRecord):
    """The score and its 95% interval. `evaluator` names the validated model, unless it is the blend."""

    score: float
    low: float
    high: float
    evaluator: str | None
    sampling_errors: tuple[SamplingError, ...]

    def estimate_interval(self, metric: Metric, row_count: int) -> tuple[float, float] | None:
        """Return a 95% prediction interval for the score of `row_count` new rows from the same source.

        The sampling error × √rows is interpolated, and combined with the uncertainty of the score.
        """
        errors = self.sampling_errors
        if not errors or row_count < errors[0].row_count:
            return None
        sizes, *deviations = np.array(
            [(error.row_count, error.lower, error.upper) for error in errors], float
        ).T
        lower, upper = (
            np.interp(np.log(row_count), np.log(sizes), values * np.sqrt(sizes / row_count))
            for values in deviations
        )
        return metric.clip_interval(
            self.score - np.hypot(min(lower, 0), self.score - self.low),
            self.score + np.hypot(max(upper, 0), self.high - self.score),
        )

    def is_valid(self) -> bool:
        sizes = [0, *(error.row_count for error in self.sampling_errors), 2**53]
        return sizes == sorted(set(sizes))


class FinalModel(FittedRecord):
    """The blend on the selected features, and its decision rule. Predictions are indexed [output, row].

    Attributes
    ----------
    threshold : the decision threshold on the positive class's probability, or None unless binary
    class_frequencies : the divisors of multiclass probabilities when labels are chosen, or None
    """

    blend: FittedBlend
    task: Task
    classes: tuple[Label, ...]
    positive_index: int
    threshold: float | None
    class_frequencies: Floats | None

    @property
    def output_count(self) -> int:
        return len(self.classes) if len(self.classes) > 2 else 1

    def predict_labels(self, predictions: Floats) -> Ints:
        """Return each row's predicted class index."""
        if self.threshold is None:
            divisors = 1.0 if self.class_frequencies is None else self.class_frequencies[:, None]
            return (predictions / divisors).argmax(axis=0)
        is_positive = (predictions[0] if self.positive_index else 1 - predictions[0]) >= self.threshold
        return np.where(is_positive, self.positive_index, 1 - self.positive_index)

    def score(self, metric: Metric, predictions: Floats, y_true: Target, weights: Floats) -> float:
        """Return `metric` on these rows, or NaN if it is undefined for them."""
        if metric.uses_labels:
            predictions = replace(y_true, values=self.predict_labels(predictions).astype(np.float64)).outputs
        elif metric.is_explained_variation and not np.ptp(y_true.values):
            return np.nan
        with np.errstate(invalid="ignore", divide="ignore"):
            if metric.scorer is None:
                return float(score_predictions(metric.key, predictions[None], y_true, weights)[0])
            # A local import, because it loads scikit-learn and numba.
            from featsel_core.models.scorer import score_with_metric

            return float(score_with_metric(metric, predictions[None], y_true, weights)[0])

    def has_valid_decision_rule(self) -> bool:
        class_count = len(self.classes)
        return (
            (class_count >= 2 if self.task == "classification" else class_count == 0)
            and 0 <= self.positive_index < max(1, class_count)
            and (self.threshold is not None and bool(np.isfinite(self.threshold))) == (class_count == 2)
            and (self.class_frequencies is None or is_finite_array(self.class_frequencies, class_count))
        )
