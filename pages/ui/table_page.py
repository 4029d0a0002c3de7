"""Table page: load a table, choose the target and review the audit."""

import streamlit as st

from pages.ui.audit import render_findings
from pages.ui.reading.second_file import render_join_controls
from pages.ui.runs import load_link, render_run_all_button
from pages.ui.shell import initialize_page, render_eviction_notice, render_heading
from pages.ui.source import (
    render_example_cards,
    render_table_info,
    render_table_uploader,
    render_upload_error,
)
from pages.ui.table_tabs import render_table_tabs
from pages.ui.target import render_target_inputs
from pages.ui.text import render_error


def render_table_page() -> None:
    session = initialize_page("table")
    load_link(session)
    editor = session.editor

    with render_heading(
        "Feature selection", "Load a table and choose the target, to find the columns that predict it."
    ):
        render_run_all_button(session)
    with st.container():
        render_eviction_notice(session)
        render_upload_error(editor)
    render_error()

    # A new key collapses the expander once another table is open.
    key = f"open_table_{id(editor.table)}"
    with st.expander("Open another table", key=key) if editor.table else st.container():
        render_table_uploader(session)
        render_example_cards(session)

    if editor.table:
        render_table_info(editor)
        render_join_controls(editor)
        render_target_inputs(editor)
        render_findings(editor)
        render_table_tabs(editor)
