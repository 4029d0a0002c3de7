"""`featsel inspect`: how a file was read, the roles and the audit."""

from collections import Counter
from pathlib import Path
from typing import Any

from featsel_core.cli.options import InputOptions, RoleOptions
from featsel_core.cli.plan import apply_role_options, print_audit
from featsel_core.cli.terminal import print_heading, print_json, print_table, print_text, print_warning
from featsel_core.dataset.target import is_missing
from featsel_core.errors import InputError
from featsel_core.metrics.registry import METRICS
from featsel_core.reporting.table_json import serialize_audit, serialize_file_info
from featsel_core.table import (
    ColumnProfile,
    Plan,
    Table,
    prepare_column,
    read_table,
    suggest_target,
)
from featsel_core.table.join import count_unmatched_rows, list_unmatched_keys
from featsel_core.table.plan.profiles import profile_plan_columns

MAX_COLUMNS_SHOWN = 40
VALUES_WIDTH = 44
ROLE_STYLES = {"candidate": "", "left out": "dim"}


def inspect_file(
    file: Path,
    target: str | None,
    read_options: InputOptions,
    roles: RoleOptions,
    as_json: bool,
    show_all: bool,
) -> None:
    table = read_table(file, **vars(read_options))
    try:
        plan = apply_role_options(table, suggest_target(table) if target is None else target, roles).plan
    except InputError as error:
        if target is not None or roles != RoleOptions():
            raise
        # Without a usable target, the user still needs to see how the file was parsed.
        plan = None
        print_warning(f"There are no roles and no audit. {error}")
    if as_json:
        print_json(_serialize_inspection(table, plan) | {"target_is_guessed": target is None})
        return
    print_file_info(table)
    _print_unmatched_keys(table, show_all)
    if plan:
        print_target(plan, _count_missing_targets(table, plan), is_inferred=target is None)
    _print_columns(table, plan, show_all)
    if plan:
        print_audit(plan, show_all)


def _count_missing_targets(table: Table, plan: Plan) -> int:
    return int(is_missing(prepare_column(table, plan, plan.target)).sum())


def _serialize_inspection(table: Table, plan: Plan | None) -> dict[str, Any]:
    columns = [
        {"name": name, "kind": _get_column_kind(column, plan), "role": plan and plan.roles[name]}
        | {"missing_share": column.missing_fraction, "distinct": column.distinct_count}
        | {"low": column.low, "high": column.high, "top": column.top_labels}
        for name, column in profile_plan_columns(table, plan).items()
    ]
    audit = (
        serialize_audit(plan) | {"blank_targets": _count_missing_targets(table, plan)}
        if plan
        else {"target": None}
    )
    return {"file": serialize_file_info(table), **audit, "columns": columns}


def _get_column_kind(column: ColumnProfile, plan: Plan | None) -> str:
    return plan.kinds.get(column.name, column.kind) if plan else column.kind


def print_file_info(table: Table) -> None:
    print_text(table.name, "bold")
    for note in table.notes:
        print_text(note, indent=2)
    if len(table.sheets) > 1:
        print_text(f"Sheets: {', '.join(table.sheets)}. Choose one with --sheet.", indent=2)


def _print_unmatched_keys(table: Table, show_all: bool) -> None:
    if not (row_count := count_unmatched_rows(table)):
        return
    print_heading(f"Rows without a match: {row_count:,}")
    if show_all:
        rows = ((tuple(map(str, row)), "") for row in list_unmatched_keys(table).to_numpy())
        print_table(("File", "Row", "Key"), rows, ("Row",))
    else:
        print_text("--all or --json lists them.", "dim", 2)


def print_target(plan: Plan, missing_target_count: int, is_inferred: bool = False) -> None:
    print_heading(f"Target: {plan.target}" + (" (inferred; choose one with --target)" if is_inferred else ""))
    metric = METRICS[plan.metric].label if plan.metric in METRICS else plan.metric
    meaning = "event" if plan.task == "survival" else "positive class"
    positive = "" if plan.positive is None else f", with '{plan.positive}' as the {meaning}"
    print_text(f"{plan.task.capitalize()}, scored by {metric}{positive}.", indent=2)
    if missing_target_count:
        print_text(f"Rows left out because their target is blank: {missing_target_count:,}.", indent=2)


def _print_columns(table: Table, plan: Plan | None, show_all: bool) -> None:
    columns = profile_plan_columns(table, plan)
    roles: dict[str, str] = dict(plan.roles) if plan else dict.fromkeys(columns, "–")
    kinds = Counter(_get_column_kind(column, plan) for column in columns.values())
    print_heading(f"Columns: {', '.join(f'{count:,} {kind}' for kind, count in kinds.most_common())}")
    shown = list(columns) if show_all else _select_columns_to_show(roles)
    rows = (
        (
            _format_column_row(table, columns[name], plan, roles[name]),
            ROLE_STYLES.get(roles[name], "cyan") if plan else "",
        )
        for name in shown
    )
    print_table(("Column", "Role", "Kind", "Missing", "Distinct", "Values"), rows, ("Missing", "Distinct"))
    if len(shown) < len(columns):
        print_text(f"And {len(columns) - len(shown):,} more. --all or --json lists them.", "dim", 2)


def _select_columns_to_show(roles: dict[str, str]) -> list[str]:
    """Return all columns, or for a wide table the first few of each role, in file order."""
    if len(roles) <= MAX_COLUMNS_SHOWN:
        return list(roles)
    counts, shown = Counter[str](), []
    for name, role in roles.items():
        counts[role] += 1
        if counts[role] <= MAX_COLUMNS_SHOWN // 2:
            shown.append(name)
    return shown


def _format_column_row(table: Table, column: ColumnProfile, plan: Plan | None, role: str) -> tuple[str, ...]:
    fraction = column.missing_fraction
    missing = (
        ""
        if not fraction
        else "<1%"
        if fraction < 0.01
        else ">99%"
        if 0.99 < fraction < 1
        else f"{fraction:.0%}"
    )
    return (
        column.name,
        role,
        _get_column_kind(column, plan),
        missing,
        f"{column.distinct_count:,}",
        _format_values(table, column),
    )


def _format_values(table: Table, column: ColumnProfile) -> str:
    if column.low is None:
        text = ", ".join(column.top_labels)
        return text if len(text) <= VALUES_WIDTH else f"{text[: VALUES_WIDTH - 3]}..."
    if column.kind == "date":
        dates = table.frame[column.name]
        return f"{dates.min().date()} to {dates.max().date()}"
    return f"{column.low:,.7g} to {column.high:,.7g}"
