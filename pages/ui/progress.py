"""A running job's progress bar, time remaining and Stop button."""

import streamlit as st

from featsel_core.analysis.warm_up import get_compilation_notice
from featsel_core.jobs.job import Job
from featsel_core.jobs.run_job import RunJob
from featsel_core.text import pluralize
from pages.ui.shell import compute_poll_seconds, get_session
from pages.ui.text import render_notice

MIN_POLL_SECONDS = 0.3
# A job that finishes within this time after Stop is shown as finished without waiting for the next poll.
STOP_WAIT_SECONDS = 0.8


def render_progress(job: Job, initial_label: str = "Getting ready…") -> None:
    """Render the progress or the error of `job`, and rerun the page whenever its `state_key` changes.

    Call it before reading the job's result, so that no change falls between the two, and never
    inside a fragment. A task's bar follows the `label`, `done` and `total` of what it yields, and
    shows `initial_label` until then.
    """
    last_state_key = job.state_key
    if job.is_finished:
        if job.error:
            render_notice(job.error, "error")
        return

    @st.fragment(run_every=compute_poll_seconds(MIN_POLL_SECONDS))
    def poll_job() -> None:
        get_session()  # Record activity, so that the job does not count as abandoned.
        if job.state_key != last_state_key:
            st.rerun()
        with st.container(horizontal=True, vertical_alignment="bottom"):
            st.progress(*_get_status(job, initial_label))
            st.button(
                "Stop",
                icon=":material/stop:",
                key=f"stop_{job.id}",
                on_click=job.stop,
                args=(STOP_WAIT_SECONDS,),
                disabled=job.is_stopping,
            )

    poll_job()


def _get_status(job: Job, initial_label: str) -> tuple[float, str]:
    step = job.progress if isinstance(job, RunJob) else job.latest_value
    done, total = getattr(step, "done", 0), getattr(step, "total", 0)
    fraction = min(1.0, done / total) if total else 0.0
    if job.is_stopping:
        return fraction, "Stopping. What was found so far is kept."
    if job.queue_position:
        return fraction, f"The server is busy. Waiting behind {pluralize(job.queue_position, 'run')}."
    if not done and (notice := get_compilation_notice()):
        return fraction, notice
    if not total:
        return fraction, initial_label
    remaining_seconds = job.remaining_seconds if isinstance(job, RunJob) else None
    label = getattr(step, "label", "Working")
    return fraction, f"{label}: {done:,} of {total:,}{_format_remaining_time(remaining_seconds)}"


def _format_remaining_time(seconds: float | None) -> str:
    if seconds is None:
        return ""
    return (
        f" · {max(1, round(seconds))}\xa0s\xa0left"
        if seconds < 90
        else f" · {seconds / 60:.0f}\xa0min\xa0left"
    )
