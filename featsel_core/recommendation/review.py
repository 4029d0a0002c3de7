"""Turn an uncertain audit finding that the result depends on into a question with two scored readings."""

from collections.abc import Sequence
from dataclasses import replace

from featsel_core.errors import InputError
from featsel_core.metrics.registry import format_score, resolve_metric
from featsel_core.recommendation.ablation import AblationPlan, run_ablation
from featsel_core.recommendation.records import OpenQuestion, Outcome, Reading, Recommendation
from featsel_core.table import Finding, Plan, Table, build_problem, set_finding
from featsel_core.table.plan.records import FindingKind
from featsel_core.text import quote_names
from featsel_core.validation.records import ValidationResult
from featsel_core.validation.settings import ValidationSettings
from featsel_core.workers import Workers

# Finding kind -> the question, and the labels of the readings that apply and that undo the finding.
QUESTION_TEXTS = {
    FindingKind.TIME_TO_EVENT: (
        "is {target} a time to an event, with {columns} saying whether the event was seen?",
        "Treat it as survival data",
        "Treat it as a plain number",
    ),
    FindingKind.FOLLOW_UP_TIME: (
        "is {columns} a follow-up time, known only after {target}?",
        "Leave it out",
        "Use it as a feature",
    ),
}
DEPENDENCE_TEXTS = (
    "are similar rows repeated measurements of the same subjects?",
    "Hold related rows out together",
    "Treat rows as independent",
)


def find_selected_leaks(plan: Plan, selected: Sequence[str]) -> list[Finding]:
    """Return the unanswered leak findings whose columns are all in `selected`."""
    return [
        item for item in plan.questions if item.kind == FindingKind.LEAK and {*item.columns} <= {*selected}
    ]


def add_open_question(
    recommendation: Recommendation, table: Table, plan: Plan, settings: ValidationSettings, workers: Workers
) -> Recommendation:
    """Put the first open question in the headline. A manual selection keeps its outcome."""
    if (validation := recommendation.check) is None:
        return recommendation
    questions = (
        _build_plan_question(finding, validation, table, plan, settings, workers)
        for finding in plan.findings
        if finding.needs_review and finding.kind != FindingKind.LEAK
    )
    question = _build_leak_question(recommendation, validation, plan) or next(filter(None, questions), None)
    if question is None:
        return recommendation
    findings = [finding for finding in plan.findings if finding.key in question.finding_keys]
    explanation = [finding.reason for finding in findings]
    if not recommendation.suspected_leaks:
        explanation.append(f"Under the first reading: {recommendation.headline}")
        explanation.append("The second reading was scored with all features, without a selection.")
    return replace(
        recommendation,
        outcome=Outcome.MANUAL if recommendation.outcome == Outcome.MANUAL else Outcome.NEEDS_REVIEW,
        open_question=question,
        headline=" ".join([f"Needs review: {question.text}", *map(_describe_reading, question.readings)]),
        explanation=(*explanation, *recommendation.explanation),
    )


def _describe_reading(reading: Reading) -> str:
    return f"{reading.label}: {reading.metric_label} {format_score(reading.score)}."


def _build_leak_question(
    recommendation: Recommendation, validation: ValidationResult, plan: Plan
) -> OpenQuestion | None:
    names, metric_label = recommendation.suspected_leaks, validation.metric.label
    if not names or recommendation.score_without_leaks is None:
        return None
    pronoun, subject = ("it", "Is it") if len(names) == 1 else ("them", "Are they")
    return OpenQuestion(
        f"{quote_names(names)} may leak the target. {subject} known before the outcome?",
        tuple(finding.key for finding in find_selected_leaks(plan, recommendation.selected)),
        (
            Reading(f"Keep {pronoun}", False, metric_label, validation.score),
            Reading(f"Leave {pronoun} out", True, metric_label, recommendation.score_without_leaks),
        ),
    )


def _build_plan_question(
    finding: Finding,
    validation: ValidationResult,
    table: Table,
    plan: Plan,
    settings: ValidationSettings,
    workers: Workers,
) -> OpenQuestion | None:
    """Score all features under the other reading. Return None if that reading is invalid or scores alike."""
    try:
        other_plan = set_finding(table, plan, finding.key, not finding.applied)
        dataset = build_problem(table, other_plan)
        if other_plan.task != plan.task:
            settings = replace(settings, scoring=other_plan.metric, model=ValidationSettings.model)
        ablation = AblationPlan((1 << dataset.n_features) - 1, (), [], [], [])
        repeats = settings.build_repeated_splits(dataset)[:1]
        estimate = run_ablation(dataset, settings, repeats, ablation, workers).estimate
    except InputError:
        return None
    if other_plan.task == plan.task and estimate.low <= validation.all_columns_score <= estimate.high:
        return None
    text, applied_label, undone_label = QUESTION_TEXTS.get(finding.kind, DEPENDENCE_TEXTS)
    labels = {True: applied_label, False: undone_label}
    other_metric = resolve_metric(settings.scoring, dataset.target)
    return OpenQuestion(
        text.format(target=quote_names([plan.target]), columns=quote_names(finding.columns)),
        (finding.key,),
        (
            Reading(labels[finding.applied], finding.applied, validation.metric.label, validation.score),
            Reading(labels[not finding.applied], not finding.applied, other_metric.label, estimate.score),
        ),
    )
