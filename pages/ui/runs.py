"""Start runs, find the run to display, and read and write share links."""

import time
from collections.abc import Callable
from typing import Any
from urllib.parse import urlencode

import streamlit as st

from featsel_core.analysis import METHODS
from featsel_core.errors import InputError
from featsel_core.jobs.run_job import RunJob
from featsel_core.sessions.links import build_link, parse_link
from featsel_core.sessions.tab import TabSession, TabState
from featsel_core.text import join_with_and
from pages.ui.settings_forms import format_input_error
from pages.ui.shell import navigate_to, render_eviction_notice
from pages.ui.source import render_example_cards
from pages.ui.text import render_notice, store_error, try_action

FIRST_FRAME_SECONDS = 0.25
# A method's page starts playback immediately, and a local browser competes with the search for CPU.
FIRST_FRAME_PAUSE_SECONDS = 0.35
RUN_NOT_FOUND_MESSAGE = (
    "That run is not here. A run is kept until the server restarts or needs the memory, "
    "and only for the browser that made it."
)


def start_run(session: TabSession, settings: dict[str, Any]) -> None:
    _wait_for_first_frame(session.start_run(settings, _get_initial_pause(settings)))
    st.query_params.clear()


def _get_initial_pause(settings: dict[str, Any]) -> float:
    return FIRST_FRAME_PAUSE_SECONDS if len(settings) == 1 else 0


def _wait_for_first_frame(job: RunJob) -> None:
    """Wait up to `FIRST_FRAME_SECONDS`, so that the next page can open on the first frame."""
    st.session_state["started"] = job.id
    deadline = time.monotonic() + FIRST_FRAME_SECONDS
    while (
        not (job.has_search_result or job.queue_position or job.is_finished) and time.monotonic() < deadline
    ):
        time.sleep(0.01)


def is_started_here(job: RunJob) -> bool:
    """Return whether this Streamlit session started `job`. Only then does the player autoplay."""
    return bool(st.session_state.get("started") == job.id)


def render_run_all_button(session: TabSession) -> None:
    """Render the button that runs and validates both methods, then opens the Verdict page."""
    if session.dataset is None:
        return
    with st.container(width="content", gap="xxsmall", horizontal_alignment="right"):
        is_clicked = st.button("Select features", type="primary", icon=":material/play_arrow:")
        if customized := [
            method.name for key, method in METHODS.items() if session.get_overrides(key).has_changes
        ]:
            st.caption(f"With your settings for {join_with_and(customized)}", width="content")
    if is_clicked and _try_start_run(session, *METHODS):
        navigate_to("verdict")


def render_run_controls(session: TabSession, method: str, render_form: Callable[[TabSession], None]) -> None:
    """Render the method's settings form in the sidebar, and its Run button here.

    The button is never disabled, since a click that also commits a corrected input would be lost.
    """
    if session.dataset is None:
        return
    with st.sidebar:
        render_form(session)
    if st.button("Run", type="primary", icon=":material/play_arrow:", width=130):
        _try_start_run(session, method)
    else:
        try_action(_build_settings, session, method)


def _try_start_run(session: TabSession, *methods: str) -> bool:
    try:
        start_run(session, {method: _build_settings(session, method) for method in methods})
    except InputError as error:
        store_error(InputError(format_input_error(error)))
        return False
    return True


def _build_settings(session: TabSession, method: str) -> Any:
    try:
        return session.get_settings(method)
    except InputError as error:
        raise InputError(f"{METHODS[method].title} cannot run: {format_input_error(error)}") from error


def load_link(session: TabSession, *methods: str) -> None:
    """Start the run that the URL describes. Call it before rendering any settings input."""
    query = st.query_params.to_dict()
    is_new = not session.find_run(query.get("run", ""))
    if is_new and "example" in query:
        try:
            _start_linked_run(session, query, methods)
        except InputError as error:
            st.query_params.clear()
            store_error(error)
        else:
            st.rerun()
    elif is_new and "run" in query:
        st.query_params.clear()
        store_error(InputError(RUN_NOT_FOUND_MESSAGE))
    st.session_state.setdefault("arrived_by", None)


def _start_linked_run(session: TabSession, query: dict[str, str], methods: tuple[str, ...]) -> None:
    request, editor = parse_link(query, methods)
    job = session.history.subscribe_to_run(request, _get_initial_pause(request.settings)) if methods else None
    # Navigating back to a link only displays its run. Its table and settings load only in a new tab.
    if "arrived_by" not in st.session_state:
        linked = st.session_state["arrived_by"] = TabState.from_link(request, editor, job)
        session.receive_link(linked.copy())
    if job:
        _wait_for_first_frame(job)
        _sync_query_params(job, None)
    else:
        st.query_params.clear()


def resolve_displayed_run(session: TabSession, method: str | None = None) -> RunJob | None:
    """Return the run named in the URL, or else the tab's latest run, and update the URL."""
    requested = session.find_run(st.query_params.get("run", ""))
    job = (
        requested
        if requested and (method is None or method in requested.settings)
        else session.get_latest_run(method)
    )
    if job:
        _sync_query_params(job, method)
    return job


def _sync_query_params(job: RunJob, method: str | None) -> None:
    """Put the run id in the URL, for reloads, with the share link's parameters if it has any."""
    if (query := (_build_link_query(job, method) or {}) | {"run": job.id}) != st.query_params.to_dict():
        st.query_params.from_dict(query)


def render_share_button(job: RunJob, method: str | None = None) -> None:
    """Render a link that reproduces the run. Only runs on an example dataset have one."""
    if query := _build_link_query(job, method):
        with st.popover("Share", icon=":material/link:", size="small"):
            st.caption("Anyone who opens this link gets the same run.")
            st.code(f"{st.context.url or ''}?{urlencode(query)}", language=None, wrap_lines=True)


def _build_link_query(job: RunJob, method: str | None) -> dict[str, str] | None:
    request = job.build_replay_request(method)
    return build_link(request) if request else None


def render_empty_state(session: TabSession, steps: dict[str, str]) -> None:
    """Render the method's outline and the example datasets when there is no run to display."""
    # Use one container, like the result card that replaces it, so that the charts below stay mounted.
    with st.container():
        render_eviction_notice(session)
        for container, (number, (title, text)) in zip(
            st.columns(len(steps), border=True), enumerate(steps.items(), 1), strict=True
        ):
            container.markdown(f"**{number}. {title}**\n\n{text}")
        if session.dataset is None:
            st.page_link("app.py", label="Bring your own table", icon=":material/upload:")
            render_example_cards(session)
        elif questions := session.editor.open_questions:
            render_notice(f"Before you run, see the Table screen. {questions[0].reason}", "warning")
