"""The registry of metrics, and the default metric for each task."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from math import inf, isnan
from typing import Any

from featsel_core.dataset.target import Target, Task
from featsel_core.errors import InputError


class Response(Enum):
    """What a metric reads from the predictions."""

    LABELS = auto()
    RANKS = auto()
    PROBABILITIES = auto()
    VALUES = auto()


class ThresholdRule(Enum):
    """The decision threshold that suits a metric: ½, the positive class's prior, or the best for F1."""

    HALF = auto()
    PRIOR = auto()
    TUNED = auto()


@dataclass(frozen=True)
class Metric:
    """A metric and its traits. An error metric is not negated: `sign` gives its direction.

    Attributes
    ----------
    bounds : the lowest and highest possible score
    allows_class_weights : False where balanced class weights would work against the metric
    is_row_average : every row counts equally, whatever its class
    rewards_random_labels : under macro averaging, random labels outscore any constant prediction
    scorer : the scikit-learn scorer, for a metric that is not built in
    """

    key: str
    label: str
    task: Task
    description: str
    response: Response = Response.VALUES
    bounds: tuple[float, float] = (0, 1)
    higher_is_better: bool = True
    allows_class_weights: bool = True
    threshold_rule: ThresholdRule = ThresholdRule.TUNED
    is_row_average: bool = False
    rewards_random_labels: bool = False
    scorer: Any = None

    @property
    def sign(self) -> int:
        return 1 if self.higher_is_better else -1

    @property
    def uses_labels(self) -> bool:
        return self.response is Response.LABELS

    @property
    def uses_probabilities(self) -> bool:
        return self.task == "classification" and self.response in (Response.RANKS, Response.PROBABILITIES)

    @property
    def is_explained_variation(self) -> bool:
        """Whether this is R² or its equivalent for classes or event times."""
        return self.bounds == _R2_BOUNDS

    def clip_interval(self, low: float, high: float) -> tuple[float, float]:
        return float(max(low, self.bounds[0])), float(min(high, self.bounds[1]))


_CLASSIFICATION: Task = "classification"
_REGRESSION: Task = "regression"
_SURVIVAL: Task = "survival"
_R2_BOUNDS, _ERROR_BOUNDS, _NO_BOUNDS = (-inf, 1), (0, inf), (-inf, inf)

METRICS = {
    metric.key: metric
    for metric in (
        Metric(
            "brier_skill",
            "Brier skill score",
            _CLASSIFICATION,
            "The fraction of the dummy baseline’s error that the predicted probabilities remove. "
            "0 is none, 1 is all.",
            Response.PROBABILITIES,
            _R2_BOUNDS,
            allows_class_weights=False,
            is_row_average=True,
        ),
        Metric(
            "f1",
            "F1",
            _CLASSIFICATION,
            "The harmonic mean of precision and recall. 1 is perfect.",
            Response.LABELS,
            rewards_random_labels=True,
        ),
        Metric(
            "roc_auc",
            "ROC AUC",
            _CLASSIFICATION,
            "How often a row of a class gets a higher predicted probability of it than a row that is not. "
            "0.5 is guessing, 1 is perfect.",
            Response.RANKS,
        ),
        Metric(
            "average_precision",
            "Average precision",
            _CLASSIFICATION,
            "How well a rare class is ranked first. Guessing scores its prevalence, 1 is perfect.",
            Response.RANKS,
        ),
        Metric(
            "accuracy",
            "Accuracy",
            _CLASSIFICATION,
            "The fraction of rows predicted correctly.",
            Response.LABELS,
            allows_class_weights=False,
            threshold_rule=ThresholdRule.HALF,
            is_row_average=True,
        ),
        Metric(
            "balanced_accuracy",
            "Balanced accuracy",
            _CLASSIFICATION,
            "Accuracy with every class counted equally.",
            Response.LABELS,
            threshold_rule=ThresholdRule.PRIOR,
        ),
        Metric(
            "recall", "Recall", _CLASSIFICATION, "The fraction of a class that is found.", Response.LABELS
        ),
        Metric(
            "precision",
            "Precision",
            _CLASSIFICATION,
            "The fraction of positive predictions that are correct.",
            Response.LABELS,
            allows_class_weights=False,
            rewards_random_labels=True,
        ),
        Metric(
            "log_loss",
            "Log loss",
            _CLASSIFICATION,
            "How far the predicted probabilities are off. Lower is better.",
            Response.PROBABILITIES,
            _ERROR_BOUNDS,
            higher_is_better=False,
            allows_class_weights=False,
        ),
        Metric(
            "r2",
            "R²",
            _REGRESSION,
            "The fraction of variance explained. 0 is guessing the mean, 1 is perfect.",
            bounds=_R2_BOUNDS,
        ),
        Metric(
            "mae",
            "MAE",
            _REGRESSION,
            "The average error, in the target's units. Lower is better.",
            bounds=_ERROR_BOUNDS,
            higher_is_better=False,
        ),
        Metric(
            "rmse",
            "RMSE",
            _REGRESSION,
            "The typical error, stressing large misses. Lower is better.",
            bounds=_ERROR_BOUNDS,
            higher_is_better=False,
        ),
        Metric(
            "concordance",
            "Concordance",
            _SURVIVAL,
            "How often, of two rows, the one with the earlier event gets the higher predicted risk. "
            "0.5 is guessing, 1 is perfect.",
            Response.RANKS,
        ),
        Metric(
            "risk_explained",
            "Explained variation in risk",
            _SURVIVAL,
            "The fraction of the dummy baseline’s error about the events that the predicted risks remove. "
            "0 is none.",
            bounds=_R2_BOUNDS,
        ),
    )
}
DEFAULT_METRIC_KEYS = {_CLASSIFICATION: "roc_auc", _REGRESSION: "r2", _SURVIVAL: "concordance"}
_SMOOTH_KEYS = {_CLASSIFICATION: "brier_skill", _REGRESSION: "r2", _SURVIVAL: "risk_explained"}
_SKLEARN_ALIASES = {
    "neg_log_loss": "log_loss",
    "neg_mean_absolute_error": "mae",
    "neg_root_mean_squared_error": "rmse",
}
_MULTICLASS_ALIASES = {
    "f1_macro": "f1",
    "recall_macro": "recall",
    "precision_macro": "precision",
    "roc_auc_ovr": "roc_auc",
}


def format_score(score: float, extra_digits: int = 0) -> str:
    """Format `score` with at least three significant digits, plus `extra_digits`.

    >>> [format_score(score) for score in (0.97142, 54.321, 23456.7, 0.001449, 0.000012345, float("nan"))]
    ['0.971', '54.3', '23,457', '0.00145', '1.23e-05', '–']
    """
    if isnan(score):
        return "–"
    if 0 < abs(score) < 0.1:
        return f"{score:#.{3 + extra_digits}g}"
    return f"{score:,.{(3 if abs(score) < 10 else 1 if abs(score) < 1000 else 0) + extra_digits}f}"


def format_difference(difference: float) -> str:
    """Format a difference of scores, or a standard error, with at least two significant digits.

    >>> [format_difference(value) for value in (0.1349, -0.0004, 0.0000123, 1234.5, 0)]
    ['0.13', '-0.00040', '1.2e-05', '1,234', '0']
    """
    if isnan(difference):
        return "–"
    return f"{difference:#.2g}" if 0 < abs(difference) < 9.95 else f"{difference + 0.0:,.0f}"


def format_distinct(
    values: Sequence[float], formatter: Callable[[float, int], str] = format_score
) -> list[str]:
    """Format `values` with the fewest extra digits at which unequal values have unequal texts.

    Values that agree to 12 significant digits count as equal.

    >>> format_distinct([100.02, 100.04, 100.04])
    ['100.02', '100.04', '100.04']
    """
    values = [float(f"{value:.12g}") for value in values]
    for extra_digits in range(12):
        texts = [formatter(value, extra_digits) for value in values]
        if len(set(texts)) >= len(set(map(repr, values))):
            break
    return texts


def list_metrics(task: Task) -> tuple[Metric, ...]:
    return tuple(metric for metric in METRICS.values() if metric.task == task)


def get_default_metric(target: Target) -> Metric:
    """Return the metric that is reported by default. No default depends on a decision threshold."""
    return METRICS[DEFAULT_METRIC_KEYS[target.task]]


def get_textbook_metric(target: Target) -> Metric:
    if not target.is_classification:
        return get_default_metric(target)
    return METRICS["average_precision" if target.is_imbalanced and len(target.classes) == 2 else "f1"]


def get_smooth_metric(target: Target) -> Metric:
    """Return the explained fraction of squared error, the metric with the least sampling noise."""
    return METRICS[_SMOOTH_KEYS[target.task]]


def get_metric_task(scoring: Any) -> Task | None:
    """Return the task of the registered metric that `scoring` names, or None."""
    if not isinstance(scoring, str):
        return None
    metric = METRICS.get((_SKLEARN_ALIASES | _MULTICLASS_ALIASES).get(scoring, scoring))
    return metric.task if metric else None


def resolve_metric(scoring: Any, target: Target, parameter: str = "scoring") -> Metric:
    """Return the metric for a registry key, a scikit-learn scorer or its name, or None (default)."""
    if scoring is None:
        return get_default_metric(target)
    if callable(scoring) and not target.is_survival:
        return _wrap_scorer("custom", "Score", target.task, "Your own scorer.", scoring)
    aliases = _SKLEARN_ALIASES | (_MULTICLASS_ALIASES if len(target.classes) != 2 else {})
    metric = METRICS.get(aliases.get(str(scoring), str(scoring)))
    if metric is None and not target.is_survival:
        metric = _wrap_sklearn_scorer(str(scoring), target.task)
    if metric is None or metric.task != target.task:
        valid_keys = ", ".join(option.key for option in list_metrics(target.task))
        raise InputError(
            f"{parameter} must be a {target.task} metric, got {scoring!r}. Choose one of {valid_keys}.",
            parameter,
        )
    return metric


def _wrap_sklearn_scorer(name: str, task: Task) -> Metric | None:
    # A local import, because scikit-learn is slow to import and reading a file does not need it.
    from sklearn.metrics import get_scorer, get_scorer_names

    if name not in get_scorer_names():
        return None
    return _wrap_scorer(name, name, task, "A scikit-learn scorer. Higher is better.", get_scorer(name))


def _wrap_scorer(key: str, label: str, task: Task, description: str, scorer: Any) -> Metric:
    return Metric(key, label, task, description, bounds=_NO_BOUNDS, allows_class_weights=False, scorer=scorer)
