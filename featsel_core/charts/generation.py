"""Charts of one generation: its population, parent selection, crossover and mutation."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from featsel_core.arrays import Ints
from featsel_core.charts.figure import (
    AMBER,
    BLUE,
    GRAY,
    RED,
    Figure,
    Trace,
    build_axis,
    build_category_axis,
    build_figure,
    build_vertical_line,
    select_top_indices,
    subsample_evenly,
    to_rgba,
)
from featsel_core.charts.labels import format_column_labels
from featsel_core.dataset.subsets import Subset, unpack_masks
from featsel_core.genetic.records import Child, Generation, GeneticResult
from featsel_core.metrics.registry import format_score
from featsel_core.text import pluralize

MAX_GRID_COLUMNS = 100
MAX_GRID_ROWS = 100
MAX_LABELED = 40
ROW_HEIGHT = 15
EMPTY = to_rgba(GRAY, 0.12)
# Opaque, so that a label on it has the same contrast in both themes.
LIGHT_GRAY = "#c9ced6"
SELECTION_DESCRIPTIONS = {
    "truncation": ", the {count} fittest",
    "tournament": ", winners of tournaments",
    "roulette": ", drawn on the roulette wheel",
}


def format_fitness(fitness: float) -> str:
    """Format `fitness` with one more decimal than a score, since a population's values are close.

    >>> [format_fitness(value) for value in (0.97142, 54.321, float("nan"))]
    ['0.9714', '54.3', 'failed']
    """
    if not np.isfinite(fitness):
        return "failed"
    return f"{fitness:.4f}" if 0.001 <= abs(fitness) < 10 else format_score(fitness)


def plot_population(result: GeneticResult, number: int, highlighted: Sequence[int] = ()) -> Figure:
    """Plot one row of bits for each individual, with its fitness. Parents are blue."""
    names, generation = result.names, result.history[number - 1]
    masks = unpack_masks(generation.population, len(names))
    columns = np.union1d(result.pool, highlighted).astype(int)
    positions = np.searchsorted(columns, highlighted).tolist()
    shown = columns[_select_displayed_columns(masks.sum(axis=0)[columns], positions)]
    parent_mask = np.isin(np.arange(len(masks)), generation.survivors) | (not generation.survivors)
    check_marks = ["✓ " if generation.survivors and is_parent else "" for is_parent in parent_mask]
    rows = subsample_evenly(np.arange(len(masks)), MAX_GRID_ROWS)
    labels = [f"{check_marks[row]}#{row + 1} · {format_fitness(generation.fitness[row])}" for row in rows]
    grid = _build_heatmap(
        masks[rows][:, shown] * (1 + parent_mask[rows, None]), [EMPTY, to_rgba(GRAY, 0.6), BLUE]
    )
    subtitle = "A row is a subset, and a filled square a feature in it. "
    subtitle += _describe_selection(result, generation) if generation.survivors else "The search ends here."
    if not result.metric.higher_is_better:
        subtitle += " Lower fitness is better."
    if len(rows) < len(masks):
        subtitle += f" Showing {len(rows)} of {len(masks):,} subsets."
    return build_figure(
        [grid],
        "Population and fitness",
        subtitle + _format_truncation_note(shown, result, "the {} most used"),
        height=240 + ROW_HEIGHT * max(20, len(rows)),
        shapes=[
            build_vertical_line(int(np.searchsorted(shown, column)), AMBER, label)
            for column, label in zip(highlighted, format_column_labels(names, highlighted), strict=True)
        ],
        showlegend=bool(highlighted),
        xaxis=_build_column_axis(names, shown),
        yaxis=build_category_axis(labels),
    )


def plot_roulette_wheel(result: GeneticResult, number: int) -> Figure:
    """Plot the roulette-wheel selection probabilities, with the selected parents highlighted."""
    generation = result.history[number - 1]
    rows = range(len(generation.selection_probabilities))
    parent_mask = [row in generation.survivors for row in rows]
    wheel = {
        "type": "pie",
        "values": list(generation.selection_probabilities),
        "labels": [f"#{row + 1}" for row in rows],
        "marker": {
            "colors": [BLUE if is_parent else LIGHT_GRAY for is_parent in parent_mask],
            "line": {"color": GRAY, "width": 1},
        },
        "pull": [0.06 if is_parent else 0 for is_parent in parent_mask],
        "hovertext": ["selected" if is_parent else "not selected" for is_parent in parent_mask],
        "hoverinfo": "label+percent+text",
        "textinfo": "label",
        "textposition": "inside",
        "insidetextfont": {"color": ["white" if is_parent else "black" for is_parent in parent_mask]},
        "insidetextorientation": "radial",
        "sort": False,
        "direction": "clockwise",
        "hole": 0.35,
    }
    subtitle = "A fitter subset gets a wider slice. Blue slices became parents."
    return build_figure(
        [wheel],
        "Roulette-wheel selection",
        subtitle if parent_mask else "No selection: the search ends here.",
        height=380,
        showlegend=False,
    )


def plot_child(result: GeneticResult, number: int, child_index: int) -> Figure:
    """Plot a child below its two parents, with each bit colored by its source parent."""
    names, generation = result.names, result.history[number - 1]
    title = f"Crossover and mutation: child {child_index + 1}"
    if child_index >= len(generation.children):
        hidden = {"visible": False}
        return build_figure(
            [], title, "This generation has no such child.", height=380, xaxis=hidden, yaxis=hidden
        )
    child = generation.children[child_index]
    subsets = [generation.population[parent] for parent in child.parents]
    subsets += [child.subset, child.from_second, child.flipped, child.adjusted]
    first, second, bits, from_second, flipped, adjusted = unpack_masks(subsets, len(names))
    # Category 8 is a changed bit. The others encode which parents have the bit and which supplied it.
    categories = np.where(flipped | adjusted, 8, (first + 2 * second + 4 * from_second) * (first | second))
    pool = np.array(result.pool)
    shown = pool[_sample_stratified(categories[pool])]
    inherited = bits * np.where(flipped | adjusted, 3, 1 + from_second)
    grid = _build_heatmap(np.array([first, 2 * second, inherited])[:, shown], [EMPTY, BLUE, AMBER, GRAY])
    markers = [
        _build_change_markers("Flipped by mutation", flipped[shown], "x"),
        _build_change_markers("Repaired", adjusted[shown], "circle-open"),
    ]
    return build_figure(
        [grid, *markers],
        title,
        _describe_child(result, number, child_index)
        + _format_truncation_note(shown, result, "a sample of {}"),
        height=380,
        showlegend=True,
        shapes=[_build_cut_line(int(np.searchsorted(shown, child.cut)) - 0.5)] if child.cut else [],
        xaxis=_build_column_axis(names, shown),
        yaxis=build_category_axis([*(f"Parent #{parent + 1}" for parent in child.parents), "Child"]),
    )


def _select_displayed_columns(usage_counts: Ints, highlighted: Sequence[int] = ()) -> Ints:
    """Return the sorted indices of up to MAX_GRID_COLUMNS of the most used features."""
    shown = select_top_indices(usage_counts, highlighted, MAX_GRID_COLUMNS)
    if len(shown) < len(usage_counts) and usage_counts.any():
        shown = shown[(usage_counts[shown] > 0) | np.isin(shown, highlighted)]
    return np.sort(shown)


def _sample_stratified(categories: Ints) -> Ints:
    """Return up to MAX_GRID_COLUMNS sorted indices, stratified over the nonzero `categories`."""
    if len(categories) <= MAX_GRID_COLUMNS or not categories.any():
        return subsample_evenly(np.arange(len(categories)), MAX_GRID_COLUMNS)
    groups = sorted(
        (np.flatnonzero(categories == category) for category in np.unique(categories[categories > 0])),
        key=len,
    )
    shown: list[int] = []
    for group_index, group in enumerate(groups):
        shown.extend(subsample_evenly(group, (MAX_GRID_COLUMNS - len(shown)) // (len(groups) - group_index)))
    return np.sort(shown)


def _describe_selection(result: GeneticResult, generation: Generation) -> str:
    settings, survivors = result.settings, generation.survivors
    fitness = np.nan_to_num(result.metric.sign * np.array(generation.fitness), nan=-np.inf)
    description = SELECTION_DESCRIPTIONS[settings.selection_name].format(count=len(survivors))
    if settings.selection_name != "truncation":
        description += ", and always include the fittest" if settings.is_elitist else ""
    elif fitness[list(survivors)].min() < np.delete(fitness, survivors).max(initial=-np.inf):
        # A run file of an earlier format does not record every term that survival went by.
        description = ""
    return f"Blue rows (✓) are the parents{description}."


def _describe_child(result: GeneticResult, number: int, child_index: int) -> str:
    """Describe each step that made the child: crossover, mutation, repair and any retries."""
    children = result.history[number - 1].children
    child = children[child_index]

    def is_duplicate(subset: Subset) -> bool:
        return any(subset == sibling.subset for sibling in children[:child_index]) or any(
            subset in generation.population for generation in result.history[:number]
        )

    mutation = f"{pluralize(child.flipped.bit_count(), 'bit')} flipped" if child.mutated else "none"
    steps = [f"Crossover: {_describe_crossover(result, child)}.", f"Mutation: {mutation}."]
    if child.adjusted:
        # Only the runs in files of an earlier format repair a duplicate.
        reason = "avoid a duplicate" if is_duplicate(child.subset ^ child.adjusted) else "meet a constraint"
        steps.append(f"Repair: {pluralize(child.adjusted.bit_count(), 'bit')} changed, to {reason}.")
    if child.retries:
        outcome = ", and is a duplicate too" if is_duplicate(child.subset) else ""
        steps.append(f"It was bred after {pluralize(child.retries, 'discarded duplicate')}{outcome}.")
    return " ".join(steps)


def _describe_crossover(result: GeneticResult, child: Child) -> str:
    first, second = (f"#{parent + 1}" for parent in child.parents)
    if child.cut is not None:
        bit_count = int(np.searchsorted(result.pool, child.cut))
        return f"the first {pluralize(bit_count, 'bit')} from {first}, the rest from {second}"
    if result.settings.crossover_name == "one_point":
        return f"a single bit cannot be cut, so it comes from {first}"
    return f"each bit from {first} or {second}, at random"


def _build_heatmap(codes: Ints, colors: list[str]) -> Trace:
    gap = 2 if max(codes.shape) <= MAX_LABELED else 1
    return {
        "type": "heatmap",
        "z": codes.astype(int).tolist(),
        "zmin": 0,
        "zmax": len(colors) - 1,
        "colorscale": [[code / (len(colors) - 1), color] for code, color in enumerate(colors)],
        "showscale": False,
        "xgap": gap,
        "ygap": gap,
        "hovertemplate": "%{y}<br>%{x}<extra></extra>",
    }


def _build_column_axis(names: Sequence[str], shown: Ints) -> dict[str, Any]:
    """Build the feature axis. Above MAX_LABELED features, labels appear only on hover."""
    return build_axis(
        tickvals=list(range(len(shown))),
        ticktext=format_column_labels(names, shown),
        tickangle=-50 if len(shown) > 5 else 0,
        tickfont={"size": 11},
        showticklabels=len(shown) <= MAX_LABELED,
        range=[-0.5, len(shown) - 0.5],
        showgrid=False,
    )


def _build_change_markers(name: str, mask: Ints, symbol: str) -> Trace:
    x = np.flatnonzero(mask).tolist()
    marker = {
        "symbol": symbol,
        "size": 12,
        "color": RED,
        "line": {"width": 2 if symbol.endswith("open") else 0},
    }
    return {
        "type": "scatter",
        "mode": "markers",
        "name": name,
        "x": x,
        "y": [2] * len(x),
        "marker": marker,
        "hoverinfo": "name",
    }


def _build_cut_line(x: float) -> dict[str, Any]:
    return build_vertical_line(x, RED, "Crossover point") | {"y1": 1.08, "line": {"color": RED, "width": 4}}


def _format_truncation_note(shown: Ints, result: GeneticResult, template: str) -> str:
    pool_size, shown_count = len(result.pool), int(np.isin(shown, result.pool).sum())
    is_screened = pool_size < len(result.names)
    features = f"the pool’s {pool_size:,} features" if is_screened else f"{pool_size:,} features"
    if shown_count < pool_size:
        return f" Showing {template.format(shown_count)} of {features}."
    return f" Showing {features}." if is_screened else ""
