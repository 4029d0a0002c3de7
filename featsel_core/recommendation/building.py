"""Build the recommendation from the recorded results: the size curve, a point on it, and the baselines."""

from dataclasses import dataclass, replace
from math import isnan, nan

import numpy as np

from featsel_core.arrays import Floats
from featsel_core.dataset import EncodedDataset
from featsel_core.dataset.building import resolve_feature_indices
from featsel_core.dataset.costs import CostConstraints
from featsel_core.dataset.splits import Split
from featsel_core.dataset.subsets import Subset, pack_indices, unpack_indices, unpack_masks
from featsel_core.errors import InputError
from featsel_core.recommendation.records import (
    BaselineCurve,
    Choice,
    FeatureReport,
    Outcome,
    Recommendation,
    SizeRule,
)
from featsel_core.recommendation.size_rule import SizeCurve
from featsel_core.selection.baselines import LASSO, UNIVARIATE
from featsel_core.selection.method import SearchMethod
from featsel_core.selection.search import SearchResult
from featsel_core.validation.records import SizeCurvePoint, ValidationResult
from featsel_core.validation.statistics import compute_stability, estimate_mean

# A q-value up to this is evidence for a feature, as is its selection by a method.
MAX_SUPPORTING_Q_VALUE = 0.2
MIN_SUPPORTED_SIZE = 12


@dataclass(frozen=True)
class MethodResult:
    """One method's search result, and its validation result if there is one."""

    method: SearchMethod
    result: SearchResult
    validation: ValidationResult | None


def build_recommendation(
    dataset: EncodedDataset,
    method_results: list[MethodResult],
    q_values: Floats | None,
    repeats: list[list[Split]],
    choice: Choice,
    validation_skip_reason: str = "",
) -> Recommendation:
    """Select the features without fitting a model. `repeats` holds the outer splits of the validation."""
    source = _select_method(method_results)
    validation, curve, rule = source.validation, None, None
    if validation and validation.has_signal:
        points = _build_size_curve(dataset, source, method_results, q_values, choice)
        curve = SizeCurve(points, validation, repeats, choice.tolerance) if points else None
        rule = curve.apply_rule() if curve else None
    ladder = tuple(curve.points) if curve else ()
    procedure_score = curve.estimate_procedure_score(rule) if curve and rule else None
    if validation and rule and procedure_score and not _beats_baseline(procedure_score.score, validation):
        rule = replace(rule, recommended_index=None)
    recommended = ladder[rule.recommended_index] if rule and rule.recommended_index is not None else None

    selected = _resolve_manual_subset(dataset, source.result, ladder, q_values, choice)
    if recommended and selected in (None, pack_indices(recommended.columns)):
        outcome, selected = Outcome.RECOMMENDED, pack_indices(recommended.columns)
        choice = Choice(tolerance=choice.tolerance, fdr=choice.fdr)
    elif selected is not None and (choice.size is None or ladder):
        outcome = Outcome.MANUAL
    elif validation is None:
        outcome, selected = Outcome.UNVALIDATED, _constrain_subset(dataset, source.result, choice.size)
    else:
        outcome = Outcome.NO_GAIN if validation.has_signal else Outcome.NO_SIGNAL
        selected = pack_indices(dataset.forced)

    columns = tuple(unpack_indices(selected).tolist())
    point = next((point for point in ladder if point.columns == columns), None)
    baselines = _compare_baselines(dataset, curve, rule, point) if curve and rule else ()
    is_held_out = outcome != Outcome.MANUAL or point is not None
    if validation:
        validation = _describe_selection(validation, dataset, outcome, point, baselines)
        if procedure_score and outcome == Outcome.RECOMMENDED:
            validation = replace(validation, held_out=procedure_score)
    relevant = _find_relevant_features(method_results, dataset, validation is None or validation.has_signal)
    frequency = validation.frequency if validation and point and point.fold_subsets else None
    return Recommendation(
        outcome,
        choice,
        selected=tuple(dataset.names[column] for column in columns),
        relevant=None if relevant is None else tuple(dataset.names[column] for column in relevant),
        method=source.method.key,
        check=validation,
        columns=_build_feature_reports(
            dataset, method_results, {*columns}, {*(relevant or ())}, q_values, frequency
        ),
        ladder=ladder,
        is_held_out=is_held_out,
        validation_skip_reason="" if validation else validation_skip_reason,
        size_rule=rule,
        baselines=baselines,
    )


def _select_method(method_results: list[MethodResult]) -> MethodResult:
    """Return the first validated method. It is fixed in advance, so no score is picked from several."""
    if validated := [entry for entry in method_results if entry.validation]:
        return next(
            (entry for entry in validated if entry.validation and entry.validation.by_size), validated[0]
        )
    # A minimal-set search selects features even from noise, so prefer an empty all-relevant set.
    all_relevant = (entry for entry in method_results if entry.method.finds_all_relevant)
    empty = (entry for entry in all_relevant if entry.result.is_finished and not entry.result.columns)
    return next(empty, method_results[0])


def compute_max_supported_limit(result: SearchResult, constraints: CostConstraints) -> float:
    """Return twice the size or cost of the search's selection, and at least that of its leading features.

    Every near copy of a useful feature is significant too, so significance alone supports no larger set.
    """
    leading_cost = constraints.compute_cost(pack_indices(result.ranking[:MIN_SUPPORTED_SIZE]))
    return max(leading_cost, 2 * constraints.compute_cost(pack_indices(result.columns)))


def _build_size_curve(
    dataset: EncodedDataset,
    source: MethodResult,
    method_results: list[MethodResult],
    q_values: Floats | None,
    choice: Choice,
) -> list[SizeCurvePoint]:
    """Return each point with its subset on the whole table, without repeats or sizes below the minimum."""
    assert source.validation
    constraints, points = dataset.constraints, dict[Subset, SizeCurvePoint]()
    evidence = pack_indices(column for entry in method_results for column in entry.result.columns)
    if q_values is not None:
        evidence |= pack_indices(np.flatnonzero(q_values <= MAX_SUPPORTING_Q_VALUE))
    evidence = constraints.expand_groups(evidence | pack_indices(dataset.forced))
    min_size = max(1, *(entry.method.min_features or 0 for entry in method_results))
    max_limit = compute_max_supported_limit(source.result, constraints)
    for point in source.validation.by_size:
        subset = source.result.select_within_budget(point.limit, constraints)
        if subset.bit_count() >= min_size and not isnan(point.estimate.score) and subset not in points:
            is_supported = not points or (not subset & ~evidence and point.limit <= max_limit)
            points[subset] = replace(
                point,
                columns=tuple(unpack_indices(subset).tolist()),
                cost=None if constraints.costs is None else constraints.compute_cost(subset),
                is_supported=is_supported or choice.tolerance is not None,
            )
    return list(points.values())


def _beats_baseline(score: float, validation: ValidationResult) -> bool:
    is_negative_r2 = validation.metric.is_explained_variation and score <= 0
    return validation.metric.sign * (score - validation.dummy_score) > 0 and not is_negative_r2


def _resolve_manual_subset(
    dataset: EncodedDataset,
    result: SearchResult,
    ladder: tuple[SizeCurvePoint, ...],
    q_values: Floats | None,
    choice: Choice,
) -> Subset | None:
    """Return the subset that `choice` asks for by name, rate or size, or None if it leaves that to a rule."""
    if choice.size is not None:
        within = [point for point in ladder if point.size <= choice.size]
        return pack_indices(within[-1].columns) if within else _constrain_subset(dataset, result, choice.size)
    if choice.fdr is not None:
        if q_values is None:
            raise InputError("fdr needs q-values, which this run does not have. Run it again.", "fdr")
        columns = tuple(np.flatnonzero(q_values <= choice.fdr).tolist())
    elif choice.columns is not None:
        columns = resolve_feature_indices(choice.columns, dataset.names)
    else:
        return None
    return dataset.constraints.expand_groups(pack_indices([*columns, *dataset.forced]))


def _constrain_subset(dataset: EncodedDataset, result: SearchResult, size: int | None) -> Subset:
    """Return the method's selection within the budget, or its best `size` features."""
    constraints, selected = dataset.constraints, pack_indices(result.columns)
    if size and constraints.costs is None:
        return result.select_within_budget(min(size, constraints.budget or size), constraints)
    is_valid = constraints.expand_groups(selected) == selected
    if not size and is_valid and constraints.is_within_budget(selected, constraints.budget):
        return selected
    ranking = result.ranking if size else result.ranking[np.isin(result.ranking, result.columns)]
    budget = np.inf if constraints.budget is None else constraints.budget
    return constraints.fill_to_budget(pack_indices(dataset.forced), ranking, budget, size or np.inf)


def _compare_baselines(
    dataset: EncodedDataset, curve: SizeCurve, rule: SizeRule, point: SizeCurvePoint | None
) -> tuple[BaselineCurve, ...]:
    """Return each baseline's curve, with its paired difference from `point` at the same limit."""
    baselines = []
    for key, points in curve.validation.baseline_curves.items():
        baseline = BaselineCurve(key, points)
        if point and (peer := next((each for each in points if each.limit == point.limit), None)):
            differences = np.subtract(rule.get_fold_scores(peer), rule.get_fold_scores(point))
            advantage = estimate_mean((rule.metric.sign * differences).tolist(), curve.splits)
            names = tuple(dataset.names[column] for column in peer.columns)
            baseline = BaselineCurve(key, points, names, advantage)
        baselines.append(baseline)
    return tuple(baselines)


def _describe_selection(
    validation: ValidationResult,
    dataset: EncodedDataset,
    outcome: Outcome,
    point: SizeCurvePoint | None,
    baselines: tuple[BaselineCurve, ...],
) -> ValidationResult:
    """Replace the method's own figures in `validation` by those of the selected size."""
    if outcome in (Outcome.NO_SIGNAL, Outcome.NO_GAIN):
        forced = pack_indices(dataset.forced)
        point = next((each for each in validation.by_size if {*each.fold_subsets} == {forced}), None)
        if point is None:
            return validation
    scores = {
        baseline.key: each.estimate.score
        for baseline in baselines
        for each in baseline.points
        if point and each.limit == point.limit
    }
    validation = replace(
        validation,
        top_columns_score=scores.get(UNIVARIATE.key, nan),
        lasso_score=scores.get(LASSO.key, nan),
        stability=nan,
        baseline_curves={},
    )
    if point is None:
        return validation
    validation = replace(validation, held_out=point.estimate, labels=point.labels)
    if not point.fold_subsets:
        return validation
    masks = unpack_masks(point.fold_subsets, dataset.n_features)
    return replace(
        validation,
        fold_scores=point.fold_scores,
        frequency=masks.mean(axis=0),
        stability=compute_stability(masks),
        mean_size=float(masks.sum(axis=1).mean()),
    )


def _find_relevant_features(
    method_results: list[MethodResult], dataset: EncodedDataset, has_signal: bool
) -> list[int] | None:
    result = next((entry.result for entry in method_results if entry.method.finds_all_relevant), None)
    if result is None:
        return None
    return [column for column in result.columns if has_signal and column not in dataset.forced]


def _build_feature_reports(
    dataset: EncodedDataset,
    method_results: list[MethodResult],
    selected: set[int],
    relevant: set[int],
    q_values: Floats | None,
    frequency: Floats | None,
) -> tuple[FeatureReport, ...]:
    statistics: dict[str, list[object]] = {}
    for entry in method_results:
        statistics |= entry.result.get_feature_statistics()
        if entry.validation:
            statistics[f"{entry.method.key}_frequency"] = entry.validation.frequency.tolist()
    return tuple(
        FeatureReport(
            name,
            column in selected,
            column in dataset.forced,
            {key: values[column] for key, values in statistics.items()},
            column in relevant,
            q_value=None if q_values is None or isnan(q_values[column]) else float(q_values[column]),
            frequency=None if frequency is None else float(frequency[column]),
        )
        for column, name in enumerate(dataset.names)
    )
