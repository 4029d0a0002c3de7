"""Messages about the predictions for a new table."""

from collections.abc import Sequence
from math import isnan

from featsel_core.metrics.registry import format_score
from featsel_core.prediction.encoding import DataWarning, ObservedScore, WarningKind
from featsel_core.prediction.final_model import FinalModel
from featsel_core.prediction.schema import TableSchema
from featsel_core.text import join_with_and, pluralize

MAX_LISTED_COLUMNS = 6
WARNING_MESSAGES = {
    WarningKind.UNSEEN: "Categories that are not in the training table were given the average effect",
    WarningKind.OUT_OF_RANGE: "Values lie far outside the training range, so check their units",
    WarningKind.UNPARSED: "Cells that are not a number or a date were read as missing",
    WarningKind.MISSING: "Missing values, where the training table had none, were imputed",
    WarningKind.CONVERTED: "Values are not written as in the training table, so check how they were read",
}
UNSCORED_ROWS_MESSAGE = "Rows whose target or weight could not be read are left out of the test score"


def describe_warnings(warnings: Sequence[DataWarning], schema: TableSchema) -> list[str]:
    """Return one sentence for each kind of warning, listing the most affected columns."""
    details_by_message: dict[str, list[str]] = {
        message: [] for message in (*WARNING_MESSAGES.values(), UNSCORED_ROWS_MESSAGE)
    }
    scoring_columns = {column.name for column in (schema.target, schema.event, schema.weight) if column}
    for warning in sorted(warnings, key=lambda warning: -warning.rows):
        is_input = warning.column not in scoring_columns or warning.kind == WarningKind.CONVERTED
        examples = ", ".join(f"“{text[:40]}”" for text in warning.examples)
        details_by_message[WARNING_MESSAGES[warning.kind] if is_input else UNSCORED_ROWS_MESSAGE].append(
            f"{pluralize(warning.rows, 'row')} of “{warning.column}”" + (f" ({examples})" if examples else "")
        )
    return [f"{message}: {_join_truncated(parts)}." for message, parts in details_by_message.items() if parts]


def _join_truncated(parts: list[str]) -> str:
    omitted_count = len(parts) - MAX_LISTED_COLUMNS
    if omitted_count > 0:
        parts = [*parts[:MAX_LISTED_COLUMNS], pluralize(omitted_count, "more column")]
    return join_with_and(parts)


def describe_prediction_column(model: FinalModel, target_name: str) -> str:
    """Return a sentence that says how to read the `prediction` column."""
    if model.task == "survival":
        return "The prediction is a relative risk: 2 means twice the usual rate of the event."
    if model.task == "regression":
        return f"The prediction is the expected “{target_name}”."
    if model.threshold is None:
        return "The prediction is the most probable class. Each class has its probability beside it."
    positive = model.classes[model.positive_index]
    return f"The prediction is “{positive}” from a probability of {model.threshold:.0%}."


def compare_with_interval(observed: ObservedScore) -> int | None:
    """Return 1 if the score is better than its prediction interval, -1 if worse, 0 if inside, else None."""
    if observed.usual is None or isnan(observed.score):
        return None
    low, high = observed.usual
    return observed.metric.sign * (int(observed.score > high) - int(observed.score < low))


def describe_score(observed: ObservedScore) -> str:
    comparison = (
        "" if observed.promised is None else f", against a cross-validated {format_score(observed.promised)}"
    )
    if isnan(observed.score):
        return f"{observed.metric.label} is undefined for these rows."
    return f"The test {observed.metric.label} is {format_score(observed.score)}{comparison}."


def describe_score_interval(observed: ObservedScore) -> str:
    rows = f"{pluralize(observed.rows, 'row')} with a known outcome"
    if isnan(observed.score):
        return f"A score needs outcomes that differ, and this file has {rows}, all equal."
    if observed.promised is None:
        return f"That is on {rows}. The run was not validated, so it has no cross-validated score."
    if observed.usual is None:
        return f"That is on {rows}, which is too few for a prediction interval."
    conclusions = {
        0: "This is as expected.",
        -1: "This is worse, so these rows may differ from the training rows.",
        1: "This is better, so some of these rows may have been in the training table.",
    }
    low, high = map(format_score, observed.usual)
    conclusion = conclusions[compare_with_interval(observed) or 0]
    return f"With {rows}, the 95% prediction interval is {low} to {high}. {conclusion}"
