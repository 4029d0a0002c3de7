"""A second file, such as a sample sheet, joined to the first on a key."""

from dataclasses import replace

import streamlit as st

from featsel_core.charts.labels import abbreviate_names
from featsel_core.export.tables.writers import write_csv
from featsel_core.sessions.editor import DatasetEditor
from featsel_core.sessions.upload import Upload
from featsel_core.table import Table
from featsel_core.table.join import count_unmatched_rows, list_unmatched_keys
from pages.ui.reading.options import AUTOMATIC, render_read_options, render_sheet_select
from pages.ui.source import render_file_uploader
from pages.ui.text import render_notice, try_action
from pages.ui.widgets import MENU_WIDTH, render_select


def render_join_controls(editor: DatasetEditor) -> None:
    upload, table = editor.upload, editor.table
    if upload is None or upload.error or table is None:
        return
    second = upload.second
    title = "Add columns from a second file" if second is None else "Second file"
    with st.expander(title, type="compact", expanded=second is not None):
        if second is None:
            label = (
                "A file with one row for each sample or customer, and a column of ids that both files share"
            )
            render_file_uploader(
                label, lambda name, content: editor.set_second_file(Upload(name, content)), "second"
            )
            return
        if second.error:
            render_notice(f"{second.name} was not joined. {second.error}", "error")
        with st.container(horizontal=True, vertical_alignment="bottom"):
            render_sheet_select(second, editor.set_second_file, " (second file)")
            if editor.needs_transpose:
                transposed = replace(
                    upload, options=replace(upload.options, transpose=not upload.options.transpose)
                )
                st.button(
                    "Transpose the first file",
                    type="primary",
                    on_click=try_action,
                    args=(editor.read_upload, transposed),
                )
            elif second.columns:
                _render_key_select(editor, upload, 0, "Key in the first file", upload.columns)
                _render_key_select(editor, upload, 1, "Key in the second file", second.columns)
            st.button("Remove the second file", on_click=try_action, args=(editor.set_second_file, None))
        _render_unmatched_keys(table)
        if st.toggle("Read options for the second file"):
            render_read_options(
                second,
                table.second.options if table.second else None,
                editor.set_second_file,
                suffix=" (second file)",
            )


def _render_unmatched_keys(table: Table) -> None:
    row_count = count_unmatched_rows(table)
    if row_count and st.toggle(f"List the rows without a match ({row_count:,})"):
        unmatched = list_unmatched_keys(table)
        st.dataframe(unmatched, hide_index=True)
        st.download_button(
            "Download the list",
            lambda: write_csv(list(unmatched), unmatched),
            "unmatched_ids.csv",
            "text/csv",
            on_click="ignore",
            icon=":material/download:",
        )


def _render_key_select(
    editor: DatasetEditor, upload: Upload, side: int, label: str, columns: tuple[str, ...]
) -> None:
    def set_key(name: str | None) -> None:
        chosen = None if name == AUTOMATIC else name
        editor.read_upload(replace(upload, on=(upload.on[0], chosen) if side else (chosen, upload.on[1])))

    joined = editor.table.second if editor.table else None
    automatic = f"{joined.key[side]} (inferred)" if joined and upload.on[side] is None else AUTOMATIC
    labels = {AUTOMATIC: automatic} | dict(abbreviate_names(columns, MENU_WIDTH))
    current = upload.on[side] if upload.on[side] in labels else AUTOMATIC
    render_select(label, list(labels), current, set_key, format_func=labels.get, width=240)
