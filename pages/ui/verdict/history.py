"""The browser's run history, and a comparison of two runs."""

import time
from html import escape

import streamlit as st

from featsel_core.analysis.run import Run, get_recommendation
from featsel_core.jobs.run_job import RunJob
from featsel_core.reporting.summary import RunSummary, format_table_name
from featsel_core.sessions.tab import TabSession
from featsel_core.text import pluralize
from pages.ui.text import render_bullets, render_caption, render_chip_row, render_subheading
from pages.ui.verdict.card import render_job_settings


def render_history_tab(session: TabSession, displayed: RunJob) -> None:
    compared = session.find_run(st.session_state.get("compared", ""))
    with st.container():
        if compared and _can_compare(displayed, compared):
            _render_comparison(displayed.get_result(), compared.get_result())
    for job in session.runs:
        with st.container(border=True, horizontal=True, vertical_alignment="center", gap="xsmall"):
            _render_run_summary(job)
            is_displayed = job.id == st.query_params.get("run")
            st.button(
                "Compare",
                key=f"compare_{job.id}",
                type="primary" if job is compared and _can_compare(displayed, job) else "secondary",
                disabled=not _can_compare(displayed, job),
                on_click=st.session_state.update,
                args=({"compared": job.id},),
            )
            st.button(
                "Shown" if is_displayed else "Show",
                key=f"show_{job.id}",
                disabled=is_displayed,
                on_click=st.query_params.from_dict,
                args=({"run": job.id},),
                width=80,
            )
    if len(session.runs) == 1:
        render_caption(
            "This is your only run so far. Change a setting and run again, and you can compare the two."
        )


def _can_compare(displayed: RunJob, other: RunJob) -> bool:
    return other is not displayed and bool(displayed.get_result().verdict and other.get_result().verdict)


def _render_run_summary(job: RunJob) -> None:
    run = job.get_result()
    minutes = int(time.time() - job.created_at) // 60
    age = f"{pluralize(minutes, 'minute')} ago" if minutes else "just now"
    outcome = _describe_outcome(run) if run.verdict else "No verdict" if job.is_finished else "Still running"
    with st.container(gap=None):
        st.html(f"<b>{escape(outcome)}</b>")
        render_caption(f"{_describe_task(run)} · {age}")
        render_job_settings(job)


def _describe_task(run: Run) -> str:
    return f"{format_table_name(run.source)}, predicting {run.source.plan.target}"


def _describe_outcome(run: Run) -> str:
    summary = RunSummary(run)
    if (validation := summary.validation) is None:
        return f"{summary.size_text}, not validated"
    kind = "held-out" if validation.is_held_out else "chosen by hand,"
    score = f"{kind} {validation.metric.label} {validation.score.text} ({validation.interval_text})"
    return f"{summary.size_text if validation.values['has_signal'] else 'No signal found'}, {score}"


def _render_comparison(displayed: Run, other: Run) -> None:
    first, second = get_recommendation(displayed).selected, get_recommendation(other).selected
    shared = set(first) & set(second)
    parts = {
        "In both": [name for name in first if name in shared],
        "Only in the run shown": [name for name in first if name not in shared],
        "Only in the other": [name for name in second if name not in shared],
    }
    with st.container(border=True, key="comparison"):
        render_subheading("The run shown against the other", _compare_scores(displayed, other))
        render_bullets([f"Shown: {_describe_outcome(displayed)}", f"Other: {_describe_outcome(other)}"])
        for container, (title, names) in zip(st.columns(3), parts.items(), strict=True):
            with container:
                st.html(f"<b>{title}: {len(names):,}</b>")
                render_chip_row(dict.fromkeys(names, "keep" if title == "In both" else "other"))


def _compare_scores(displayed: Run, other: Run) -> str:
    first, second = get_recommendation(displayed).check, get_recommendation(other).check
    if _get_task_key(displayed) != _get_task_key(other):
        return "They differ in table or target, so their scores cannot be compared."
    if first is None or second is None:
        return "Without a held-out score for each, only their features can be compared."
    if first.metric.key != second.metric.key:
        return "They used different metrics, so their scores cannot be compared."
    difference = first.metric.sign * (first.score - second.score)
    if abs(difference) <= max(first.held_out.standard_error, second.held_out.standard_error):
        return "Their scores are within one standard error, so neither is clearly better."
    return f"The {'run shown' if difference > 0 else 'other run'} is better by more than one standard error."


def _get_task_key(run: Run) -> tuple[object, ...]:
    source = run.source
    return source.digest, source.options, source.second, source.plan.target, source.plan.positive
