"""The result of dependence detection."""

from dataclasses import dataclass, field
from enum import StrEnum

from featsel_core.arrays import Floats, Ints


class DependenceKind(StrEnum):
    """The dependence between rows that was detected."""

    NONE = ""
    DUPLICATES = "copies"
    CLUSTERS = "clusters"
    SERIAL_CORRELATION = "order"


@dataclass(frozen=True, eq=False)
class DependenceReport:
    """How the rows depend on each other. Arrays cover the rows that have a target and a positive weight.

    Attributes
    ----------
    kind : the dependence that changes the folds
    is_certain : False if the clusters are few or overlap, so that they may be subpopulations or local signal
    groups : a code for each row; rows with equal codes stay in one fold
    times : the detected order of the rows
    time_column : the date column that gives `times`, or None for the file order
    series : each row's time series, if relations between the series' levels are spurious
    synthetic_rows : the indices of the rows that interpolate two others, which are dropped
    random_score, held_out_score : for clusters, the target agreement of nearest neighbors (0 is chance, 1 is
        perfect) among all rows, and with each row's own cluster held out
    """

    kind: DependenceKind = DependenceKind.NONE
    is_certain: bool = True
    groups: Ints | None = field(default=None, repr=False)
    times: Floats | None = field(default=None, repr=False)
    time_column: str | None = None
    series: Ints | None = field(default=None, repr=False)
    synthetic_rows: Ints | None = field(default=None, repr=False)
    random_score: float | None = None
    held_out_score: float | None = None
