"""The file uploader, the example datasets and the reader's notes."""

from collections.abc import Callable

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from featsel_core.analysis.planned_table import load_planned_example
from featsel_core.sessions.editor import DatasetEditor
from featsel_core.sessions.tab import TabSession
from featsel_core.table import EXAMPLES, MAX_BYTES, READABLE_FORMATS
from pages.ui.reading.options import render_read_options, render_sheet_select
from pages.ui.text import render_caption, render_headline, render_notice, try_action

MAX_VISIBLE_NOTES = 8


def render_table_uploader(session: TabSession) -> None:
    label = f"Your table: {READABLE_FORMATS}, up to {MAX_BYTES // 10**6:,} MB"
    render_file_uploader(label, session.open_file, "file")


def render_file_uploader(label: str, on_upload: Callable[[str, bytes], object], key: str) -> None:
    """Pass an upload to `on_upload`, then free Streamlit's copy, which is outside the memory budget."""
    file = st.file_uploader(label, key=f"{key}_{st.session_state.setdefault('upload_count', 0)}")
    if file is None:
        return
    with st.spinner("Reading and checking the file…"):
        try_action(on_upload, file.name, file.getvalue())
        st.session_state["upload_count"] += 1
        if context := get_script_run_ctx():
            context.uploaded_file_mgr.remove_file(context.session_id, file.file_id)  # type: ignore[attr-defined]
    st.rerun()


def render_example_cards(session: TabSession) -> None:
    st.caption("Or try an example")
    with st.container(key="examples"):
        for example in EXAMPLES.values():
            with st.container(border=True, height="stretch"):
                st.button(
                    example.title,
                    key=f"example_{example.key}",
                    on_click=lambda key: session.open_dataset(load_planned_example(key)),
                    args=(example.key,),
                    width="stretch",
                )
                render_caption(example.description)


def render_table_info(editor: DatasetEditor) -> None:
    """Render the table's name, with an example's credit or the reader's notes."""
    if editor.table is None:
        return
    example = EXAMPLES[editor.dataset.example] if editor.dataset and editor.dataset.example else None
    row = st.container(horizontal=True, vertical_alignment="center", key="facts")
    with row, st.container(gap="xxsmall"):
        render_headline(example.title if example else editor.table.name)
        lines = [f"{example.description} Source: {example.credit}."] if example else editor.table.notes
        render_caption(" ".join(lines[:MAX_VISIBLE_NOTES]))
        if remaining := lines[MAX_VISIBLE_NOTES:]:
            with st.expander(f"More about this file ({len(remaining)})", type="compact"):
                for line in remaining:
                    render_caption(line)
    if editor.upload and not editor.upload.error:
        with row:
            render_sheet_select(editor.upload, editor.read_upload)


def render_upload_error(editor: DatasetEditor) -> None:
    if editor.upload and editor.upload.error:
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            render_notice(f"{editor.upload.name} was not read. {editor.upload.error}", "error")
            st.button("Dismiss", on_click=editor.discard_failed_upload)
        render_sheet_select(editor.upload, editor.read_upload)
        with st.expander("Read options"):
            render_read_options(editor.upload, None, editor.read_upload)
