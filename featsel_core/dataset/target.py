"""Encode the target, and infer its task, its classes and its positive class."""

from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd

from featsel_core.arrays import Bools, Floats, Ints
from featsel_core.dataset.labels import find_label_index, infer_positive_index
from featsel_core.dataset.survival import decode_event_times, estimate_cumulative_hazard
from featsel_core.errors import InputError

Task = Literal["classification", "regression", "survival"]
MAX_CLASSES = 200
# A class is rare below this fraction of the mean class size: 15% of the rows for two classes.
IMBALANCE_THRESHOLD = 0.3
# A row censored before the first event has no exposure, but the kernels need a positive weight.
MIN_EXPOSURE = 0.001


@dataclass(frozen=True, eq=False)
class Target:
    """An encoded target. `values` are indices into `classes`, or the numbers of a regression.

    For survival they are δ ÷ (δ + Λ), with δ the event indicator and Λ the cumulative hazard at the row's
    time, and each row has weight δ + Λ. Among rows with hazard ratio θ, the weighted mean is θ ÷ (1 + θ)
    under any censoring rate. So a weighted regression learns the risk, and not the censoring.
    """

    task: Task
    values: Floats
    classes: tuple[Any, ...] = ()
    positive_index: int = 0
    durations: Floats | None = None
    events: Bools | None = None
    exposures: Floats | None = None

    @property
    def is_survival(self) -> bool:
        return self.task == "survival"

    @property
    def weights(self) -> Floats:
        """The factor by which the target multiplies the sample weights."""
        return np.ones(len(self.values)) if self.exposures is None else self.exposures

    @property
    def is_classification(self) -> bool:
        return self.task == "classification"

    @property
    def is_multiclass(self) -> bool:
        return len(self.classes) > 2

    @property
    def outputs(self) -> Floats:
        """The model's outputs, indexed [output, row]: `values`, or one-hot classes if multiclass."""
        if self.is_multiclass:
            return (self.values == np.arange(len(self.classes))[:, None]).astype(np.float64)
        return self.values[None]

    @property
    def strata(self) -> Ints:
        """The labels by which folds and subsamples are stratified."""
        if self.events is not None:
            return self.events.astype(np.intp)
        return self.codes if self.is_classification else np.zeros(len(self.values), np.intp)

    @property
    def positive(self) -> Any:
        """The positive class for F1, recall and precision, or None unless the target is binary."""
        return self.classes[self.positive_index] if len(self.classes) == 2 else None

    @property
    def codes(self) -> Ints:
        return self.values.astype(np.intp)

    @property
    def class_counts(self) -> Ints:
        return np.bincount(self.codes, minlength=len(self.classes))

    @property
    def is_imbalanced(self) -> bool:
        if not self.is_classification:
            return False
        return bool(self.class_counts.min() < IMBALANCE_THRESHOLD * len(self.values) / len(self.classes))

    def decode_values(self) -> Any:
        """Return the original labels or numbers. For survival, return `values`, for a regressor."""
        return np.array(self.classes)[self.codes] if self.is_classification else self.values

    def take_rows(self, rows: Ints) -> "Target":
        per_row: dict[str, Any] = {
            name: array[rows] for name, array in vars(self).items() if isinstance(array, np.ndarray)
        }
        return replace(self, **per_row)

    def balance_weights(self, weights: Floats) -> Floats:
        """Rescale row weights so that every class carries the same total."""
        totals = np.bincount(self.codes, weights)
        class_total = weights.sum() / np.count_nonzero(totals)
        return weights * class_total / np.where(totals > 0, totals, 1)[self.codes]


def is_missing(y: pd.Series) -> pd.Series:
    if pd.api.types.is_numeric_dtype(y) or isinstance(y.dtype, pd.IntervalDtype):
        return y.isna()
    blank_labels = [label for label in y.dropna().unique() if isinstance(label, str) and not label.strip()]
    return y.isna() | y.isin(blank_labels)


def build_target(y: Any, task: Task | None = None, positive: Any = None) -> Target:
    """Encode the non-missing values of `y`. Infer `task` and `positive` unless they are given."""
    column = pd.Series(y)
    column = column[~is_missing(column)].infer_objects()
    if column.empty:
        raise InputError(
            "The target is blank in every row. Choose a column that holds what you want to predict."
        )
    if task not in (None, *get_args(Task)):
        raise InputError(f"task must be classification, regression or survival, got {task!r}.", "task")
    if survival_data := decode_event_times(column):
        return _build_survival_target(*survival_data, task)
    if task == "survival":
        raise InputError(
            "A survival target needs an event indicator as well as a duration. Name the event column, or "
            "pass y as a structured array of both."
        )
    if pd.api.types.is_float_dtype(column) and np.isinf(column).any():
        raise InputError(
            "The target holds infinite values. Replace them with numbers, or leave the cells blank."
        )
    counts = column.value_counts()
    counts = counts[counts > 0]
    if len(counts) == 1:
        raise InputError(
            f"The target has only one value ('{counts.index[0]}'), so there is one class and nothing to "
            "predict. Choose a column whose values differ."
        )
    if task == "regression" or (task is None and _is_regression_target(column, counts)):
        return _build_regression_target(column)
    return _build_classification_target(column, positive)


def _is_regression_target(column: pd.Series, counts: pd.Series) -> bool:
    if not pd.api.types.is_numeric_dtype(column) or len(counts) == 2:
        return False
    values = counts.index.to_numpy(dtype=float)
    if (values != np.round(values)).any() or counts.mean() < 5:
        return True
    if len(values) <= 5:
        return False
    # Counts and ratings are unimodal with thin tails. Class codes are uniform or multimodal.
    histogram = counts.sort_index().to_numpy()
    # The envelope is the smallest unimodal histogram that covers this one.
    envelope = np.minimum(np.maximum.accumulate(histogram), np.maximum.accumulate(histogram[::-1])[::-1])
    is_multimodal = ((envelope > 2 * histogram) & (envelope > histogram + 4 * np.sqrt(envelope))).any()
    has_enough_rows = counts.min() >= max(5, 0 if is_multimodal and len(values) <= 10 else counts.mean() / 10)
    is_consecutive = values.min() in (0, 1) and np.ptp(values) == len(values) - 1
    return not (has_enough_rows and len(values) <= (30 if is_consecutive else 10))


def _build_regression_target(column: pd.Series) -> Target:
    numbers = pd.to_numeric(column.astype(object), errors="coerce")
    if numbers.isna().any():
        raise InputError(
            f"The target holds '{column[numbers.isna()].iloc[0]}', which is not a number. "
            "Set the task to classification, or choose a numeric column."
        )
    return Target("regression", numbers.to_numpy(dtype=np.float64, copy=True))


def _build_survival_target(durations: Floats, events: Bools, task: Task | None) -> Target:
    """Build a survival target. `task` can be "regression", because a regressor can fit it."""
    if task == "classification":
        raise InputError("A survival target has no classes. Use a regressor, or leave the task unset.")
    if events.sum() < 2 or np.ptp(durations) == 0:
        cause = "every row has the same duration" if events.sum() > 1 else "fewer than two rows had the event"
        raise InputError(f"Invalid survival target: {cause}. Check the duration and the event indicator.")
    exposures = np.maximum(events + estimate_cumulative_hazard(durations, events), MIN_EXPOSURE)
    return Target("survival", events / exposures, durations=durations, events=events, exposures=exposures)


def _build_classification_target(column: pd.Series, positive: Any) -> Target:
    codes, labels = pd.factorize(column, sort=True)
    classes = tuple(labels.tolist())
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"The target has {len(classes):,} different values, and the limit is {MAX_CLASSES} classes. "
            "Set the task to regression if it is numeric, merge classes, or choose another column."
        )
    positive_index = (
        infer_positive_index(classes) if positive is None else find_label_index(positive, classes)
    )
    if positive_index is None:
        if positive is not None:
            label_list = ", ".join(f"'{label}'" for label in classes[:10])
            raise InputError(
                f"The positive class '{positive}' is not in the target. Choose one of {label_list}."
            )
        positive_index = len(classes) - 1 - int(np.bincount(codes)[::-1].argmin())
    return Target("classification", codes.astype(np.float64), classes, positive_index)
