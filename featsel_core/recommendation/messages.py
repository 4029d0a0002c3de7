"""The headline and the explanation of a recommendation."""

from collections.abc import Sequence
from dataclasses import replace
from math import floor

import numpy as np

from featsel_core.metrics.registry import format_difference, format_score
from featsel_core.models.registry import get_model_label
from featsel_core.recommendation.building import MethodResult
from featsel_core.recommendation.feature_messages import explain_feature
from featsel_core.recommendation.records import Outcome, Recommendation
from featsel_core.table import Plan
from featsel_core.table.plan.records import FindingKind
from featsel_core.text import join_with_and, pluralize, quote_names
from featsel_core.validation.records import Grouping, ValidationResult

MAX_HEADLINE_NAMES = 5
MANUAL_SELECTION_WARNING = (
    "You chose these after seeing the rows, so this list’s score is not held out: it is optimistic."
)
GROUPING_MESSAGES = {
    Grouping.EXPLICIT: "Each group’s rows stayed on one side of each fold.",
    Grouping.DUPLICATES: "Some rows are duplicates of others, and stayed with them on one side of each fold.",
    Grouping.CLUSTERS: "Each cluster of near-duplicate rows stayed on one side of each fold.",
}


def add_messages(
    recommendation: Recommendation, method_results: Sequence[MethodResult], plan: Plan
) -> Recommendation:
    name = next(
        method_result.method.name
        for method_result in method_results
        if method_result.method.key == recommendation.method
    )
    return replace(
        recommendation,
        headline=build_headline(recommendation, name),
        explanation=tuple(
            filter(None, [*_list_audit_warnings(plan), *_build_explanation(recommendation, plan)])
        ),
        columns=tuple(
            replace(row, reason=explain_feature(row, recommendation)) for row in recommendation.columns
        ),
    )


def build_headline(recommendation: Recommendation, method_name: str) -> str:
    validation = recommendation.check
    selection = _describe_selection(recommendation)
    is_one = len(recommendation.selected) == 1
    leak = (
        f"{quote_names(recommendation.suspected_leaks)} may leak the target"
        if recommendation.suspected_leaks
        else ""
    )
    if validation is None:
        if recommendation.outcome != Outcome.MANUAL and not recommendation.selected:
            return f"Not validated: {method_name} found no useful feature."
        subject = "you chose" if recommendation.outcome == Outcome.MANUAL else f"{method_name} found"
        doubt = leak or f"{'it' if is_one else 'they'} may fit only these rows"
        return f"Not validated on held-out rows: {subject} {selection}, and {doubt}."
    beyond = " beyond the forced ones" if recommendation.selected else ""
    if recommendation.outcome == Outcome.NO_SIGNAL:
        reference = "those of the forced features alone" if beyond else "chance"
        return (
            "No signal found: on rows that the selection never saw, its predictions were not clearly better "
            f"than {reference}, so no features are recommended{beyond}."
        )
    if recommendation.outcome == Outcome.NO_GAIN:
        metric, bar = validation.metric, validation.dummy_score
        reference = f"{format_score(bar)}, the score {describe_dummy_baseline(recommendation)}"
        return (
            f"No features are recommended{beyond}: there is a faint signal, but on rows that it never saw, "
            f"the selection did not reliably beat {metric.label} "
            f"{0 if metric.is_explained_variation and bar < 0 else reference}."
        )
    score = f"{validation.metric.label} {format_score(validation.score)}"
    baseline_scores = f"{format_score(validation.dummy_score)} {describe_dummy_baseline(recommendation)}"
    if len(recommendation.selected) < len(recommendation.columns):
        baseline_scores = (
            f"{format_score(validation.all_columns_score)} with all features and {baseline_scores}"
        )
    opening = (
        f"Chosen by hand: {selection}." if recommendation.outcome == Outcome.MANUAL else f"Use {selection}."
    )
    where = "On rows that the selection never saw" if recommendation.is_held_out else "In cross-validation"
    return f"{opening} {where}, the score was {score}, against {baseline_scores}."


def describe_dummy_baseline(recommendation: Recommendation) -> str:
    has_forced = any(row.is_forced for row in recommendation.columns)
    return "with only the forced features" if has_forced else "with none"


def _describe_selection(recommendation: Recommendation) -> str:
    size, n_features = len(recommendation.selected), len(recommendation.columns)
    if size == n_features > 1:
        return f"all {n_features:,} features"
    if size <= MAX_HEADLINE_NAMES:
        return quote_names(recommendation.by_worth) if size else "no features"
    return f"these {size:,} of the {n_features:,} features"


def _list_audit_warnings(plan: Plan) -> list[str]:
    """Return the audit findings that reduce the effective sample size."""
    warnings = [finding.reason for finding in plan.findings if finding.kind == FindingKind.SKEWED_WEIGHTS]
    for finding in plan.findings:
        if finding.kind == FindingKind.SYNTHETIC_ROWS:
            outcome = "were left out" if finding.applied else "were kept, so the score is optimistic"
            warnings.append(f"{finding.reason} The synthetic rows {outcome}.")
    return warnings


def _build_explanation(recommendation: Recommendation, plan: Plan) -> list[str]:
    if (validation := recommendation.check) is None:
        return [f"There is no held-out score. {recommendation.validation_skip_reason}".strip()]
    if recommendation.outcome == Outcome.NO_SIGNAL:
        return [
            "Permutation test: shuffled labels matched the predictions at least as well in "
            f"{validation.p_value:.0%} of permutations, and signal needs 5% or less.",
            "High fitness is no evidence: a search overfits pure noise too. "
            "More rows, or other features, may show a signal that is too weak to see here.",
            *describe_folds(validation),
        ]
    if recommendation.outcome == Outcome.NO_GAIN:
        return [
            "The predictions rank rows better than chance, but too weakly to be of use by this score.",
            *describe_folds(validation),
        ]
    return [
        *_explain_size(recommendation),
        _describe_limit_cost(recommendation, validation),
        _describe_score_basis(recommendation),
        _describe_label_scores(validation, plan),
        _compare_with_baselines(recommendation),
        _describe_stability(recommendation),
        f"One evaluation model scored every set: {describe_evaluator(validation)}.",
        *describe_folds(validation),
    ]


def describe_evaluator(validation: ValidationResult) -> str:
    label = get_model_label(validation.model)
    return label[0].lower() + label[1:] if label[1:].islower() and label != validation.model else label


def describe_folds(validation: ValidationResult) -> list[str]:
    notes = [
        "Each fold predicted later rows from earlier ones." if validation.is_forward else "",
        GROUPING_MESSAGES.get(validation.grouping, ""),
    ]
    return list(filter(None, notes))


def _explain_size(recommendation: Recommendation) -> list[str]:
    rule, ladder = recommendation.size_rule, recommendation.ladder
    if not recommendation.is_held_out:
        return [MANUAL_SELECTION_WARNING]
    if rule is None or (point := recommendation.selected_point) is None:
        return []
    score = rule.get_scores([point])[0]
    reaches = rule.metric.sign * (score - rule.threshold) >= -1e-9 * abs(rule.threshold)
    if recommendation.outcome == Outcome.MANUAL:
        verb = "reaches" if reaches else "misses"
        return [f"This size {verb} the threshold of {rule.describe()}. It scores {format_score(score)}."]
    if not reaches:
        return [f"No set reaches the threshold of {rule.describe()}. This one comes closest."]
    sentences = [
        f"It is the smallest set that reaches the threshold of {rule.describe()}. "
        f"Its size scores {format_score(score)}."
    ]
    best = int(np.argmax(rule.metric.sign * np.array(rule.scores)))
    if not ladder[best].is_supported:
        sentences.append(
            f"A set of {ladder[best].size:,} has {rule.metric.label} {format_score(rule.scores[best])}, but "
            "there is too little evidence that all of them are needed."
        )
    return sentences


def _describe_limit_cost(recommendation: Recommendation, validation: ValidationResult) -> str:
    ladder = recommendation.ladder
    is_limited = bool(ladder) and ladder[-1].size < len(recommendation.columns)
    if is_limited and all(validation.compute_loss(point) > point.estimate.standard_error for point in ladder):
        return "All features scored better than any set within your limit, by more than a standard error."
    return ""


def _describe_score_basis(recommendation: Recommendation) -> str:
    """Say that the held-out score belongs to the procedure, and give the list's own score."""
    if not recommendation.is_held_out:
        return ""
    steps = "selection and choice of size" if recommendation.outcome == Outcome.RECOMMENDED else "selection"
    text = f"The score is the procedure’s: each fold made its own {steps}."
    if recommendation.list_score is None:
        return text
    score = format_score(recommendation.list_score)
    return (
        f"{text} This exact list scores {score} on the same folds, but it was chosen with all rows in view."
    )


def _describe_label_scores(validation: ValidationResult, plan: Plan) -> str:
    if (labels := validation.labels) is None:
        return ""
    if labels.threshold is None:
        return (
            f"Predicting the most probable class gives F1 {labels.f1:.2f}, precision "
            f"{labels.precision:.2f} and recall {labels.recall:.2f}, averaged over the classes."
        )
    return (
        f"Predicting “{plan.positive}” from a probability of {labels.threshold:.0%} finds "
        f"{labels.recall:.0%} of them (recall), and is right {labels.precision:.0%} of the time (precision): "
        f"F1 {labels.f1:.2f}."
    )


def _compare_with_baselines(recommendation: Recommendation) -> str:
    better = [baseline.label for baseline in recommendation.baselines if baseline.is_clearly_better]
    return (
        f"With as many features, another method did clearly better: {join_with_and(better)}."
        if better
        else ""
    )


def _describe_stability(recommendation: Recommendation) -> str:
    """Name the selected features that most folds did not select. Such a list is misleading as causes."""
    rows = [row for row in recommendation.ranked if row.recommended and not row.is_forced]
    frequencies = {row.name: row.frequency for row in rows if row.frequency is not None}
    if not frequencies or len(recommendation.selected) == len(recommendation.columns):
        return ""
    if rare := [name for name, frequency in frequencies.items() if frequency <= 0.5]:
        return (
            f"At most half of the folds selected {quote_names(rare, 3)}, so the exact features change with "
            "the sample of rows."
        )
    lowest = min(frequencies.values())
    if lowest == 1:
        return "Every fold selected these features."
    return f"Each of these features was selected in at least {floor(100 * lowest + 1e-9)}% of the folds."


def format_loss(loss: float) -> str:
    """
    >>> format_loss(0.0123), format_loss(-2e-5), format_loss(0.0)
    ('0.012 worse', '2.0e-05 better', 'the same')
    """
    side = "worse" if loss > 0 else "better"
    return f"{format_difference(abs(loss))} {side}" if loss else "the same"


def format_size(size: int, cost: float | None) -> str:
    return pluralize(size, "feature") + ("" if cost is None else f", cost {cost:,.6g}")
