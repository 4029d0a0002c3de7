"""The table's first rows, and the tabs that edit its columns."""

from functools import partial
from typing import Any, get_args

import pandas as pd
import streamlit as st

from featsel_core.analysis.planned_table import PlannedTable
from featsel_core.errors import InputError
from featsel_core.sessions.editor import DatasetEditor
from featsel_core.table import ROLES, Table, set_kind, set_role
from featsel_core.table.plan.profiles import count_masked_cells, prepare_table, profile_plan_columns
from featsel_core.table.plan.records import KindOverride
from featsel_core.text import pluralize
from pages.ui.costs import render_cost_constraints
from pages.ui.grid import compute_grid_height, render_column_grid
from pages.ui.reading.options import render_read_options
from pages.ui.reading.raw_file import render_raw_rows
from pages.ui.text import render_caption

PREVIEW_ROWS = 50
PREVIEW_COLUMNS = 100
MENU_KINDS = {"text": "category", "boolean": "category"}


def render_table_tabs(editor: DatasetEditor) -> None:
    """Render only the open tab, since a wide table's roles are too large to send on every rerun."""
    names = ["Preview", "Columns and roles", "Costs and budget"]
    preview_tab, roles_tab, costs_tab = st.tabs(names, key="table_view", on_change="rerun")
    if roles_tab.open:
        with roles_tab:
            _render_roles_grid(editor)
    elif costs_tab.open:
        with costs_tab:
            render_cost_constraints(editor)
    elif editor.table:
        with preview_tab:
            if (upload := editor.upload) and not upload.error:
                with st.expander("Raw file and read options", type="compact"):
                    render_raw_rows(editor)
                    render_read_options(upload, editor.table.options, editor.read_upload, upload.columns)
            if dataset := editor.dataset:
                _render_preview(prepare_table(dataset.table, dataset.plan), dataset.plan.target)
            else:
                _render_preview(editor.table, None)


def _render_preview(table: Table, target: str | None) -> None:
    """Render the first rows, with the target first so that it is visible in a wide table."""
    names = list(dict.fromkeys([*([target] if target else []), *table.frame.columns[:PREVIEW_COLUMNS]]))
    # A slice of a categorical column would send all its categories to the browser.
    head = table.frame.iloc[:PREVIEW_ROWS][names]
    head = head.astype(dict.fromkeys(head.select_dtypes("category"), "str"))
    dates = head.select_dtypes("datetime")
    date_columns = {
        name: st.column_config.DateColumn()
        for name, values in dates.items()
        if values.equals(values.dt.normalize())
    }
    st.dataframe(
        head,
        column_config=date_columns,
        hide_index=True,
        height=compute_grid_height(len(head)),
        placeholder="",
    )
    row_count, column_count = table.frame.shape
    render_caption(
        f"Showing {len(head):,} of {pluralize(row_count, 'row')} "
        f"and {len(names):,} of {pluralize(column_count, 'column')}."
    )


def _render_roles_grid(editor: DatasetEditor) -> None:
    if (dataset := editor.dataset) is None:
        return
    config, frame = st.column_config, _build_roles_frame(dataset)
    # The grid blanks a value that is not an option, so "date" is listed if a column has that type.
    kinds = list(dict.fromkeys([*get_args(KindOverride), *frame["Type"]]))
    render_column_grid(
        "roles",
        frame,
        ["Role", "Type"],
        partial(_apply_grid_edit, editor),
        {
            "Masked": config.NumberColumn(format="localized", help="Filled cells that are read as missing."),
            "Role": config.SelectboxColumn(options=ROLES, required=True),
            "Type": config.SelectboxColumn(options=kinds, required=True),
            "Missing": config.NumberColumn(format="percent"),
            "Distinct": config.NumberColumn(format="localized"),
            "Distribution": config.BarChartColumn(y_min=0),
        },
    )
    render_caption(
        "Double-click a role or a type to change it. “Always in” forces a feature into every subset. "
        "Rows of one group stay together in every split. "
        "With a time column, later rows are predicted from earlier ones. An event column says "
        "whether a duration ended in the event."
    )


def _build_roles_frame(dataset: PlannedTable) -> pd.DataFrame:
    table, plan = dataset.table, dataset.plan
    columns = profile_plan_columns(table, plan, is_prepared=True).values()
    masked_counts = count_masked_cells(table, plan)
    fields = {
        "Column": [column.name for column in columns],
        "Role": [plan.roles[column.name] for column in columns],
        "Type": [plan.kinds.get(column.name, MENU_KINDS.get(column.kind, column.kind)) for column in columns],
        "Missing": [column.missing_fraction for column in columns],
        "Masked": [masked_counts.get(column.name, 0) for column in columns],
        "Distinct": [column.distinct_count for column in columns],
        "Distribution": [column.histogram for column in columns],
    }
    return pd.DataFrame(fields).drop(columns=[] if masked_counts else "Masked")


def _apply_grid_edit(editor: DatasetEditor, name: str, field: str, value: Any) -> None:
    if field == "Type":
        dataset = editor.dataset
        is_inferred_kind = dataset and value == profile_plan_columns(dataset.table, dataset.plan)[name].kind
        if value == "date" and not is_inferred_kind:
            raise InputError(
                f"'{name}' does not hold dates. A column is read as dates if the file has them in a form "
                "such as 2024-01-31."
            )
        editor.apply_edit(set_kind, name, None if is_inferred_kind else value)
    elif value == "target":
        editor.set_target(name)
    else:
        editor.apply_edit(set_role, name, value)
