"""Charts that update in place. `st.plotly_chart` remounts, which loses the zoom and hover state."""

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from featsel_core.charts.animations import Animation
from featsel_core.charts.figure import CONFIG, Figure
from pages.server.frames import OWNER_HEADER, FrameStream
from pages.ui.components import mount_component
from pages.ui.shell import compute_poll_seconds

LIVE_POLL_SECONDS = 0.12
# A double click restores the figure's axis ranges: see browser/plot.js.
_CONFIG = CONFIG | {"doubleClick": "autosize"}


def render_chart(figure: Figure, key: str, on_click: Callable[[Any], None] | None = None) -> None:
    """Render a figure from `featsel_core.charts`. `on_click` receives the x of a clicked point."""

    def handle_click() -> None:
        if on_click and (x := st.session_state[key].get("click")) is not None:
            on_click(x)

    data = {"figure": figure, "config": _CONFIG, "clickable": on_click is not None}
    mount_component("chart", key, data, on_click_change=handle_click)


def render_player(
    get_animation: Callable[[], Animation],
    run_id: str,
    key: str,
    *,
    autoplay: bool = True,
    paused: bool = False,
) -> None:
    """Render an animation player. During a live run, `get_animation` is called outside any script.

    The playback position is kept while `run_id` is unchanged. `paused` opens on the first frame.
    """
    owner = st.session_state["owner"]
    stream = FrameStream(get_animation, owner, partial(compute_poll_seconds, LIVE_POLL_SECONDS))
    st.session_state["frame_streams"].append(stream)
    data = {
        "run": run_id,
        "autoplay": autoplay,
        "paused": paused,
        "url": stream.url,
        "headers": {OWNER_HEADER: owner},
        "config": _CONFIG,
    }
    mount_component("player", key, data | stream.build_payload([1, 2]))
