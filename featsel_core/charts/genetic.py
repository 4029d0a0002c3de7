"""The chart of each feature's selection frequency in a generation of the genetic search."""

from collections.abc import Sequence

import numpy as np

from featsel_core.charts.figure import (
    BLUE,
    GRAY,
    MAX_ROWS,
    Figure,
    Trace,
    build_axis,
    build_bars,
    build_category_axis,
    build_figure,
    compute_height,
    escape_text,
    select_top_indices,
    to_rgba,
)
from featsel_core.charts.labels import format_column_labels
from featsel_core.dataset.subsets import unpack_masks
from featsel_core.genetic.records import GeneticResult
from featsel_core.text import pluralize

FREQUENCY_COLORS = {"Selected so far": BLUE, "Other": to_rgba(GRAY, 0.55)}


def plot_selection_frequency(
    result: GeneticResult, number: int | None = None, highlighted: Sequence[int] = ()
) -> Figure:
    """Plot each feature's frequency in generation `number` (default: the last)."""
    names, generation = result.names, result.history[(number or 0) - 1]
    usage_counts, n = unpack_masks(generation.population, len(names)).sum(axis=0), len(generation.population)
    frequencies = usage_counts / n
    chosen = unpack_masks([generation.chosen], len(names))[0]
    shown = select_top_indices(frequencies + chosen, highlighted)
    if len(shown) == len(names):
        shown.sort()
    else:
        shown = shown[(frequencies + chosen > 0)[shown] | np.isin(shown, highlighted)]
    traces = [
        build_bars(
            name,
            np.flatnonzero(rows),
            frequencies[shown[rows]],
            color,
            [
                f"{escape_text(names[column])}<br>in {usage_counts[column]:,} of {pluralize(n, 'subset')}"
                for column in shown[rows]
            ],
        )
        for (name, color), rows in zip(FREQUENCY_COLORS.items(), (chosen[shown], ~chosen[shown]), strict=True)
    ]
    if (absent := np.flatnonzero((chosen & (usage_counts == 0))[shown])).size:
        traces.append(_build_absent_markers(absent.tolist()))
    return build_frequency_figure(traces, len(names), format_column_labels(names, shown, highlighted))


def _build_absent_markers(rows: list[int]) -> Trace:
    """Mark features of the incumbent that are absent from the population, and so have no bar."""
    return {
        "type": "scatter",
        "mode": "markers+text",
        "name": "Selected, but not in the population",
        "x": [0] * len(rows),
        "y": rows,
        "marker": {"color": BLUE, "symbol": "square", "size": 9},
        "text": " selected, but not in this population",
        "textposition": "middle right",
        "textfont": {"size": 11},
        "cliponaxis": False,
        "showlegend": False,
        "hoverinfo": "skip",
    }


def build_frequency_figure(traces: list[Trace], n_features: int, labels: list[str]) -> Figure:
    truncation_note = f"The top {len(labels)} of {n_features:,}. " if len(labels) < n_features else ""
    return build_figure(
        traces,
        "Selection frequency",
        f"{truncation_note}How many subsets use each feature.",
        height=compute_height(n_features),
        barmode="overlay",
        showlegend=True,
        xaxis=build_axis("Share of the population", range=[0, 1.02], tickformat=".0%"),
        yaxis=build_category_axis(labels, min(n_features, MAX_ROWS)),
    )
