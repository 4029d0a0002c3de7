"""Encode a survival target as one column of intervals: [t, t] for an event, and [t, ∞] if censored."""

import re
from typing import Any

import numpy as np
import pandas as pd

from featsel_core.arrays import Bools, Floats
from featsel_core.dataset.labels import find_label_index, infer_positive_index
from featsel_core.errors import InputError

# In an indicator with such a name, 1 means that the row is censored.
_CENSORING_NAME_PATTERN = re.compile(r"censored|cnsr|alive|survived", re.IGNORECASE)
# An indicator named "cens" or "censor" is coded either way in published datasets.
_AMBIGUOUS_NAME_PATTERN = re.compile(r"(?<![a-z])cens", re.IGNORECASE)
MAX_STATUS_VALUES = 4


def convert_structured_target(y: Any) -> Any:
    """Convert a structured array of an event indicator and a duration to a column of intervals.

    The two fields can be in either order. Any other `y` is returned unchanged.
    """
    if not isinstance(y, np.ndarray) or y.dtype.names is None:
        return y
    if len(y.dtype.names) != 2 or y.ndim != 1 or any(y.dtype[name].shape for name in y.dtype.names):
        raise InputError(
            "y must be a 1-dimensional structured array with two fields, the event indicator and the "
            f"duration, got shape {y.shape} and fields {y.dtype.names}.",
            "y",
        )
    fields = [pd.Series(y[name], name=name).infer_objects() for name in y.dtype.names]
    indicators, durations = sorted(fields, key=lambda field: (field.dtype.kind != "b", field.nunique()))
    if (value_count := indicators.nunique()) > 2:
        raise InputError(
            f"'{indicators.name}' has {value_count:,} distinct values, but an event indicator has two: event "
            "and censored. Recode it.",
            "y",
        )
    # In a boolean field True is the event, regardless of the field's name.
    return encode_event_times(durations, indicators, True if indicators.dtype.kind == "b" else None)


def encode_event_times(durations: pd.Series, indicators: pd.Series, event: Any = None) -> pd.Series:
    """Encode a survival target for `build_target`. A row is missing if either input is missing.

    Parameters
    ----------
    durations : the follow-up time of each row
    indicators : each row's status. Every label but `event` denotes censoring
    event : the label of the event. None uses `resolve_event_label`.

    Examples
    --------
    >>> encode_event_times(pd.Series([3, 8]), pd.Series(["dead", "alive"])).tolist()
    [Interval(3.0, 3.0, closed='both'), Interval(8.0, inf, closed='both')]
    """
    starts = _validate_durations(durations)
    event = resolve_event_label(durations, indicators, event)
    is_event = (indicators == event).to_numpy(dtype=bool, na_value=False)
    starts[indicators.isna().to_numpy()] = np.nan
    ends = np.where(is_event | np.isnan(starts), starts, np.inf)
    return pd.Series(pd.arrays.IntervalArray.from_arrays(starts, ends, closed="both"), name=durations.name)


def resolve_event_label(durations: pd.Series, indicators: pd.Series, requested: Any = None) -> Any:
    """Return the label in `indicators` that denotes the event.

    Unless `requested`, it is inferred from the label text, the column name or the shorter mean duration.
    """
    labels = pd.factorize(indicators, sort=True)[1].tolist()
    name = str(indicators.name)
    if not 1 <= len(labels) <= MAX_STATUS_VALUES:
        raise InputError(
            f"'{name}' has {len(labels):,} distinct values, but an event indicator has two, event and "
            f"censored, or up to {MAX_STATUS_VALUES} with competing events. Choose another column."
        )
    if requested is not None:
        index = find_label_index(requested, labels)
        if index is None:
            label_list = " and ".join(f"'{label}'" for label in labels)
            raise InputError(
                f"No row of '{name}' is '{requested}', so there is no event. It holds {label_list}."
            )
        return labels[index]
    if len(labels) == 1:
        if infer_positive_index([labels[0], "?"]) == 1 or labels[0] == 0:
            raise InputError(f"Every row of '{name}' is '{labels[0]}', so there is no event to predict.")
        return labels[0]
    if len(labels) > 2:
        return _infer_main_event(durations, indicators, labels)
    index = infer_positive_index(labels)
    is_numeric = not any(isinstance(label, str) and not label.isdecimal() for label in labels)
    is_boolean = is_numeric or str(labels[1]).casefold() in ("yes", "y", "true", "t")
    if is_boolean and _CENSORING_NAME_PATTERN.search(name):
        return labels[0]
    if (is_boolean and _AMBIGUOUS_NAME_PATTERN.search(name)) or (index is None and not is_numeric):
        times = pd.Series(_validate_durations(durations), index=indicators.index)
        return min(labels, key=lambda label: times[indicators.isin([label])].mean())
    return labels[1 if index is None else index]


def _infer_main_event(durations: pd.Series, indicators: pd.Series, labels: list[Any]) -> Any:
    """Return the most frequent label that names an event, or else that does not denote censoring.

    Censoring is the label 0, or else the label with the longest mean duration.
    """
    times = pd.Series(_validate_durations(durations), index=indicators.index)
    censored = 0 if 0 in labels else max(labels, key=lambda label: times[indicators.isin([label])].mean())
    events = [label for label in labels if infer_positive_index([label, "?"]) == 0]
    events = events or [label for label in labels if label != censored]
    return max(events, key=lambda label: indicators.isin([label]).sum())


def _validate_durations(durations: pd.Series) -> Floats:
    if durations.dtype.kind == "m":
        durations = durations / pd.Timedelta(days=1)
    if durations.dtype.kind not in "iuf":
        raise InputError(
            f"A survival time must be numeric, such as days or months, but '{durations.name}' does not "
            "hold numbers. Choose the duration as the target."
        )
    times = durations.to_numpy(dtype=np.float64, na_value=np.nan, copy=True)
    is_invalid = (times < 0) | np.isinf(times)
    if is_invalid.any():
        raise InputError(
            f"'{durations.name}' holds {times[is_invalid][0]:g}, which is not a duration. Correct it, or "
            "leave the cell blank."
        )
    return times


def decode_event_times(column: pd.Series) -> tuple[Floats, Bools] | None:
    """Invert `encode_event_times`: return (durations, events), or None for any other column."""
    if not isinstance(column.dtype, pd.IntervalDtype) or column.dtype.closed != "both":
        return None
    starts, ends = column.array.left.to_numpy(), column.array.right.to_numpy()
    return (starts, starts == ends) if ((starts == ends) | (ends == np.inf)).all() else None


def estimate_cumulative_hazard(
    durations: Floats, events: Bools | Floats, risks: Floats | None = None
) -> Floats:
    """Return the baseline cumulative hazard at each row's duration.

    This is the Nelson–Aalen estimator, or Breslow's if relative `risks` are given.
    """
    time_indices = np.unique(durations, return_inverse=True)[1]
    at_risk = np.bincount(time_indices, risks)[::-1].cumsum()[::-1]
    return (np.bincount(time_indices, events) / at_risk).cumsum()[time_indices]
