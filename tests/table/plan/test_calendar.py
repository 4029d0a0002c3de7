"""Calendar features: which are offered, and their use in plans, exports and prediction."""

import io
import runpy

import numpy as np
import pandas as pd
import pytest

from featsel_core import InputError, select_columns
from featsel_core.analysis import Choice, choose, predict
from featsel_core.analysis.backtest import can_backtest, compute_backtest
from featsel_core.analysis.planned_table import PlannedTable
from featsel_core.export import load_run, python_script, reduced_table, save_run
from featsel_core.reporting.summary import RunSummary
from featsel_core.table import prepare_features, propose_plan, read_table
from featsel_core.table.audit.plan_request import PlanRequest, build_plan
from featsel_core.workers import Workers

DAY, MONTH, HOUR = "date (day of week)", "date (month)", "date (hour)"


def make_demand_table(dates):
    rng = np.random.default_rng(0)
    demand = 100 - 40 * (dates.day_of_week >= 5) + rng.normal(0, 3, len(dates))
    frame = pd.DataFrame({"date": dates, "x": rng.normal(size=len(dates)), "demand": demand})
    return read_table(frame.round({"x": 2, "demand": 1}).to_csv(index=False).encode(), name="demand.csv")


@pytest.fixture(scope="module")
def table():
    return make_demand_table(pd.date_range("2021-01-04", periods=180))


@pytest.fixture(scope="module")
def run(table):
    return select_columns(table, "demand", time="date", genetic=None, progress=False)


@pytest.mark.parametrize(
    ("frequency", "row_count", "expected"),
    [
        ("h", 100, [HOUR]),
        ("h", 400, [HOUR, DAY]),
        ("D", 400, [DAY]),
        ("D", 800, [DAY, MONTH]),
        ("W", 120, [MONTH]),
        ("MS", 60, [MONTH]),
        ("YS", 60, []),
    ],
)
def test_only_parts_that_vary_and_recur_are_offered(frequency, row_count, expected):
    table = make_demand_table(pd.date_range("1969-01-01", periods=row_count, freq=frequency))
    assert list(propose_plan(table, "demand").calendar) == expected


def test_values_match_pandas_on_both_sides_of_the_epoch():
    dates = pd.date_range("1968-01-01", periods=2_000, freq="17h")
    table = make_demand_table(dates)
    features = prepare_features(table, propose_plan(table, "demand"))
    assert features[DAY].tolist() == dates.day_name().tolist()
    assert features[MONTH].tolist() == dates.month_name().tolist()
    assert features[HOUR].tolist() == dates.strftime("%H").tolist()


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"time": "date"}, "candidate"),
        ({"always": [DAY]}, "always in"),
        ({"leave_out": [DAY]}, "left out"),
        ({"leave_out": ["date"]}, "left out"),
        ({"leave_out": ["date"], "use": [DAY]}, "candidate"),
    ],
)
def test_roles_are_set_by_name(table, options, expected):
    assert build_plan(table, "demand", PlanRequest(**options)).plan.roles[DAY] == expected


def test_prediction_needs_only_the_date(run, table):
    run = choose(load_run(save_run(run)), table, Choice(columns=[DAY]))
    predictions = predict(run, table, b"Date,note\n2030-01-04,a\n2030-01-05,b\nsoon,c\n,d\n")
    assert predictions.frame.prediction[:2].tolist() == pytest.approx([100, 60], abs=3)
    assert [(warning.rows, warning.examples) for warning in predictions.surprises] == [
        (1, ("soon",)),
        (1, ()),
    ]
    with pytest.raises(InputError, match="no column 'date'"):
        predict(run, table, b"x,z\n1,2\n")


def test_reduced_table_holds_the_feature_and_its_date(table):
    content = reduced_table(table, propose_plan(table, "demand"), [DAY])
    frame = pd.read_csv(io.BytesIO(content), parse_dates=["date"])
    assert list(frame) == ["date", "demand", DAY]
    assert frame[DAY].tolist() == frame.date.dt.day_name().tolist()
    assert not propose_plan(read_table(content), "demand").calendar


def test_script_repeats_the_selection(run, table, tmp_path):
    (path := tmp_path / "script.py").write_text(python_script(run))
    assert list(runpy.run_path(path)["select_features"](table).selected) == run.selected == [DAY]


def test_summary_and_backtest_of_a_time_ordered_run(run, table):
    summary = RunSummary(load_run(save_run(run)))
    scores = summary.values["held_out"]
    assert scores["last_value_score"] < 0 < 0.9 < scores["seasonal_naive_score"] < scores["score"]
    assert any("previous actual value" in sentence for sentence in summary.explanation)
    assert can_backtest(run)
    backtest = compute_backtest(run, PlannedTable(table, run.source.plan), Workers(1))
    assert backtest.actual.tolist() == table.frame.set_index("date").demand[backtest.actual.index].tolist()
    assert (backtest.actual - backtest.predicted).abs().mean() < 4
