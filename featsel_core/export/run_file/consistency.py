"""Validate the cross-references in a loaded run, so that charts and replay can trust its indices."""

from collections.abc import Iterator

from featsel_core.analysis.run import Run
from featsel_core.recommendation.records import FeatureReport, Recommendation
from featsel_core.selection.invariants import Invariant, find_first_violation, is_in_range
from featsel_core.table.limits import MAX_COLUMNS
from featsel_core.table.plan.records import Plan
from featsel_core.validation.records import SizeCurvePoint, ValidationResult


def find_inconsistency(run: Run) -> str | None:
    """Return the name of the first inconsistent part of `run`, or None."""
    return find_first_violation(_iter_rules(run))


def _iter_rules(run: Run) -> Iterator[Invariant]:
    names = tuple(run.source.plan.candidates)
    yield from _iter_plan_rules(run.source.plan)
    yield "the q-values", run.q_values is None or len(run.q_values) == len(names)
    for result in run.searches.values():
        yield "the column names", result.names == names
        inconsistency = result.find_inconsistency()
        yield inconsistency or "", inconsistency is None
    for key, validation in run.checks.items():
        yield "the nested cross-validation", validation.method == key and key in run.searches
        yield from _iter_validation_rules(validation, names)
    if recommendation := run.verdict:
        yield "the recommendation's method", recommendation.method in run.searches
        yield from _iter_validation_rules(recommendation.check, names) if recommendation.check else ()
        yield from _iter_recommendation_rules(recommendation, names)
        yield (
            "the recommendation's features",
            all(_has_expected_facts(run, row) for row in recommendation.columns),
        )


def _has_expected_facts(run: Run, row: FeatureReport) -> bool:
    """Return whether `row.facts` has the keys and types that the run's methods declare."""
    expected_types: dict[str, type] = {f"{key}_frequency": float for key in run.checks}
    for result in run.searches.values():
        expected_types |= {key: fact_type for key, (_, fact_type) in result.FEATURE_STATISTICS.items()}
    return {key: type(value) for key, value in row.method_statistics.items()} == expected_types


def _iter_plan_rules(plan: Plan) -> Iterator[Invariant]:
    yield "the roles", plan.get_columns("target") == [plan.target] and 0 < len(plan.candidates) <= MAX_COLUMNS
    yield "the roles", plan.kinds.keys() | plan.missing_codes.keys() <= plan.roles.keys()
    yield (
        "the calendar features",
        all(
            {name, column} <= plan.roles.keys() and column not in plan.calendar and name != plan.target
            for name, (column, _) in plan.calendar.items()
        ),
    )
    yield (
        "the audit",
        all(
            (finding.columns or finding.reread) and plan.roles.keys() >= {*finding.columns}
            for finding in plan.findings
        ),
    )


def _iter_validation_rules(validation: ValidationResult, names: tuple[str, ...]) -> Iterator[Invariant]:
    yield "the column names", validation.names == names
    yield "the nested cross-validation", len(validation.frequency) == len(validation.names)
    yield (
        "the nested cross-validation",
        0 < validation.folds <= len(validation.fold_scores) and 0 < validation.repeats <= 100,
    )
    for points in (validation.by_size, *validation.baseline_curves.values()):
        yield "the size curve", all(_is_valid_point(point, validation) for point in points)


def _is_valid_point(point: SizeCurvePoint, validation: ValidationResult) -> bool:
    fold_count, feature_count = len(validation.fold_scores), len(validation.names)
    return (
        {len(point.fold_scores), len(point.fold_explained), len(point.fold_subsets)} <= {0, fold_count}
        and is_in_range(point.columns, feature_count)
        and is_in_range(point.fold_subsets, 1 << feature_count)
    )


def _iter_recommendation_rules(recommendation: Recommendation, names: tuple[str, ...]) -> Iterator[Invariant]:
    rows = recommendation.columns
    yield "the recommendation's features", tuple(row.name for row in rows) == names
    yield (
        "the recommendation's features",
        recommendation.selected == tuple(row.name for row in rows if row.recommended),
    )
    listed = {
        name
        for group in (
            *recommendation.redundant_groups,
            recommendation.relevant or (),
            recommendation.suspected_leaks,
        )
        for name in group
    }
    yield "the recommendation's lists", listed <= set(names)
    validation, size = recommendation.check, len(recommendation.ladder)
    points = [
        *recommendation.ladder,
        *(point for curve in recommendation.baselines for point in curve.points),
    ]
    yield "the size curve", all(validation and _is_valid_point(point, validation) for point in points)
    if rule := recommendation.size_rule:
        indices = [rule.best_index, rule.recommended_index or 0]
        yield "the size rule", len(rule.scores) == size and is_in_range(indices, size)
    for trend in filter(None, (row.trend for row in rows)):
        yield (
            "the recommendation's trends",
            0 < len(trend.bin_labels) == len(trend.averages) == len(trend.row_counts),
        )
