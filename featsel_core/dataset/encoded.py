"""The encoded dataset that searches run on: a numeric matrix, a target and per-row metadata."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from featsel_core.arrays import Floats, Ints
from featsel_core.dataset.costs import CostConstraints
from featsel_core.dataset.dependence_report import DependenceKind, DependenceReport
from featsel_core.dataset.target import Target

MAX_BLOCK_CELLS = 2_000_000
MAX_ONE_HOT_CATEGORIES = 50


def compute_effective_size(weights: Floats) -> float:
    """Return Kish's effective sample size for `weights`."""
    return float(weights.sum() ** 2 / (weights**2).sum())


@dataclass(frozen=True, eq=False)
class EncodedDataset:
    """Encoded features and target. The encoding fits no statistic, so any row can be held out.

    `X` is the whole table, with NaN for a missing number and an integer code for each category (0 is
    missing). `category_counts` is 0 for a numeric feature. `rows` indexes this dataset's rows in `X`, so
    that taking a fold does not copy `X`. The other per-row arrays are aligned with `rows`.

    `groups` and `times` can be inferred rather than given: `dependence_report` holds what was detected.
    `series` assigns drifting rows to their time series. `source` is the table that the caller passed.
    """

    names: tuple[str, ...]
    X: Floats
    category_counts: Ints
    rows: Ints
    target: Target
    weights: Floats
    groups: Ints | None = None
    times: Floats | None = None
    series: Ints | None = None
    forced: tuple[int, ...] = ()
    missing_target_count: int = 0
    has_explicit_groups: bool = False
    constraints: CostConstraints = field(default_factory=CostConstraints)
    dependence_report: DependenceReport = field(default_factory=DependenceReport)
    source: Any = field(default=None, repr=False)
    source_indices: Ints | None = field(default=None, repr=False)

    @property
    def dependence(self) -> DependenceKind:
        return self.dependence_report.kind

    @property
    def synthetic_row_count(self) -> int:
        """The number of rows that were dropped as interpolations of two others."""
        rows = self.dependence_report.synthetic_rows
        return 0 if rows is None else len(rows)

    @property
    def source_rows(self) -> Ints:
        """Each row's index in `source`. Once `X` is a copy, `source_indices` maps its rows back."""
        return self.rows if self.source_indices is None else self.source_indices[self.rows]

    @property
    def n_rows(self) -> int:
        return len(self.rows)

    @property
    def effective_size(self) -> float:
        """The effective sample size under the user's sample weights."""
        return compute_effective_size(self.weights / self.target.weights)

    @property
    def n_features(self) -> int:
        return len(self.names)

    @property
    def encoded_width(self) -> int:
        """The approximate number of design matrix columns after one-hot encoding."""
        counts = self.category_counts
        return int(np.where(counts > MAX_ONE_HOT_CATEGORIES, 1, np.maximum(counts, 1)).sum())

    def take_rows(self, rows: Ints) -> "EncodedDataset":
        return replace(
            self,
            rows=self.rows[rows],
            target=self.target.take_rows(rows),
            weights=self.weights[rows],
            groups=None if self.groups is None else self.groups[rows],
            times=None if self.times is None else self.times[rows],
            series=None if self.series is None else self.series[rows],
        )

    def take_columns(self, columns: Ints) -> "EncodedDataset":
        """Return a dataset with the same rows and only `columns`."""
        return replace(
            self,
            names=tuple(self.names[column] for column in columns),
            X=self.get_columns(columns).T,
            category_counts=self.category_counts[columns],
            rows=np.arange(self.n_rows),
            constraints=CostConstraints(),
            source_indices=self.source_rows,
            forced=tuple(np.flatnonzero(np.isin(columns, self.forced)).tolist()),
        )

    def get_columns(self, columns: Ints) -> Floats:
        """Return a float64 copy of `columns`, indexed [column, row]."""
        return np.ascontiguousarray(self.X.T[np.ix_(columns, self.rows)], dtype=np.float64)

    def iter_column_blocks(self, columns: Ints) -> Iterator[Ints]:
        """Split `columns` into blocks of at most MAX_BLOCK_CELLS values, or of one column."""
        step = max(1, MAX_BLOCK_CELLS // self.n_rows)
        return (columns[start : start + step] for start in range(0, len(columns), step))
