"""Placeholder charts for a method that has not run: axes, labels and bands without data."""

from collections.abc import Sequence
from math import nan

from featsel_core.boruta.settings import BorutaSettings
from featsel_core.boruta.thresholds import compute_hit_thresholds
from featsel_core.charts.animations import Animation
from featsel_core.charts.boruta import BAND_COLORS, build_binomial_figure, build_hits_figure, get_band_name
from featsel_core.charts.figure import MAX_ROWS, Figure, Trace, build_axis, build_bars
from featsel_core.charts.fitness_history import (
    build_diversity_figure,
    build_fitness_curves,
    build_fitness_figure,
)
from featsel_core.charts.genetic import FREQUENCY_COLORS, build_frequency_figure
from featsel_core.charts.labels import format_column_labels
from featsel_core.genetic.settings import GeneticSettings


def build_genetic_placeholder(names: Sequence[str], settings: GeneticSettings) -> Animation:
    curves = build_fitness_curves([1, 2], [nan] * 2, [nan] * 2, [nan] * 2)
    subtitle = "Fitness is a score on rows that the search sees. Held-out is on unseen rows."
    y_axis = build_axis("Fitness", range=[0, 1], showticklabels=False)
    return _build_placeholder(
        "Generation",
        settings.generations,
        "Each generation will add its fitness, and move the bars.",
        scores=build_fitness_figure(curves, subtitle, len(names), settings.generations, y_axis),
        settling=build_frequency_figure(
            _build_empty_bars(FREQUENCY_COLORS), len(names), _format_labels(names)
        ),
        diversity=build_diversity_figure([], settings.generations, 1),
    )


def build_boruta_placeholder(names: Sequence[str], settings: BorutaSettings) -> Animation:
    bands = compute_hit_thresholds(len(names), settings)
    colors = {get_band_name(band): color for band, color in enumerate(BAND_COLORS)}
    return _build_placeholder(
        "Trial",
        settings.trials,
        "These are the bands after the last trial. Each feature will move right with every hit.",
        binomial=build_binomial_figure([], len(names), bands, settings.trials),
        hits=build_hits_figure(
            _build_empty_bars(colors), len(names), bands, settings.trials, _format_labels(names)
        ),
    )


def _build_empty_bars(colors: dict[str, str]) -> list[Trace]:
    """Build one empty bar trace for each legend entry in `colors`."""
    return [build_bars(name, [0], [nan], color, []) for name, color in colors.items()]


def _format_labels(names: Sequence[str]) -> list[str]:
    return format_column_labels(names, range(len(names))[:MAX_ROWS])


def _build_placeholder(step_name: str, planned: int, caption: str, **figures: Figure) -> Animation:
    """Lay out `figures` in rows of two."""
    rows = [list(figures)[start : start + 2] for start in range(0, len(figures), 2)]
    return Animation(step_name, 0, planned, False, "standby", rows, lambda _: caption, lambda _: figures)
