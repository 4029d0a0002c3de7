"""Calendar features: candidates that are derived from a date column and listed in `Plan.calendar`."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from featsel_core.arrays import Ints
from featsel_core.errors import InputError
from featsel_core.table.limits import MAX_COLUMNS
from featsel_core.table.plan.records import CalendarPart, FindingKind, Plan, Role
from featsel_core.table.table import Table


class _Cycle(NamedTuple):
    """A cycle of NumPy time `unit`s, one for each of `labels`. The Unix epoch has index `offset`."""

    unit: str
    offset: int
    labels: list[str]


_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_MONTHS = "January February March April May June July August September October November December"
_CYCLES: dict[CalendarPart, _Cycle] = {
    "hour": _Cycle("h", 0, [f"{hour:02}" for hour in range(24)]),
    "day of week": _Cycle("D", 3, _DAYS.split()),
    "month": _Cycle("M", 0, _MONTHS.split()),
}


def _count_units(dates: pd.Series, cycle: _Cycle) -> Ints:
    return dates.to_numpy().astype(f"datetime64[{cycle.unit}]").astype(np.int64) + cycle.offset


def extract_calendar_part(dates: pd.Series, part: CalendarPart) -> pd.Series:
    """Return `part` of each date as a category. A missing date gives a missing value."""
    cycle = _CYCLES[part]
    codes = np.where(dates.isna(), -1, _count_units(dates, cycle) % len(cycle.labels))
    return pd.Series(pd.Categorical.from_codes(codes, pd.Index(cycle.labels))).cat.remove_unused_categories()


def _varies_and_recurs(dates: pd.Series, cycle: _Cycle) -> bool:
    """Return whether the value varies within a cycle, and the average value occurs in two cycles."""
    units = pd.unique(_count_units(dates.dropna(), cycle))
    cycle_count, value_count = (len(pd.unique(values)) for values in np.divmod(units, len(cycle.labels)))
    return len(units) > cycle_count and len(units) >= 2 * value_count


def add_calendar_features(table: Table, plan: Plan) -> Plan:
    """Append the calendar features of each date column to `plan`.

    They are excluded if the date is, or if they would inherit missing values that may leak the target.
    """
    leaks = {
        name for finding in plan.findings if finding.kind == FindingKind.LEAK for name in finding.columns
    }
    roles, calendar = dict(plan.roles), dict(plan.calendar)
    for column, dtype in zip(table.frame.columns.tolist(), table.frame.dtypes, strict=True):
        if dtype.kind != "M" or column == plan.target:
            continue
        has_leak = column in leaks and table.frame[column].hasnans
        role: Role = "left out" if roles[column] == "left out" or has_leak else "candidate"
        for part, cycle in _CYCLES.items():
            name = f"{column} ({part})"
            if (
                name not in roles
                and len(roles) < MAX_COLUMNS
                and _varies_and_recurs(table.frame[column], cycle)
            ):
                roles[name], calendar[name] = role, (column, part)
    return replace(plan, roles=roles, calendar=calendar)


def append_calendar_columns(table: Table, plan: Plan) -> pd.DataFrame:
    """Return the table's frame followed by the plan's calendar features."""
    return table.frame.assign(**{name: read_column(table, plan, name) for name in plan.calendar})


def read_column(table: Table, plan: Plan, name: str) -> pd.Series:
    """Return the table's column `name`, or derive it if it is a calendar feature."""
    if name not in plan.calendar:
        return table.frame[name]
    column, part = plan.calendar[name]
    if table.frame[column].dtype.kind != "M":
        raise InputError(
            f"'{name}' is derived from '{column}', which holds no dates in {table.name}. "
            "Use the file that these roles were set for."
        )
    return extract_calendar_part(table.frame[column], part).rename(name)
