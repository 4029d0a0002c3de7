"""Overview charts of a Boruta run: hit counts over the decision bands, and importances."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.special import bdtr

from featsel_core.arrays import Floats, Ints
from featsel_core.boruta.records import BorutaResult
from featsel_core.boruta.thresholds import DECISION_LABELS, DISCARD, KEEP, MAYBE, HitThresholds
from featsel_core.charts.figure import (
    AMBER,
    BLUE,
    GRAY,
    GREEN,
    MAX_ROWS,
    RED,
    Figure,
    Trace,
    build_axis,
    build_bars,
    build_category_axis,
    build_figure,
    build_integer_axis,
    build_line,
    build_vertical_line,
    compute_height,
    escape_text,
    select_top_indices,
    to_json_numbers,
    to_rgba,
)
from featsel_core.charts.forced_features import (
    FORCED,
    classify_features,
    format_boruta_labels,
    list_pinned_features,
)
from featsel_core.text import pluralize

BAND_COLORS = (GRAY, AMBER, BLUE)
CATEGORY_COLORS = (*BAND_COLORS, GREEN)
BAND_SYMBOLS = ("x", "diamond", "circle", "square")
BAND_ORDER = (KEEP, MAYBE, DISCARD)
MAX_STACK = 20
MAX_LABELED = 6


def get_band_name(band: int) -> str:
    return (*DECISION_LABELS, "forced")[band].capitalize()


def _list_categories(result: BorutaResult) -> tuple[int, ...]:
    return (FORCED, *BAND_ORDER) if result.forced else BAND_ORDER


def plot_binomial(result: BorutaResult, trial: int | None = None, highlighted: Sequence[int] = ()) -> Figure:
    """Plot Binomial(`trial`, ½) over the bands, with each feature stacked at its hit count."""
    trial = trial or len(result.history)
    hits, bands = result.cumulative_hits[trial], classify_features(result, trial)
    levels = _compute_stack_levels(hits, list_pinned_features(result, highlighted))
    step = 1 / (max(8, min(levels.max(), MAX_STACK)) + 2)
    traces = []
    for band in reversed(_list_categories(result)):
        columns = np.flatnonzero((bands == band) & (levels <= MAX_STACK))
        hover = [_format_hover_text(result, column, trial) for column in columns]
        name = f"{get_band_name(band)}: {np.count_nonzero(bands == band):,}"
        traces.append(
            build_markers(
                name, hits[columns], levels[columns] * step, hover, CATEGORY_COLORS[band], BAND_SYMBOLS[band]
            )
        )
    stack_sizes = np.bincount(hits)
    overflowing = np.flatnonzero(stack_sizes > MAX_STACK)
    hover = [
        f"{pluralize(stack_sizes[count] - MAX_STACK, 'more feature')} with {pluralize(count, 'hit')}"
        for count in overflowing
    ]
    traces.append(
        build_markers(
            f"Not drawn: {np.count_nonzero(levels > MAX_STACK):,}",
            overflowing,
            [(MAX_STACK + 1) * step] * len(overflowing),
            hover,
            RED,
            "triangle-up",
        )
    )
    labeled = range(len(hits)) if len(hits) <= MAX_LABELED else highlighted
    annotations = [
        _build_label_annotation(label, hits[column], levels[column] * step, trial, label_index)
        for label_index, (column, label) in enumerate(
            zip(labeled, format_boruta_labels(result, labeled), strict=True)
        )
    ]
    return build_binomial_figure(traces, len(hits), result.hit_thresholds, trial, annotations)


def build_binomial_figure(
    traces: list[Trace],
    n_features: int,
    thresholds: HitThresholds,
    trial: int,
    annotations: Sequence[dict[str, Any]] = (),
) -> Figure:
    return build_figure(
        [_build_null_curve(trial), *traces],
        "Binomial test of the hits",
        "Each mark is a feature. The curve is what coin flips would score.",
        height=compute_height(n_features),
        showlegend=True,
        shapes=build_band_shapes(thresholds, trial),
        annotations=[*_build_band_titles(thresholds, trial), *annotations],
        xaxis=_build_hits_axis(trial, -0.5 - trial / 50),
        yaxis=build_axis(range=[0, 1.05], visible=False),
    )


def plot_hits(result: BorutaResult, trial: int | None = None, highlighted: Sequence[int] = ()) -> Figure:
    """Plot the top features' hit counts as sorted bars. The last row aggregates the others."""
    trial = trial or len(result.history)
    hits, bands = result.cumulative_hits[trial], classify_features(result, trial)
    shown = select_top_indices(
        hits, list_pinned_features(result, highlighted), MAX_ROWS if len(hits) <= MAX_ROWS else MAX_ROWS - 1
    )
    if len(shown) < len(hits):
        shown = shown[(hits[shown] > 0) | np.isin(shown, list_pinned_features(result, highlighted))]
    labels = format_boruta_labels(result, shown, highlighted)
    traces = []
    for band in reversed(_list_categories(result)):
        rows = np.flatnonzero(bands[shown] == band)
        hover = [_format_hover_text(result, column, trial) for column in shown[rows]]
        traces.append(build_bars(get_band_name(band), rows, hits[shown[rows]], CATEGORY_COLORS[band], hover))
    if len(shown) < len(hits):
        omitted = np.delete(np.arange(len(hits)), shown)
        summary = f"{format_band_counts(bands[omitted])}<br>at most {pluralize(hits[omitted].max(), 'hit')}"
        traces.append(
            build_bars("The rest", [len(shown)], [hits[omitted].max()], to_rgba(GRAY, 0.4), [summary])
        )
        labels.append(f"<i>best of {len(omitted):,} more</i>")
    return build_hits_figure(traces, len(hits), result.hit_thresholds, trial, labels)


def build_hits_figure(
    traces: list[Trace], n_features: int, thresholds: HitThresholds, trial: int, labels: list[str]
) -> Figure:
    return build_figure(
        traces,
        "Hits by feature",
        "A hit is a trial in which a feature beat every shadow.",
        height=compute_height(n_features),
        barmode="overlay",
        showlegend=True,
        shapes=build_band_shapes(thresholds, trial),
        annotations=_build_band_titles(thresholds, trial),
        xaxis=_build_hits_axis(trial, 0),
        yaxis=build_category_axis(labels, min(n_features, MAX_ROWS)),
    )


def plot_importance_distributions(result: BorutaResult, highlighted: Sequence[int] = ()) -> Figure:
    """Plot box plots of the top features' importances and of the maximum shadow importance."""
    bands = classify_features(result, len(result.history))
    columns = np.concatenate([trial.columns for trial in result.history])
    importances = np.concatenate([trial.importances for trial in result.history])
    shown = select_top_indices(
        np.bincount(columns, importances, len(bands)) / np.maximum(result.trial_counts, 1), highlighted
    )
    shadows = np.array([trial.best_shadow for trial in result.history])
    traces = [_build_boxes("Best shadow", [0], [shadows], RED)]
    for band in _list_categories(result):
        rows = np.flatnonzero((bands[shown] == band) & (result.trial_counts[shown] > 0))
        samples = [importances[columns == column] for column in shown[rows]]
        if samples:
            traces.append(
                _build_boxes(get_band_name(band), (rows + 1).tolist(), samples, CATEGORY_COLORS[band])
            )
    truncation_note = f" The top {len(shown)} of {len(bands):,}." if len(shown) < len(bands) else ""
    return build_figure(
        traces,
        "Importance against the shadow features",
        f"A box holds the middle half of a feature's trials.{truncation_note}",
        height=240 + 16 * len(shown),
        shapes=[build_vertical_line(float(np.median(shadows)), RED, "Best shadow's median")],
        xaxis=build_axis("Importance", hoverformat=".3~g"),
        yaxis=build_category_axis(["<i>Best shadow</i>", *format_boruta_labels(result, shown, highlighted)]),
    )


def format_band_counts(bands: Ints) -> str:
    categories = (*BAND_ORDER, FORCED) if FORCED in bands else BAND_ORDER
    return ", ".join(
        f"{np.count_nonzero(bands == band):,} {get_band_name(band).lower()}" for band in categories
    )


def _compute_stack_levels(hits: Ints, highlighted: Sequence[int]) -> Ints:
    """Return each feature's 1-based rank among those with equal hits, `highlighted` first."""
    order = np.lexsort((~np.isin(np.arange(len(hits)), highlighted), hits))
    levels = np.empty(len(hits), dtype=np.intp)
    levels[order] = 1 + np.arange(len(hits)) - np.searchsorted(hits[order], hits[order])
    return levels


@lru_cache(maxsize=256)
def _build_null_curve(trial: int) -> Trace:
    probabilities = np.diff(bdtr(np.arange(trial + 1), trial, 0.5), prepend=0)
    heights = np.round(probabilities / probabilities.max(), 3)
    nonzero = np.flatnonzero(heights)
    curve = build_line("Null distribution", nonzero.tolist(), heights[nonzero], GRAY, shape="spline")
    return curve | {
        "fill": "tozeroy",
        "fillcolor": to_rgba(GRAY, 0.14),
        "hoverinfo": "skip",
        "showlegend": False,
    }


def build_markers(name: str, x: Ints, y: Any, hover: list[str], color: str, symbol: str) -> Trace:
    points = {"x": x.tolist(), "y": to_json_numbers(y), "hovertext": hover, "hoverinfo": "text"}
    marker = {"color": color, "symbol": symbol, "size": 11}
    return {"type": "scatter", "mode": "markers", "name": name, "marker": marker} | points


def _build_label_annotation(
    label: str, hits: int, height: float, trial: int, label_index: int
) -> dict[str, Any]:
    on_right = hits > trial / 2
    position = {
        "x": int(hits),
        "y": float(height),
        "ax": -30 if on_right else 30,
        "ay": -30 - 20 * label_index,
    }
    style = {"xanchor": "right" if on_right else "left", "arrowcolor": GRAY, "arrowwidth": 1, "arrowhead": 0}
    return {"text": label, "standoff": 6} | position | style


def _format_hover_text(result: BorutaResult, column: int | np.integer[Any], trial: int) -> str:
    trial_count = min(trial, result.trial_counts[column])
    hits = pluralize(result.cumulative_hits[trial, column], "hit")
    text = f"{escape_text(result.names[column])}<br>{hits} in {pluralize(trial_count, 'trial')}"
    if trial_count < trial:
        text += ", then removed"
    if column in result.forced:
        text += "<br>Forced: selected whatever its hits"
    return text


def _build_hits_axis(trial: int, low: float) -> dict[str, Any]:
    return build_integer_axis(
        f"Hits in {pluralize(trial, 'trial')}", low, trial + 0.5 + trial / 50, showgrid=False
    )


def build_band_shapes(thresholds: HitThresholds, trial: int) -> list[dict[str, Any]]:
    cuts = (thresholds.discard_at_most[trial] + 0.5, thresholds.keep_at_least[trial] - 0.5)
    edges = [-0.5, *map(float, cuts), trial + 0.5]
    return [
        {"type": "rect", "x0": edges[band], "x1": edges[band + 1], "y0": 0, "y1": 1, "yref": "paper"}
        | {"fillcolor": to_rgba(CATEGORY_COLORS[band], 0.13), "line": {"width": 0}, "layer": "below"}
        | {"name": get_band_name(band)}
        for band in BAND_ORDER
        if edges[band] < edges[band + 1]
    ]


def _build_band_titles(thresholds: HitThresholds, trial: int) -> list[dict[str, Any]]:
    """Position the titles at the ends and center of the chart, so that none is clipped."""
    discard, keep = thresholds.discard_at_most[trial], thresholds.keep_at_least[trial]
    middle = float(np.clip((discard + keep) / 2 / trial, 0.35, 0.65))
    positions = {
        DISCARD: (0, "left", discard >= 0),
        MAYBE: (middle, "center", keep - discard > 1),
        KEEP: (1, "right", keep <= trial),
    }
    above = {"xref": "paper", "yref": "paper", "y": 1, "yanchor": "bottom", "showarrow": False}
    return [
        {"text": get_band_name(band), "x": x, "xanchor": anchor} | above
        for band, (x, anchor, is_visible) in positions.items()
        if is_visible
    ]


def _build_boxes(name: str, rows: list[int], samples: list[Floats], color: str) -> Trace:
    quartiles = np.array([np.percentile(sample, [0, 25, 50, 75, 100]) for sample in samples]).T
    parts = dict(
        zip(("lowerfence", "q1", "median", "q3", "upperfence"), map(to_json_numbers, quartiles), strict=True)
    )
    style = {"line": {"color": color, "width": 1.5}, "fillcolor": to_rgba(color, 0.35), "width": 0.62}
    return {"type": "box", "orientation": "h", "name": name, "y": rows} | parts | style
