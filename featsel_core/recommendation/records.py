"""The records of a recommendation. `featsel_core.recommendation.messages` adds their text."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from math import inf, isclose
from numbers import Real
from typing import Any

from featsel_core.errors import InputError
from featsel_core.hyperparameters import convert_numpy_fields
from featsel_core.metrics.registry import Metric, format_score
from featsel_core.parameters import validate_integer, validate_probability
from featsel_core.selection.baselines import BASELINES
from featsel_core.validation.records import Estimate, SizeCurvePoint, ValidationResult


class Direction(StrEnum):
    UP = "up"
    DOWN = "down"
    MIXED = "mixed"


class Outcome(StrEnum):
    RECOMMENDED = "recommended"
    NEEDS_REVIEW = "needs review"
    MANUAL = "by hand"
    UNVALIDATED = "unchecked"
    NO_SIGNAL = "no signal"
    NO_GAIN = "no gain"


@dataclass(frozen=True)
class Choice:
    """The rule that selects a subset. By default, the smallest that scores about as well as the best.

    Parameters
    ----------
    tolerance : float, optional
        Take the smallest set that scores at most this much worse than all features.
    size : int, optional
        Take the best set of at most this many features.
    columns : sequence of str, optional
        Take exactly these features.
    fdr : float, optional
        Take the features whose q-value is at most this false discovery rate.

    Examples
    --------
    >>> Choice(size=5).is_manual, Choice(tolerance=0.02).is_manual
    (True, False)
    """

    tolerance: float | None = None
    size: int | None = None
    columns: tuple[str, ...] | None = None
    fdr: float | None = None

    def __post_init__(self) -> None:
        convert_numpy_fields(self)
        given = [name for name, value in vars(self).items() if value is not None]
        if len(given) > 1:
            raise InputError(f"Give only one of tolerance, size, columns and fdr, got {' and '.join(given)}.")
        if self.tolerance is not None and not (
            isinstance(self.tolerance, Real) and 0 <= self.tolerance < inf
        ):
            raise InputError(
                f"tolerance must be a number of 0 or more, such as 0.01, got {self.tolerance!r}.", "tolerance"
            )
        if self.fdr is not None:
            validate_probability("fdr", self.fdr)
        if self.size is not None:
            validate_integer("size", self.size, 1, 10**6)
        if self.columns is not None:
            object.__setattr__(
                self, "columns", (self.columns,) if isinstance(self.columns, str) else tuple(self.columns)
            )

    @property
    def is_manual(self) -> bool:
        return self.size is not None or self.columns is not None or self.fdr is not None


@dataclass(frozen=True)
class SizeRule:
    """How the size was chosen: the leftmost supported point of the size curve that reaches `threshold`.

    Attributes
    ----------
    metric : the metric that decides. With `uses_explained`, it is each point's `explained`, not its score
    scores : that metric at each point of the size curve
    best_index, recommended_index : indices into the size curve. None if no point beats the baseline
    margin : the distance of `threshold` from the best score or, with `is_tolerance`, from all features' score
    standard_error : that of the paired fold differences from the best point
    """

    metric: Metric
    uses_explained: bool
    scores: tuple[float, ...]
    threshold: float
    best_index: int
    recommended_index: int | None
    margin: float
    standard_error: float
    is_tolerance: bool = False

    def get_scores(self, points: Sequence[SizeCurvePoint]) -> tuple[float, ...]:
        return tuple(point.explained if self.uses_explained else point.estimate.score for point in points)

    def get_fold_scores(self, point: SizeCurvePoint) -> tuple[float, ...]:
        """Return the deciding metric in each fold. A point of a migrated run has only its mean."""
        return (point.fold_explained if self.uses_explained else point.fold_scores) or self.get_scores(
            [point]
        )

    def describe(self) -> str:
        """Return the threshold and its origin, as a noun phrase."""
        reference = "the score of all features" if self.is_tolerance else "the best supported size"
        margin = format_score(self.margin)
        if not self.is_tolerance and isclose(self.margin, self.standard_error):
            margin = f"one standard error ({margin})"
        side = "below" if self.metric.higher_is_better else "above"
        return f"{self.metric.label} {format_score(self.threshold)}, which is {margin} {side} {reference}"


@dataclass(frozen=True)
class BaselineCurve:
    """A baseline selector's size curve, on the same folds as the recommendation.

    `selected` is its list of the recommendation's size, and `advantage` its paired gain over the
    recommendation in the deciding metric. They are empty and None if it was not scored at that size.
    """

    key: str
    points: tuple[SizeCurvePoint, ...]
    selected: tuple[str, ...] = ()
    advantage: Estimate | None = None

    @property
    def label(self) -> str:
        return BASELINES[self.key].label

    @property
    def is_clearly_better(self) -> bool:
        return self.advantage is not None and self.advantage.low > 0


@dataclass(frozen=True)
class Trend:
    """The mean outcome in a feature's bins, in ascending order, or in its levels, highest mean first.

    `target_class` is the class whose rate is the outcome. `direction` is None for a category.
    `interacts_with` is a feature with which it has only a joint effect. Missing values have the label "".
    """

    bin_labels: tuple[str, ...]
    averages: tuple[float, ...]
    row_counts: tuple[int, ...]
    target_class: str | None
    direction: Direction | None
    is_flat: bool
    interacts_with: str | None = None


@dataclass(frozen=True)
class FeatureReport:
    """One feature's results. A value that was not measured is None.

    Attributes
    ----------
    method_statistics : each method's statistics, and its selection frequency as `<method>_frequency`
    is_relevant : whether it is in the all-relevant set
    redundant_with : a selected feature that carries the same information
    worth : its importance: the held-out score lost without it
    group_worth : the held-out score lost without it and the correlated features `dropped_with`
    frequency : the fraction of folds whose subset of the selected size held it
    q_value : the lowest false discovery rate at which it is a discovery
    gain : the held-out score gained by adding it
    """

    name: str
    recommended: bool
    is_forced: bool = False
    method_statistics: dict[str, Any] = field(default_factory=dict)
    is_relevant: bool = False
    redundant_with: str | None = None
    worth: Estimate | None = None
    dropped_with: tuple[str, ...] = ()
    gain: Estimate | None = None
    trend: Trend | None = None
    reason: str = ""
    group_worth: Estimate | None = None
    frequency: float | None = None
    q_value: float | None = None


@dataclass(frozen=True)
class Reading:
    """One answer to an open question: it applies or undoes the findings."""

    label: str
    applies_findings: bool
    metric_label: str
    score: float


@dataclass(frozen=True)
class OpenQuestion:
    """A question that the data cannot decide. The first of `readings` is the one that the run used."""

    text: str
    finding_keys: tuple[str, ...]
    readings: tuple[Reading, Reading]


@dataclass(frozen=True)
class Recommendation:
    """The features to use, and the evidence. Messages hold names verbatim: render them as plain text.

    Attributes
    ----------
    selected : the minimal set, in the table's order
    relevant : the all-relevant set, or None if no method searched for it
    method : the method whose size curve is used
    check : the scores of the procedure that gave `selected`, if `is_held_out`; None if not validated
    list_score : the cross-validated score of `selected` itself, which is optimistic
    columns : a report for each feature, in the table's order
    ladder : the size curve: the held-out score of the best subset of each size, smallest first
    is_held_out : False if the features were selected manually, after the results were seen
    redundant_groups : groups of correlated features
    suspected_leaks, score_without_leaks : selected features that may leak the target, and the others' score
    open_question : the question that the result depends on, if the user has not answered it
    """

    outcome: Outcome
    choice: Choice
    selected: tuple[str, ...]
    relevant: tuple[str, ...] | None
    method: str
    check: ValidationResult | None
    columns: tuple[FeatureReport, ...]
    ladder: tuple[SizeCurvePoint, ...] = ()
    is_held_out: bool = True
    redundant_groups: tuple[tuple[str, ...], ...] = ()
    suspected_leaks: tuple[str, ...] = ()
    score_without_leaks: float | None = None
    validation_skip_reason: str = ""
    headline: str = ""
    explanation: tuple[str, ...] = ()
    size_rule: SizeRule | None = None
    baselines: tuple[BaselineCurve, ...] = ()
    list_score: float | None = None
    open_question: OpenQuestion | None = None

    @property
    def selected_point(self) -> SizeCurvePoint | None:
        """The point of the size curve whose features are `selected`, if there is one."""
        return next((point for point in self.ladder if tuple(self.names_of(point)) == self.selected), None)

    @property
    def ranked(self) -> list[FeatureReport]:
        """The selected features by importance, then the others by strength of evidence."""

        def compute_sort_key(row: FeatureReport) -> tuple[float, ...]:
            measured = row.worth or row.gain
            others = sum(value for value in row.method_statistics.values() if isinstance(value, bool | float))
            return (
                row.recommended,
                row.recommended or row.is_relevant,
                measured.score if measured else -inf,
                others,
            )

        return sorted(self.columns, key=compute_sort_key, reverse=True)

    @property
    def by_worth(self) -> list[str]:
        """`selected`, most important first."""
        return [row.name for row in self.ranked if row.recommended]

    def names_of(self, point: SizeCurvePoint) -> list[str]:
        return [self.columns[column].name for column in point.columns]
