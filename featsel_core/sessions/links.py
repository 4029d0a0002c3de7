"""Convert between a run request on an example and a URL query. A link never holds a user's table."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import msgspec

from featsel_core.analysis import Choice
from featsel_core.analysis.planned_table import PlannedTable, load_planned_example
from featsel_core.analysis.request import RunRequest
from featsel_core.errors import InputError
from featsel_core.hyperparameters import METHOD_PARAMETERS
from featsel_core.parameters import validate_integer
from featsel_core.sessions.editor import DatasetEditor
from featsel_core.sessions.overrides import SettingsOverrides
from featsel_core.table import (
    ROLES,
    Plan,
    set_finding,
    set_kind,
    set_metric,
    set_positive,
    set_role,
    set_task,
)
from featsel_core.table.plan.edits import set_budget, set_cost, set_event_value, set_together

Query = Mapping[str, str]
_LINK_FIELDS = {
    method: [name for name, parameter in parameters.items() if parameter.in_link]
    for method, parameters in METHOD_PARAMETERS.items()
}
_NAME_LIST_TYPE = (tuple[str, ...], 'a list, such as ["age","bmi"]')
_KINDS = ("category", "number")
_FINDING_ACTIONS = {"accept": True, "undo": False}
# Excluding a date excludes its calendar features, so the roles that may name one of them come later.
_ROLES = {role.replace(" ", "_"): role for role in ("left out", *ROLES) if role != "target"}
_STRING_EDITS = {
    "task": set_task,
    "positive": set_positive,
    "event_value": set_event_value,
    "metric": set_metric,
}
# Query key -> (edit function, value), applied to each item of the key's list.
_LIST_EDITS: dict[str, tuple[Any, Any]] = {
    **{kind: (set_kind, kind) for kind in _KINDS},
    **{word: (set_finding, applied) for word, applied in _FINDING_ACTIONS.items()},
    **{key: (set_role, role) for key, role in _ROLES.items()},
    "together": (set_together, True),
}
# In the order in which they are applied.
_PLAN_KEYS = ("target", *_LIST_EDITS, *_STRING_EDITS, "costs", "budget")
_VALUE_TYPES: dict[str, tuple[Any, str]] = dict.fromkeys(
    ("start", "columns", *_LIST_EDITS), _NAME_LIST_TYPE
) | {
    "cut_points": (tuple[int, int], "a list, such as [5,25]"),
    "together": (tuple[tuple[str, ...], ...], 'a list of lists, such as [["age","bmi"]]'),
    "costs": (dict[str, float], 'a cost by column, such as {"age":2}'),
}


def parse_link(query: Query, methods: Sequence[str]) -> tuple[RunRequest, DatasetEditor]:
    """Return the request that `query` encodes, and an editor with its table and edits.

    Values are validated as they are on the page. Unknown keys are ignored.
    """
    try:
        editor = DatasetEditor()
        editor.load_dataset(load_planned_example(query.get("example", "")))
        for key in filter(query.__contains__, _PLAN_KEYS):
            _apply_plan_key(editor, key, query)
        assert editor.dataset
        settings = {
            method: SettingsOverrides(editor.dataset.default_settings[method])
            .with_changes(**_parse_overrides(query, method, methods))
            .to_settings()
            for method in methods
        }
        choice = Choice(**{key: _parse_value(query, key) for key in vars(Choice()) if key in query})
        stop_after = {
            method: _parse_value(query, key) for method in methods if (key := f"stop_{method}") in query
        }
        for method, steps in stop_after.items():
            validate_integer(f"stop_{method}", steps, 0, 10**6)
        return RunRequest(editor.dataset, settings, choice, stop_after, query.get("check") != "no"), editor
    except InputError as error:
        raise InputError(f"This link is invalid. {error}") from error


def build_link(request: RunRequest) -> dict[str, str] | None:
    """Return a query of the non-default values, or None if no query reproduces `request`."""
    if request.dataset.example is None:
        return None
    methods = list(request.settings)
    values: dict[str, Any] = {}
    for method, settings in request.settings.items():
        defaults = request.dataset.default_settings[method]
        changes = {"seed": settings.seed} | SettingsOverrides.from_settings(settings, defaults).changes
        values |= {
            _get_query_key(name, method, methods): changes[name]
            for name in _LINK_FIELDS[method]
            if name in changes
        }
    values |= {key: value for key, value in vars(request.choice).items() if value is not None}
    values |= {f"stop_{method}": steps for method, steps in request.stop_after.items()}
    values |= {} if request.check else {"check": "no"}
    with suppress(InputError):
        query = _serialize_plan(request.dataset) | {
            key: _serialize_value(value) for key, value in values.items()
        }
        if parse_link(query, methods)[0].cache_key == request.cache_key:
            return query
    return None


def _get_query_key(name: str, method: str, methods: Sequence[str]) -> str:
    """Return the key of setting `name`, prefixed with `method` if an earlier method also has it."""
    is_taken = any(name in _LINK_FIELDS[earlier] for earlier in methods[: methods.index(method)])
    return f"{method}_{name}" if is_taken else name


def _parse_overrides(query: Query, method: str, methods: Sequence[str]) -> dict[str, Any]:
    keys = {name: _get_query_key(name, method, methods) for name in _LINK_FIELDS[method]}
    if keys["seed"] not in query:
        keys["seed"] = "seed"
    return {name: _parse_value(query, key) for name, key in keys.items() if key in query}


def _serialize_value(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))


def _parse_value(query: Query, key: str) -> Any:
    """Parse `query[key]`. A key not in _VALUE_TYPES is a number, null or a string, validated later."""
    value_type, example = _VALUE_TYPES.get(key, (int | float, ""))
    try:
        return msgspec.json.decode(query[key], type=value_type | None)
    except (msgspec.DecodeError, UnicodeError) as error:
        if example:
            raise InputError(f"{key} must be {example}, got {query[key][:40]!r}.", key) from error
        return query[key]


def _apply_plan_key(editor: DatasetEditor, key: str, query: Query) -> None:
    if key == "target":
        editor.set_target(query[key])
    elif key in _STRING_EDITS:
        editor.apply_edit(_STRING_EDITS[key], query[key])
    elif key == "budget":
        editor.apply_edit(set_budget, _parse_value(query, key))
    elif key == "costs":
        for name, cost in (_parse_value(query, key) or {}).items():
            editor.apply_edit(set_cost, name, cost)
    else:
        change, value = _LIST_EDITS[key]
        for item in dict.fromkeys(_parse_value(query, key) or ()):
            editor.apply_edit(change, item, value)


def _serialize_plan(dataset: PlannedTable) -> dict[str, str]:
    """Encode the plan as a query. Each key holds the difference left after the preceding keys."""
    editor, query = DatasetEditor(), {"example": str(dataset.example)}
    editor.load_dataset(load_planned_example(query["example"]))
    for key in _PLAN_KEYS:
        assert editor.dataset
        value = _compute_plan_diff(key, dataset.plan, editor.dataset.plan)
        if key == "metric" and dataset.is_metric_explicit:
            value = dataset.plan.metric
        if value not in (None, []):
            query[key] = str(value) if key in _STRING_EDITS else _serialize_value(value)
            _apply_plan_key(editor, key, query)
    return query


def _compute_plan_diff(key: str, plan: Plan, current: Plan) -> Any:
    if key in _ROLES:
        return [name for name in plan.get_columns(_ROLES[key]) if current.roles[name] != plan.roles[name]]
    if key in _KINDS:
        retyped = [name for name in plan.roles if plan.kinds.get(name) != current.kinds.get(name)]
        # Reverting a column to its inferred type is encoded as the opposite of its current type.
        return [name for name in retyped if plan.kinds.get(name, key) == key != current.kinds.get(name)]
    if key in _FINDING_ACTIONS:
        before = _get_finding_states(current)
        answered = {finding.key for finding in current.findings if finding.is_answered}
        answers = {item.key: item.applied for item in plan.findings if item.is_answered}
        changed = [
            finding_key
            for finding_key, applied in _get_finding_states(plan).items()
            if applied == _FINDING_ACTIONS[key] != before.get(finding_key, applied)
        ]
        return changed + [
            finding_key
            for finding_key, applied in answers.items()
            if applied == _FINDING_ACTIONS[key] and finding_key not in {*answered, *changed}
        ]
    if key == "event_value":
        # The plan stores it as `positive`.
        return None
    return None if getattr(plan, key) == getattr(current, key) else getattr(plan, key)


def _get_finding_states(plan: Plan) -> dict[str, bool]:
    """Return whether each finding is applied, for findings that no role or column type records."""
    return {
        finding.key: plan.related_rows is not None if finding.is_row_dependence else finding.applied
        for finding in plan.findings
        if finding.is_row_dependence or finding.code is not None
    }
