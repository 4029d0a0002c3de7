"""Choose the earlier genetic runs to draw with the displayed one, and label each by its settings."""

from collections.abc import Sequence
from typing import Any

from featsel_core.charts.fitness_history import EARLIER_COLORS, Comparison, extract_curves
from featsel_core.genetic.records import GeneticResult
from featsel_core.hyperparameters import GENETIC_PARAMETERS

MAX_EARLIER_RUNS = len(EARLIER_COLORS)


def has_same_fitness(first: GeneticResult, second: GeneticResult) -> bool:
    """Return whether two runs on one table and plan give every subset the same fitness."""
    return _get_fitness_key(first) == _get_fitness_key(second)


def build_comparison(result: GeneticResult, earlier: Sequence[GeneticResult]) -> Comparison:
    """Compare `result` with the latest comparable runs of `earlier`, which is ordered newest first.

    Of runs with equal settings, only the newest is kept.
    """
    runs = [result]
    for other in earlier:
        if has_same_fitness(result, other) and all(_get_values(other) != _get_values(run) for run in runs):
            runs.append(other)
    del runs[1 + MAX_EARLIER_RUNS :]
    label, *labels = format_differences(runs)
    return Comparison(label, tuple(map(extract_curves, runs[1:], labels))[::-1])


def describe_incomparable_run(result: GeneticResult, earlier: Sequence[GeneticResult]) -> str:
    """Return why the previous run, `earlier[0]`, is not drawn with `result`, or "" if it is comparable."""
    if not earlier or has_same_fitness(result, earlier[0]):
        return ""
    label = format_differences([result, earlier[0]])[1]
    return f"The previous run{f' ({label})' if label else ''} is not drawn: its fitness function differs."


def format_differences(results: Sequence[GeneticResult]) -> list[str]:
    """Return a label for each result, such as "q = 0", of the settings that vary among `results`."""
    rows = [_get_values(result) for result in results]
    varying = [name for name in rows[0] if any(row[name] != rows[0][name] for row in rows)]
    return [", ".join(_format_setting(name, row[name]) for name in varying) for row in rows]


def _get_fitness_key(result: GeneticResult) -> tuple[Any, ...]:
    """The seed draws the folds and the row sample, and `max_features` sets the penalty's offset."""
    settings, penalties = result.settings, result.column_penalties
    return (
        (result.metric.key, result.model, result.pool, result.used_row_count),
        (settings.seed, settings.class_weight, result.is_cross_validated and settings.cv),
        penalties.any() and (penalties.tolist(), settings.max_features),
    )


def _get_values(result: GeneticResult) -> dict[str, Any]:
    settings = result.settings
    return vars(settings) | {
        "selection": settings.selection_name,
        "crossover": settings.crossover_name,
        "patience": settings.patience if isinstance(settings.patience, int) else None,
    }


def _format_setting(name: str, value: Any) -> str:
    label = (
        name if len(name) == 1 or name not in GENETIC_PARAMETERS else GENETIC_PARAMETERS[name].label.lower()
    )
    if isinstance(value, tuple):
        return f"{label} = {' + '.join(map(str, value))}"
    text = f"{value:g}" if isinstance(value, float) else "none" if value is None else str(value)
    return f"{label} = {text.replace('_', '-')}"
