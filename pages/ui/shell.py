"""The frame of every page: styles, navigation and the tab's session."""

import re
import secrets
from pathlib import Path

import streamlit as st

from featsel_core.analysis.planned_table import PlannedTable
from featsel_core.sessions.registry import SessionRegistry, read_memory_budget
from featsel_core.sessions.tab import TabSession
from featsel_core.text import pluralize
from pages.server.auth import require_sign_in
from pages.ui.components import mount_component
from pages.ui.text import render_caption, render_notice, restore_error

OWNER_COOKIE = "featsel_owner"
POLL_SECONDS_PER_JOB = 0.08
PAGES = {
    "table": ("app.py", "Table", "table"),
    "genetic": ("pages/1_Genetic_algorithm.py", "Genetic algorithm", "genetics"),
    "boruta": ("pages/2_Boruta.py", "Boruta", "forest"),
    "verdict": ("pages/3_Verdict.py", "Verdict", "task_alt"),
    "predict": ("pages/5_Predict.py", "Predict", "online_prediction"),
    "learn": ("pages/4_Learn.py", "Learn", "school"),
}
_STYLESHEETS = sorted(Path(__file__).parent.rglob("style.css"), key=lambda sheet: len(sheet.parts))
_STYLE = f"<style>{''.join(sheet.read_text(encoding='utf-8') for sheet in _STYLESHEETS)}</style>"


def initialize_page(name: str) -> TabSession:
    """Set up the page and return the tab's session. Call it first, with a key of `PAGES`."""
    # The list keeps this page's frame streams alive. Clearing it releases the previous page's.
    st.session_state.setdefault("frame_streams", []).clear()
    st.set_page_config(f"{PAGES[name][1]} · featsel", "🧬", layout="wide")
    st.html(_STYLE)
    require_sign_in()
    session = get_session()
    with st.sidebar:
        st.html('<div class="fs-brand">featsel</div>')
        with st.container(gap="xsmall", key="navigation"):
            for script, label, icon in PAGES.values():
                st.page_link(script, label=label, icon=f":material/{icon}:", width="stretch")
        with st.empty():
            if session.dataset:
                _render_table_summary(session.dataset)
        with st.empty():
            _render_stash_switch(session)
    # A collapsed sidebar is not rendered, so mount the script in the main area.
    with st.container(key="shell"):
        ids = {"owner": st.session_state["owner"], "tab": session.id, "copied_from": session.copied_from}
        mount_component(
            "shell", "shell_script", {"cookie": OWNER_COOKIE} | ids, on_resume_change=_resume_session
        )
    return session


def render_heading(title: str, subtitle: str) -> st.delta_generator.DeltaGenerator:
    """Render the title and subtitle, and return the container at their right for the main button."""
    with st.container(horizontal=True, vertical_alignment="center", key="heading"):
        with st.container(gap=None):
            st.title(title)
            st.html(f'<div class="fs-lead">{subtitle}</div>')
        return st.container(horizontal=True, width="content")


def navigate_to(name: str) -> None:
    st.switch_page(PAGES[name][0])


def _render_table_summary(dataset: PlannedTable) -> None:
    features = pluralize(len(dataset.plan.candidates), "feature")
    render_caption(f"{dataset.table.name}: predicting {dataset.plan.target} from {features}.")


def _render_stash_switch(session: TabSession) -> None:
    if (stashed := session.stashed_state) is None or stashed.editor.table is None:
        return
    name = stashed.editor.table.name
    with st.container(border=True, gap="xsmall"):
        if stashed.has_user_changes:
            render_caption(f"Your work on {name} is kept, with its settings.")
        else:
            render_caption(f"A link brought {name}, with its settings. Yours were left as they are.")
        label = "Back to my work" if stashed.has_user_changes else "Switch to the link’s"
        st.button(label, size="small", on_click=_swap_stash, args=(session,))


def _swap_stash(session: TabSession) -> None:
    session.swap_stashed_state()
    # The URL names a run on the table that was just swapped out.
    if "run" in st.query_params:
        st.query_params.clear()


def render_eviction_notice(session: TabSession) -> None:
    if session.was_evicted and not session.editor.table:
        render_notice("Your table was unloaded while you were away, to free memory. Open it again.")


def get_session() -> TabSession:
    """Return the tab's session. Its owner id is in a cookie, which survives a reload, and not in the URL."""
    session = get_registry().open_session(_get_account_id(), st.session_state.get("tab"))
    st.session_state["tab"] = session.id
    return session


def resolve_owner_id(cookie: object) -> str:
    """Return the owner id in `cookie` if it is well formed, or else a new random id."""
    if isinstance(cookie, str) and re.fullmatch(r"[0-9a-f]{64}", cookie):
        return cookie
    return secrets.token_hex(32)


def _get_account_id() -> str:
    if "owner" not in st.session_state:
        st.session_state["owner"] = resolve_owner_id(st.context.cookies.get(OWNER_COOKIE))
    # Include the subject, so that two accounts in one browser get separate sessions.
    return f"{st.session_state['owner']}{st.user.get('sub', '')}"


def _resume_session() -> None:
    """Restore a reloaded tab's previous session, and offer it the link that the tab opened, if any."""
    restore_error()
    previous_id = st.session_state["shell_script"].get("resume")
    if previous := get_registry().find_session(_get_account_id(), previous_id):
        session = get_session()
        session.copy_state_from(previous)
        for key in session.lesson_inputs.keys() - st.query_params.keys():
            st.session_state.setdefault(key, session.lesson_inputs[key])
        if linked := st.session_state.get("arrived_by"):
            session.receive_link(linked.copy())


def compute_poll_seconds(min_seconds: float) -> float:
    """Return the polling interval, which grows with the job count to leave CPU for the searches."""
    return max(min_seconds, POLL_SECONDS_PER_JOB * get_registry().load)


@st.cache_resource(show_spinner=False)
def get_registry() -> SessionRegistry:
    """Return the server's single session registry."""
    return SessionRegistry(read_memory_budget())
