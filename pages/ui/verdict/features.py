"""The feature table with its checkboxes, the correlated feature groups and the selection stability."""

from html import escape
from math import ceil, isnan
from typing import Any

import streamlit as st

from featsel_core.analysis import Choice
from featsel_core.analysis.run import get_recommendation
from featsel_core.jobs.run_job import RunJob
from featsel_core.recommendation.records import FeatureReport
from featsel_core.reporting.summary import RunSummary
from featsel_core.sessions.tab import TabSession
from featsel_core.text import pluralize
from pages.ui.choices import request_choice
from pages.ui.components import mount_component
from pages.ui.text import render_caption, render_chip_row, render_subheading

PAGE_SIZE = 12
TARGET_RATES = (0.01, 0.05, 0.1, 0.2)


def render_features_tab(session: TabSession, job: RunJob) -> None:
    run, is_editable = job.get_result(), session.resolve_dataset(job) is not None
    recommendation, summary = get_recommendation(run), RunSummary(run)
    render_caption(
        "Tick features on and off. What you tick becomes the result, in every download and link."
        if is_editable
        else "Open this run's table to tick features on and off."
    )
    with st.container(horizontal=True, vertical_alignment="center", key="what_if", wrap=False):
        _render_score(summary)
        if is_editable:
            is_default = recommendation.choice == Choice()
            st.button(
                "Reset",
                size="small",
                icon=":material/undo:",
                disabled=is_default,
                on_click=request_choice,
                args=(session, job, Choice()),
            )
    if is_editable and summary.has_q_values:
        _render_fdr_control(session, job, summary, recommendation.choice.fdr)
    _render_feature_table(session, job, summary, is_editable)
    with st.container(horizontal=True, key="evidence"):
        if run.checks:
            with st.container(border=True, height="stretch"):
                _render_stability(summary)
        with st.container(border=True, height="stretch"):
            _render_correlated_groups(summary)


def _render_fdr_control(session: TabSession, job: RunJob, summary: RunSummary, fdr: float | None) -> None:
    rates = sorted({*TARGET_RATES, *([] if fdr is None else [fdr])})
    options = {"Off": None} | {f"q ≤ {rate:g}": rate for rate in rates}
    if not session.history.has_refit(job):
        st.session_state["fdr"] = "Off" if fdr is None else f"q ≤ {fdr:g}"
    st.segmented_control(
        "Select by false discovery rate",
        list(options),
        key="fdr",
        required=True,
        on_change=lambda: request_choice(session, job, Choice(fdr=options[st.session_state["fdr"]])),
        help=summary.captions["q_value"],
    )


def _render_score(summary: RunSummary) -> None:
    """Render the score, which stays visible while the table scrolls."""
    size = pluralize(len(summary.selected), "feature")
    if validation := summary.validation:
        tag = "" if validation.is_held_out else '<span class="fs-tag fs-warning">No longer held out</span>'
        qualifier = "your" if summary.is_manual else "the recommended"
        content = (
            f"<b>{validation.score.text}</b><span>{escape(validation.metric.label)} with {qualifier} {size}, "
            f"against {validation.baselines[0].text} with all</span>{tag}"
        )
    else:
        content = f"<span>{size}. A run without validation gives no score.</span>"
    st.html(f'<div class="fs-score" role="status">{content}</div>')


def _render_feature_table(session: TabSession, job: RunJob, summary: RunSummary, is_editable: bool) -> None:
    """Render one page of rows, in the original ranking so that no row moves on a click."""
    table, recommendation = st.container(), get_recommendation(job.get_result())
    indices = {report.name: index for index, report in enumerate(recommendation.columns)}
    rows = _paginate_rows(get_recommendation(job.get_original_result()).ranked, job.id)
    # The browser resends its checkbox states until the revision changes, so increment it when the selection
    # is changed elsewhere, or its refit was stopped.
    checkbox_state = st.session_state.setdefault(
        f"ticks_{job.id}", {"selected": recommendation.selected, "revision": 0}
    )
    if checkbox_state["selected"] != recommendation.selected and not session.history.has_refit(job):
        checkbox_state.update(selected=recommendation.selected, revision=checkbox_state["revision"] + 1)
    version = f"{job.id} {checkbox_state['revision']}"

    def serialize_row(name: str) -> dict[str, Any]:
        row = summary.get_feature_row(indices[name])
        is_locked = not is_editable or name in summary.forced
        texts = {"importance": row.importance, "group_importance": row.group_importance, "q": row.q_value}
        return row.values | texts | {"column": indices[name], "locked": is_locked}

    def handle_change() -> None:
        payload = st.session_state["column_table"].get("ticks") or {}
        if payload.get("version") == version:
            states, reports = dict(payload["states"]), get_recommendation(job.get_result()).columns
            checked = tuple(
                row.name for index, row in enumerate(reports) if states.get(index, row.recommended)
            )
            original = get_recommendation(job.get_original_result())
            choice = original.choice if checked == original.selected else Choice(columns=checked)
            request_choice(session, job, choice)
            # If the selection was rejected or expanded to a feature group, this mismatch resets the
            # checkboxes.
            checkbox_state["selected"] = checked

    with table:
        data = {
            "rows": [serialize_row(row.name) for row in rows],
            "version": version,
            "headings": summary.feature_headings,
        }
        mount_component("columns", "column_table", data, on_ticks_change=handle_change)


def _paginate_rows(rows: list[FeatureReport], run_id: str) -> list[FeatureReport]:
    if len(rows) <= PAGE_SIZE:
        return rows
    with st.container(horizontal=True, vertical_alignment="center"):
        query = st.text_input(
            "Find a feature",
            placeholder="Find a feature",
            icon=":material/search:",
            key=f"find_{run_id}",
            width=240,
            label_visibility="collapsed",
        )
        search_text = query.strip().casefold()
        matches = [row for row in rows if search_text in row.name.casefold()]
        if search_text:
            matches.sort(key=lambda row: row.name.casefold() != search_text)
        summary, page_count = st.container(), ceil(len(matches) / PAGE_SIZE)
        width = min(360, 40 * page_count + 100)
        page = (
            st.pagination(page_count, key=f"page_{run_id}_{search_text}", width=width)
            if page_count > 1
            else 1
        )
    start = (page - 1) * PAGE_SIZE
    page_rows = matches[start : start + PAGE_SIZE]
    with summary:
        total = pluralize(len(matches), "feature")
        span = f"{start + 1:,} to {start + len(page_rows):,} of {total}, best first."
        render_caption(span if matches else "No feature name matches.")
    return page_rows


def _render_stability(summary: RunSummary) -> None:
    render_subheading(
        "Stability",
        "Would other rows give the same features? 1 if all folds agree, 0 for random selection.",
    )
    rows = {method.title: method.validation.stability for method in summary.methods if method.validation}
    if summary.validation and summary.validation.is_held_out and "frequency" in summary.statistic_headings:
        rows = {"Sets of this size": summary.validation.stability} | rows
    meters = "".join(
        f'<span>{title}</span><span class="fs-track fs-gauge">'
        f'<i class="fs-ours" style="width:{row.value if row.value > 0 else 0:.0%}"></i></span>'
        f"<span>{row.text}</span>"
        for title, row in rows.items()
    )
    st.html(f'<div class="fs-score-bars fs-even">{meters}</div>')
    if any(isnan(row.value) for row in rows.values()):
        render_caption("A dash: every fold selected no feature, or all of them.")


def _render_correlated_groups(summary: RunSummary) -> None:
    caption = "None were found among the leading features."
    if summary.correlated_groups:
        caption = f"{summary.captions['correlated']} Filled ones are selected."
    render_subheading(summary.titles["correlated"], caption)
    selected = set(summary.selected)
    with st.container(key="correlated", gap="xsmall"):
        for group in summary.correlated_groups:
            render_chip_row({name: "keep" if name in selected else "other" for name in group})
