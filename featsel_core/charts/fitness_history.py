"""Fitness and population diversity by generation, for one run and the earlier runs compared with it."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np

from featsel_core.charts.figure import (
    AMBER,
    BLUE,
    CUMULATIVE,
    GRAY,
    GREEN,
    RED,
    SKY,
    Figure,
    Trace,
    build_axis,
    build_figure,
    build_integer_axis,
    build_line,
    compute_height,
    compute_padded_range,
    escape_text,
    subsample_evenly,
)
from featsel_core.genetic.records import GeneticResult
from featsel_core.selection.search import StopReason
from featsel_core.validation.records import ValidationResult

MAX_POINTS = 500
EARLIER_COLORS = (AMBER, RED, "#cc79a7", "#8e6bd8", SKY)


class RunCurves(NamedTuple):
    """The values of one run at generations `steps`."""

    label: str
    steps: list[int]
    best: list[float]
    diversity: list[float]


class Comparison(NamedTuple):
    """The `label` of the displayed run, and the `earlier` runs to draw with it, oldest first."""

    label: str = ""
    earlier: tuple[RunCurves, ...] = ()


NO_COMPARISON = Comparison()


def extract_curves(result: GeneticResult, label: str = "") -> RunCurves:
    steps = _subsample_generations(len(result.history))
    history = [result.history[step - 1] for step in steps]
    return RunCurves(
        label, steps, [each.best_so_far for each in history], [each.diversity for each in history]
    )


def plot_fitness_history(
    result: GeneticResult, validation: ValidationResult | None = None, comparison: Comparison = NO_COMPARISON
) -> Figure:
    """Plot the best and the mean fitness, any held-out scores, and the best fitness of earlier runs."""
    steps = _subsample_generations(len(result.history))
    best = [result.history[step - 1].best_so_far for step in steps]
    means = [result.history[step - 1].mean_fitness for step in steps]
    curve = validation.curve if validation else ()
    held_out = [curve[step - 1] for step in steps if step <= len(curve)]
    # The size penalty offsets the fitness, so a shared axis would flatten both curves.
    has_second_axis = bool(held_out and result.column_penalties.any())
    visible_scores = [*best, *(value for run in comparison.earlier for value in run.best)]
    visible_scores += [] if has_second_axis else held_out
    low, high = compute_padded_range([*visible_scores, *_drop_outliers(means, best)])
    subtitle = _describe_curves(result, bool(held_out))
    if any(mean < low or mean > high for mean in means):
        subtitle += " The worst means are off the axis."
    direction = "" if result.metric.higher_is_better else ", lower is better"
    curves = build_fitness_curves(steps, best, means, held_out, comparison.label)
    figure = build_fitness_figure(
        curves + _build_earlier_lines(comparison, "best", shape="hv"),
        subtitle,
        len(result.names),
        _get_last_generation(result, comparison),
        build_axis(f"Fitness ({result.metric.label}{direction})", range=[low, high], hoverformat=".4~g"),
    )
    if has_second_axis:
        curves[-1]["yaxis"] = "y2"
        figure["layout"]["yaxis2"] = _build_held_out_axis(held_out, high - low, result.metric.label)
    return figure


def build_fitness_curves(
    steps: list[int], best: list[float], means: list[float], held_out: list[float], label: str = ""
) -> list[Trace]:
    curves = [
        build_line(
            f"Best so far ({escape_text(label)})" if label else "Best so far",
            steps,
            best,
            BLUE,
            3.5,
            shape="hv",
        ),
        build_line("Population mean", steps, means, GRAY, 1.5),
        build_line("Held-out score", steps[: len(held_out)], held_out, GREEN, 3, dash="dot"),
    ]
    return [curve | {"meta": CUMULATIVE} for curve in curves if curve["x"]]


def build_fitness_figure(
    traces: list[Trace], subtitle: str, n_features: int, last_generation: int, y_axis: dict[str, Any]
) -> Figure:
    return build_figure(
        traces,
        "Best fitness by generation",
        subtitle,
        height=compute_height(n_features),
        hovermode="x unified",
        xaxis=_build_generation_axis(last_generation),
        yaxis=y_axis,
    )


def plot_diversity(result: GeneticResult, comparison: Comparison = NO_COMPARISON) -> Figure:
    """Plot the population's mean Hamming distance, for `result` and the earlier runs."""
    current = extract_curves(result, comparison.label)
    line = build_line(escape_text(current.label), current.steps, current.diversity, BLUE, 3)
    return build_diversity_figure(
        [line | {"meta": CUMULATIVE}, *_build_earlier_lines(comparison, "diversity")],
        _get_last_generation(result, comparison),
        max(max(run.diversity) for run in (current, *comparison.earlier)),
    )


def build_diversity_figure(traces: list[Trace], last_generation: int, max_diversity: float) -> Figure:
    return build_figure(
        traces,
        "Population diversity",
        "The mean number of features in which two subsets differ. At 0, crossover makes nothing new.",
        height=300,
        hovermode="x unified",
        showlegend=len(traces) > 1,
        xaxis=_build_generation_axis(last_generation),
        yaxis=build_axis(
            "Hamming distance", range=compute_padded_range([0, max(1, max_diversity)]), hoverformat=".1f"
        ),
    )


def _describe_curves(result: GeneticResult, has_held_out: bool) -> str:
    has_penalty = result.column_penalties.any()
    operator = "minus" if result.metric.higher_is_better else "plus"
    penalty = f", {operator} a size penalty" if has_penalty else ""
    description = f"Fitness is a score on rows that the search saw{penalty}."
    if has_held_out:
        description += " Held-out is the evaluation model’s score on unseen rows"
        description += ", with no penalty (right axis)." if has_penalty else "."
    return description


def _build_earlier_lines(comparison: Comparison, field: str, **style: Any) -> list[Trace]:
    return [
        build_line(escape_text(run.label), run.steps, getattr(run, field), color, 2, **style)
        for run, color in zip(comparison.earlier, cycle(EARLIER_COLORS))
    ]


def _build_held_out_axis(scores: list[float], min_span: float, metric_label: str) -> dict[str, Any]:
    """Build the right axis. It spans at least `min_span`, so that it does not magnify noise."""
    low, high = compute_padded_range(scores)
    padding = max(0.0, min_span - (high - low)) / 2
    axis = build_axis(
        f"Held-out {metric_label}",
        range=[low - padding, high + padding],
        overlaying="y",
        side="right",
        showgrid=False,
    )
    return axis | {"color": GREEN, "tickmode": "auto", "hoverformat": ".4~g"}


def _build_generation_axis(last_generation: int) -> dict[str, Any]:
    return build_integer_axis("Generation", 0.5, last_generation + 0.5, showgrid=False)


def _get_last_generation(result: GeneticResult, comparison: Comparison) -> int:
    last = result.settings.generations if result.stop_reason == StopReason.RUNNING else len(result.history)
    return max([last, *(run.steps[-1] for run in comparison.earlier)])


def _drop_outliers(means: Sequence[float], best: Sequence[float]) -> list[float]:
    """Drop the `means` that would flatten the `best` curve, such as that of a random first population."""
    finite = np.array([mean for mean in means if np.isfinite(mean)])
    if not finite.size:
        return []
    gaps = np.abs(finite - best[-1])
    return finite[gaps <= max(2 * float(np.median(gaps)), 1.5 * abs(best[-1] - best[0]))].tolist()


def _subsample_generations(length: int) -> list[int]:
    return subsample_evenly(np.arange(1, length + 1), MAX_POINTS).tolist()
