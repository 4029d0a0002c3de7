"""Generate the report's methods paragraph from a run's settings."""

from featsel_core.analysis.methods import METHODS
from featsel_core.analysis.run import Provenance, Run, get_recommendation
from featsel_core.recommendation.messages import describe_evaluator, describe_folds
from featsel_core.recommendation.records import Recommendation
from featsel_core.text import join_with_and, pluralize, quote_names
from featsel_core.validation.records import ValidationResult
from featsel_core.validation.significance import SIGNIFICANCE_LEVEL

ROLE_SENTENCES = {
    "group": "Rows with the same “{}” were treated as one group.",
    "time": "Rows were ordered in time by “{}”.",
    "event": "The target is a time to an event, and “{}” says whether the event was seen.",
    "weight": "Rows were weighted by “{}”.",
}


def build_methods_paragraph(run: Run) -> str:
    sentences = _describe_data(run.source)
    for result in run.searches.values():
        sentences += result.describe_method()
    recommendation = get_recommendation(run)
    sentences += (
        _describe_validation(run, recommendation, recommendation.check)
        if recommendation.check
        else ["The selection was not validated on held-out rows."]
    )
    if run.q_values is not None:
        sentences.append("q-values come from score tests and the Benjamini-Hochberg procedure.")
    if (fdr := recommendation.choice.fdr) is not None:
        sentences.append(f"The final features are those with a q-value of at most {fdr:g}.")
    if recommendation.choice.columns is not None:
        sentences.append("The final features were then chosen by hand, after these results had been seen.")
    return " ".join(sentences)


def _describe_data(source: Provenance) -> list[str]:
    plan = source.plan
    positive = "" if plan.positive is None else f", with “{plan.positive}” as the positive class"
    sentences = [
        f"Features were selected from {pluralize(len(plan.candidates), 'candidate')} to predict "
        f"“{plan.target}” ({plan.task}{positive}), using {pluralize(source.rows, 'row')}."
    ]
    if source.blank_targets:
        sentences.append(f"Rows with a blank target ({source.blank_targets:,}) were left out.")
    if excluded := plan.get_columns("left out"):
        sentences.append(f"The selection did not see {pluralize(len(excluded), 'other column')}.")
    if forced := plan.get_columns("always in"):
        sentences.append(
            f"Every subset held {quote_names(forced, len(forced))}, and others were scored by what they add."
        )
    names_by_role = {role: name for name, role in plan.roles.items() if role in ROLE_SENTENCES}
    return sentences + [ROLE_SENTENCES[role].format(name) for role, name in names_by_role.items()]


def _describe_validation(run: Run, recommendation: Recommendation, validation: ValidationResult) -> list[str]:
    repeats = f", drawn {validation.repeats} times," if validation.repeats > 1 else ""
    evaluators = join_with_and(list(dict.fromkeys(map(describe_evaluator, run.checks.values()))))
    sentences = [
        f"In nested cross-validation, the whole selection was repeated inside {validation.folds} outer "
        f"folds{repeats} and scored by "
        f"{validation.metric.label} on the rows held out (evaluation model: {evaluators}).",
        *describe_folds(validation),
        "The 95% intervals use Nadeau and Bengio’s correction for overlapping folds, and signal was tested "
        f"by a permutation test, one-sided at {SIGNIFICANCE_LEVEL:.0%}.",
    ]
    if any(row.worth or row.group_worth for row in recommendation.columns):
        sentences += [
            f"The best subset that {METHODS[recommendation.method].name} found at each of "
            f"{len(recommendation.ladder)} sizes was scored on those folds"
            f"{_describe_size_rule(recommendation)}.",
            "A feature’s importance is the held-out score lost when the model is refitted without it.",
        ]
    return sentences


def _describe_size_rule(recommendation: Recommendation) -> str:
    choice, rule = recommendation.choice, recommendation.size_rule
    if choice.size is not None:
        return f", and the one of at most {pluralize(choice.size, 'feature')} was taken"
    if choice.is_manual:
        return ""
    if rule is None:
        return ", and the size was chosen from those scores"
    return f", and the size was chosen by a threshold of {rule.describe()}"
