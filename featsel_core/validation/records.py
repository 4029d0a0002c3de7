"""The results of nested cross-validation. They hold none of the table's values."""

from dataclasses import dataclass, field
from enum import StrEnum

from featsel_core.arrays import Floats
from featsel_core.dataset.subsets import Subset
from featsel_core.metrics.registry import Metric


class Grouping(StrEnum):
    NONE = ""
    EXPLICIT = "given"
    DUPLICATES = "copies"
    CLUSTERS = "clusters"


@dataclass(frozen=True)
class Estimate:
    """A mean over outer folds, with its standard error and 95% interval."""

    score: float
    standard_error: float
    low: float
    high: float


@dataclass(frozen=True)
class LabelScores:
    """Scores of the predicted labels. For a binary target, `threshold` is tuned inside each fold."""

    f1: float
    precision: float
    recall: float
    threshold: float | None


@dataclass(frozen=True)
class SizeCurvePoint:
    """The held-out score of a method's best subset within `limit`, a feature count or a cost.

    `explained` is the fraction of variation explained. `columns` is that subset on the whole table, and
    `cost` is its cost; only the points of a `Recommendation` and of a baseline have these two. Each fold's
    values and subset are kept, except in a migrated run. `is_supported` is false if a feature in `columns`
    has no evidence of its own.
    """

    limit: float
    estimate: Estimate
    explained: float
    labels: LabelScores | None = None
    columns: tuple[int, ...] = ()
    cost: float | None = None
    fold_scores: tuple[float, ...] = ()
    fold_explained: tuple[float, ...] = ()
    fold_subsets: tuple[Subset, ...] = ()
    is_supported: bool = True

    @property
    def size(self) -> int:
        return len(self.columns) or int(self.limit)


@dataclass(frozen=True)
class NaiveScores:
    """The scores of repeating the previous actual value, and the one from a `season` earlier.

    `seasonal` is None if no season fits twice in the table. In a panel, each series repeats its own values.
    """

    last_value: float
    seasonal: float | None
    season: str
    is_panel: bool


@dataclass(frozen=True, eq=False)
class ValidationResult:
    """The nested cross-validation result of one selection method.

    Attributes
    ----------
    model : the evaluation model, which scored every subset on the same folds
    dummy_score : the score of the forced features alone or, without any, of the dummy baseline
    top_columns_score, lasso_score : the scores of as many features from a univariate F-test and the lasso
    frequency : the fraction of folds that selected each feature
    stability : 1 if all folds agree, 0 for random selection, and NaN if every fold selected none or all
    curve : the held-out score after each generation, in the search's metric
    by_size : the size curve, which only the first method of a run has
    baseline_curves : the size curve of each baseline selector, by key, on the same folds
    is_forward : whether every fold's test rows are later than its training rows
    naive_scores : with forward folds, the naive forecasts' scores on the same test rows
    grouping : which rows were kept in the same fold
    """

    method: str
    names: tuple[str, ...]
    metric: Metric
    model: str
    held_out: Estimate
    labels: LabelScores | None
    all_columns_score: float
    all_columns_explained: float
    dummy_score: float
    top_columns_score: float
    lasso_score: float
    p_value: float
    has_signal: bool
    frequency: Floats
    stability: float
    mean_size: float
    fold_scores: tuple[float, ...]
    curve: tuple[float, ...]
    by_size: tuple[SizeCurvePoint, ...]
    folds: int
    repeats: int
    is_forward: bool
    grouping: Grouping
    baseline_curves: dict[str, tuple[SizeCurvePoint, ...]] = field(default_factory=dict)
    naive_scores: NaiveScores | None = None

    @property
    def score(self) -> float:
        return self.held_out.score

    @property
    def interval(self) -> tuple[float, float]:
        return self.held_out.low, self.held_out.high

    def compute_loss(self, point: SizeCurvePoint) -> float:
        """Return how much worse `point` scores than all features. It is negative if it scores better."""
        return self.metric.sign * (self.all_columns_score - point.estimate.score)
