"""Charts of the lessons' experiments."""

from collections.abc import Callable, Sequence
from math import log10
from typing import Any

import numpy as np

from featsel_core.boruta.records import BorutaResult
from featsel_core.charts.boruta import (
    BAND_COLORS,
    BAND_ORDER,
    BAND_SYMBOLS,
    build_band_shapes,
    build_markers,
    get_band_name,
)
from featsel_core.charts.figure import (
    AMBER,
    BLUE,
    GRAY,
    GREEN,
    RED,
    Figure,
    Trace,
    build_axis,
    build_category_axis,
    build_figure,
    build_integer_axis,
    build_line,
    compute_padded_range,
    to_rgba,
)
from featsel_core.charts.labels import format_column_labels
from featsel_core.charts.trial import plot_cumulative_hits
from featsel_core.genetic.records import Generation
from featsel_core.lessons.noise import BASELINE_ACCURACY, NoiseExperimentResult
from featsel_core.lessons.search_comparison import SECONDS_PER_UNIT, SearchExperimentResult, format_duration
from featsel_core.lessons.stability import StabilityExperimentResult
from featsel_core.lessons.variants import (
    TEXTBOOK,
    TUNED,
    VARIANTS,
    VariantExperimentResult,
    compute_mean_score,
    get_chosen_score,
)
from featsel_core.text import pluralize

HEIGHT = 460
MAX_COLUMNS = 50
PURPLE, BROWN = "#b565c9", "#a0714f"
VARIANT_COLORS = dict(
    zip([TEXTBOOK, TUNED, *VARIANTS], (GRAY, BLUE, BROWN, AMBER, RED, PURPLE, GREEN), strict=True)
)


def plot_exhaustive_search_time(result: SearchExperimentResult) -> Figure:
    counts = range(5, MAX_COLUMNS + 1)
    seconds = [result.estimate_seconds(count) for count in counts]
    hover = [f"{count} features: {format_duration(result.estimate_seconds(count))}" for count in counts]
    labeled_counts = [result.feature_count, result.total_feature_count]
    labeled_markers = build_markers(
        "", np.array(labeled_counts), map(result.estimate_seconds, labeled_counts), [], BLUE, "circle"
    ) | {
        "mode": "markers+text",
        "text": [f"{hover[counts.index(count)]} " for count in labeled_counts],
        "textposition": ["bottom right", "top left"],
        "hoverinfo": "skip",
    }
    ticks = [*SECONDS_PER_UNIT.values(), 100 * SECONDS_PER_UNIT["year"], 10_000 * SECONDS_PER_UNIT["year"]]
    return build_figure(
        [
            build_line("Time", counts, seconds, BLUE, 3) | {"hovertext": hover, "hoverinfo": "text"},
            labeled_markers,
        ],
        "Exhaustive search time",
        "Each extra feature doubles the time to try every subset.",
        height=HEIGHT,
        showlegend=False,
        xaxis=build_integer_axis("Number of features", counts[0], counts[-1], showgrid=False),
        yaxis=build_axis(
            type="log",
            range=[log10(seconds[0]), log10(seconds[-1])],
            tickvals=ticks,
            ticktext=list(map(format_duration, ticks)),
        ),
    )


def plot_search_comparison(result: SearchExperimentResult) -> Figure:
    genetic_curves = [
        ([step.subsets_scored for step in run.history], [step.chosen_score for step in run.history])
        for run in result.genetic
    ]
    random_curves = [(range(1, len(run) + 1), run) for run in result.random]
    start, end = min(evaluations[0] for evaluations, _ in genetic_curves), max(map(len, result.random))
    visible_scores = [
        result.optimum,
        *(run[start - 1] for run in result.random),
        *(best[0] for _, best in genetic_curves),
    ]
    return build_figure(
        [
            *_build_legend_group("Random search", random_curves, AMBER),
            *_build_legend_group("Genetic algorithm", genetic_curves, BLUE),
            build_line("Best of all subsets", [0, end], [result.optimum] * 2, GREEN, dash="dash"),
        ],
        "Genetic algorithm against random search",
        f"The best score so far on {result.feature_count} features. Each line is one run.",
        height=HEIGHT,
        xaxis=build_integer_axis("Subsets evaluated", 0, end, showgrid=False),
        yaxis=build_axis(result.genetic[0].metric.label, range=compute_padded_range(visible_scores)),
    )


def plot_variant_histories(result: VariantExperimentResult) -> Figure:
    subtitle = "The score of the fittest subset so far, before any size penalty."
    return _plot_variant_curves(result, get_chosen_score, "Best score", subtitle)


def plot_variant_mean_scores(result: VariantExperimentResult) -> Figure:
    subtitle = "Selection raises the population’s mean, and random children lower it."
    return _plot_variant_curves(result, compute_mean_score, "Mean score", subtitle)


def plot_variant_diversity(result: VariantExperimentResult) -> Figure:
    subtitle = "The features in which two individuals differ. At 0, all are the same."
    return _plot_variant_curves(result, lambda generation: generation.diversity, "Diversity", subtitle)


def _plot_variant_curves(
    result: VariantExperimentResult, get_value: Callable[[Generation], float], title: str, subtitle: str
) -> Figure:
    steps = range(1, result.example.settings.generations + 1)
    return build_figure(
        [
            build_line(
                name,
                steps,
                result.compute_mean_curve(name, get_value),
                VARIANT_COLORS[name],
                5 if name == TUNED else 2.5,
            )
            for name in result.runs
        ],
        title,
        subtitle,
        height=HEIGHT,
        xaxis=build_integer_axis("Generation", 1, steps[-1], showgrid=False),
        yaxis=build_axis(f"Average over {len(result.runs[TUNED])} seeds", hoverformat=".4~g"),
    )


def plot_variant_scores(result: VariantExperimentResult) -> Figure:
    traces = []
    for row, (name, runs) in enumerate(result.runs.items()):
        hover = [f"Seed {run.settings.seed}: {run.chosen_score:.4f}" for run in runs]
        final_scores = np.array(result.get_final_scores(name))
        traces.append(
            build_markers(
                name, final_scores, row + _compute_jitter(len(runs)), hover, VARIANT_COLORS[name], "circle"
            )
        )
    return build_figure(
        traces,
        "Variation between seeds",
        "Each dot is one run. Where rows overlap, the seed matters as much as the variant.",
        height=HEIGHT,
        showlegend=False,
        xaxis=build_axis(f"Final score ({result.example.metric.label})"),
        yaxis=build_category_axis(list(result.runs)),
    )


def plot_hits_by_seed(result: StabilityExperimentResult) -> Figure:
    runs, trials = result.runs, len(result.runs[0].history)
    names = runs[0].names
    hits, bands = np.array([run.hits for run in runs]), np.array([run.get_decisions(trials) for run in runs])
    rows = np.arange(len(names)) + _compute_jitter(len(runs))[:, None]
    traces = []
    for band in reversed(BAND_ORDER):
        mask = bands == band
        hover = [
            f"Seed {runs[run].settings.seed}: {pluralize(hits[run, column], 'hit')}"
            for run, column in np.argwhere(mask)
        ]
        traces.append(
            build_markers(
                get_band_name(band), hits[mask], rows[mask], hover, BAND_COLORS[band], BAND_SYMBOLS[band]
            )
        )
    return build_figure(
        traces,
        "Variation between seeds",
        f"Each mark is a feature's hits in one of {len(runs)} runs, which differ only in their seed.",
        height=HEIGHT,
        showlegend=True,
        shapes=build_band_shapes(runs[0].hit_thresholds, trials),
        xaxis=build_integer_axis(f"Hits in {pluralize(trials, 'trial')}", -0.5, trials + 0.5, showgrid=False),
        yaxis=build_category_axis(format_column_labels(names, range(len(names)))),
    )


def plot_overfitting(result: NoiseExperimentResult) -> Figure:
    search, validation = result.genetic, result.validation
    scores = [search.all_columns_score, *(step.chosen_score for step in search.history)]
    held_out, last = [validation.all_columns_score, *validation.curve], len(search.history)
    return build_figure(
        [
            build_line("Search score (rows it searched)", range(len(scores)), scores, BLUE, 4),
            build_line(
                "Held-out score (rows it never saw)", range(len(held_out)), held_out, GREEN, 4, dash="dot"
            ),
            build_line("Dummy baseline (guessing)", [0, last], [BASELINE_ACCURACY] * 2, GRAY, dash="dash"),
        ],
        "Overfitting in the genetic algorithm",
        "Generation 0 is all features, and then the fittest subset so far, which may trade accuracy for "
        "fewer features. The gap is overfitting.",
        height=400,
        xaxis=build_integer_axis("Generation", -0.3, last, showgrid=False),
        yaxis=build_axis(
            "Accuracy",
            range=compute_padded_range([*scores, *held_out, BASELINE_ACCURACY]),
            tickformat=".0%",
        ),
    )


def plot_false_positives(result: BorutaResult, rule: str) -> Figure:
    figure = plot_cumulative_hits(result)
    summary = f"It kept {len(result.columns) or 'none'} of {pluralize(len(result.names), 'noise feature')}."
    subtitle = f"{summary} A line is a feature, and steps up when it beats every shadow."
    figure["layout"]["title"] |= {"text": f"Boruta with {rule}", "subtitle": {"text": subtitle}}
    figure["layout"]["height"] = 400
    return figure


def _build_legend_group(name: str, curves: Sequence[tuple[Sequence[int], Any]], color: str) -> list[Trace]:
    """Build one line for each of `curves`, all under a single legend entry."""
    return [
        build_line(name, x, y, to_rgba(color, 0.8), 2.5, shape="hv")
        | {"legendgroup": name, "showlegend": not index}
        for index, (x, y) in enumerate(curves)
    ]


def _compute_jitter(count: int) -> Any:
    """Return `count` evenly spaced offsets that separate overlapping markers."""
    return np.linspace(-0.3, 0.3, count)
