"""Summary statistics of each column, for the roles table and the audit."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import Literal
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from featsel_core.arrays import Floats, Ints
from featsel_core.table.limits import create_workers
from featsel_core.table.plan.calendar import read_column
from featsel_core.table.plan.preparation import prepare_column
from featsel_core.table.plan.records import Plan
from featsel_core.table.table import Table

Kind = Literal["number", "category", "boolean", "date", "text"]
HISTOGRAM_BINS = 12
CELLS_PER_BLOCK = 2_000_000


@dataclass(frozen=True)
class ColumnProfile:
    """Summary statistics of one column.

    `histogram` counts equal-width bins from `low` to `high`, or the most frequent labels, `top_labels`.
    """

    name: str
    kind: Kind
    missing_fraction: float
    distinct_count: int
    non_missing_count: int
    histogram: tuple[int, ...]
    top_labels: tuple[str, ...] = ()
    low: float | None = None
    high: float | None = None
    is_integer: bool = False


_PROFILE_CACHE: WeakKeyDictionary[Table, Mapping[str, ColumnProfile]] = WeakKeyDictionary()
_PREPARED_TABLE_CACHE: WeakKeyDictionary[Table, tuple[object, Table]] = WeakKeyDictionary()


def profile_columns(table: Table) -> Mapping[str, ColumnProfile]:
    """Return each column's profile by name, in file order. The result is cached per table."""
    if table not in _PROFILE_CACHE:
        frame = table.frame
        # Non-numeric columns are the slowest, so they are scheduled first.
        blocks = [np.array([index]) for index, dtype in enumerate(frame.dtypes) if dtype.kind not in "iuf"]
        parts = create_workers(len(frame)).map(
            lambda block: _profile_block(frame, block), blocks + split_numeric_blocks(frame)
        )
        profiles = {column.name: column for part in parts for column in part}
        _PROFILE_CACHE[table] = MappingProxyType({name: profiles[name] for name in frame.columns.tolist()})
    return _PROFILE_CACHE[table]


def prepare_table(table: Table, plan: Plan) -> Table:
    """Return `table` with the plan's type overrides and missing codes applied to its values."""
    # The task decides how target labels are used, so a category override leaves the target unchanged.
    kinds = {name: kind for name, kind in plan.kinds.items() if name != plan.target or kind == "number"}
    if not (kinds or plan.missing_codes):
        return table
    cache_key, planned = _PREPARED_TABLE_CACHE.get(table, (None, table))
    if cache_key != (kinds, plan.missing_codes):
        frame, feature_plan = table.frame.copy(deep=False), replace(plan, target="", kinds=kinds)
        for name in {*kinds, *plan.missing_codes} - plan.calendar.keys():
            frame[name] = prepare_column(table, feature_plan, name)
        planned = replace(table, frame=frame)
        _PREPARED_TABLE_CACHE[table] = (kinds, plan.missing_codes), planned
    return planned


def profile_plan_columns(
    table: Table, plan: Plan | None, is_prepared: bool = False
) -> Mapping[str, ColumnProfile]:
    """Return the profiles of the table's columns, followed by those of the plan's calendar features.

    If `is_prepared`, the plan's type overrides and missing codes are applied first.
    """
    calendar = [read_column(table, plan, name) for name in plan.calendar] if plan else []
    derived = {profile.name: profile for profile in map(_profile_non_numeric_column, calendar)}
    return {**profile_columns(prepare_table(table, plan) if plan and is_prepared else table), **derived}


def count_masked_cells(table: Table, plan: Plan) -> dict[str, int]:
    """Count the cells that the plan converts to missing, for each column that has any."""
    planned = prepare_table(table, plan).frame
    changed = (name for name in planned.columns if name in plan.kinds or name in plan.missing_codes)
    counts = {name: int(table.frame[name].count() - planned[name].count()) for name in changed}
    return {name: count for name, count in counts.items() if count}


def split_numeric_blocks(frame: pd.DataFrame) -> list[Ints]:
    """Split the indices of the numeric columns into blocks of about CELLS_PER_BLOCK cells."""
    indices = np.flatnonzero([dtype.kind in "iuf" for dtype in frame.dtypes])
    step = max(1, CELLS_PER_BLOCK // len(frame))
    return [indices[start : start + step] for start in range(0, len(indices), step)]


def _profile_block(frame: pd.DataFrame, indices: Ints) -> list[ColumnProfile]:
    first = frame.iloc[:, indices[0]]
    return (
        _profile_numeric_columns(frame.iloc[:, indices])
        if first.dtype.kind in "iuf"
        else [_profile_non_numeric_column(first)]
    )


def _profile_numeric_columns(part: pd.DataFrame) -> list[ColumnProfile]:
    block = np.require(part.to_numpy(dtype=np.float64, copy=True).T, requirements="C")
    block.sort()
    return [
        _profile_sorted_values(name, "number", row)
        for name, row in zip(part.columns.tolist(), block, strict=True)
    ]


def to_floats(column: pd.Series) -> Floats:
    """Convert `column` to floats: dates to Unix seconds, categories to codes, missing to NaN."""
    if column.dtype.kind == "M":
        return (column.to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    if column.dtype.kind in "iufb":
        return column.to_numpy(dtype=np.float64, na_value=np.nan)
    codes = column.array.codes if isinstance(column.dtype, pd.CategoricalDtype) else pd.factorize(column)[0]
    return np.where(codes < 0, np.nan, codes)


def _profile_sorted_values(name: str, kind: Kind, sorted_values: Floats) -> ColumnProfile:
    present = sorted_values[: sorted_values.searchsorted(np.inf, "right")]
    missing_fraction = 1 - len(present) / len(sorted_values)
    distinct_count = int(np.count_nonzero(present[1:] != present[:-1])) + bool(present.size)
    finite = present[present.searchsorted(-np.inf, "right") : present.searchsorted(np.inf)]
    if not finite.size:
        return ColumnProfile(name, kind, missing_fraction, distinct_count, len(present), ())
    low, high = float(finite[0]), float(finite[-1])
    is_integer = low.is_integer() and high.is_integer() and bool((np.rint(finite) == finite).all())
    bins = int(min(HISTOGRAM_BINS, high - low + 1)) if is_integer else HISTOGRAM_BINS
    steps = np.arange(bins) / bins
    starts = [*finite.searchsorted(low * (1 - steps) + high * steps).tolist()[1:], len(finite)]
    counts = tuple(end - start for start, end in zip([0, *starts], starts, strict=False))
    return ColumnProfile(
        name, kind, missing_fraction, distinct_count, len(present), counts, (), low, high, is_integer
    )


def _profile_non_numeric_column(column: pd.Series) -> ColumnProfile:
    name = str(column.name)
    if column.dtype.kind == "M":
        return _profile_sorted_values(name, "date", np.sort(to_floats(column)))
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes, labels = column.array.codes, column.array.categories
    else:
        codes, labels = pd.factorize(column)
    counts = np.bincount(codes.astype(np.intp) + 1, minlength=len(labels) + 1)[1:]
    non_missing_count = int(counts.sum())
    top = np.argsort(-counts, kind="stable")[:HISTOGRAM_BINS]
    mostly_unique = len(labels) > max(20, non_missing_count // 2)
    kind: Kind = "boolean" if column.dtype.kind == "b" else "text" if mostly_unique else "category"
    top_labels = tuple(
        str(label) for label in (labels.to_numpy()[top] if labels.dtype == object else labels[top])
    )
    return ColumnProfile(
        name,
        kind,
        1 - non_missing_count / len(column),
        len(labels),
        non_missing_count,
        tuple(counts[top].tolist()),
        top_labels,
    )
