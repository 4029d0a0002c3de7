"""Controlled widgets: each displays `value` and passes the user's input to `on_change`.

A rejected change therefore reverts, and a value that the user did not edit is never rewritten.
"""

from collections.abc import Callable, Sequence
from typing import Any

import streamlit as st

from featsel_core.charts.labels import abbreviate_names
from pages.ui.text import try_action

ChangeHandler = Callable[[Any], object]
MENU_WIDTH = 34


def bind_callback(on_change: ChangeHandler, key: str) -> dict[str, Any]:
    """Return the widget keyword arguments that pass its new value to `on_change`."""
    return {"key": key, "on_change": lambda: try_action(on_change, st.session_state[key])}


def render_select(
    label: str, options: Sequence[Any], value: Any, on_change: ChangeHandler, **kwargs: Any
) -> None:
    st.session_state[key := f"select_{label}"] = value
    st.selectbox(label, options, **bind_callback(on_change, key), **kwargs)


def render_column_multiselect(
    label: str, names: Sequence[str], value: Sequence[str], on_change: ChangeHandler, **kwargs: Any
) -> None:
    st.session_state[key := f"select_{label}"] = list(value)
    labels = abbreviate_names(names, MENU_WIDTH)
    st.multiselect(
        label,
        names,
        format_func=labels.__getitem__,
        select_all=False,
        **bind_callback(on_change, key),
        **kwargs,
    )


def render_optional_number(
    label: str, value: float | None, on_change: ChangeHandler, key: str, **kwargs: Any
) -> None:
    """Render a number input that can be cleared, which requires a default of None.

    The value is set on every rerun, since an input in a collapsed expander misses a value set only once.
    """
    if value is not None or st.session_state.get(key) is not None:
        st.session_state[key] = value
    st.number_input(label, value=None, **bind_callback(on_change, key), **kwargs)
