"""Render user-supplied text verbatim, and report input errors.

Streamlit parses Markdown in labels, alerts and captions, and rewrites emoji codes and URLs even when
they are escaped. So any text that may contain a name or a cell value is rendered as escaped HTML.
"""

from collections.abc import Callable, Mapping, Sequence
from html import escape
from typing import Any, Literal

import streamlit as st

from featsel_core.errors import InputError
from featsel_core.sessions.messages import format_page_error

Severity = Literal["info", "warning", "error"]
MAX_CHIPS = 300


def render_notice(text: str, severity: Severity = "info") -> None:
    role = "alert" if severity == "error" else "status"
    st.html(f'<div class="fs-notice fs-{severity}" role="{role}">{escape(text)}</div>')


def render_caption(text: str) -> None:
    """Render `text` as a muted caption."""
    st.html(f'<div class="fs-note">{escape(text)}</div>')


def render_headline(text: str) -> None:
    """Render `text` as a result's headline."""
    st.html(f'<div class="fs-sentence">{escape(text)}</div>')


def render_chips(names: Sequence[str], tentative: Sequence[str] = (), forced: Sequence[str] = ()) -> None:
    """Render column names as chips: filled for `names`, dashed for `tentative`."""
    selected_html = build_chips_html(dict.fromkeys(names, "keep"))
    tentative_html = build_chips_html(dict.fromkeys(tentative, "maybe"), "<li>Maybe:</li>")
    forced_html = build_chips_html(dict.fromkeys(forced, "other"), "<li>Forced:</li>")
    st.html(f"<div>{selected_html}{tentative_html}{forced_html}</div>")


def render_chip_row(styles: Mapping[str, str]) -> None:
    """Render one row of chips. `styles` maps each name to "keep", "maybe" or "other"."""
    st.html(f"<div>{build_chips_html(styles)}</div>")


def build_chips_html(styles: Mapping[str, str], prefix: str = "") -> str:
    items = "".join(f'<li class="fs-{styles[name]}">{escape(name)}</li>' for name in list(styles)[:MAX_CHIPS])
    overflow = f"<li>and {len(styles) - MAX_CHIPS:,} more</li>" if len(styles) > MAX_CHIPS else ""
    return f'<ul class="fs-chips" tabindex="0">{prefix}{items}{overflow}</ul>' if styles else ""


def render_subheading(title: str, caption: str) -> None:
    """Render a title and a caption in the style of a chart's."""
    st.html(f'<div class="fs-plot-title">{escape(title)}</div><div class="fs-note">{escape(caption)}</div>')


def render_bullets(lines: Sequence[str]) -> None:
    items = "".join(f"<li>{escape(line)}</li>" for line in lines)
    st.html(f'<ul class="fs-bullets">{items}</ul>')


def try_action(action: Callable[..., object], *arguments: Any) -> None:
    """Call `action` and store any InputError for `render_error`. Callbacks run before the script."""
    try:
        action(*arguments)
    except InputError as error:
        store_error(error)


def store_error(error: InputError) -> None:
    st.session_state["input_error"] = format_page_error(error)


def restore_error() -> None:
    """Keep the displayed error through a rerun that the user did not trigger."""
    st.session_state.setdefault("input_error", st.session_state.get("displayed_error"))


def render_error() -> None:
    """Render the stored error, visible at any scroll position.

    It occupies one element with or without an error, so nothing below it is remounted.
    """
    with st.empty():
        message = st.session_state["displayed_error"] = st.session_state.pop("input_error", None)
        if message:
            st.html(f'<div class="fs-notice fs-error fs-input-error" role="alert">{escape(message)}</div>')
