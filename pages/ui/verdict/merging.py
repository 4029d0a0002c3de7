"""Merge separate runs of the two methods on one table into one recommendation."""

import streamlit as st

from featsel_core.analysis import METHODS, Choice
from featsel_core.analysis.run import Provenance
from featsel_core.errors import InputError
from featsel_core.jobs.run_job import RunJob
from featsel_core.sessions.tab import TabSession
from pages.ui.progress import render_progress
from pages.ui.text import render_caption, render_notice


def merge_other_method(session: TabSession, job: RunJob) -> RunJob:
    """Return `job` merged with the latest run of its missing method, if the toggle is on."""
    run, dataset = job.get_result(), session.resolve_dataset(job)
    missing_method = next((key for key in METHODS if key not in run.searches), None)
    if not (job.is_finished and run.verdict and dataset and missing_method) or run.verdict.choice != Choice():
        return job
    if (other_job := _find_matching_run(session, run.source, missing_method)) is None:
        return job
    label = f"Join with your latest run of {METHODS[missing_method].name} on this table"
    if not st.toggle(label, True, key=f"join_{job.id}", persist_state="session"):
        return job
    render_progress(other_job)
    if not other_job.is_finished:
        render_caption("That run is still going. The verdict below will take it in when it ends.")
        return job
    try:
        return job.combine_with(other_job, dataset)
    except InputError as error:
        render_notice(str(error), "warning")
        return job


def _find_matching_run(session: TabSession, source: Provenance, method: str) -> RunJob | None:
    for other in session.runs:
        has_method = method in (other.get_result().searches if other.is_finished else other.settings)
        if has_method and other.get_result().source == source:
            return other
    return None
