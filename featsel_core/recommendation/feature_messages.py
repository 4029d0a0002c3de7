"""Messages about one feature: why it is or is not selected, and its association with the target."""

from collections.abc import Sequence

import numpy as np

from featsel_core.metrics.registry import format_difference, format_distinct
from featsel_core.recommendation.records import Direction, FeatureReport, Outcome, Recommendation, Trend
from featsel_core.table import Plan
from featsel_core.text import format_list, pluralize, quote_names
from featsel_core.validation.records import Estimate

# A selected feature's selection frequency is reported if it is below this.
MIN_STABLE_FREQUENCY = 0.5


def explain_feature(row: FeatureReport, recommendation: Recommendation) -> str:
    """Return why the feature is or is not selected. An effect is stated only if it was measured."""
    if row.is_forced:
        return "You set it as a forced feature."
    if recommendation.outcome in (Outcome.NO_SIGNAL, Outcome.NO_GAIN):
        return (
            "No signal found."
            if recommendation.outcome == Outcome.NO_SIGNAL
            else "No subset beat the baseline."
        )
    if not row.recommended:
        return _explain_unselected_feature(row)
    if row.name in recommendation.suspected_leaks:
        return "It is a suspected leak: it may reveal the target."
    sentences = [_describe_importance(row, recommendation), _describe_group_importance(row, recommendation)]
    if row.frequency is not None and row.frequency < MIN_STABLE_FREQUENCY and recommendation.is_held_out:
        sentences.append(f"Only {row.frequency:.0%} of the folds selected it.")
    if recommendation.choice.fdr is not None or not (row.worth and row.worth.low > 0):
        sentences.append(_describe_q_value(row))
    return " ".join(filter(None, sentences))


def _explain_unselected_feature(row: FeatureReport) -> str:
    if row.redundant_with is not None:
        opening = "Relevant, but" if row.is_relevant else "Not selected:"
        return f"{opening} “{row.redundant_with}” carries the same information."
    if row.gain is not None:
        change = _describe_change(row.gain, "better", "worse")
        return f"{'Relevant. ' if row.is_relevant else ''}With it, {change}."
    band = row.method_statistics.get("band")
    if row.is_relevant:
        reason = "Relevant, but not in this set."
    elif band == "maybe":
        reason = "Boruta left it undecided."
    elif band == "discard":
        reason = "Boruta discarded it: it beat the best shadow feature too rarely."
    else:
        reason = "Not in this set."
    return f"{reason} {_describe_q_value(row)}".rstrip()


def _describe_importance(row: FeatureReport, recommendation: Recommendation) -> str:
    if row.worth is not None:
        return f"Without it, {_describe_change(row.worth, 'worse', 'better')}."
    if row.group_worth is not None:
        return "Its importance was measured only for its correlated group."
    return "You chose it." if recommendation.choice.columns else "Its importance was not measured."


def _describe_group_importance(row: FeatureReport, recommendation: Recommendation) -> str:
    """State a correlated group's importance at its first-ranked member. The others refer to that member."""
    if row.group_worth is None or not row.dropped_with:
        return ""
    excluded = set(recommendation.suspected_leaks)
    members = (
        other
        for other in recommendation.columns
        if other.name in (row.name, *row.dropped_with) and not other.is_forced and other.name not in excluded
    )
    first = max(members, key=lambda other: other.worth.score if other.worth else -np.inf, default=row)
    if first.name != row.name:
        return f"It is correlated with “{first.name}”."
    change = _describe_change(row.group_worth, "worse", "better")
    return f"Without it and the correlated {quote_names(row.dropped_with, 2)}, {change}."


def _describe_change(change: Estimate, positive_word: str, negative_word: str) -> str:
    """Describe a paired difference of scores. It is called clear only if its 95% interval excludes 0."""
    if change.score == 0:
        return "the score is the same"
    word = positive_word if change.score > 0 else negative_word
    text = f"the score is {format_difference(abs(change.score))} {word}"
    if change.low > 0 or change.high < 0:
        return text
    return f"{text}, which may be chance (standard error {format_difference(change.standard_error)})"


def _describe_q_value(row: FeatureReport) -> str:
    if row.q_value is None or np.isnan(row.q_value):
        return ""
    return "Its q-value is below 0.001." if row.q_value < 0.001 else f"Its q-value is {row.q_value:.2g}."


def describe_method_contribution(recommendation: Recommendation, found: Sequence[str]) -> str:
    """State which of `found`, one method's features without the forced ones, the recommendation uses."""
    forced = [row.name for row in recommendation.columns if row.is_forced]
    selected = [name for name in recommendation.by_worth if name not in forced]
    if not selected:
        return f"This run recommends no feature{' beyond the forced ones' if forced else ''}."
    used, added = ([name for name in selected if (name in found) == is_found] for is_found in (True, False))
    if len(used) == len(found):
        parts = ["all that this method found"] if found else []
    else:
        parts = [f"{len(used):,} of these ({quote_names(used, 3)})" if used else "none of these"]
    if len(used) < len(found) and not added and not forced:
        return f"This run’s recommendation uses {parts[0]}."
    if added:
        parts.append(f"{len(added):,} that this method did not select ({quote_names(added, 3)})")
    if forced:
        parts.append(f"{len(forced):,} forced")
    size = pluralize(len(recommendation.selected), "feature")
    return f"This run’s recommendation has {size}: {', plus '.join(parts)}."


def describe_curve_point(recommendation: Recommendation, index: int, max_names: int | None = None) -> str:
    """List up to `max_names` features of a size curve point, relative to the previous point."""
    features, prefix = set(recommendation.names_of(recommendation.ladder[index])), ""
    previous = set(recommendation.names_of(recommendation.ladder[index - 1])) if index else set()
    if not features:
        return "Its features were not saved"
    if len(features) == len(recommendation.columns) > 1:
        return "All of them"
    if len(previous) > 2 and previous < features:
        features, prefix = features - previous, "The set above, and "
    names = [row.name for row in recommendation.ranked if row.name in features]
    return prefix + format_list(names, max_names)


def describe_outcome(trend: Trend, plan: Plan) -> str:
    if plan.task == "survival":
        return "risk of the event"
    if trend.target_class is None:
        return f"average “{plan.target}”"
    return f"share with “{plan.target}” = {trend.target_class}"


def format_average(trend: Trend, average: float, plan: Plan) -> str:
    """Format `average`, one of `trend.averages`, with enough digits to distinguish it from the others."""
    return _format_averages(trend, range(len(trend.averages)), plan)[trend.averages.index(average)]


def _format_averages(trend: Trend, indices: Sequence[int], plan: Plan) -> list[str]:
    def format_value(average: float, extra_digits: int) -> str:
        if plan.task == "survival":
            return f"{average:.{2 + extra_digits}g} times the usual"
        if trend.target_class is None:
            return (
                f"{average:,.{extra_digits}f}" if abs(average) >= 100 else f"{average:.{3 + extra_digits}g}"
            )
        if 0 < average < 0.01:
            return f"{100 * average:.{1 + extra_digits}g}%"
        return f"{average:.{extra_digits + (0.99 < average < 1)}%}"

    return format_distinct([trend.averages[index] for index in indices], format_value)


def describe_trend(row: FeatureReport, plan: Plan) -> str:
    """Describe the feature's association with the target, in the table's units."""
    if (trend := row.trend) is None:
        return ""
    name, partner = f"“{row.name}”", f"“{trend.interacts_with}”"
    if not trend.is_flat:
        interaction = f" The link also depends on {partner}." if trend.interacts_with else ""
        return f"The {describe_outcome(trend, plan)} {_describe_shape(trend, name, plan)}.{interaction}"
    if trend.interacts_with:
        return f"{name} says little alone. It goes with the outcome only together with {partner}."
    return f"Alone, {name} shows no clear link with the {describe_outcome(trend, plan)}."


def _describe_shape(trend: Trend, name: str, plan: Plan) -> str:
    averages = trend.averages
    top, bottom = int(np.argmax(averages)), int(np.argmin(averages))
    last = len(averages) - 1 - (trend.bin_labels[-1] == "")
    end_direction = Direction.UP if averages[last] > averages[0] else Direction.DOWN
    if trend.direction == end_direction and last > 1 and averages[last] != averages[0]:
        start, end = _format_averages(trend, (0, last), plan)
        return (
            f"{'rises' if trend.direction == Direction.UP else 'falls'} from {start} to {end} as {name} rises"
        )

    def compute_prominence(index: int) -> float:
        return min(abs(averages[index] - averages[end]) for end in (0, last))

    turn = max(top, bottom, key=compute_prominence)
    if trend.direction == Direction.MIXED and turn < last and compute_prominence(turn) > 0:
        extreme, start, end = _format_averages(trend, (turn, 0, last), plan)
        return (
            f"is {'highest' if turn == top else 'lowest'} ({extreme}) where {name} is "
            f"{trend.bin_labels[turn]}, against {start} at {trend.bin_labels[0]} "
            f"and {end} at {trend.bin_labels[last]}"
        )
    high, low = _format_averages(trend, (top, bottom), plan)
    top_label, bottom_label = (_format_bin_label(trend, index) for index in (top, bottom))
    return f"is {high} where {name} is {top_label}, and {low} where it is {bottom_label}"


def _format_bin_label(trend: Trend, index: int) -> str:
    text = trend.bin_labels[index]
    return "blank" if not text else text if trend.direction else f"“{text}”"
