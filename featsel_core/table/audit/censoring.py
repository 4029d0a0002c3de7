"""Measure from the values alone whether a status column censors a duration."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from featsel_core.arrays import Bools, Floats


@dataclass(frozen=True)
class CensoringEvidence:
    """The shape of the durations of the events and of the other rows.

    Attributes
    ----------
    has_end_of_follow_up : most other rows share the maximum duration, and the events lie below it
    starts_at_origin : events occur soon after time 0, without a point mass at the minimum
    later_probability : the probability that an event's duration exceeds another row's
    has_staggered_entry : the events decay from time 0, and the other rows spread evenly over the whole range
    """

    has_end_of_follow_up: bool
    starts_at_origin: bool
    later_probability: float
    has_staggered_entry: bool


def measure_censoring(durations: Floats, is_event: Bools) -> CensoringEvidence:
    """Compare the two sides of `is_event`. Neither may be empty, and `durations` has no missing value."""
    events, others = durations[is_event], durations[~is_event]
    ranks = pd.Series(durations).rank().to_numpy()
    later_probability = (ranks[is_event].mean() - (len(events) + 1) / 2) / len(others)
    is_at_minimum, end = durations == durations.min(), durations.max()
    starts_at_origin = bool(events.min() <= np.median(durations) / 3 and is_at_minimum.mean() < 0.2)
    has_enough_rows = min(len(events), len(others)) >= 10 and len(np.unique(events)) >= 10
    has_end = has_enough_rows and (others == end).mean() >= 0.5 and (events == end).mean() <= 0.05
    low, median, high = np.quantile(others, [0.05, 0.5, 0.95])
    has_staggered_entry = (
        has_enough_rows
        and later_probability < 0.2
        and low < median / 3
        and high < 2.5 * median
        and np.quantile(events, 0.95) > 3 * np.median(events)
    )
    return CensoringEvidence(
        bool(has_end and starts_at_origin),
        starts_at_origin,
        float(later_probability),
        bool(has_staggered_entry and starts_at_origin),
    )
