import json

import numpy as np
import pytest

from featsel_core.errors import InputError
from featsel_core.table import (
    Plan,
    build_problem,
    list_reduced_columns,
    set_finding,
    set_kind,
    set_metric,
    set_positive,
    set_role,
    set_task,
)
from tests.table.tables import N, build_table_and_plan

ROW_INDEX = np.arange(N)
TABLE, PLAN = build_table_and_plan(
    {
        "order id": ROW_INDEX + 500,
        "customer id": ROW_INDEX % 50,
        "day": np.datetime64("2024-01-01") + ROW_INDEX % 41,
        "sensor": np.where(ROW_INDEX % 10 == 0, -200, ROW_INDEX % 17),
        "rooms": np.array(["1", "2", "3", "4+"])[ROW_INDEX % 4],
        "share": ROW_INDEX % 3 + 1,
    }
)


def test_plan_round_trips_through_json():
    plan = set_kind(TABLE, set_finding(TABLE, PLAN, "missing code:-200", True), "share", "category")
    assert Plan.from_dict(json.loads(json.dumps(plan.to_dict()))) == plan
    with pytest.raises(InputError, match="damaged"):
        Plan.from_dict({"target": "y"})


@pytest.mark.parametrize("key", ["id:order id", "group:customer id", "time:day", "missing code:-200"])
def test_set_finding_is_reversible(key):
    def is_applied(plan):
        return next(finding.applied for finding in plan.findings if finding.key == key)

    flipped = set_finding(TABLE, PLAN, key, not is_applied(PLAN))
    assert is_applied(flipped) != is_applied(PLAN)
    assert set_finding(TABLE, flipped, key, is_applied(PLAN)) == PLAN


def test_build_problem_applies_plan():
    plan = set_finding(TABLE, PLAN, "missing code:-200", True)
    for name, role in (("day", "time"), ("share", "weight"), ("x", "always in")):
        plan = set_role(TABLE, plan, name, role)
    plan = set_positive(TABLE, set_kind(TABLE, plan, "rooms", "number"), "NO")
    dataset = build_problem(TABLE, plan)
    assert (dataset.names, dataset.forced, dataset.target.positive) == (
        ("sensor", "rooms", "x", "noise", "day (day of week)"),
        (2,),
        "no",
    )
    assert np.isnan(dataset.X).sum(axis=0).tolist() == [30, 75, 0, 0, 0]
    assert dataset.weights[:3].tolist() == [0.5, 1, 1.5]
    assert dataset.times[1] - dataset.times[0] == 86_400
    assert TABLE.frame["sensor"].min() == -200


def test_set_role_replaces_previous_group_column():
    plan = set_role(TABLE, PLAN, "sensor", "group")
    assert (plan.get_columns("group"), plan.roles["customer id"]) == (["sensor"], "left out")


def test_reduced_columns_include_ids_and_target_in_file_order():
    assert list_reduced_columns(PLAN, ["x", "sensor"]) == ["order id", "customer id", "sensor", "x", "y"]


@pytest.mark.parametrize(
    ("edit", "arguments", "message"),
    [
        (set_role, ("y", "candidate"), "is the target"),
        (set_role, ("x", "boss"), "must be one of"),
        (set_role, ("rooms", "time"), "dates or numbers"),
        (set_role, ("x", "weight"), "negative"),
        (set_kind, ("y", "number"), "no numbers"),
        (set_task, ("regression",), "not a number"),
        (set_metric, ("rmse",), "metric must be a classification metric, got 'rmse'"),
        (set_positive, ("maybe",), "not in the target"),
        (set_finding, ("leak:x", True), "no finding"),
    ],
)
def test_invalid_edits_raise_input_error(edit, arguments, message):
    with pytest.raises(InputError, match=message):
        edit(TABLE, PLAN, *arguments)
