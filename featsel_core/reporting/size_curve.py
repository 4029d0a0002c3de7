"""The part of a summary that reports the size curve, its threshold and the baseline selectors."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isclose
from typing import Any

from featsel_core.metrics.registry import format_score
from featsel_core.recommendation.feature_messages import describe_curve_point
from featsel_core.recommendation.messages import format_loss, format_size
from featsel_core.recommendation.records import BaselineCurve, Recommendation
from featsel_core.text import format_list
from featsel_core.validation.records import SizeCurvePoint

MAX_EXTRA_DIGITS = 9
UNSUPPORTED_NOTE = (
    "An unsupported set is never recommended: there is too little evidence that all its features are needed."
)


@dataclass(frozen=True)
class SizeCurveRow:
    """One formatted point. `scores` has a text for each of `score_labels`, and `values` the JSON's keys."""

    features: tuple[str, ...]
    is_selected: bool
    size: str
    scores: tuple[str, ...]
    status: str
    loss: str
    description: str
    values: dict[str, Any]


@dataclass(frozen=True)
class BaselineRow:
    """One baseline selector at about the recommendation's size. `values` has the JSON's keys."""

    label: str
    features: tuple[str, ...]
    is_selected: bool
    size: str
    scores: tuple[str, ...]
    comparison: str
    description: str
    values: dict[str, Any]


class SizeCurveSummary:
    """The size curve of a validated recommendation. A description lists up to `max_names` features."""

    def __init__(self, recommendation: Recommendation, max_names: int | None = None) -> None:
        assert recommendation.check
        self._recommendation, self._validation = recommendation, recommendation.check
        self._rule, self._max_names = recommendation.size_rule, max_names
        metrics = [self._validation.metric, *([self._rule.metric] if self._rule else [])]
        # The headline's metric, then the deciding metric if it is another one.
        self.score_labels = list(dict.fromkeys(metric.label for metric in metrics))
        self._digits = _count_extra_digits(self._rule.scores, self._rule.threshold) if self._rule else 0
        self.rows = [self._summarize_point(index) for index in range(len(recommendation.ladder))]
        self.baselines = [
            self._summarize_baseline(curve) for curve in recommendation.baselines if curve.points
        ]

    @property
    def caption(self) -> str:
        """The threshold, and the meaning of "unsupported" if a row has that status."""
        if not (rule := self._rule):
            return ""
        bound = "at least" if rule.metric.higher_is_better else "at most"
        text = f"Threshold: {rule.metric.label} {bound} {format_score(rule.threshold, self._digits)}."
        is_supported = all(point.is_supported for point in self._recommendation.ladder)
        return text if is_supported else f"{text} {UNSUPPORTED_NOTE}"

    @property
    def values(self) -> dict[str, Any]:
        rule, rule_values = self._rule, None
        if rule:
            ladder, index = self._recommendation.ladder, rule.recommended_index
            rule_values = {
                "metric": rule.metric.key,
                "threshold": rule.threshold,
                "margin": rule.margin,
                "standard_error": rule.standard_error,
                "best_size": ladder[rule.best_index].size,
                "recommended_size": None if index is None else ladder[index].size,
            }
        return {
            "ladder": [row.values for row in self.rows],
            "size_rule": rule_values,
            "baselines": [row.values for row in self.baselines],
        }

    def _summarize_point(self, index: int) -> SizeCurveRow:
        recommendation = self._recommendation
        point = recommendation.ladder[index]
        values = self._serialize_point(point)
        is_selected = values["columns"] == recommendation.selected
        return SizeCurveRow(
            values["columns"],
            is_selected,
            format_size(point.size, point.cost),
            self._format_scores(point),
            self._get_status(index),
            format_loss(values["loss"]),
            describe_curve_point(recommendation, index, self._max_names),
            values | {"recommended": is_selected, "supported": point.is_supported},
        )

    def _get_status(self, index: int) -> str:
        if not (rule := self._rule):
            return ""
        if index == rule.recommended_index:
            return "recommended"
        if not self._recommendation.ladder[index].is_supported:
            return "unsupported"
        score = rule.scores[index]
        is_reached = rule.metric.sign * (score - rule.threshold) > 0 or isclose(score, rule.threshold)
        return "reaches threshold" if is_reached else "misses threshold"

    def _summarize_baseline(self, curve: BaselineCurve) -> BaselineRow:
        point = self._find_baseline_point(curve)
        features, advantage = tuple(self._recommendation.names_of(point)), curve.advantage
        if advantage is None:
            comparison = "not compared"
        elif curve.is_clearly_better:
            comparison = "clearly better"
        else:
            comparison = "clearly worse" if advantage.high < 0 else "no clear difference"
        values = {
            "name": curve.key,
            "label": curve.label,
            "selected": features,
            "advantage": advantage and advantage.score,
            "advantage_interval": advantage and [advantage.low, advantage.high],
            "clearly_better": curve.is_clearly_better,
            "ladder": [self._serialize_point(each) for each in curve.points],
        }
        return BaselineRow(
            curve.label,
            features,
            set(features) == set(self._recommendation.selected),
            format_size(point.size, point.cost),
            self._format_scores(point),
            comparison,
            format_list(features, self._max_names),
            values,
        )

    def _find_baseline_point(self, curve: BaselineCurve) -> SizeCurvePoint:
        """Return the largest point within the size in use or, off the size curve, the recommended size."""
        recommendation, index = self._recommendation, self._rule.recommended_index if self._rule else None
        reference = recommendation.selected_point or recommendation.ladder[index or 0]
        within = [point for point in curve.points if point.limit <= reference.limit]
        return within[-1] if within else curve.points[0]

    def _serialize_point(self, point: SizeCurvePoint) -> dict[str, Any]:
        return {
            "size": point.size,
            "cost": point.cost,
            "columns": tuple(self._recommendation.names_of(point)),
            "score": point.estimate.score,
            "interval": [point.estimate.low, point.estimate.high],
            "loss": self._validation.compute_loss(point),
            "deciding_score": self._rule and float(self._rule.get_scores([point])[0]),
        }

    def _format_scores(self, point: SizeCurvePoint) -> tuple[str, ...]:
        headline_score = format_score(point.estimate.score)
        if not self._rule:
            return (headline_score,)
        deciding_score = format_score(self._rule.get_scores([point])[0], self._digits)
        return (headline_score, deciding_score)[-len(self.score_labels) :]


def _count_extra_digits(scores: Sequence[float], threshold: float) -> int:
    """Return the fewest extra digits at which none of `scores` is displayed as an unequal `threshold`.

    >>> _count_extra_digits([0.7, 0.9], 0.8504), _count_extra_digits([0.8496, 0.9], 0.8504)
    (0, 1)
    """
    others = [score for score in scores if not isclose(score, threshold)]
    for digits in range(MAX_EXTRA_DIGITS):
        if format_score(threshold, digits) not in {format_score(score, digits) for score in others}:
            return digits
    return MAX_EXTRA_DIGITS
