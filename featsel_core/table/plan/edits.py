"""Validated edits to a plan. Each takes the table and a plan, and returns a new plan."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from featsel_core.dataset.encoded import compute_effective_size
from featsel_core.dataset.survival import encode_event_times
from featsel_core.dataset.target import Target, Task, build_target
from featsel_core.errors import InputError
from featsel_core.metrics.registry import DEFAULT_METRIC_KEYS, get_default_metric, resolve_metric
from featsel_core.parameters import validate_choice
from featsel_core.table.messages import quote_list, quote_text
from featsel_core.table.plan.calendar import read_column
from featsel_core.table.plan.preparation import build_problem, prepare_column, prepare_target
from featsel_core.table.plan.records import (
    ROLES,
    SINGLE_COLUMN_ROLES,
    Finding,
    FindingKind,
    KindOverride,
    Plan,
    Role,
    find_column,
)
from featsel_core.table.table import Table

# Weights are reported as skewed when the effective sample size is below this fraction of the row count.
MIN_EFFECTIVE_FRACTION = 0.25


def build_plan_target(table: Table, plan: Plan) -> Target:
    """Build the plan's `Target`, with its classes and class counts."""
    return build_target(prepare_target(table, plan), plan.task, plan.positive)


def set_role(table: Table, plan: Plan, column: str, role: Role) -> Plan:
    """Assign `role` to `column`. The previous group, time, weight or event column is excluded."""
    name = find_column(column, plan.roles)
    validate_choice("role", role, ROLES)
    if (role == "target") != (name == plan.target):
        raise InputError(f"'{plan.target}' is the target. Choose another target first.")
    roles = dict(plan.roles)
    if role in SINGLE_COLUMN_ROLES:
        _validate_role(table, plan, name, role)
        roles |= dict.fromkeys(plan.get_columns(role), "left out")
    if role == "event" and plan.get_column("event") != name:
        plan = replace(plan, positive=None)
    if role == "always in" and plan.roles[name] != role and plan.budget is not None:
        _validate_forced_cost(table, plan, name)
    answered = [item.key for item in plan.findings if name in item.columns and not item.is_row_dependence]
    plan = _mark_answered(replace(plan, roles=roles).assign_roles([name], role), answered)
    others = (finding for finding in plan.findings if finding.kind != FindingKind.SKEWED_WEIGHTS)
    return sync_findings(replace(plan, findings=(*others, *_detect_skewed_weights(table, plan))))


def _validate_forced_cost(table: Table, plan: Plan, name: str) -> None:
    try:
        build_problem(table, replace(plan.assign_roles([name], "always in"), related_rows=None))
    except InputError as error:
        if error.parameter == "budget":
            raise InputError(f"{error} Raise it before forcing {quote_text(name)}.", "budget") from error


def _mark_answered(plan: Plan, keys: list[str]) -> Plan:
    findings = (
        replace(finding, is_answered=True) if finding.needs_review and finding.key in keys else finding
        for finding in plan.findings
    )
    return replace(plan, findings=tuple(findings))


def _detect_skewed_weights(table: Table, plan: Plan) -> list[Finding]:
    if (name := plan.get_column("weight")) is None:
        return []
    weights = prepare_column(table, plan, name)[table.frame[plan.target].notna()]
    weights = weights[weights.between(0, float("inf"), inclusive="neither")].to_numpy(dtype=float)
    if not weights.size:
        return []
    effective_size = compute_effective_size(weights / weights.max())
    if effective_size >= MIN_EFFECTIVE_FRACTION * len(weights):
        return []
    reason = (
        f"Skewed weights: weighted by {quote_text(name)}, the {len(weights):,} rows count as about "
        f"{effective_size:,.0f} (the effective sample size), so a few rows dominate the result."
    )
    return [Finding(FindingKind.SKEWED_WEIGHTS, (name,), reason)]


def _validate_role(table: Table, plan: Plan, name: str, role: Role) -> None:
    values = prepare_column(table, plan, name)
    labeled_values = values[table.frame[plan.target].notna()]
    if role == "event":
        build_target(encode_event_times(prepare_column(table, plan, plan.target), values))
        return
    if role == "group":
        if labeled_values.nunique() < 2:
            raise InputError(
                f"group must have at least 2 distinct values, but '{name}' has only one value.", "group"
            )
        return
    if values.dtype.kind not in ("iufM" if role == "time" else "iuf"):
        expected = "dates or numbers" if role == "time" else "numbers"
        raise InputError(f"{role} must be a column of {expected}, got '{name}'. Choose another column.", role)
    if labeled_values.isna().any():
        raise InputError(
            f"{role} must have no missing values, but '{name}' is missing in "
            f"{labeled_values.isna().sum():,} rows. Fill them in, or choose another column.",
            role,
        )
    if role == "weight" and (labeled_values < 0).any():
        raise InputError(
            f"weight must not be negative, but '{name}' holds {labeled_values.min():g}. "
            "Choose another column.",
            "weight",
        )


def set_kind(table: Table, plan: Plan, column: str, kind: KindOverride | None) -> Plan:
    """Override the type of `column` with "number" or "category". None restores the inferred type."""
    name = find_column(column, plan.roles)
    kinds = {other: value for other, value in plan.kinds.items() if other != name}
    if kind is not None:
        validate_choice("kind", kind, ("number", "category"))
        if (kind == "number") != (read_column(table, plan, name).dtype.kind in "iufM"):
            kinds[name] = kind
    plan = replace(plan, kinds=kinds)
    if kind == "number" and prepare_column(table, plan, name).isna().all():
        raise InputError(f"'{name}' holds no numbers, so it can only be a category.")
    if name == plan.target:
        return set_task(table, plan, kind and ("regression" if kind == "number" else "classification"))
    return set_role(table, plan, name, plan.roles[name])


def set_task(table: Table, plan: Plan, task: Task | None) -> Plan:
    """Set the task, or infer it for None, and reset the metric and positive class to their defaults."""
    if task not in (None, "survival") and (event := plan.get_column("event")):
        plan = set_role(table, plan, event, "left out")
    target = build_target(prepare_target(table, replace(plan, positive=None)), task)
    return replace(
        plan,
        task=target.task,
        metric=get_default_metric(target).key,
        positive=_to_json_scalar(target.positive),
    )


def set_metric(table: Table, plan: Plan, metric: str) -> Plan:
    return replace(
        plan, metric=resolve_metric(metric, build_plan_target(table, plan), parameter="metric").key
    )


def set_positive(table: Table, plan: Plan, positive: Any) -> Plan:
    if plan.task == "survival":
        plan = replace(plan, positive=_to_json_scalar(positive))
        build_plan_target(table, plan)
        return _mark_answered(plan, [finding.key for finding in plan.findings if finding.role == "event"])
    classes = build_plan_target(table, plan).classes
    if len(classes) != 2:
        raise InputError(
            f"positive needs a target with two classes, but '{plan.target}' has {len(classes) or 'none'}.",
            "positive",
        )
    matches = [label for label in classes if str(label).casefold() == str(positive).strip().casefold()]
    target = build_plan_target(table, replace(plan, positive=matches[0] if len(matches) == 1 else positive))
    return replace(plan, positive=_to_json_scalar(target.positive))


def set_event_value(table: Table, plan: Plan, value: Any) -> Plan:
    """Set the value of the event column that denotes the event. All other values denote censoring."""
    if plan.task != "survival":
        raise InputError(
            f"event_value is '{value}', but there is no event column. Name it with event.", "event_value"
        )
    return set_positive(table, plan, value)


def _to_json_scalar(label: Any) -> Any:
    return label if label is None or isinstance(label, str | int | float) else str(label)


def set_cost_constraints(
    table: Table,
    plan: Plan,
    together: Iterable[Iterable[str]] = (),
    costs: Mapping[str, float] | None = None,
    budget: float | None = None,
) -> Plan:
    """Replace the plan's feature groups, costs and budget.

    Parameters
    ----------
    table, plan : the table, and the plan to edit
    together : feature groups, each a list of columns that are selected all or none
    costs : cost by column name. The default cost is 1.
    budget : the maximum cost of a selection, or None for no limit

    Examples
    --------
    >>> from featsel_core.table import propose_plan, read_table
    >>> table = read_table(b"a,b,c,y\\n1,5,2,0\\n2,3,2,1\\n1,4,7,1\\n")
    >>> set_cost_constraints(table, propose_plan(table, "y"), [["A", "b"]], {"c": 10}, 5).together
    (('a', 'b'),)
    """
    groups, already_constrained = list(together), set(plan.costs).union(*plan.together)
    if any(isinstance(group, str) for group in groups):
        raise InputError(
            f'together must be a list of lists, such as [["a", "b"]], got {groups!r}.', "together"
        )
    plan = replace(
        plan,
        together=tuple(tuple(find_column(name, plan.roles) for name in group) for group in groups),
        costs={find_column(name, plan.roles): cost for name, cost in (costs or {}).items()},
        budget=budget,
    )
    for name in (*plan.costs, *(name for group in plan.together for name in group)):
        if name not in plan.candidates and name not in already_constrained:
            raise InputError(
                f"'{name}' has the role '{plan.roles[name]}', so it is never selected. Name a candidate."
            )
    build_problem(table, replace(plan, related_rows=None))
    costs = {name: float(cost) for name, cost in plan.costs.items()}
    return sync_findings(replace(plan, costs=costs, budget=None if budget is None else float(budget)))


def set_together(table: Table, plan: Plan, names: Sequence[str], together: bool = True) -> Plan:
    """Add the feature group `names` to the plan, or remove it if `together` is False."""
    groups = [group for group in plan.together if set(group) != set(names)]
    return set_cost_constraints(
        table, plan, [*groups, names] if together else groups, plan.costs, plan.budget
    )


def set_cost(table: Table, plan: Plan, name: str, cost: float | None) -> Plan:
    costs = {other: amount for other, amount in (plan.costs | {name: cost}).items() if amount is not None}
    return set_cost_constraints(table, plan, plan.together, costs, plan.budget)


def set_budget(table: Table, plan: Plan, budget: float | None) -> Plan:
    return set_cost_constraints(table, plan, plan.together, plan.costs, budget)


def set_finding(table: Table, plan: Plan, key: str, applied: bool) -> Plan:
    """Apply the finding with `key`, or undo it if `applied` is false."""
    finding = next((item for item in plan.findings if item.key == key and item.action), None)
    if finding is None:
        keys = [item.key for item in plan.findings if item.action]
        raise InputError(
            f"There is no finding '{key}' to apply or undo. The findings are: {quote_list(keys) or 'none'}."
        )
    if finding.reread:
        options = ", ".join(f"{name}={value!r}" for name, value in finding.reread.items())
        raise InputError(f"'{key}' is about how the file is read. Read it again with {options}.")
    if finding.as_kind and plan.target in finding.columns:
        return sync_findings(set_kind(table, plan, plan.target, finding.as_kind if applied else None))
    if applied and finding.role in SINGLE_COLUMN_ROLES:
        plan = set_role(table, plan, finding.columns[0], finding.role)
    edited = sync_findings(apply_finding(_mark_answered(plan, [key]), finding, applied))
    if finding.code is not None and plan.target in finding.columns:
        # Masking a sentinel in the target can switch the task between regression and classification.
        before, after = set_task(table, plan, None), set_task(table, edited, None)
        return edited if (before.task, before.positive) == (after.task, after.positive) else after
    return edited


def apply_finding(plan: Plan, finding: Finding, applied: bool) -> Plan:
    """Return `plan` with the finding's edit applied, or undone if `applied` is false."""
    names = finding.columns
    if finding.is_row_dependence:
        plan = replace(plan, related_rows="auto" if applied else None)
    if finding.kind == FindingKind.FEATURE_GROUP:
        groups = tuple(group for group in plan.together if not set(names) <= set(group))
        return replace(plan, together=(*groups, names) if applied else groups)
    if finding.role:
        changed = [name for name in names if applied or plan.roles[name] == finding.role]
        return plan.assign_roles(changed, finding.role if applied else "candidate")
    if finding.as_kind:
        kinds = {name: kind for name, kind in plan.kinds.items() if name not in names}
        return replace(plan, kinds=kinds | dict.fromkeys(names if applied else (), finding.as_kind))
    if finding.code is None:
        return plan
    codes = dict(plan.missing_codes)
    for name in names:
        others = tuple(code for code in codes.get(name, ()) if code != finding.code)
        codes[name] = (*others, finding.code) if applied else others
    return replace(
        plan, missing_codes={name: column_codes for name, column_codes in codes.items() if column_codes}
    )


def sync_findings(plan: Plan) -> Plan:
    """Recompute each finding's `applied` flag from the plan, and the task from the event column."""
    if plan.get_column("event") is None and plan.task == "survival":
        plan = replace(plan, task="regression", metric=DEFAULT_METRIC_KEYS["regression"], positive=None)
    elif plan.get_column("event") is not None and plan.task != "survival":
        plan = replace(plan, task="survival", metric=DEFAULT_METRIC_KEYS["survival"], positive=None)

    def is_applied(finding: Finding, name: str) -> bool:
        if finding.is_row_dependence:
            return plan.related_rows is not None and finding.role in (None, plan.roles[name])
        if finding.kind == FindingKind.FEATURE_GROUP:
            return any(set(finding.columns) <= set(group) for group in plan.together)
        if finding.role:
            return plan.roles[name] == finding.role
        if finding.as_kind:
            return plan.kinds.get(name) == finding.as_kind
        return finding.code in plan.missing_codes.get(name, ())

    findings = (replace(f, applied=all(is_applied(f, name) for name in f.columns)) for f in plan.findings)
    return replace(plan, findings=tuple(findings))
