"""The user's present settings for one file: one value per setting, keyed by column position."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from featsel_core.table import (
    Plan,
    Table,
    set_finding,
    set_kind,
    set_metric,
    set_positive,
    set_role,
    set_task,
)
from featsel_core.table.name_hints import is_unnamed
from featsel_core.table.plan.edits import set_budget, set_cost, set_event_value, set_together
from featsel_core.table.plan.records import SINGLE_COLUMN_ROLES, find_column

# Two tables are related if they share more than this fraction of their combined column names.
MIN_SHARED_FRACTION = 0.5
LABEL_EDITS = (set_positive, set_event_value)
# `set_task` resets what these set, so they are applied last.
TASK_DEPENDENT_EDITS = (set_metric, *LABEL_EDITS)
_SETTING_LABELS: dict[object, str] = {
    None: "target",
    set_role: "role of",
    set_kind: "type of",
    set_cost: "cost of",
    set_together: "feature group",
    set_budget: "budget",
    set_task: "task",
    set_metric: "metric",
    set_positive: "positive class or event value",
    set_event_value: "event value",
    set_finding: "audit finding",
}


class ColumnKey(NamedTuple):
    """A column's position in its file. `second_digest` identifies a joined file."""

    position: int
    second_digest: str = ""
    calendar_part: str = ""


def get_column_keys(table: Table, plan: Plan | None = None) -> dict[str, ColumnKey]:
    """Return the key of each column of `table`, and of each calendar feature of `plan`, by name."""
    keys = dict(zip(table.frame.columns.tolist(), map(ColumnKey, table._layout.positions), strict=False))
    if mapping := table._join_mapping:
        right_keys, digest = get_column_keys(mapping.table), mapping.table.digest
        keys |= {name: ColumnKey(right_keys[right].position, digest) for name, right in mapping.names.items()}
    calendar = plan.calendar if plan else {}
    return keys | {name: keys[date]._replace(calendar_part=part) for name, (date, part) in calendar.items()}


@dataclass(frozen=True)
class Setting:
    """The `values` that the `set_` function `change` assigns to `columns`. A `change` of None is the target.

    `scope` holds the target, then the event column, if the setting is valid only for those.
    """

    change: Callable[..., Plan] | None
    columns: tuple[ColumnKey, ...] = ()
    values: tuple[Any, ...] = ()
    scope: tuple[ColumnKey, ...] = ()
    is_carried: bool = False

    @classmethod
    def from_call(cls, keys: Mapping[str, ColumnKey], plan: Plan, change: Any, *values: Any) -> Self:
        names: Sequence[str] = ()
        if change in (set_role, set_kind, set_cost):
            names, values = values[:1], values[1:]
        elif change is set_together:
            names, values = values[0], values[1:] or (True,)
        elif change is set_finding:
            kind, _, name = values[0].partition(":")
            if any(item.key == values[0] and item.code is None for item in plan.findings) and name in keys:
                names, values = [name], (kind, values[1])
        columns = tuple(keys[find_column(name, keys)] for name in names)
        return cls(change, columns, values, _get_scope(keys, plan, change, values))

    @property
    def single_column_role(self) -> Any:
        return self.values[0] if self.change is set_role and self.values[0] in SINGLE_COLUMN_ROLES else None

    @property
    def key(self) -> object:
        """Settings with equal keys are alternative values of one setting."""
        if self.change is None or self.single_column_role:
            return self.change, self.single_column_role, self.scope
        finding = self.values[0] if self.change is set_finding else None
        change = set_positive if self.change in LABEL_EDITS else self.change
        return change, frozenset(self.columns), finding, self.scope

    def is_in_scope(self, keys: Mapping[str, ColumnKey], plan: Plan) -> bool:
        return self.scope == _get_scope(keys, plan, self.change, self.values)

    def get_arguments(self, names: Mapping[ColumnKey, str]) -> tuple[Any, ...]:
        """Return the arguments of `change` after the table and the plan, with the present `names`."""
        columns = [names[key] for key in self.columns]
        if self.change is set_finding and columns:
            return f"{self.values[0]}:{columns[0]}", self.values[1]
        return (columns, *self.values) if self.change is set_together else (*columns, *self.values)

    def format_description(self, names: Mapping[ColumnKey, str]) -> str:
        columns = ", ".join(f"“{names[key]}”" for key in self.columns)
        subject = f"{_SETTING_LABELS.get(self.change, 'constraints')} {columns}".strip()
        texts = [
            ("off", "on")[value] if isinstance(value, bool) and self.change not in LABEL_EDITS else value
            for value in self.values
        ]
        value_text = " ".join("default" if text is None else str(text).removesuffix(".0") for text in texts)
        return f"{subject}: {value_text}" if texts else subject


def _get_scope(
    keys: Mapping[str, ColumnKey], plan: Plan, change: object, values: tuple[Any, ...]
) -> tuple[ColumnKey, ...]:
    if change in LABEL_EDITS:
        return tuple(keys[name] for name in (plan.target, *plan.get_columns("event")))
    is_target_specific = change in (set_task, set_metric) or (change is set_role and values == ("event",))
    return (keys[plan.target],) if is_target_specific else ()


Configuration = tuple[Setting, ...]


def store_setting(configuration: Configuration, setting: Setting) -> Configuration:
    """Return `configuration` with `setting` in place of the values that it supersedes."""

    def is_superseded(other: Setting) -> bool:
        is_same_column = setting.change is set_role and other.columns == setting.columns
        return other.key == setting.key or bool(is_same_column and other.single_column_role)

    return (*(other for other in configuration if not is_superseded(other)), setting)


def carry_configuration(
    configuration: Configuration, old_keys: Mapping[str, ColumnKey], new_keys: Mapping[str, ColumnKey]
) -> Configuration:
    """Map `configuration` to another table's columns by name. An unrelated table gets no settings."""
    shared = {name for name in old_keys.keys() & new_keys.keys() if not is_unnamed(name)}
    moved = {old_keys[name]: new_keys[name] for name in shared}
    if len(shared) <= MIN_SHARED_FRACTION * len(old_keys.keys() | new_keys.keys()):
        return ()

    def move_keys(keys: tuple[ColumnKey, ...]) -> tuple[ColumnKey, ...]:
        return tuple(
            moved[key._replace(calendar_part="")]._replace(calendar_part=key.calendar_part) for key in keys
        )

    return tuple(
        replace(item, columns=move_keys(item.columns), scope=move_keys(item.scope), is_carried=True)
        for item in configuration
        if all(key._replace(calendar_part="") in moved for key in item.columns + item.scope)
    )
