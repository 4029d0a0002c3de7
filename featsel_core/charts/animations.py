"""Animations of a run: random-access frames built from its recorded history."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from featsel_core.boruta.records import BorutaResult, Trial
from featsel_core.charts.boruta import format_band_counts, plot_binomial, plot_hits
from featsel_core.charts.figure import Figure
from featsel_core.charts.fitness_history import (
    NO_COMPARISON,
    Comparison,
    plot_diversity,
    plot_fitness_history,
)
from featsel_core.charts.forced_features import classify_features
from featsel_core.charts.generation import format_fitness, plot_child, plot_population, plot_roulette_wheel
from featsel_core.charts.genetic import plot_selection_frequency
from featsel_core.charts.trial import plot_cumulative_hits, plot_trial
from featsel_core.genetic.records import GeneticResult
from featsel_core.selection.search import StopReason
from featsel_core.text import pluralize
from featsel_core.validation.records import ValidationResult

BATCH_SECONDS = 0.025


@dataclass(frozen=True)
class Animation:
    """Frames numbered from 1 to `length`, built on demand.

    `panels(number)` returns a frame's figures by name. `backdrop` holds figures that span the whole
    run; a player draws their CUMULATIVE traces up to the current frame. `rows` is the grid of figure
    names. `planned` is the expected length while `live`. `view` is a cache key: animations of one run
    with different views have different frames. A placeholder has length 0 and only frame 0.
    """

    step_name: str
    length: int
    planned: int
    live: bool
    view: str
    rows: list[list[str]]
    caption: Callable[[int], str]
    panels: Callable[[int], dict[str, Figure]]
    backdrop: dict[str, Figure] = field(default_factory=dict)

    def build_frames(self, frame_numbers: Iterable[int]) -> dict[int, dict[str, Any]]:
        """Build the first valid frame in `frame_numbers`, and more until BATCH_SECONDS elapse."""
        frames: dict[int, dict[str, Any]] = {}
        deadline = time.perf_counter() + BATCH_SECONDS
        for number in frame_numbers:
            if frames and time.perf_counter() > deadline:
                break
            if min(1, self.length) <= number <= self.length:
                frames[number] = {"caption": self.caption(number), "panels": self.panels(number)}
        return frames


def animate_genetic_overview(
    result: GeneticResult,
    validation: ValidationResult | None = None,
    highlighted: Sequence[int] = (),
    comparison: Comparison = NO_COMPARISON,
) -> Animation:
    """Animate the fitness history beside each feature's selection frequency, above the diversity."""
    return _build_generation_animation(
        result,
        view=f"overview {highlighted}",
        rows=[["scores", "settling"], ["diversity"]],
        panels=lambda number: {"settling": plot_selection_frequency(result, number, highlighted)},
        backdrop={
            "scores": plot_fitness_history(result, validation, comparison),
            "diversity": plot_diversity(result, comparison),
        },
    )


def animate_generations(
    result: GeneticResult, child_index: int = 0, highlighted: Sequence[int] = ()
) -> Animation:
    """Animate each generation's population, parents and the child at `child_index`."""
    has_wheel = result.settings.selection_name == "roulette"

    def build_panels(number: int) -> dict[str, Figure]:
        return {
            "population": plot_population(result, number, highlighted),
            "child": plot_child(result, number, child_index),
        } | ({"wheel": plot_roulette_wheel(result, number)} if has_wheel else {})

    rows = [["population", "wheel"] if has_wheel else ["population"], ["child"]]
    return _build_generation_animation(
        result, view=f"inside {child_index} {highlighted}", rows=rows, panels=build_panels
    )


def animate_boruta_overview(result: BorutaResult, highlighted: Sequence[int] = ()) -> Animation:
    """Animate the binomial null distribution beside the sorted hit counts."""
    return _build_trial_animation(
        result,
        view=f"overview {highlighted}",
        rows=[["binomial", "hits"]],
        panels=lambda number: {
            "binomial": plot_binomial(result, number, highlighted),
            "hits": plot_hits(result, number, highlighted),
        },
    )


def animate_trials(
    result: BorutaResult,
    highlighted: Sequence[int] = (),
    plot_shadow_table: Callable[[Trial, Sequence[int]], Figure] | None = None,
) -> Animation:
    """Animate each trial's importances and cumulative hits, and optionally its shadow table."""

    def build_panels(number: int) -> dict[str, Figure]:
        shadows = (
            {"cells": plot_shadow_table(result.history[number - 1], highlighted)} if plot_shadow_table else {}
        )
        return {"importances": plot_trial(result, number, highlighted)} | shadows

    return _build_trial_animation(
        result,
        view=f"inside {highlighted} {plot_shadow_table is not None}",
        rows=[["importances", "paths"], *([["cells"]] if plot_shadow_table else [])],
        panels=build_panels,
        backdrop={"paths": plot_cumulative_hits(result, highlighted)},
    )


def _build_generation_animation(result: GeneticResult, **fields: Any) -> Animation:
    def format_caption(number: int) -> str:
        generation = result.history[number - 1]
        subsets = pluralize(generation.subsets_scored, "distinct subset")
        return f"Best fitness {format_fitness(generation.best_so_far)} after evaluating {subsets}"

    live = result.stop_reason == StopReason.RUNNING
    return Animation(
        "Generation", len(result.history), result.settings.generations, live, caption=format_caption, **fields
    )


def _build_trial_animation(result: BorutaResult, view: str, **fields: Any) -> Animation:
    def format_caption(number: int) -> str:
        hits = np.count_nonzero(result.history[number - 1].is_hit)
        decisions = format_band_counts(classify_features(result, number))
        return f"{pluralize(hits, 'hit')} in this trial. So far: {decisions}"

    live = result.stop_reason == StopReason.RUNNING
    # Truncation changes the last frame's bands, and a new `view` invalidates the player's cached frames.
    fields["view"] = f"{view} truncated" if result.is_truncated else view
    return Animation(
        "Trial", len(result.history), result.settings.trials, live, caption=format_caption, **fields
    )
