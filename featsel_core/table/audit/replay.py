"""Edit a plan, and repeat the audit when an edit changes its inputs. Every interface edits through here."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

from featsel_core.errors import InputError
from featsel_core.table import Plan, Table, propose_plan, set_kind, set_metric, set_role, set_task
from featsel_core.table.audit.configuration import (
    TASK_DEPENDENT_EDITS,
    Configuration,
    Setting,
    get_column_keys,
    store_setting,
)
from featsel_core.table.plan.edits import sync_findings
from featsel_core.table.plan.profiles import prepare_table
from featsel_core.table.plan.records import SINGLE_COLUMN_ROLES

# Applying the settings after a second audit can change its inputs again, which requires a third.
MAX_REAUDITS = 2
# A `set_` function, followed by its arguments after the table and the plan.
EditCall = tuple[Any, ...]


@dataclass(frozen=True)
class EditedPlan:
    """`plan` is the audit's `proposal` with `configuration` applied. `errors` explains invalid settings."""

    table: Table
    proposal: Plan
    plan: Plan
    configuration: Configuration = ()
    errors: tuple[str, ...] = ()

    @classmethod
    def from_configuration(cls, table: Table, proposal: Plan, configuration: Configuration = ()) -> Self:
        """Apply the valid settings of `configuration`, and repeat the audit if they change its inputs."""
        plan, errors = _apply_configuration(table, proposal, configuration)
        audited_inputs = _get_audit_inputs(proposal)
        for _ in range(MAX_REAUDITS):
            if _get_audit_inputs(plan) != audited_inputs:
                audited_inputs = _get_audit_inputs(plan)
                with suppress(InputError):
                    plan, errors = _apply_configuration(table, _repeat_audit(table, plan), configuration)
        return cls(table, proposal, plan, configuration, tuple(errors))

    def apply(self, *calls: EditCall) -> Self:
        """Return a copy with `calls` applied and stored. Raises InputError if one is invalid."""
        plan, configuration, keys = self.plan, self.configuration, get_column_keys(self.table, self.plan)
        needs_rebuild = False
        for change, *arguments in calls:
            previous, plan = plan, change(self.table, plan, *arguments)
            setting = Setting.from_call(keys, previous, change, *arguments)
            role = setting.single_column_role
            replaced = previous.get_column(role) if role else None
            if replaced and any(item.role == role and replaced in item.columns for item in plan.findings):
                # The audit identified the replaced column, so it would leak as a candidate.
                excluded = Setting(set_role, (keys[replaced],), ("left out",))
                configuration = store_setting(configuration, excluded)
            configuration = store_setting(configuration, setting)
            needs_rebuild |= change is set_task or any(
                previous.get_column(other) not in (None, plan.get_column(other))
                for other in SINGLE_COLUMN_ROLES
            )
        if needs_rebuild or _get_audit_inputs(plan) != _get_audit_inputs(self.plan):
            return self.from_configuration(self.table, self.proposal, configuration)
        return replace(self, plan=plan, configuration=configuration, errors=())

    @property
    def is_metric_explicit(self) -> bool:
        """Whether a setting chose the plan's metric. `set_metric` with None restores the automatic one."""
        table, plan = self.table, self.plan
        for setting in self.configuration:
            if setting.change is set_metric and setting.is_in_scope(get_column_keys(table), plan):
                (metric,) = setting.values
                with suppress(InputError):
                    return bool(metric) and set_metric(table, plan, metric).metric == plan.metric
        return False


def _get_audit_inputs(plan: Plan) -> object:
    return plan.kinds, plan.missing_codes, plan.task


def _apply_configuration(table: Table, plan: Plan, configuration: Configuration) -> tuple[Plan, list[str]]:
    if not configuration:
        return plan, []
    keys = get_column_keys(table, plan)
    names = {key: name for name, key in keys.items()}
    settings = [item for item in configuration if all(key in names for key in item.columns)]
    pending = [item for item in settings if item.change not in TASK_DEPENDENT_EDITS]
    errors = []
    # A setting can depend on a later one, as a cost does on a role, so a failed setting is retried once.
    for is_retry in (False, True):
        failed = []
        for setting in pending:
            if setting.change is None or not setting.is_in_scope(keys, plan):
                continue
            try:
                plan = setting.change(table, plan, *setting.get_arguments(names))
            except InputError as error:
                failed.append(setting)
                is_column_edit = setting.change in (set_role, set_kind)
                if is_retry and is_column_edit and names[setting.columns[0]] != plan.target:
                    errors.append(str(error))
        pending = failed + [item for item in settings if item.change in TASK_DEPENDENT_EDITS]
    return plan, errors


def _repeat_audit(table: Table, plan: Plan) -> Plan:
    """Audit the edited table. Findings that convert values are kept, so that they can be undone."""
    new_plan = propose_plan(
        prepare_table(table, plan), plan.target, None if plan.task == "survival" else plan.task
    )
    kept = {finding.key: finding for finding in plan.findings if finding.as_kind or finding.code is not None}
    # A column whose type is already overridden needs no proposal to change it back.
    findings = {
        finding.key: finding
        for finding in new_plan.findings
        if not (finding.as_kind and plan.kinds.keys() >= set(finding.columns))
    } | kept
    positions = {finding.key: index for index, finding in enumerate(plan.findings)}
    return sync_findings(
        replace(
            new_plan,
            kinds=new_plan.kinds | plan.kinds,
            missing_codes=new_plan.missing_codes | plan.missing_codes,
            findings=tuple(
                sorted(findings.values(), key=lambda finding: positions.get(finding.key, len(positions)))
            ),
        )
    )
