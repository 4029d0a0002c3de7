"""Build a plan from the role options, and print its audit."""

import csv
import shlex

from featsel_core.analysis.planned_table import PlannedTable
from featsel_core.cli.options import FLAGS, RoleOptions
from featsel_core.cli.terminal import print_heading, print_text
from featsel_core.errors import InputError
from featsel_core.table import Finding, Plan, Table
from featsel_core.table.audit.plan_request import PlanRequest, RereadRequiredError, build_plan

MAX_FINDINGS_SHOWN = 20


def apply_role_options(table: Table, target: str, roles: RoleOptions) -> PlannedTable:
    options = vars(roles) | {"costs": dict(map(_parse_cost, roles.cost or ()))}
    options["together"] = [_parse_column_names(text, table) for text in roles.together or ()]
    del options["cost"]
    try:
        return PlannedTable.from_edited_plan(build_plan(table, target, PlanRequest.from_options(options)))
    except RereadRequiredError as error:
        key, flags = error.finding.key, _format_read_flags(error.finding)
        raise InputError(f"'{key}' is about how the file is read. Use {flags} instead.") from None


def _parse_cost(text: str) -> tuple[str, float]:
    name, _, amount = text.rpartition("=")
    try:
        return name, float(amount if name else "")
    except ValueError:
        raise InputError(f"--cost takes a column and a number, such as scan=200, got '{text}'.") from None


def _parse_column_names(text: str, table: Table) -> list[str]:
    """Parse a CSV list of names. A trailing `*`, as in `region_*`, matches columns by prefix."""
    names = []
    for name in next(csv.reader([text], skipinitialspace=True), []):
        matches = [column for column in table.frame if name.endswith("*") and column.startswith(name[:-1])]
        names += matches or [name]
    return names


def format_accept_hint(finding: Finding) -> str:
    return f"{finding.action}? Add {_format_read_flags(finding) or f'--accept {shlex.quote(finding.key)}'}"


def _format_read_flags(finding: Finding) -> str:
    arguments = []
    for option, value in finding.reread.items():
        flag = FLAGS.get(option, "--" + option.replace("_", "-"))
        arguments += [flag] if value is True else [flag, str(value)]
    return shlex.join(arguments)


def print_audit(plan: Plan, show_all: bool = False) -> None:
    questions = plan.questions
    resolved = [finding for finding in plan.findings if finding not in questions]
    if resolved or not questions:
        print_heading("Audit")
        _print_findings(resolved, show_all)
    if not plan.findings:
        print_text("No identifiers, target leakage or other problems found.", indent=2)
    if questions:
        print_heading("Questions for you (nothing was changed)")
        _print_findings(questions, show_all)


def _print_findings(findings: list[Finding], show_all: bool) -> None:
    shown = findings if show_all else findings[:MAX_FINDINGS_SHOWN]
    for finding in shown:
        print_text(finding.reason, indent=2)
        if finding.action:
            is_open = finding.question and not (finding.applied or finding.is_answered)
            print_text(
                format_accept_hint(finding) if is_open else _format_finding_status(finding),
                "yellow" if is_open else "dim",
                4,
            )
    if len(shown) < len(findings):
        print_text(f"And {len(findings) - len(shown):,} more. --all lists them.", "dim", 2)


def _format_finding_status(finding: Finding) -> str:
    if not finding.applied:
        return f"{finding.action}: not done, as you asked."
    if finding.question:
        return f"{finding.action}: done, as you asked."
    if finding.is_row_dependence or finding.needs_review:
        return f"{finding.action}: done. To undo it, add --undo {shlex.quote(finding.key)}"
    column = shlex.quote(finding.columns[0]) if len(finding.columns) == 1 else "COLUMN"
    flag = {None: "--use", "category": "--number", "number": "--category"}[finding.as_kind]
    return f"{finding.action}: done. To undo it, add {flag} {column}"
