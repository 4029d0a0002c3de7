"""Apply a plan to a table."""

import numpy as np
import pandas as pd

from featsel_core.dataset import EncodedDataset
from featsel_core.dataset.building import apply_cost_constraints, build_dataset
from featsel_core.dataset.survival import encode_event_times
from featsel_core.errors import InputError
from featsel_core.table.inference.numeric import parse_numbers
from featsel_core.table.messages import quote_list
from featsel_core.table.plan.calendar import read_column
from featsel_core.table.plan.records import FindingKind, Plan
from featsel_core.table.table import Table


def prepare_column(table: Table, plan: Plan, name: str) -> pd.Series:
    """Return column `name` with the plan's type override and missing codes applied."""
    column = read_column(table, plan, name)
    kind = plan.kinds.get(name)
    if kind == "number" and column.dtype.kind not in "iufbM":
        codes, labels = pd.factorize(column)
        conversion = table.conversions.get(name)
        label_codes = {text: code for code, text in conversion.value_labels.items()} if conversion else {}
        values = parse_numbers(
            [label_codes.get(label, label) for label in labels], table.options.decimal or "."
        )[0]
        column = pd.Series(np.append(values, np.nan)[codes], name=name)
    if name in plan.missing_codes:
        column = column.mask(column.isin(plan.missing_codes[name]))
    if name == plan.target:
        return _cast_integer_labels(column)
    return column.astype("str").astype("category") if kind == "category" else column


def _cast_integer_labels(target: pd.Series) -> pd.Series:
    """Cast integer-valued floats to Int64, so a missing cell does not turn class 1 into 1.0."""
    present = target.dropna()
    is_integer = target.dtype.kind == "f" and ((present == present.round()) & (present.abs() < 2**53)).all()
    return target.astype("Int64") if is_integer else target


def prepare_target(table: Table, plan: Plan) -> pd.Series:
    """Return the target column, or the survival times if the plan has an event column."""
    column, event = prepare_column(table, plan, plan.target), plan.get_column("event")
    if event is None:
        return column
    return encode_event_times(column, prepare_column(table, plan, event), plan.positive)


def prepare_features(table: Table, plan: Plan) -> pd.DataFrame:
    """Return the candidate columns with the plan's type overrides and missing codes applied."""
    source_columns = plan.list_source_columns(plan.roles)
    if missing_columns := [name for name in source_columns if name not in table.frame.columns]:
        raise InputError(
            f"{table.name} has no column {quote_list(missing_columns)}. "
            "Use the file that these roles were set for."
        )
    if not plan.candidates:
        raise InputError(
            "No feature is left to select from: every column is left out or has another role. "
            "Give at least one the role 'candidate'."
        )
    frame = table.frame.reindex(columns=plan.candidates)
    for name in {*plan.kinds, *plan.missing_codes, *plan.calendar} & set(plan.candidates):
        frame[name] = prepare_column(table, plan, name)
    return frame


def _require_finite(table: Table, plan: Plan) -> None:
    """Raise InputError for an infinite value, with the row number that it has in the file."""
    infinite_columns = (
        name
        for question in table.questions
        if question.kind == FindingKind.INFINITE
        for name in question.columns
    )
    for name in infinite_columns:
        if plan.roles.get(name, "left out") != "left out":
            row = table.get_row_number(int(np.isinf(table.frame[name]).argmax()))
            raise InputError(
                f"Column '{name}' holds an infinite value in row {row:,}. Read such values as missing "
                "(--blank-infinite), or leave the column out."
            )


def build_problem(table: Table, plan: Plan) -> EncodedDataset:
    """Apply `plan` to `table` and return the encoded dataset with its cost constraints."""
    frame = prepare_features(table, plan)
    _require_finite(table, plan)
    groups, times, weights = (
        None if name is None else prepare_column(table, plan, name)
        for name in (plan.get_column("group"), plan.get_column("time"), plan.get_column("weight"))
    )
    dataset = build_dataset(
        frame,
        prepare_target(table, plan),
        groups=groups,
        sample_weight=weights,
        times=times,
        task=plan.task,
        positive=plan.positive,
        forced=plan.get_columns("always in"),
        related_rows=plan.related_rows,
    )
    # The plan keeps the cost of an excluded column, so that including it again restores the cost.
    names = set(dataset.names)
    feature_groups = [[name for name in group if name in names] for group in plan.together]
    costs = {name: cost for name, cost in plan.costs.items() if name in names}
    return apply_cost_constraints(dataset, [group for group in feature_groups if group], costs, plan.budget)
