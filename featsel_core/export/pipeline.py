"""Generate a scikit-learn pipeline script for a run's selection. User text appears only as literals."""

from collections.abc import Sequence
from typing import Any

from featsel_core.analysis.planned_table import load_source_table
from featsel_core.analysis.run import Run, get_recommendation
from featsel_core.dataset.encoded import MAX_ONE_HOT_CATEGORIES
from featsel_core.errors import InputError
from featsel_core.export.literals import format_literal
from featsel_core.reporting.environment import TEMPLATES
from featsel_core.table import Plan, Table
from featsel_core.table.plan.preparation import prepare_column

CALENDAR_ATTRIBUTES = {"hour": "hour", "day of week": "day_of_week", "month": "month"}


def pipeline_script(run: Run, table: Any) -> str:
    """Generate a script whose `build_pipeline()` returns a scikit-learn pipeline on the selected features.

    The script needs only pandas and scikit-learn.

    Parameters
    ----------
    run : Run
    table : path, Table or data frame
        The one that the run was made from. It gives the columns' types.

    Returns
    -------
    str

    Examples
    --------
    >>> from featsel_core import select_columns
    >>> from featsel_core.table import load_example
    >>> table = load_example("wine")
    >>> run = select_columns(table, "cultivar", genetic=None, check=False, progress=False)
    >>> "def build_pipeline():" in pipeline_script(run, table)
    True
    """
    if not (selected := get_recommendation(run).selected):
        raise InputError("No feature is selected, so there is no pipeline to write. Choose some first.")
    return render_pipeline(load_source_table(run.source, table), run.source.plan, selected)


def render_pipeline(table: Table, plan: Plan, selected: Sequence[str]) -> str:
    """Render the script for the features `selected`, with a tree size that suits the table's row count."""
    columns: dict[str, list[str]] = {"numeric": [], "categorical": [], "high_cardinality": [], "dates": []}
    calendar = {}
    for name in selected:
        if name in plan.calendar:
            column, part = plan.calendar[name]
            calendar[name] = (column, CALENDAR_ATTRIBUTES[part])
        else:
            columns[_choose_encoding(table, plan, name)].append(name)
    used_columns = {*selected, *plan.get_columns("target", "weight", "event")}
    row_count = len(table.frame)
    return TEMPLATES.get_template("pipeline.py.jinja").render(
        columns,
        literal=format_literal,
        plan=plan,
        calendar=calendar,
        event=plan.get_column("event"),
        weight=plan.get_column("weight"),
        missing_codes={name: codes for name, codes in plan.missing_codes.items() if name in used_columns},
        decimal=table.options.decimal,
        day_first=bool(table.options.day_first),
        leaf_count=min(max(row_count // 80, 4), 31),
        min_leaf_size=min(max(row_count // 20, 3), 20),
    )


def _choose_encoding(table: Table, plan: Plan, name: str) -> str:
    column = prepare_column(table, plan, name)
    if column.dtype.kind == "M":
        return "dates"
    if column.dtype.kind in "iufm":
        return "numeric"
    return "high_cardinality" if column.nunique() > MAX_ONE_HOT_CATEGORIES else "categorical"
