"""The audit's findings, each with its reason and a button to apply or undo its fix."""

import streamlit as st

from featsel_core.analysis.planned_table import PlannedTable
from featsel_core.sessions.editor import DatasetEditor
from featsel_core.table import Finding, set_finding
from featsel_core.table.plan.profiles import count_masked_cells
from featsel_core.text import pluralize, quote_names
from pages.ui.text import escape, render_caption, render_notice, try_action

MAX_VISIBLE_FINDINGS = 5


def render_findings(editor: DatasetEditor) -> None:
    """Render the findings, questions first, in an order that is stable as the user answers them."""
    if editor.dataset is None:
        return
    with st.container():
        _render_edit_notices(editor, editor.dataset)
    findings = sorted(
        editor.dataset.plan.findings, key=lambda finding: (not finding.question, not finding.action)
    )
    if not findings:
        render_caption("✓ Data audit: no ids, target leakage, grouped rows or missing-value codes found.")
        return
    rows = list(enumerate(findings))
    with st.container(border=True, gap="xsmall"):
        st.markdown("**Data audit**")
        for index, finding in rows[:MAX_VISIBLE_FINDINGS]:
            _render_finding(editor, finding, index)
        if remaining := rows[MAX_VISIBLE_FINDINGS:]:
            expander = st.expander(
                pluralize(len(remaining), "more finding"), type="compact", key="findings", on_change="rerun"
            )
            with expander:
                for index, finding in remaining if expander.open else ():
                    _render_finding(editor, finding, index)


def _render_edit_notices(editor: DatasetEditor, dataset: PlannedTable) -> None:
    for reason in editor.edit_errors:
        render_notice(f"One of your changes no longer applies. {reason}", "warning")
    if carried := editor.carried_settings:
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            render_notice(f"Carried over from the previous table: {'; '.join(carried)}.")
            st.button(
                "Reset", key="reset_carried", on_click=try_action, args=(editor.reset_carried_settings,)
            )
    if masked_counts := count_masked_cells(dataset.table, dataset.plan):
        cell_count = pluralize(sum(masked_counts.values()), "filled cell")
        render_caption(f"Read as missing: {cell_count} in {quote_names(list(masked_counts))}.")


def _render_finding(editor: DatasetEditor, finding: Finding, index: int) -> None:
    is_open = finding.needs_review or finding in editor.open_questions
    state = "Review" if is_open else "Applied" if finding.applied else "Optional"
    severity = "warning" if is_open else "info"
    status = state if finding.action else "Note"
    action = f" <b>{escape(finding.action)}{'' if finding.applied else '?'}</b>" if finding.action else ""
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key=f"finding_row_{index}"):
        st.html(
            f'<div class="fs-finding"><span class="fs-tag fs-{severity}">{status}</span>'
            f"<span>{escape(finding.reason)}{action}</span></div>"
        )
        if finding.action:
            st.button(
                "Undo" if finding.applied else "Apply",
                key=f"finding_{index}",
                on_click=try_action,
                args=(_resolve_finding, editor, finding, not finding.applied),
                size="small",
            )
        if is_open:
            st.button(
                "Leave as is",
                key=f"leave_{index}",
                on_click=editor.dismiss_question,
                args=(finding,),
                size="small",
            )


def _resolve_finding(editor: DatasetEditor, finding: Finding, applied: bool) -> None:
    if finding.reread:
        editor.apply_read_options(finding)
        return
    editor.apply_edit(set_finding, finding.key, applied)
    if finding.is_certain:
        editor.dismiss_question(finding)
