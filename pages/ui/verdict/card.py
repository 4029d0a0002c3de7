"""The recommendation card: the run's stages while it is in progress, then the recommendation."""

from collections.abc import Iterable
from html import escape

import streamlit as st

from featsel_core.analysis import METHODS, STAGE_LABELS, Choice
from featsel_core.analysis.run import Run
from featsel_core.errors import InputError
from featsel_core.jobs.run_job import RunJob
from featsel_core.recommendation.records import OpenQuestion, Reading
from featsel_core.reporting.summary import RunSummary
from featsel_core.selection.search import StopReason
from featsel_core.sessions.tab import TabSession
from featsel_core.table import set_finding
from featsel_core.text import pluralize
from pages.ui.choices import request_choice
from pages.ui.progress import render_progress
from pages.ui.results import build_file_name, format_job_settings, render_provenance, render_reduced_download
from pages.ui.runs import render_share_button, start_run
from pages.ui.score_panel import render_scores
from pages.ui.shell import PAGES
from pages.ui.text import (
    build_chips_html,
    render_bullets,
    render_caption,
    render_chips,
    render_headline,
    render_notice,
    try_action,
)

MAX_VISIBLE_LINES = 2


def render_recommendation_card(session: TabSession, job: RunJob, is_finished: bool) -> None:
    """Render the card. `is_finished` is the job's state at the start of this script run."""
    with st.container(border=True, key="result"):
        with st.empty():
            _render_stale_warning(session, job)
        with st.container():
            if is_finished:
                render_progress(job)
                _render_recommendation(session, job, job.get_result(), is_final=True)
            else:
                _render_in_progress(session, job)
        _render_footer(session, job)


def _render_stale_warning(session: TabSession, job: RunJob) -> None:
    source, current = job.get_result().source, session.dataset
    if current and not current.has_same_table(source):
        render_notice(f"This verdict is for {source.name}, not for the table that is open now.", "warning")
    elif current and not current.is_source_of(source):
        render_notice(
            "This verdict is for other roles, or another target or metric, than are set now.", "warning"
        )


def _render_in_progress(session: TabSession, job: RunJob) -> None:
    """Render the progress, and the provisional recommendation once the searches have finished."""
    render_progress(job)
    if job.is_finished:
        st.rerun()
    run = job.get_result()
    if run.verdict:
        _render_recommendation(session, job, run, is_final=False)
    else:
        render_headline("Selecting features…")
    _render_stages(run, [*job.settings, "check"])
    _render_method_links(session, job, "Watch meanwhile:", job.settings)


def _render_method_links(session: TabSession, job: RunJob, label: str, methods: Iterable[str]) -> None:
    """Link to each method's player. A merged job is not in the history, so its links omit the run id."""
    query = {"run": job.id} if session.find_run(job.id) else None
    with st.container(horizontal=True, vertical_alignment="center", width="content", gap="xsmall"):
        st.caption(label, width="content")
        for script, title, icon in map(PAGES.__getitem__, methods):
            st.page_link(script, label=title, icon=f":material/{icon}:", query_params=query)


def _render_stages(run: Run, stages: list[str]) -> None:
    results = {stage: _describe_stage_result(run, stage) for stage in stages}
    current = next((stage for stage, result in results.items() if not result), None)
    items = []
    for stage, result in results.items():
        state, text = (
            ("done", result) if result else ("now", "Working…") if stage == current else ("next", "To come")
        )
        items.append(f'<li class="fs-{state}">{STAGE_LABELS[stage]}<b>{escape(text)}</b></li>')
    st.html(f'<ol class="fs-stages">{"".join(items)}</ol>')


def _describe_stage_result(run: Run, stage: str) -> str:
    if stage == "check":
        return "Validated" if run.checks else ""
    search = run.searches.get(stage)
    return (
        f"Chose {pluralize(len(search.columns), 'feature')}"
        if search and search.stop_reason != StopReason.RUNNING
        else ""
    )


def _render_recommendation(session: TabSession, job: RunJob, run: Run, is_final: bool) -> None:
    if (recommendation := run.verdict) is None:
        render_headline("No verdict: this run ended before it had a result.")
        return
    summary = RunSummary(run)
    if not is_final and summary.validation is None and summary.selected:
        render_headline(f"A first answer, not validated yet: {summary.size_text}.")
        _render_feature_lists(summary)
        render_caption(recommendation.validation_skip_reason)
        return
    render_headline(summary.headline)
    if is_final and job.dataset and (question := summary.open_question):
        with st.container(horizontal=True):
            for reading in question.readings:
                arguments = (_restart_with_answer, session, job, question, reading)
                st.button(reading.label, type="primary", on_click=try_action, args=arguments)
    left, right = st.columns([4, 3], gap="medium") if summary.validation else (st.container(), st.container())
    with left, st.container(gap="xsmall"):
        _render_feature_lists(summary)
        method_notes = [note for method in summary.methods for note in method.notes[1:]]
        lines = [*summary.warnings, *summary.explanation, *method_notes]
        render_bullets(lines[:MAX_VISIBLE_LINES])
        if lines[MAX_VISIBLE_LINES:]:
            with st.expander("More about this answer", type="compact"):
                render_bullets(lines[MAX_VISIBLE_LINES:])
    if summary.validation:
        with right, st.container(gap="xsmall"):
            render_scores(summary.validation)
            render_caption(f"{summary.validation.metric_caption} {summary.score_note}")


def _render_feature_lists(summary: RunSummary) -> None:
    selected, relevant, others = summary.selected, summary.relevant, summary.relevant_unselected
    if selected:
        st.html(f"<b>{summary.selection_title}</b>")
        render_chips([name for name in selected if name not in summary.forced], forced=summary.forced)
    if not relevant:
        return
    if relevant == selected:
        render_caption("These are also the all-relevant set.")
        return
    shared_count = len(relevant) - len(others)
    shared = "Those above" if shared_count == len(selected) else f"{shared_count:,} of those above"
    st.html(f"<b>{summary.titles['relevant']}: {len(relevant):,}</b>")
    if others:
        prefix = f"<li>{shared}, and</li>" if shared_count else ""
        st.html(f"<div>{build_chips_html(dict.fromkeys(others, 'other'), prefix)}</div>")
    else:
        render_caption(f"{shared}.")


def _restart_with_answer(session: TabSession, job: RunJob, question: OpenQuestion, reading: Reading) -> None:
    if not (session.dataset and session.dataset.is_source_of(job.get_result().source)):
        raise InputError(
            "The table or its roles have changed since this run. Answer the question on the Table screen."
        )
    for key in question.finding_keys:
        session.editor.apply_edit(set_finding, key, reading.applies_findings)
    start_run(session, job.settings)


def render_job_settings(job: RunJob) -> None:
    for method in job.settings:
        is_skipped = job.is_finished and method not in job.get_result().searches
        render_caption(
            f"{METHODS[method].title}: {'did not run' if is_skipped else format_job_settings(job, method)}"
        )


def _render_footer(session: TabSession, job: RunJob) -> None:
    run = job.get_result()
    with st.container(horizontal=True, vertical_alignment="center", key="result_footer"):
        with st.container(gap=None):
            render_provenance(run.source)
            render_job_settings(job)
            if job.is_finished and run.searches:
                _render_method_links(session, job, "Replay:", run.searches)
        # In the footer it adds no line, so the table below does not shift at the first checkbox click.
        if job.is_finished and job.dataset and run.verdict and run.verdict.choice != Choice():
            st.button(
                "Back to the recommendation",
                icon=":material/undo:",
                size="small",
                on_click=request_choice,
                args=(session, job, Choice()),
            )
        render_reduced_download(
            session.resolve_dataset(job),
            run.verdict.selected if run.verdict and job.is_finished else (),
            build_file_name(run, "reduced.csv"),
        )
        # A link to this page runs every method.
        if job.settings.keys() == METHODS.keys():
            render_share_button(job)
