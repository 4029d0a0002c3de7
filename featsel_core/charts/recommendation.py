"""Charts of a recommendation: feature importance and feature-target trends."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import ceil
from typing import Any

from featsel_core.charts.figure import (
    AMBER,
    BLUE,
    GRAY,
    MAX_ROWS,
    Figure,
    build_axis,
    build_bars,
    build_category_axis,
    build_figure,
    build_line,
    escape_text,
    to_json_numbers,
    to_rgba,
)
from featsel_core.charts.labels import abbreviate_names, truncate_middle
from featsel_core.metrics.registry import format_score
from featsel_core.recommendation.feature_messages import describe_outcome, describe_trend, format_average
from featsel_core.recommendation.records import FeatureReport, Recommendation
from featsel_core.table import Plan
from featsel_core.text import format_list
from featsel_core.validation.records import Estimate

AXIS_WIDTH_CHARACTERS, MAX_HOVER_NAMES = 40, 6


def plot_feature_importance(recommendation: Recommendation, max_bars: int = MAX_ROWS) -> Figure | None:
    """Plot each feature's drop-column importance, and each correlated group's once. None if not measured."""
    if recommendation.check is None:
        return None
    abbreviations = abbreviate_names([row.name for row in recommendation.columns])
    groups: dict[frozenset[str], list[FeatureReport]] = {}
    for row in recommendation.ranked:
        if row.worth or row.group_worth:
            groups.setdefault(frozenset([row.name, *row.dropped_with]), []).append(row)
    blocks = [_list_importance_bars(rows, abbreviations) for rows in groups.values()]
    bars = [bar for block in sorted(blocks, key=lambda block: -block[0].importance.score) for bar in block]
    if not bars:
        return None
    subtitle = "The held-out score lost without it, with its 95% interval."
    if any(bar.is_group for bar in bars):
        subtitle += " Correlated features stand in for each other, so a group is also dropped as a whole."
    if len(bars) > max_bars:
        subtitle += f" The top {max_bars}."
    bars, traces = bars[:max_bars], []
    for is_group, name, color in ((False, "Feature", BLUE), (True, "Correlated group", AMBER)):
        if part := {index: bar for index, bar in enumerate(bars) if bar.is_group == is_group}:
            estimates = [bar.importance for bar in part.values()]
            hover = [bar.hover_text for bar in part.values()]
            errors = to_json_numbers(estimate.high - estimate.score for estimate in estimates)
            traces.append(
                build_bars(name, part, [each.score for each in estimates], to_rgba(color, 0.45), hover)
                | {"error_x": {"array": errors, "color": color, "thickness": 1.5}}
            )
    return build_figure(
        traces,
        "Feature importance",
        subtitle,
        height=190 + 28 * len(bars),
        showlegend=False,
        barmode="overlay",
        xaxis=build_axis(f"{recommendation.check.metric.label} lost", zeroline=True, zerolinecolor=GRAY),
        yaxis=build_category_axis([escape_text(bar.label) for bar in bars]),
    )


@dataclass(frozen=True)
class _ImportanceBar:
    label: str
    names: tuple[str, ...]
    importance: Estimate

    @property
    def is_group(self) -> bool:
        return len(self.names) > 1

    @property
    def hover_text(self) -> str:
        importance, names = self.importance, format_list(self.names, MAX_HOVER_NAMES)
        return (
            f"{escape_text(names)}<br>{format_score(importance.score)} "
            f"({format_score(importance.low)} to {format_score(importance.high)})"
        )


def _list_importance_bars(
    rows: list[FeatureReport], abbreviations: Mapping[str, str]
) -> list[_ImportanceBar]:
    """Return the bar of the correlated group `rows`, if it was measured, and then each feature's own."""
    first = rows[0]
    bars = [
        _ImportanceBar(abbreviations[row.name] + " (forced)" * row.is_forced, (row.name,), row.worth)
        for row in rows
        if row.worth
    ]
    if first.dropped_with and first.group_worth:
        label = f"{abbreviations[first.name]} + {len(first.dropped_with)} correlated"
        bars.insert(0, _ImportanceBar(label, (first.name, *first.dropped_with), first.group_worth))
    return bars


def plot_trend(row: FeatureReport, plan: Plan, subtitle: str = "") -> Figure:
    """Plot the mean target in each bin. The titles are unescaped: render them as page text."""
    trend = row.trend
    assert trend is not None
    names = [text or "blank" for text in trend.bin_labels]
    hover = [
        f"{escape_text(name)}: {format_average(trend, average, plan)} ({rows:,} rows)"
        for name, average, rows in zip(names, trend.averages, trend.row_counts, strict=True)
    ]
    is_proportion = trend.target_class is not None
    outcome = describe_outcome(trend, plan).replace("“", "").replace("”", "")
    target_axis = build_axis(
        escape_text(truncate_middle(outcome[0].upper() + outcome[1:], 30)),
        **({"tickformat": ".0%", "rangemode": "tozero"} if is_proportion else {}),
    )
    target_axis["title"]["font"], target_axis["tickfont"] = {"size": 12}, {"size": 12}
    positions, n_nonmissing = list(range(len(names))), len(names) - (trend.bin_labels[-1] == "")
    if trend.direction is None or n_nonmissing <= 2:
        abbreviations = abbreviate_names(names, 20)
        labels = build_category_axis([escape_text(abbreviations[name]) for name in names]) | {
            "tickfont": {"size": 12}
        }
        traces = [build_bars("", positions, trend.averages, BLUE, hover)]
        axes = {"xaxis": target_axis, "yaxis": labels}
    else:
        # The missing-value bin is not ordinal, so it is a separate point.
        traces = [
            build_line("", positions[part], trend.averages[part], color)
            | {"mode": "lines+markers", "marker": {"size": 8}, "hovertext": hover[part], "hoverinfo": "text"}
            for part, color in ((slice(n_nonmissing), BLUE), (slice(n_nonmissing, None), GRAY))
            if positions[part]
        ]
        axes = {"xaxis": _build_bin_axis(names), "yaxis": target_axis}
    subtitle = subtitle or describe_trend(row, plan)
    return build_figure(traces, row.name, subtitle, height=290, showlegend=False, **axes)


def _build_bin_axis(bin_labels: list[str]) -> dict[str, Any]:
    """Build an axis with as many horizontal bin labels as fit. The others appear on hover."""
    longest = max(len(part) for text in bin_labels for part in text.split(" to "))
    step = ceil(len(bin_labels) * (longest + 3) / AXIS_WIDTH_CHARACTERS)
    # Step from the end, so that the missing-value bin is always labeled.
    positions = list(
        range(len(bin_labels))[::-step][::-1]
        if bin_labels[-1] == "blank"
        else range(0, len(bin_labels), step)
    )
    labels = [escape_text(bin_labels[index]).replace(" to ", " to<br>") for index in positions]
    return build_axis(tickvals=positions, ticktext=labels, tickangle=0, showgrid=False, tickfont={"size": 11})
