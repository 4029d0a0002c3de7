"""The size curve: the deciding score by size, with the threshold and the baseline selectors."""

from collections.abc import Sequence

from featsel_core.charts.figure import (
    AMBER,
    BLUE,
    GRAY,
    GREEN,
    RED,
    SKY,
    Figure,
    Trace,
    build_axis,
    build_figure,
    build_highlight_marker,
    build_line,
    compute_padded_range,
    to_rgba,
)
from featsel_core.metrics.registry import format_score
from featsel_core.recommendation.messages import format_size
from featsel_core.recommendation.records import Recommendation
from featsel_core.validation.records import SizeCurvePoint

MAX_SIZE_TICKS = 14
BASELINE_STYLES = ((AMBER, "square"), (SKY, "triangle-up"), ("#cc79a7", "x"), (GRAY, "triangle-down"))


def get_clicked_point(recommendation: Recommendation, point_id: str) -> SizeCurvePoint | None:
    """Return the point whose `customdata` is `point_id`, or None if the chart had no such point."""
    curves = {"": recommendation.ladder} | {curve.key: curve.points for curve in recommendation.baselines}
    points = {f"{key}:{index}": point for key, curve in curves.items() for index, point in enumerate(curve)}
    return points.get(point_id)


def plot_size_curve(recommendation: Recommendation, hint: str = "") -> Figure | None:
    """Plot the deciding score by size, or return None without a size curve or a validation.

    `hint` is appended to the subtitle.
    """
    if not (points := recommendation.ladder) or (validation := recommendation.check) is None:
        return None
    rule = recommendation.size_rule
    metric = rule.metric if rule else validation.metric
    is_headline_metric = metric.key == validation.metric.key
    all_score = validation.all_columns_score if is_headline_metric else validation.all_columns_explained
    positions, has_costs = list(map(_get_size_or_cost, points)), points[0].cost is not None
    span = [min(positions) / 1.15, max(positions) * 1.15]
    traces = [build_line("All features", span, [all_score] * 2, GRAY, 1, dash="dot") | {"hoverinfo": "skip"}]
    visible_scores = [all_score, *_get_scores(recommendation, points)]
    if rule:
        line = build_line("Threshold", span, [rule.threshold] * 2, RED, dash="dash")
        traces.append(line | {"hoverinfo": "skip"})
        visible_scores.append(rule.threshold)
    else:
        bounds = [*(point.estimate.high for point in points), *(point.estimate.low for point in points[::-1])]
        band = build_line("95% interval", [*positions, *positions[::-1]], bounds, GRAY, 0)
        traces.append(band | {"fill": "toself", "fillcolor": to_rgba(GREEN, 0.14), "hoverinfo": "skip"})
        visible_scores += bounds
    for curve, (color, symbol) in zip(recommendation.baselines, BASELINE_STYLES, strict=False):
        if curve.points:
            trace = _build_curve(recommendation, curve.key, curve.label, curve.points, color, 1.2)
            traces.append(trace | {"marker": {"size": 6, "symbol": symbol}})
            # A baseline's poor small sets would compress the range around the threshold.
            best = max(_get_scores(recommendation, curve.points), key=lambda score: metric.sign * score)
            visible_scores.append(best)
    symbols = ["circle" if point.is_supported else "circle-open" for point in points]
    traces.append(
        _build_curve(recommendation, "", "Held-out score", points, GREEN, 3)
        | {"marker": {"size": 11, "symbol": symbols, "line": {"width": 2, "color": GREEN}}}
    )
    traces += _build_markers(recommendation)
    if is_headline_metric and not recommendation.is_held_out and recommendation.selected and not has_costs:
        size, name = len(recommendation.selected), "Your choice, not held out"
        traces.append(build_highlight_marker(name, size, validation.score, AMBER, "diamond"))
        visible_scores.append(validation.score)
    axis_options = {"type": "log" if min(positions) > 0 else "linear", "showgrid": False} | (
        {} if has_costs else {"tickvals": _select_log_ticks(positions), "tickangle": 0}
    )
    return build_figure(
        traces,
        "Score by cost" if has_costs else "Score by number of features",
        f"{_describe_chart(recommendation)} {hint}".strip(),
        height=480,
        xaxis=build_axis("Cost of the features" if has_costs else "Number of features", **axis_options),
        yaxis=build_axis(
            f"Held-out {metric.label}{'' if metric.higher_is_better else ', lower is better'}",
            range=compute_padded_range(visible_scores),
        ),
    )


def _describe_chart(recommendation: Recommendation) -> str:
    text, rule = "Each fold's own set of each size, scored on its test rows.", recommendation.size_rule
    is_supported = all(point.is_supported for point in recommendation.ladder)
    if rule and rule.recommended_index is not None:
        index, kind = rule.recommended_index, "point" if is_supported else "filled point"
        if rule.metric.sign * (rule.scores[index] - rule.threshold) >= 0:
            text += f" The leftmost {kind} that reaches the threshold is recommended."
    return text if is_supported else f"{text} A hollow point lacks evidence that all its features are needed."


def _get_size_or_cost(point: SizeCurvePoint) -> float:
    return point.size if point.cost is None else point.cost


def _get_scores(recommendation: Recommendation, points: Sequence[SizeCurvePoint]) -> list[float]:
    rule = recommendation.size_rule
    return list(rule.get_scores(points)) if rule else [point.estimate.score for point in points]


def _build_curve(
    recommendation: Recommendation,
    key: str,
    name: str,
    points: Sequence[SizeCurvePoint],
    color: str,
    width: float,
) -> Trace:
    scores = _get_scores(recommendation, points)
    return build_line(name, list(map(_get_size_or_cost, points)), scores, color, width) | {
        "mode": "lines+markers",
        "customdata": [f"{key}:{index}" for index in range(len(points))],
        "hovertext": [
            f"{name}<br>{format_size(point.size, point.cost)}: {format_score(score)}"
            for point, score in zip(points, scores, strict=True)
        ],
        "hoverinfo": "text",
    }


def _build_markers(recommendation: Recommendation) -> list[Trace]:
    """Circle the recommended point, and the point in use if that is another one."""
    points, rule = recommendation.ladder, recommendation.size_rule
    selected = list(filter(None, [recommendation.selected_point]))
    if rule:
        recommended = [] if rule.recommended_index is None else [points[rule.recommended_index]]
    else:
        recommended = [] if recommendation.choice.is_manual else selected
    markers = [("Recommended", point, BLUE, "circle") for point in recommended]
    if selected != recommended:
        markers += [("Your choice", point, AMBER, "diamond") for point in selected]
    return [
        build_highlight_marker(
            name, _get_size_or_cost(point), _get_scores(recommendation, [point])[0], color, symbol
        )
        for name, point, color, symbol in markers
    ]


def _select_log_ticks(sizes: list[float]) -> list[float]:
    """Return the `sizes` whose labels do not overlap on a narrow logarithmic axis."""
    ticks, min_ratio = sizes[:1], (max(sizes) / min(sizes)) ** (1 / MAX_SIZE_TICKS)
    for size in sizes[1:]:
        if size >= ticks[-1] * min_ratio:
            ticks.append(size)
    return ticks
