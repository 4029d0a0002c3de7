"""Propose a target and a plan, and audit the table for leakage, identifiers and dependent rows."""

from dataclasses import replace

from featsel_core.dataset.target import MAX_CLASSES, Target, Task
from featsel_core.errors import InputError
from featsel_core.table.audit.context import AuditContext, build_audit_context
from featsel_core.table.audit.dependence import (
    detect_dependent_rows,
    select_independent_rows,
    try_build_dataset,
)
from featsel_core.table.audit.groups import detect_group_ids, detect_integer_categories
from featsel_core.table.audit.identifiers import detect_constant_columns, detect_ids_and_free_text
from featsel_core.table.audit.leakage import detect_leaks, is_shared_trend
from featsel_core.table.audit.one_hot import detect_one_hot_groups
from featsel_core.table.audit.survival import detect_survival_columns
from featsel_core.table.audit.values import detect_duplicate_columns, detect_sentinels, detect_time_columns
from featsel_core.table.messages import quote_text
from featsel_core.table.name_hints import TARGET_WORDS, contains_keyword, is_id_name, is_target_name
from featsel_core.table.plan.calendar import add_calendar_features
from featsel_core.table.plan.edits import apply_finding, build_plan_target, set_task, sync_findings
from featsel_core.table.plan.profiles import ColumnProfile, profile_columns
from featsel_core.table.plan.records import Finding, FindingKind, Plan, Role, find_column
from featsel_core.table.table import Table

# Each detector receives only the columns that the earlier detectors left as candidates.
DETECTORS = (
    detect_constant_columns,
    detect_survival_columns,
    detect_group_ids,
    detect_ids_and_free_text,
    detect_leaks,
    detect_integer_categories,
    detect_sentinels,
    detect_duplicate_columns,
    detect_time_columns,
    detect_one_hot_groups,
)


def suggest_target(table: Table) -> str:
    """Return a column whose name suggests a target, or else the last valid target column."""
    columns = list(profile_columns(table).values())
    eligible = [column for column in columns if _can_be_target(column)] or columns
    keyword_matches = [column for column in eligible if contains_keyword(column.name, TARGET_WORDS)]
    if exact_matches := [column for column in keyword_matches if is_target_name(column.name)]:
        return exact_matches[-1].name
    if binary := [column for column in keyword_matches if column.distinct_count == 2]:
        return binary[-1].name
    non_numeric = [column for column in eligible if column.kind != "number"]
    # In a numeric table with one leading categorical column, that column is usually the target.
    if (
        len(non_numeric) == 1
        and non_numeric[0] in columns[:2]
        and non_numeric[0].distinct_count <= 10 < len(eligible)
    ):
        return non_numeric[0].name if eligible[-1].distinct_count > 10 else eligible[-1].name
    return eligible[-1].name


def _can_be_target(column: ColumnProfile) -> bool:
    if column.distinct_count < 2 or column.missing_fraction > 0.5 or is_id_name(column.name):
        return False
    return column.kind == "number" or (
        column.kind in ("category", "boolean") and column.distinct_count <= MAX_CLASSES
    )


def propose_plan(table: Table, target: str, task: Task | None = None) -> Plan:
    """Return the default roles, task and metric for `target`, with the audit's findings."""
    columns = profile_columns(table)
    target = find_column(target, columns)
    if len(columns) < 2:
        raise InputError(
            "The table has only one column, so there are no features to select. If the file has more, "
            "choose another separator."
        )
    roles: dict[str, Role] = {name: "target" if name == target else "candidate" for name in columns}
    plan = set_task(table, Plan(target, "regression", "", None, roles), task)
    is_classification = plan.task == "classification"
    audited = _run_detectors(table, plan, build_audit_context(table, target, is_classification))
    dataset = try_build_dataset(table, audited)
    if dataset is None:
        return audited
    trends = {finding.key for finding in audited.findings if is_shared_trend(finding, dataset)}
    if not (finding := detect_dependent_rows(dataset, audited)):
        return replace(
            audited, findings=tuple(other for other in audited.findings if other.key not in trends)
        )
    if any(other.kind in (FindingKind.LEAK, FindingKind.TARGET_COPY) for other in audited.findings):
        # Dependent rows repeat both features and target, so any column looks like a leak. Audit again on
        # independent rows.
        context = build_audit_context(table, target, is_classification, select_independent_rows(dataset))
        audited = _run_detectors(table, plan, context)
    # Findings about a column no longer apply once it is the time or group column.
    superseded_kinds = (FindingKind.TIME, FindingKind.GROUP, FindingKind.LEAK) if finding.role else ()
    superseded_keys = trends | {f"{kind}:{finding.columns[0]}" for kind in superseded_kinds}
    others = [other for other in audited.findings if other.key not in superseded_keys]
    return sync_findings(apply_finding(replace(audited, findings=(finding, *others)), finding, True))


def _run_detectors(table: Table, plan: Plan, context: AuditContext) -> Plan:
    # A question with no columns concerns whole rows, so it is attached to the target.
    findings = [replace(question, columns=question.columns or (plan.target,)) for question in table.questions]
    findings += _detect_rare_class(plan, build_plan_target(table, plan))
    initial_keys = {finding.key for finding in findings}
    for detector in DETECTORS:
        for finding in detector(context, plan.candidates):
            if finding.key in initial_keys:
                continue
            findings.append(finding)
            if finding.action and not finding.question:
                plan = apply_finding(plan, finding, applied=True)
    return add_calendar_features(table, sync_findings(replace(plan, findings=tuple(findings))))


def _detect_rare_class(plan: Plan, target: Target) -> list[Finding]:
    if not target.is_imbalanced:
        return []
    counts = target.class_counts
    advice = (
        "To score how well it is found, choose average precision as the metric."
        if len(counts) == 2
        else "To weight every class equally, choose balanced accuracy as the metric."
    )
    reason = (
        f"Class imbalance: {quote_text(target.classes[counts.argmin()])} is rare, with {counts.min():,} of "
        f"{counts.sum():,} rows. Accuracy would be high without ever predicting it. {advice}"
    )
    return [Finding(FindingKind.RARE_CLASS, (plan.target,), reason)]
