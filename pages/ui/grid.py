"""An editable grid with one row per column. It always reflects the plan and explains a rejected edit."""

from collections.abc import Callable
from typing import Any

import pandas as pd
import streamlit as st

from featsel_core.errors import InputError
from pages.ui.components import mount_component
from pages.ui.text import store_error

MAX_HEIGHT = 390
ERROR_COLUMN = "Not changed"


def compute_grid_height(row_count: int) -> int:
    return min(MAX_HEIGHT, 38 + 35 * row_count)


def render_column_grid(
    name: str,
    frame: pd.DataFrame,
    editable_fields: list[str],
    on_change: Callable[[str, str, Any], None],
    config: dict[str, Any],
) -> None:
    """Render the grid. `on_change` receives the row's "Column" value, the field and its new value."""
    state = st.session_state
    revision_key, error_key = f"{name}_revision", f"{name}_error"

    def list_changes() -> list[tuple[int, str, Any]]:
        edits = state.get(f"{name}_{state.setdefault(revision_key, 0)}", {}).get("edited_rows", {})
        cells = [(int(row), field, value) for row, fields in edits.items() for field, value in fields.items()]
        return [(row, field, value) for row, field, value in cells if _is_changed(frame, row, field, value)]

    def apply_changes() -> None:
        for row, field, value in list_changes():
            try:
                on_change(frame.at[row, "Column"], field, value)
            except InputError as error:
                store_error(error)
                state[error_key] = row, field, str(error)

    # The editor overlays its past edits on the data, so change its key once they differ from the plan.
    if list_changes():
        state[revision_key] += 1
    displayed = frame
    if rejected_edit := state.pop(error_key, None):
        row, field, reason = rejected_edit
        displayed = frame.copy()
        displayed.insert(frame.columns.get_loc(field) + 1, ERROR_COLUMN, "")
        displayed.at[row, ERROR_COLUMN] = f"← {reason}"
    with st.container(key=name, gap=None):
        st.data_editor(
            displayed,
            key=f"{name}_{state[revision_key]}",
            on_change=apply_changes,
            hide_index=True,
            height=compute_grid_height(len(frame)),
            disabled=[field for field in displayed if field not in editable_fields],
            column_config=config | {ERROR_COLUMN: st.column_config.TextColumn(width=640)},
            placeholder="",
        )
        mount_component(
            "grid",
            f"{name}_script",
            {"name": name, "revision": state[revision_key], "fields": len(displayed.columns)},
        )


def _is_changed(frame: pd.DataFrame, row: int, field: str, value: Any) -> bool:
    if row >= len(frame):
        return True
    current = frame.at[row, field]
    return not (pd.isna(current) and value is None) and bool(current != value)
