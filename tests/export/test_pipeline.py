import ast
import io

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score
from sklearn.model_selection import cross_val_score

from featsel_core import read_table
from featsel_core.export.pipeline import render_pipeline
from featsel_core.table import propose_plan
from featsel_core.table.plan.records import Plan

ROW_COUNT = 600
CODE_LIKE_NAME = 'a\'""" + str(1 / 0) #\\ {{ 7 }}'


def load_script(script):
    namespace = {}
    exec(compile(script, "pipeline.py", "exec"), namespace)
    return namespace


def make_plan(frame, task, roles=(), **fields):
    roles = dict.fromkeys(frame, "candidate") | {"y": "target"} | dict(roles)
    return Plan("y", task, "r2", fields.pop("positive", None), roles, **fields)


@pytest.mark.parametrize(("separator", "decimal"), [(",", "."), (";", ",")])
def test_pipeline_learns_from_every_kind_of_column(separator, decimal):
    rng = np.random.default_rng(0)
    price, age, shop = (
        rng.normal(size=ROW_COUNT),
        rng.normal(size=ROW_COUNT),
        rng.integers(60, size=ROW_COUNT),
    )
    plan_code, days = rng.integers(3, size=ROW_COUNT), rng.integers(700, size=ROW_COUNT)
    dates = pd.Timestamp("2022-01-01") + pd.to_timedelta(days, "D")
    is_missing = rng.random(ROW_COUNT) < 0.1
    frame = pd.DataFrame(
        {
            CODE_LIKE_NAME: [f"${5 + value:.2f}".replace(".", decimal) for value in price],
            "age": np.where(is_missing, -999, age),
            "plan": plan_code,
            "shop": [f"shop {index}" for index in shop],
            "day": dates.strftime("%d/%m/%Y"),
            "unused": 1,
            "y": price + age * ~is_missing + 2 * (plan_code == 1) + 2 * (shop % 2) + days / 200,
        }
    )
    frame["y"] += 3 * (dates.day_of_week == 5)
    content = frame.to_csv(index=False, sep=separator, decimal=decimal).encode()
    calendar = {"day (day of week)": ("day", "day of week")}
    plan = make_plan(
        frame, "regression", kinds={"plan": "category"}, missing_codes={"age": (-999.0,)}, calendar=calendar
    )
    script = render_pipeline(read_table(content), plan, [*frame.columns[:5], *calendar])
    imports = [node for node in ast.walk(ast.parse(script)) if isinstance(node, ast.Import | ast.ImportFrom)]
    assert {ast.unparse(node).split()[1].split(".")[0] for node in imports} == {"pandas", "sklearn"}

    rows = pd.read_csv(io.BytesIO(content), sep=separator, decimal=decimal)
    pipeline = load_script(script)["fit_pipeline"](rows[:450])
    new = rows[450:].drop(columns=["unused", "y"]).astype({"plan": float})
    assert r2_score(frame["y"][450:], pipeline.predict(new)) > 0.93
    refitted = load_script(script)["fit_pipeline"](rows[:450])
    np.testing.assert_array_equal(refitted.predict(new), pipeline.predict(new))
    assert np.isfinite(pipeline.predict(new.assign(age=np.nan, shop="unseen", day=None))).all()


def test_classifier_pipeline_can_be_cross_validated():
    table, frame = read_table("data/churn.csv"), pd.read_csv("data/churn.csv")
    plan = propose_plan(table, "churned")
    pipeline = load_script(render_pipeline(table, plan, plan.candidates))["build_pipeline"]()
    assert cross_val_score(pipeline, frame, frame["churned"], cv=2, scoring="roc_auc").mean() > 0.7


def test_survival_pipeline_learns_the_risk_and_not_the_censoring():
    rng = np.random.default_rng(0)
    risk, dropout = rng.normal(size=(2, ROW_COUNT))
    event_times, censoring_times = rng.exponential(np.exp(-risk)), rng.exponential(np.exp(-dropout))
    frame = pd.DataFrame(
        {"risk": risk, "dropout": dropout, "w": 2, "y": np.minimum(event_times, censoring_times)}
    )
    frame["status"] = np.where(event_times < censoring_times, "dead", "alive")
    plan = make_plan(frame, "survival", {"status": "event", "w": "weight"}, positive="dead")
    script = render_pipeline(read_table(frame.to_csv(index=False).encode()), plan, ["risk", "dropout"])
    scores = load_script(script)["fit_pipeline"](frame).predict(frame)
    assert np.corrcoef(scores, risk)[0, 1] > 0.85
    assert abs(np.corrcoef(scores, dropout)[0, 1]) < 0.2
