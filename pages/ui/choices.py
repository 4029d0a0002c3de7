"""Apply a user's `Choice` to a run. The refit is a scheduled task, which can be stopped."""

import streamlit as st

from featsel_core.analysis import Choice
from featsel_core.jobs.run_job import RunJob
from featsel_core.sessions.tab import TabSession
from pages.ui.progress import render_progress
from pages.ui.text import try_action

# A refit that finishes within this timeout is displayed without a progress bar.
REFIT_TIMEOUT_SECONDS = 0.6


def request_choice(session: TabSession, job: RunJob, choice: Choice) -> None:
    """Start the refit of `job` for `choice`, replacing any pending one. Use it as a widget callback."""
    try_action(lambda: session.history.start_refit(job, choice).wait(REFIT_TIMEOUT_SECONDS))


def render_refit_progress(session: TabSession, job: RunJob) -> None:
    """Render a pending refit's Stop button, or a failed one's error. Call it before reading the result."""
    with st.container(key="refit"):
        if task := session.history.poll_refit(job):
            render_progress(task, "Scoring your selection…")
