"""Choose a point of the size curve by the one-standard-error rule, and score that choice without bias."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from featsel_core.arrays import Bools, Floats, Ints
from featsel_core.dataset.splits import Split
from featsel_core.metrics.registry import DEFAULT_METRIC_KEYS, Metric, list_metrics
from featsel_core.recommendation.records import SizeRule
from featsel_core.validation.records import Estimate, SizeCurvePoint, ValidationResult
from featsel_core.validation.statistics import compute_standard_errors, estimate_score

# The margin is one standard error, but within these fractions of the best point's gain over the baseline.
# On many rows a negligible difference is significant, and on few rows no difference is.
MIN_MARGIN, MAX_MARGIN = 0.005, 0.02


@dataclass(frozen=True)
class SizeCurve:
    """The points of one method's size curve, and the outer splits of each repeat that scored them.

    `tolerance` replaces the default rule by a threshold that far below the score of all features.
    """

    points: Sequence[SizeCurvePoint]
    validation: ValidationResult
    repeats: list[list[Split]]
    tolerance: float | None = None

    @property
    def splits(self) -> list[Split]:
        return list(chain(*self.repeats))

    def apply_rule(self) -> SizeRule:
        """Return the threshold, and the leftmost supported point that reaches it and beats the baseline."""
        metric = self._choose_metric()
        rule = SizeRule(metric, metric.key != self.validation.metric.key, (), 0.0, 0, None, 0.0, 0.0)
        fold_scores = metric.sign * np.array([rule.get_fold_scores(point) for point in self.points])
        best, index, threshold, error = self._find_point(fold_scores, metric)
        return replace(
            rule,
            scores=rule.get_scores(self.points),
            threshold=metric.sign * threshold,
            best_index=best,
            recommended_index=index if self._find_eligible_points()[index] else None,
            margin=float(fold_scores[best].mean() - threshold) if self.tolerance is None else self.tolerance,
            standard_error=error,
            is_tolerance=self.tolerance is not None,
        )

    def estimate_procedure_score(self, rule: SizeRule) -> Estimate | None:
        """Score each fold at the size that the other folds of its repeat choose, which share no test row.

        Return None if the points have no fold scores, as in a migrated run.
        """
        if len(self.points[0].fold_scores) != len(self.splits):
            return None
        deciding = rule.metric.sign * np.array([rule.get_fold_scores(point) for point in self.points])
        scores: list[float] = []
        for repeat in self.repeats:
            folds: Ints = np.arange(len(scores), len(scores) + len(repeat))
            for fold in folds:
                index = self._find_point(deciding[:, folds[folds != fold]], rule.metric)[1]
                scores.append(self.points[index].fold_scores[fold])
        return estimate_score(scores, self.splits, self.validation.metric)

    def _choose_metric(self) -> Metric:
        """Return the deciding metric. AUC and concordance saturate, so explained variation replaces them."""
        metric = self.validation.metric
        explained = [point.explained for point in self.points if point.is_supported]
        is_replaced = self.tolerance is None and metric.key == DEFAULT_METRIC_KEYS[metric.task]
        if is_replaced and np.max(explained, initial=0) > 0:
            return next(other for other in list_metrics(metric.task) if other.is_explained_variation)
        return metric

    def _find_eligible_points(self) -> Bools:
        """Return a mask of the supported points that beat the dummy baseline, with no negative R²."""
        metric = self.validation.metric
        scores = np.array([point.estimate.score for point in self.points])
        is_eligible = np.array([point.is_supported for point in self.points])
        is_eligible &= metric.sign * (scores - self.validation.dummy_score) > 0
        if metric.task == "regression":
            is_eligible &= ~(np.array([point.explained for point in self.points]) <= 0)
        return is_eligible

    def _find_point(self, fold_scores: Floats, metric: Metric) -> tuple[int, int, float, float]:
        """Return the best point, the chosen point, the threshold and the standard error.

        `fold_scores` is indexed [point, fold], and signed so that higher is better.
        """
        is_eligible = self._find_eligible_points()
        means = np.where(is_eligible | ~is_eligible.any(), fold_scores.mean(axis=1), -np.inf)
        best, error = int(means.argmax()), 0.0
        if best and fold_scores.shape[1] > 1:
            # One threshold serves all smaller sizes, so it takes the median of their paired errors.
            error = float(
                np.median(compute_standard_errors(fold_scores[best] - fold_scores[:best], self.splits))
            )
        if self.tolerance is not None:
            threshold = metric.sign * self.validation.all_columns_score - self.tolerance
        else:
            baseline = 0 if metric.is_explained_variation else metric.sign * self.validation.dummy_score
            gain = abs(means[best] - baseline)
            threshold = means[best] - np.clip(error, MIN_MARGIN * gain, MAX_MARGIN * gain)
        reaches = means >= threshold - 1e-12 * abs(threshold)
        return best, int(reaches.argmax()) if reaches.any() else best, float(threshold), error
