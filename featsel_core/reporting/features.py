"""The part of a summary that reports one feature."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from featsel_core.analysis.methods import METHODS
from featsel_core.analysis.run import Run, get_recommendation
from featsel_core.metrics.registry import format_difference
from featsel_core.recommendation.feature_messages import describe_trend
from featsel_core.recommendation.records import FeatureReport
from featsel_core.table import Plan
from featsel_core.text import quote_names
from featsel_core.validation.records import Estimate

# The heading of each method's per-feature statistics, and of all of a feature's values, by JSON key.
STATISTIC_HEADINGS = {
    key: heading
    for method in METHODS.values()
    for key, (heading, _) in method.result_class.FEATURE_STATISTICS.items()
} | {
    f"{key}_frequency": f"Selection frequency, {method.name.removeprefix('the ')}"
    for key, method in METHODS.items()
}
FEATURE_HEADINGS = {
    "name": "Feature",
    "recommended": "Recommended",
    "always_in": "Forced",
    "relevant": "Relevant",
    "worth": "Importance",
    "worth_low": "Importance, low",
    "worth_high": "Importance, high",
    "group_worth": "Group importance",
    "gain": "Gain if added",
    "q_value": "q-value",
    "frequency": "Selection frequency",
    "direction": "Direction",
    "trend": "Trend",
    **STATISTIC_HEADINGS,
    "reason": "Reason",
}


@dataclass(frozen=True)
class FeatureRow:
    """One feature's formatted results. `values` holds them under the JSON's keys, with None if unmeasured."""

    name: str
    is_selected: bool
    status: str
    importance: str
    group_importance: str
    q_value: str
    frequency: str
    reason: str
    values: dict[str, Any]


def summarize_feature(report: FeatureReport, run: Run) -> FeatureRow:
    importance, trend = report.worth, report.trend
    group_importance = report.group_worth if report.dropped_with else None
    values = {
        "name": report.name,
        "recommended": report.recommended,
        "always_in": report.is_forced,
        "relevant": None if get_recommendation(run).relevant is None else report.is_relevant,
        "worth": importance and importance.score,
        "worth_low": importance and importance.low,
        "worth_high": importance and importance.high,
        "worth_with": list(report.dropped_with),
        "group_worth": group_importance and group_importance.score,
        "gain": report.gain and report.gain.score,
        "q_value": report.q_value,
        "frequency": report.frequency,
        "direction": str(trend.direction) if trend and trend.direction else None,
        "trend": describe_trend(report, run.source.plan) or None,
        **{key: report.method_statistics.get(key) for key in STATISTIC_HEADINGS},
        "reason": report.reason,
    }
    status = "forced" if report.is_forced else "yes" if report.recommended else "no"
    return FeatureRow(
        report.name,
        report.recommended,
        status,
        _format_importance(importance),
        _format_importance(group_importance),
        format_q_value(report.q_value),
        "" if report.frequency is None else f"{report.frequency:.0%}",
        report.reason,
        values,
    )


def _format_importance(importance: Estimate | None) -> str:
    return format_difference(importance.score) if importance else ""


def format_q_value(q_value: float | None) -> str:
    """Format with two significant digits, or more if that would round down to a target rate such as 0.1.

    >>> [format_q_value(q_value) for q_value in (None, 1e-9, 0.00223, 0.1, 0.1002)]
    ['', '<0.001', '0.0022', '0.1', '0.1002']
    """
    if q_value is None:
        return ""
    if q_value < 0.001:
        return "<0.001"
    texts = (f"{q_value:.{digits}g}" for digits in range(2, 18))
    return next(text for text in texts if text != f"{q_value:.1g}" or float(text) >= q_value)


def describe_trend_group(reports: Sequence[FeatureReport], plan: Plan) -> str:
    """Describe the trend of the first of `reports`, and name the others, which trend alike."""
    text, others = describe_trend(reports[0], plan), [report.name for report in reports[1:]]
    return f"{text} The pattern is the same for the correlated {quote_names(others, 2)}." if others else text
