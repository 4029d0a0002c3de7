"""Add a recommendation to a run: after its searches, for another `Choice`, or for two runs combined."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from featsel_core.analysis.methods import METHODS
from featsel_core.analysis.planned_table import load_source_table
from featsel_core.analysis.run import Run, get_recommendation
from featsel_core.dataset import EncodedDataset
from featsel_core.dataset.splits import Split
from featsel_core.errors import InputError
from featsel_core.models.registry import MODELS
from featsel_core.recommendation.building import MethodResult, build_recommendation
from featsel_core.recommendation.importance import MAX_DROPPED_FEATURES, measure_features
from featsel_core.recommendation.messages import add_messages
from featsel_core.recommendation.records import Choice, Recommendation
from featsel_core.recommendation.review import add_open_question, find_selected_leaks
from featsel_core.recommendation.trends import compute_trends
from featsel_core.selection.method import SearchMethod
from featsel_core.table import Plan, Table, build_problem, find_column, prepare_features
from featsel_core.validation.settings import ValidationSettings
from featsel_core.workers import Workers


def build_validation_settings(methods: Iterable[SearchMethod], plan: Plan) -> ValidationSettings:
    """Return one evaluator, metric and set of folds for all `methods`. The first has precedence."""
    options = {"scoring": plan.metric}
    for method in reversed(list(methods)):
        options |= {
            name: value
            for name, value in method.get_validation_options().items()
            if name != "scoring" or value
        }
    return ValidationSettings(**options)  # type: ignore[arg-type]


def add_preliminary_recommendation(
    run: Run, dataset: EncodedDataset, choice: Choice, validation_skip_reason: str
) -> Run:
    """Return `run` with a recommendation that omits importances, redundancy and trends."""
    recommendation = _build_recommendation(run, dataset, choice, validation_skip_reason)
    return replace(run, verdict=add_messages(recommendation, _collect_method_results(run), run.source.plan))


def add_full_recommendation(
    run: Run,
    table: Table,
    dataset: EncodedDataset,
    choice: Choice,
    validation_skip_reason: str,
    workers: Workers,
) -> Run:
    """Return `run` with a recommendation that includes importances, redundancy and trends."""
    method_results, plan = _collect_method_results(run), run.source.plan
    recommendation = _build_recommendation(run, dataset, choice, validation_skip_reason)
    settings = build_validation_settings(run.methods, plan)
    if validation := recommendation.check:
        model = validation.model if validation.model in MODELS else settings.model
        settings = replace(settings, model=model)
    leaks = find_selected_leaks(plan, recommendation.selected)
    suspected_leaks = {name for finding in leaks for name in finding.columns}
    ranking, repeats = run.searches[recommendation.method].ranking, _rebuild_splits(run, dataset)
    recommendation = measure_features(
        recommendation, dataset, ranking, settings, repeats, suspected_leaks, workers
    )
    trends = compute_trends(
        dataset, prepare_features(table, plan)[recommendation.by_worth[:MAX_DROPPED_FEATURES]]
    )
    recommendation = replace(
        recommendation,
        columns=tuple(replace(row, trend=trends.get(row.name)) for row in recommendation.columns),
    )
    recommendation = add_messages(recommendation, method_results, plan)
    return replace(run, verdict=add_open_question(recommendation, table, plan, settings, workers))


def _build_recommendation(
    run: Run, dataset: EncodedDataset, choice: Choice, validation_skip_reason: str
) -> Recommendation:
    q_values = None if run.q_values is None else np.array(run.q_values)
    method_results, repeats = _collect_method_results(run), _rebuild_splits(run, dataset)
    return build_recommendation(dataset, method_results, q_values, repeats, choice, validation_skip_reason)


def _rebuild_splits(run: Run, dataset: EncodedDataset) -> list[list[Split]]:
    """Return the outer splits of each repeat that scored the size curve. They follow from the seed."""
    methods = [method for method in run.methods if method.key in run.checks]
    if not methods:
        return []
    settings = build_validation_settings(methods, run.source.plan)
    return replace(settings, repeats=run.checks[methods[0].key].repeats).build_repeated_splits(dataset)


def _collect_method_results(run: Run) -> list[MethodResult]:
    return [
        MethodResult(method, run.searches[method.key], run.checks.get(method.key)) for method in run.methods
    ]


def choose(
    run: Run,
    table: Any,
    choice: Choice,
    *,
    dataset: EncodedDataset | None = None,
    workers: Workers | None = None,
) -> Run:
    """Return `run` with the recommendation for another size, tolerance or list of columns.

    Parameters
    ----------
    run : Run
    table : path, Table or data frame
        The one that the run was made from.
    choice : Choice

    Returns
    -------
    Run
        Every export of it holds the new choice.

    Raises
    ------
    InputError
        If `table` is not the run's table.

    Examples
    --------
    >>> from featsel_core import select_columns
    >>> from featsel_core.table import load_example
    >>> table = load_example("wine")
    >>> run = select_columns(table, "cultivar", check=False, progress=False)
    >>> choose(run, table, Choice(columns=["alcohol"])).selected
    ['alcohol']
    """
    table, plan = load_source_table(run.source, table), run.source.plan
    if choice.columns is not None:
        choice = Choice(columns=tuple(find_column(name, plan.candidates) for name in choice.columns))
    dataset = dataset or build_problem(table, plan)
    return add_full_recommendation(
        run, table, dataset, choice, get_recommendation(run).validation_skip_reason, workers or Workers()
    )


def combine_runs(run: Run, other: Run, table: Table, dataset: EncodedDataset, workers: Workers) -> Run:
    """Merge two runs on the same table and plan. `other` supplies the methods that `run` lacks."""
    if run.source != other.source:
        raise InputError(
            "These runs used different tables or roles. Run both methods again on the same table."
        )
    runs_by_method = {
        key: run if key in run.searches else other for key in METHODS if key in run.searches | other.searches
    }
    checks = {
        key: source_run.checks[key] for key, source_run in runs_by_method.items() if key in source_run.checks
    }
    if len({(validation.metric.key, validation.model) for validation in checks.values()}) > 1:
        raise InputError(
            "These runs were scored in different ways. Run both methods again with the same metric."
        )
    searches = {key: source_run.searches[key] for key, source_run in runs_by_method.items()}
    is_migrated = run.is_migrated or other.is_migrated
    combined = Run(run.source, searches, checks, None, run.q_values or other.q_values, is_migrated)
    return add_full_recommendation(
        combined, table, dataset, Choice(), "Nested cross-validation did not finish.", workers
    )
