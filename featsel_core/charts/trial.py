"""Charts of Boruta's trials: importances against the best shadow, and cumulative hits."""

from collections.abc import Sequence

import numpy as np

from featsel_core.boruta.records import BorutaResult
from featsel_core.boruta.thresholds import DISCARD, KEEP
from featsel_core.charts.boruta import BAND_ORDER, CATEGORY_COLORS, get_band_name
from featsel_core.charts.figure import (
    BLUE,
    CUMULATIVE,
    GRAY,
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
    subsample_evenly,
    to_rgba,
)
from featsel_core.charts.forced_features import classify_features, format_boruta_labels, list_pinned_features
from featsel_core.charts.labels import format_column_labels
from featsel_core.selection.search import StopReason
from featsel_core.text import pluralize

MAX_SHADOWS = 4
EXTRA_HEIGHT = 14 * MAX_SHADOWS
MAX_PATHS = 40
MAX_PATH_POINTS = 150


def plot_trial(result: BorutaResult, number: int, highlighted: Sequence[int] = ()) -> Figure:
    """Plot one trial's top features and shadows by importance, with the hit threshold."""
    names, trial = result.names, result.history[number - 1]
    features = select_top_indices(
        trial.importances, np.flatnonzero(np.isin(trial.columns, highlighted)).tolist()
    )
    shadows = select_top_indices(trial.shadow_importances, limit=MAX_SHADOWS)
    values = np.concatenate([trial.importances[features], trial.shadow_importances[shadows]])
    categories = np.concatenate(
        [np.where(trial.is_hit[features], "Hit", "No hit"), ["Shadow"] * len(shadows)]
    )
    labels = format_boruta_labels(result, trial.columns[features], highlighted)
    sources = format_column_labels(names, trial.shadow_sources[shadows], width=18)
    labels += [f"<i>shadow of {source}</i>" for source in sources]
    # A tie with the best shadow is not a hit, so the feature sorts below the shadow.
    order = np.lexsort((categories != "Shadow", -values))
    traces = []
    for category, color in (("Hit", BLUE), ("No hit", GRAY), ("Shadow", to_rgba(RED, 0.7))):
        rows = np.flatnonzero(categories[order] == category)
        hover = [f"{labels[bar]}<br>{category}: {values[bar]:.3g}" for bar in order[rows]]
        traces.append(build_bars(category, rows, values[order[rows]], color, hover))
    return build_figure(
        traces,
        "Importance in this trial",
        f"Showing {len(features)} of {pluralize(len(trial.columns), 'remaining feature')}, "
        f"and {len(shadows)} of {pluralize(len(trial.shadow_sources), 'shadow')}.",
        height=compute_height(len(names)) + EXTRA_HEIGHT,
        barmode="overlay",
        shapes=[build_vertical_line(trial.best_shadow, RED, "Best shadow")],
        xaxis=build_axis("Importance"),
        yaxis=build_category_axis([labels[bar] for bar in order]),
    )


def plot_cumulative_hits(result: BorutaResult, highlighted: Sequence[int] = ()) -> Figure:
    """Plot cumulative hits by trial over the bands. A line ends when its feature is removed."""
    trial_count = len(result.history)
    last_trial = result.settings.trials if result.stop_reason == StopReason.RUNNING else trial_count
    bands = classify_features(result, trial_count)
    traces = [_build_band_area(result, band, last_trial) for band in BAND_ORDER]
    # Sample evenly across the ranking to include discarded features as well as the top ones.
    ranking = np.argsort(-result.hits, kind="stable")
    sampled = subsample_evenly(ranking, MAX_PATHS // 4)
    shown = dict.fromkeys(
        [*ranking[: MAX_PATHS - len(sampled)], *sampled, *list_pinned_features(result, highlighted)]
    )
    for column, label in zip(shown, format_boruta_labels(result, shown), strict=True):
        steps = _subsample_trials(int(result.trial_counts[column]))
        color, width = (
            (RED, 4) if column in highlighted else (to_rgba(CATEGORY_COLORS[bands[column]], 0.8), 1.8)
        )
        path = build_line(label, steps, result.cumulative_hits[steps, column], color, width)
        hover = {"hovertext": escape_text(result.names[column]), "hoverinfo": "text+y"}
        has_legend_entry = column in list_pinned_features(result, highlighted) or len(shown) <= 3
        traces.append(path | hover | {"meta": CUMULATIVE, "showlegend": has_legend_entry})
    truncation_note = f" Showing {len(shown)} of {len(bands):,}." if len(shown) < len(bands) else ""
    return build_figure(
        traces,
        "Cumulative hits",
        f"One line a feature, coloured by its decision.{truncation_note}",
        height=compute_height(len(bands)) + EXTRA_HEIGHT,
        xaxis=build_integer_axis("Trial", 0, last_trial, showgrid=False),
        yaxis=build_integer_axis("Hits", -0.5, last_trial + 0.5, showgrid=False),
    )


def _build_band_area(result: BorutaResult, band: int, last_trial: int) -> Trace:
    steps = np.array(_subsample_trials(last_trial))
    discard = result.hit_thresholds.discard_at_most[steps] + 0.5
    keep = result.hit_thresholds.keep_at_least[steps] - 0.5
    low = np.full(len(steps), -0.5) if band == DISCARD else keep if band == KEEP else discard
    high = discard if band == DISCARD else steps + 0.5 if band == KEEP else keep
    outline = build_line(
        get_band_name(band), [*steps.tolist(), *steps[::-1].tolist()], [*low, *high[::-1]], GRAY, 0
    )
    return outline | {
        "fill": "toself",
        "fillcolor": to_rgba(CATEGORY_COLORS[band], 0.18),
        "hoverinfo": "skip",
    }


def _subsample_trials(last_trial: int) -> list[int]:
    return subsample_evenly(np.arange(last_trial + 1), MAX_PATH_POINTS).tolist()
