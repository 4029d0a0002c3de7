"""The file's first, last and excluded raw rows, each with a control that changes how it is used."""

from dataclasses import replace
from functools import partial

import streamlit as st

from featsel_core.sessions.editor import DatasetEditor
from featsel_core.table.layout.preview import RawRow, RowRole, set_row_role
from pages.ui.text import escape, render_caption
from pages.ui.widgets import bind_callback

ROWS_PER_PAGE = 40


def render_raw_rows(editor: DatasetEditor) -> None:
    if editor.table is None or not (rows := editor.table.raw_rows):
        return
    render_caption(
        "The top and bottom of the file, as saved, and the excluded rows, in grey. "
        "Click to change a row's role: adjacent header rows are joined into one set of names."
    )
    if len(rows) > ROWS_PER_PAGE:
        pages = [rows[start : start + ROWS_PER_PAGE] for start in range(0, len(rows), ROWS_PER_PAGE)]
        labels = [f"{page[0].number:,} to {page[-1].number:,}" for page in pages]
        index = st.selectbox("Rows", range(len(pages)), format_func=labels.__getitem__, width=240)
        rows = pages[index]
    with st.container(gap="xxsmall", key="raw_file"):
        for previous, row in zip((rows[0], *rows), rows, strict=False):
            if row.number - previous.number > 1:
                st.html('<div class="fs-raw-gap" aria-hidden="true">⋮</div>')
            _render_row(editor, row)


def _render_row(editor: DatasetEditor, row: RawRow) -> None:
    key = f"raw_row_{row.number}"
    st.session_state[key] = row.role
    cells = "".join(f'<span title="{escape(cell[:200])}">{escape(cell[:200])}</span>' for cell in row.cells)
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.segmented_control(
            f"Row {row.number}",
            list(RowRole),
            format_func=str.capitalize,
            label_visibility="collapsed",
            **bind_callback(partial(_set_role, editor, row.number), key),
        )
        st.html(f'<div class="fs-raw fs-raw-{row.role}"><b>{row.number:,}</b>{cells}</div>')


def _set_role(editor: DatasetEditor, row_number: int, role: RowRole | None) -> None:
    if role and editor.upload and editor.table:
        options = set_row_role(editor.upload.options, editor.table.options, row_number, role)
        editor.read_upload(replace(editor.upload, options=options))
