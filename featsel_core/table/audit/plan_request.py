"""Build a plan from the options given on the command line or in Python."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from featsel_core.dataset.target import Task
from featsel_core.errors import InputError
from featsel_core.hyperparameters import to_python_scalar
from featsel_core.table.audit import propose_plan
from featsel_core.table.audit.replay import EditCall, EditedPlan
from featsel_core.table.messages import quote_list
from featsel_core.table.plan.calendar import read_column
from featsel_core.table.plan.edits import (
    apply_finding,
    set_cost_constraints,
    set_event_value,
    set_finding,
    set_kind,
    set_metric,
    set_positive,
    set_role,
    set_task,
    sync_findings,
)
from featsel_core.table.plan.preparation import prepare_column
from featsel_core.table.plan.records import Finding, FindingKind, Plan, Role, find_column
from featsel_core.table.table import Table


@dataclass(frozen=True)
class PlanRequest:
    """Changes to the audit's proposed plan. A single value is accepted where a list is expected.

    Parameters
    ----------
    group, time, weight : str
        The columns that hold the group ids, the row order and the sample weights.
    event : str
        The event indicator column. The target is then a duration.
    event_value : str or number
        The value of the event column that denotes the event. All other values denote censoring.
    always, leave_out, use : list of str
        Forced features, excluded columns, and candidates that override the audit.
    accept, undo : list of str
        Keys of the audit findings to apply or undo.
    category, number : list of str
        Columns to treat as categorical or numeric.
    missing_code : list
        Missing-value sentinels: -999 for all columns, or "age=-999" for one.
    task, metric, positive : str
    together : list of lists of str
        Feature groups, each selected all or none.
    costs : {column: number}
        The default cost is 1.
    budget : number
    """

    group: str | None = None
    time: str | None = None
    weight: str | None = None
    event: str | None = None
    always: Sequence[str] = ()
    leave_out: Sequence[str] = ()
    use: Sequence[str] = ()
    accept: Sequence[str] = ()
    undo: Sequence[str] = ()
    category: Sequence[str] = ()
    number: Sequence[str] = ()
    missing_code: Sequence[str | float] = ()
    task: Task | None = None
    metric: str | None = None
    positive: Any = None
    together: Sequence[Sequence[str]] = ()
    costs: Mapping[str, float] = field(default_factory=dict)
    budget: float | None = None
    event_value: Any = None

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> "PlanRequest":
        defaults = {option.name: option.default for option in fields(cls)}
        for name in options.keys() - defaults.keys():
            raise InputError(f"There is no option '{name}'. Choose from {', '.join(defaults)}.")
        values = {name: to_python_scalar(value) for name, value in options.items() if value is not None}
        scalar_names = {
            name
            for name, value in values.items()
            if defaults[name] == () and isinstance(value, str | int | float)
        }
        values |= {name: [values[name]] for name in scalar_names}
        return cls(**values)


class RereadRequiredError(InputError):
    """Raised when accepting a finding requires reading the file with other options."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(
            f"'{finding.key}' is about how the file is read. Pass {finding.reread} to read_table."
        )
        self.finding = finding


def build_plan(table: Table, target: str, request: PlanRequest) -> EditedPlan:
    """Return the audit's proposed plan with the changes in `request` applied."""
    edited = EditedPlan.from_configuration(table, propose_plan(table, target, request.task))
    findings = {finding.key: finding for finding in edited.plan.findings}
    for key in request.accept:
        if key in findings and findings[key].reread:
            raise RereadRequiredError(findings[key])
    answers = [(set_finding, key, True) for key in request.accept]
    answers += [(set_finding, key, False) for key in request.undo]
    edited = edited.apply(
        *(answer for answer in answers if answer[1] in findings),
        *((set_kind, name, "category") for name in request.category),
        *((set_kind, name, "number") for name in request.number),
        *((_set_missing_code, str(text), request.task) for text in request.missing_code),
    )
    # A finding can appear only after those edits have caused a second audit.
    edited = edited.apply(
        *(answer for answer in answers if answer[1] not in findings),
        *((set_role, name, role) for name, role in _resolve_roles(edited.plan, request).items()),
    )
    if request.task not in (None, edited.plan.task):
        edited = edited.apply((set_task, request.task))
    if edited.errors:
        raise InputError(edited.errors[0])
    calls: list[EditCall] = []
    if request.positive is not None:
        calls.append((set_positive, request.positive))
    if request.event_value is not None:
        calls.append((set_event_value, request.event_value))
    elif request.event is not None and request.positive is None:
        _require_known_event_value(table, edited.plan)
    if request.together or request.costs or request.budget is not None:
        groups = [*edited.plan.together, *request.together]
        calls.append((set_cost_constraints, groups, request.costs, request.budget))
    if request.metric is not None:
        calls.append((set_metric, request.metric))
    return edited.apply(*calls)


def _require_known_event_value(table: Table, plan: Plan) -> None:
    """Raise InputError if the event column has more than two values and no finding names the event."""
    (name,) = plan.get_columns("event")
    labels = sorted(map(str, prepare_column(table, plan, name).dropna().unique()))
    if len(labels) > 2 and not any(finding.role == "event" and finding.applied for finding in plan.findings):
        raise InputError(
            f"event_value must say which value of '{name}' is the event: {quote_list(labels)}.", "event_value"
        )


def _set_missing_code(table: Table, plan: Plan, text: str, task: Task | None) -> Plan:
    finding = _parse_missing_code(table, plan, text)
    plan = sync_findings(apply_finding(plan, finding, applied=True))
    return set_task(table, plan, task) if plan.target in finding.columns else plan


def _resolve_roles(plan: Plan, request: PlanRequest) -> dict[str, Role]:
    assignments: list[tuple[str | None, Role]] = [
        *((name, "candidate") for name in request.use),
        *((name, "left out") for name in request.leave_out),
        *((name, "always in") for name in request.always),
        (request.group, "group"),
        (request.time, "time"),
        (request.weight, "weight"),
        (request.event, "event"),
    ]
    resolved: dict[str, Role] = {}
    for requested_name, role in assignments:
        if (
            requested_name is not None
            and resolved.setdefault(name := find_column(requested_name, plan.roles), role) != role
        ):
            raise InputError(f"'{name}' was given two roles, '{resolved[name]}' and '{role}'. Choose one.")
    # Excluding a date excludes its calendar features, so a role that names one of them is applied later.
    return dict(sorted(resolved.items(), key=lambda item: item[1] != "left out"))


def _parse_missing_code(table: Table, plan: Plan, text: str) -> Finding:
    name, _, digits = text.rpartition("=")
    try:
        code = float(digits)
    except ValueError:
        code = math.nan
    if not math.isfinite(code):
        raise InputError(
            f"missing_code takes a number, such as -999 or age=-999, got '{text}'.", "missing_code"
        )
    names = [find_column(name, plan.roles)] if name else list(plan.roles)
    matches = [column for column in names if _contains_code(table, plan, column, code)]
    if not matches:
        subject = f"'{names[0]}' does not hold" if name else "No column holds"
        raise InputError(f"{subject} the number {code:.10g}. Check the missing code.")
    return Finding(FindingKind.MISSING_CODE, tuple(matches), "", code=code)


def _contains_code(table: Table, plan: Plan, name: str, code: float) -> bool:
    column = read_column(table, plan, name)
    if column.dtype.kind not in "iuf" and name in plan.kinds:
        column = prepare_column(table, plan, name)
    return column.dtype.kind in "iuf" and bool((column == code).any())
