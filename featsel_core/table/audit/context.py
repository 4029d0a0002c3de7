"""The column profiles and the row sample that the audit's detectors share."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from featsel_core.arrays import Floats, Ints
from featsel_core.table.plan.profiles import ColumnProfile, profile_columns, split_numeric_blocks, to_floats
from featsel_core.table.table import Table

MAX_ROWS = 10_000
MAX_CELLS = 4_000_000
# With fewer rows, spurious patterns are too probable to report.
MIN_ROWS = 20


@dataclass(frozen=True, eq=False)
class AuditContext:
    """The detectors' input. `values[column, row]` is a shuffled sample of the rows with a target."""

    frame: pd.DataFrame
    profiles: Mapping[str, ColumnProfile]
    target: str
    is_classification: bool
    names: list[str]
    column_index: dict[str, int]
    values: Floats

    def get_sample(self, name: str) -> Floats:
        return self.values[self.column_index[name]]


def build_audit_context(
    table: Table, target: str, is_classification: bool, rows: Ints | None = None
) -> AuditContext:
    """Build the context from a sample of `rows`, by default all rows with a target."""
    frame = table.frame
    rows = np.flatnonzero(frame[target].notna()) if rows is None else rows
    sample_size = min(len(rows), MAX_ROWS, max(1000, MAX_CELLS // frame.shape[1]))
    rows = np.random.default_rng(0).choice(rows, sample_size, replace=False)
    names = frame.columns.tolist()
    column_index = {name: index for index, name in enumerate(names)}
    return AuditContext(
        frame,
        profile_columns(table),
        target,
        is_classification,
        names,
        column_index,
        encode_frame(frame.take(rows)),
    )


def encode_frame(frame: pd.DataFrame) -> Floats:
    """Encode `frame` as a float array indexed [column, row]."""
    values = np.empty(frame.shape[::-1])
    is_numeric = np.zeros(frame.shape[1], dtype=bool)
    for indices in split_numeric_blocks(frame):
        values[indices], is_numeric[indices] = frame.iloc[:, indices].to_numpy(dtype=np.float64).T, True
    others = np.flatnonzero(~is_numeric)
    for index, (_, column) in zip(others, frame.iloc[:, others].items(), strict=True):
        values[index] = to_floats(column)
    return values


def is_equal_or_both_nan(left: Floats, right: Floats) -> np.ndarray:
    return (left == right) | (np.isnan(left) & np.isnan(right))
