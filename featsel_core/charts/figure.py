"""Shared layout, trace builders and text escaping for Plotly.

Figures are plain dicts, because validation in `plotly.graph_objects` is slower than building them.
"""

import html
import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from featsel_core.arrays import Floats, Ints

Figure = dict[str, Any]
Trace = dict[str, Any]

# Mid-tones with contrast on light and dark backgrounds, distinguishable under color blindness.
BLUE = "#2f7ed8"
SKY = "#7db8ee"
AMBER = "#e69f00"
GREEN = "#009e73"
RED = "#d55e00"
GRAY = "#8b93a1"
GRID = "rgba(139,147,161,0.2)"
TRANSPARENT = "rgba(0,0,0,0)"

HEIGHT = 520
MAX_ROWS = 30
MAX_MATCHES = 10
# A trace with this `meta` is drawn only up to the player's current frame.
CUMULATIVE = "grows"
CONFIG = {
    "displaylogo": False,
    "showSendToCloud": False,
    "typesetMath": False,
    "showTips": False,
    "modeBarButtons": [["zoom2d", "pan2d", "autoScale2d", "toImage"]],
}


def build_figure(
    traces: list[Trace], title: str, subtitle: str, *, height: int = HEIGHT, **layout: Any
) -> Figure:
    """Build a figure with the shared layout. `title` and `subtitle` are not escaped."""
    defaults = {
        "title": {"text": title, "subtitle": {"text": subtitle}, "x": 0, "xref": "container"},
        "height": height,
        "margin": {"l": 8, "r": 16, "t": 80, "b": 8},
        "paper_bgcolor": TRANSPARENT,
        "plot_bgcolor": TRANSPARENT,
        "hovermode": "closest",
        "legend": {"orientation": "h", "x": 0, "xref": "container", "y": 0, "yref": "container"},
    }
    return {"data": traces, "layout": defaults | layout}


def build_axis(title: str = "", **options: Any) -> dict[str, Any]:
    defaults = {
        "title": {"text": title, "standoff": 8, "font": {"size": 14}},
        "gridcolor": GRID,
        "zeroline": False,
        "ticks": "",
    }
    return defaults | {"automargin": True} | options


def build_integer_axis(title: str, low: float, high: float, **options: Any) -> dict[str, Any]:
    """Build an axis whose ticks are all integers."""
    return build_axis(title, range=[low, high], **({"dtick": 1} if high - low < 8 else {}), **options)


def build_category_axis(labels: Sequence[str], row_count: int = 0, **options: Any) -> dict[str, Any]:
    """Build a top-down axis of at least `row_count` rows. `labels` must already be escaped."""
    row_count = max(row_count, len(labels))
    return build_axis(
        tickvals=list(range(len(labels))),
        ticktext=list(labels),
        range=[row_count - 0.5, -0.5],
        showgrid=False,
        ticklabelstandoff=6,
        tickfont={"size": 12 if row_count > 20 else 14},
        **options,
    )


def build_line(name: str, x: Sequence[float], y: Any, color: str, width: float = 2, **style: Any) -> Trace:
    return {
        "type": "scatter",
        # A line with one point is invisible.
        "mode": "markers" if len(x) == 1 else "lines",
        "name": name,
        "x": list(x),
        "y": to_json_numbers(y),
        "line": {"color": color, "width": width, **style},
    }


def build_bars(name: str, rows: Any, lengths: Any, color: str, hover: list[str]) -> Trace:
    """Build horizontal bars for an axis from `build_category_axis`."""
    return {
        "type": "bar",
        "orientation": "h",
        "name": name,
        "y": [int(row) for row in rows],
        "x": to_json_numbers(lengths),
        "width": 0.68,
        "marker": {"color": color},
        "hovertext": hover,
        "hoverinfo": "text",
    }


def build_highlight_marker(name: str, size: float, score: float, color: str, symbol: str) -> Trace:
    marker = {"size": 20, "symbol": f"{symbol}-open", "color": color, "line": {"width": 3}}
    point = {"x": [size], "y": to_json_numbers([score]), "marker": marker}
    return {"type": "scatter", "mode": "markers", "name": name, "hoverinfo": "skip"} | point


def build_vertical_line(x: float, color: str, name: str) -> dict[str, Any]:
    """Build a full-height dashed line with a legend entry."""
    shape = {"type": "line", "x0": x, "x1": x, "y0": 0, "y1": 1, "yref": "paper"}
    return shape | {"line": {"color": color, "width": 2, "dash": "dash"}, "name": name, "showlegend": True}


def to_rgba(color: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(color[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def escape_text(text: str) -> str:
    """Escape `text` for Plotly. The result is safe in `hovertext`, but not in a `hovertemplate`.

    >>> escape_text("<b>a & b</b>")
    '&lt;b&gt;a &amp; b&lt;/b&gt;'
    """
    return html.escape(text, quote=False)


def to_json_numbers(values: Iterable[float]) -> list[float | None]:
    """Round `values` to seven significant digits, and replace non-finite values with None."""
    return [float(f"{value:.7g}") if math.isfinite(value) else None for value in values]


def compute_padded_range(values: Iterable[float]) -> list[float]:
    finite = [float(value) for value in values if math.isfinite(value)] or [0.0]
    low, high = min(finite), max(finite)
    pad = 0.08 * (high - low) or 0.02 * abs(high) or 1
    return [low - pad, high + pad]


def find_columns(names: Sequence[str], query: str) -> tuple[int, ...]:
    """Return the indices of `names` that contain `query`, shortest (the exact match) first."""
    query = query.strip().casefold()
    matches = [column for column, name in enumerate(names) if query in name.casefold()] if query else []
    return tuple(sorted(matches, key=lambda column: len(names[column]))[:MAX_MATCHES])


def select_top_indices(values: Floats | Ints, highlighted: Sequence[int] = (), limit: int = MAX_ROWS) -> Ints:
    """Return the indices of the largest `values` in descending order, including `highlighted`."""
    order = np.argsort(-values, kind="stable")
    is_highlighted = np.isin(order, highlighted)
    return order[is_highlighted | (np.cumsum(~is_highlighted) <= limit - len(highlighted))]


def subsample_evenly(positions: Ints, limit: int) -> Ints:
    """Return at most `limit` evenly spaced `positions`, including the first and the last.

    >>> subsample_evenly(np.arange(9), 3).tolist()
    [0, 4, 8]
    """
    return positions[np.linspace(0, len(positions) - 1, min(len(positions), limit)).round().astype(int)]


def compute_height(row_count: int) -> int:
    """Return a chart height in pixels that keeps bars thin when `row_count` is small."""
    return min(HEIGHT, 340 + 10 * row_count)
