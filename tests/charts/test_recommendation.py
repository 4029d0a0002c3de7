import json
from dataclasses import replace

import plotly.graph_objects as go
import pytest

from featsel_core.analysis import Choice, choose
from featsel_core.charts.recommendation import plot_feature_importance, plot_trend
from featsel_core.charts.size_curve import get_clicked_point, plot_size_curve
from featsel_core.recommendation.feature_messages import describe_curve_point, describe_trend
from featsel_core.recommendation.records import FeatureReport, Trend
from featsel_core.validation.records import Estimate
from tests.export.runs import get_default_run


def validate_figure(figure):
    return go.Figure(json.loads(json.dumps(figure, allow_nan=False)))


def make_feature_report(ranges, averages, direction, name="x"):
    trend = Trend(ranges, averages, (10,) * len(ranges), "yes", direction, False)
    return FeatureReport(name, True, trend=trend)


def test_plot_size_curve_marks_recommended_or_manual_subset():
    table, run = get_default_run()
    traces = {trace.name: trace for trace in validate_figure(plot_size_curve(run.verdict)).data}
    assert traces["Held-out score"].x == (1, 2, 3, 4, 5)
    assert (traces["Recommended"].x, traces["Recommended"].y) == (
        (2,),
        pytest.approx((run.verdict.ladder[1].explained,)),
    )
    for curve in run.verdict.baselines:
        assert get_clicked_point(run.verdict, traces[curve.label].customdata[1]) is curve.points[1]
    manual = validate_figure(plot_size_curve(choose(run, table, Choice(size=1)).verdict))
    assert [(trace.name, trace.x) for trace in manual.data[-2:]] == [
        ("Recommended", (2,)),
        ("Your choice", (1,)),
    ]
    assert plot_size_curve(replace(run.verdict, ladder=())) is None


def test_plot_size_curve_draws_unsupported_points_hollow():
    recommendation = get_default_run()[1].verdict
    ladder = tuple(replace(point, is_supported=point.size < 4) for point in recommendation.ladder)
    figure = validate_figure(plot_size_curve(replace(recommendation, ladder=ladder)))
    curve = next(trace for trace in figure.data if trace.name == "Held-out score")
    assert curve.marker.symbol == ("circle",) * 3 + ("circle-open",) * 2


def test_size_curve_text_lists_only_added_features():
    recommendation = get_default_run()[1].verdict
    sets = [(), (0,), (0, 1, 2), (0, 1, 2, 4), (0, 1, 2, 3, 4)]
    recommendation = replace(
        recommendation, ladder=tuple(replace(recommendation.ladder[0], columns=subset) for subset in sets)
    )
    texts = [describe_curve_point(recommendation, number, max_names=2) for number in range(5)]
    assert texts[:2] + texts[3:] == [
        "Its features were not saved",
        "a",
        "The set above, and e",
        "All of them",
    ]
    assert texts[2].endswith("and 1 more")


def test_plot_feature_importance_sorts_and_groups_bars():
    def make_row(name, importance, *correlated):
        return FeatureReport(
            name,
            True,
            worth=Estimate(importance, 0.01, importance - 0.02, importance + 0.02),
            dropped_with=correlated,
            group_worth=Estimate(0.3, 0.01, 0.28, 0.32) if correlated else None,
        )

    rows = (make_row("<b>", 0.1), make_row("m", 0.02, "cm"), make_row("cm", 0.01, "m"))
    figure = validate_figure(plot_feature_importance(replace(get_default_run()[1].verdict, columns=rows)))
    assert figure.layout.yaxis.ticktext == ("m + 1 correlated", "m", "cm", "&lt;b&gt;")
    assert [(trace.x, trace.y) for trace in figure.data] == [((0.02, 0.01, 0.1), (1, 2, 3)), ((0.3,), (0,))]


def test_plot_trend_separates_missing_and_uses_bars_for_binary():
    plan = get_default_run()[1].source.plan
    figure = validate_figure(
        plot_trend(make_feature_report(("1", "2", "3", ""), (0.1, 0.2, 0.3, 0.9), "up"), plan)
    )
    assert [trace.y for trace in figure.data] == [(0.1, 0.2, 0.3), (0.9,)]
    assert figure.layout.xaxis.ticktext[-1] == "blank"
    assert (
        validate_figure(plot_trend(make_feature_report(("no", "yes"), (0.1, 0.3), "up"), plan)).data[0].type
        == "bar"
    )


@pytest.mark.parametrize(
    ("row", "words"),
    [
        (
            make_feature_report(("1", "2", "3", ""), (0.48, 0.2, 0.09, 0.9), "down"),
            "“y” = yes falls from 48% to 9% as “x” rises",
        ),
        (
            make_feature_report(("1", "2", "3"), (0.5, 0.1, 0.6), "mixed"),
            "lowest (10%) where “x” is 2, against 50% at 1 and 60% at 3",
        ),
        (
            make_feature_report(("red", ""), (0.5, 0.1), None),
            "50% where “x” is “red”, and 10% where it is blank",
        ),
    ],
)
def test_trend_description_uses_column_names_and_labels(row, words):
    assert words in describe_trend(row, get_default_run()[1].source.plan)
