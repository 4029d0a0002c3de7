"""Survival and leakage findings from the values, and the outcome "needs review"."""

import numpy as np
import pandas as pd
import pytest

from featsel_core import select_columns
from featsel_core.errors import InputError
from featsel_core.export import load_run, python_script, save_run
from featsel_core.genetic.settings import GeneticSettings
from featsel_core.table import build_problem, propose_plan
from featsel_core.table.audit.plan_request import PlanRequest, build_plan
from featsel_core.table.in_memory import as_table
from tests.cli.helpers import QUICK_BORUTA, QUICK_GENETIC, invoke_cli

ROW_COUNT = 300
FAST_OPTIONS = {"genetic": GeneticSettings(generations=3), "boruta": None, "progress": False}
RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(ROW_COUNT, 2)), columns=["a", "b"])
UNIFORM, NOISE = RNG.random(ROW_COUNT), RNG.normal(size=ROW_COUNT)
EVENT_TIMES = RNG.exponential(100 * np.exp(-X.a))
FLAG = (UNIFORM < 0.3).astype(int)
CHURN = (X.a + NOISE > 0.4).astype(int)
ONE_SIDED_LEAK = X.assign(refund=CHURN * (UNIFORM < 0.85), y=CHURN)
START = 1 + 30 * UNIFORM
END = START + 10 * RNG.random(ROW_COUNT)
FOLLOW_UP = 50 + 300 * UNIFORM
UNCERTAIN_SURVIVAL = X.assign(pgstat=1 * (EVENT_TIMES < FOLLOW_UP), pgtime=np.minimum(EVENT_TIMES, FOLLOW_UP))


def audit_frame(frame):
    return propose_plan(as_table(frame), frame.columns[-1])


@pytest.mark.parametrize(
    "frame",
    [
        X.assign(hours=1500 * UNIFORM, failure=1 * (UNIFORM + 0.1 * NOISE > 0.6)),
        X.assign(event=FLAG, duration=30 + 20 * FLAG + 3 * NOISE),
        X.assign(y=X.a + X.b + 0.3 * NOISE),
    ],
)
def test_audit_keeps_causes(frame):
    assert audit_frame(frame).findings == ()


def test_end_of_follow_up_is_detected_without_names():
    plan = audit_frame(X.assign(c=1 * (EVENT_TIMES < 150), y=np.minimum(EVENT_TIMES, 150)))
    assert (plan.task, plan.get_column("event"), plan.findings[0].needs_review) == ("survival", "c", False)


@pytest.mark.parametrize(
    "y", [END - START, END / START, 1 * (END - START > 5)], ids=["difference", "ratio", "threshold"]
)
def test_two_column_leak_is_detected(y):
    (question,) = audit_frame(X.assign(b=START, c=END, y=y)).questions
    assert question.columns == ("b", "c")


def test_flag_that_explains_little_variance_is_not_called_a_predictor():
    rng = np.random.default_rng(0)
    flag = 1 * (rng.random(3000) < 0.1)
    (question,) = audit_frame(pd.DataFrame({"c": flag, "y": flag * rng.lognormal(0, 4, 3000)})).questions
    assert "reveals whether 'y' is 0" in question.reason and "perfectly" not in question.reason


def test_event_value_selects_one_of_three_statuses():
    status = np.where(EVENT_TIMES > FOLLOW_UP, 0, np.where(NOISE > 1, 1, 2))
    table = as_table(X.assign(status=status, time=UNCERTAIN_SURVIVAL.pgtime))
    for value, expected in ((None, 2), ("1", 1)):
        plan = build_plan(table, "time", PlanRequest(event_value=value)).plan
        assert (build_problem(table, plan).target.events == (status == expected)).all()
    run = select_columns(table, "time", event_value=1, check=False, **FAST_OPTIONS)
    assert "'positive': 1" in python_script(run)
    with pytest.raises(InputError, match="no event column"):
        build_plan(table, "time", PlanRequest(task="regression", event_value=1))


@pytest.mark.parametrize(
    ("frame", "key", "metrics"),
    [(ONE_SIDED_LEAK, "leak:refund", 1), (UNCERTAIN_SURVIVAL, "time to event:pgstat", 2)],
)
def test_outcome_needs_review_until_answered(frame, key, metrics):
    run = select_columns(frame, frame.columns[-1], **FAST_OPTIONS)
    verdict = load_run(save_run(run)).verdict
    readings = verdict.open_question.readings
    assert (verdict.outcome, verdict.open_question.finding_keys) == ("needs review", (key,))
    assert all(f"{reading.score:.3f}" in verdict.headline for reading in readings)
    assert len({reading.metric_label for reading in readings}) == metrics and verdict.ranked[0].worth
    for answer in ("accept", "undo"):
        answered = select_columns(frame, frame.columns[-1], **{answer: key}, **FAST_OPTIONS)
        assert answered.verdict.outcome == "recommended"


def test_terminal_gives_a_flag_for_each_reading(tmp_path):
    ONE_SIDED_LEAK.to_csv(path := tmp_path / "table.csv", index=False)
    output = invoke_cli("run", path, "--target", "y", *QUICK_GENETIC, *QUICK_BORUTA).output
    assert "Keep it: add --undo leak:refund" in output and "Leave it out: add --accept leak:refund" in output


def test_shared_trend_is_no_leak_but_a_sorted_leak_is():
    trend = np.arange(ROW_COUNT)
    series = pd.DataFrame({"c": trend + X.a.cumsum() / 3, "y": trend + NOISE.cumsum()})
    sorted_leak = X.assign(y=X.a + 0.05 * NOISE).sort_values("a")
    keys = [[question.key for question in audit_frame(frame).questions] for frame in (series, sorted_leak)]
    assert keys == [[], ["leak:a"]]
