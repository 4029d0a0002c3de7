"""Plan edits for costs, feature groups and the event column."""

import json

import numpy as np
import pandas as pd
import pytest

from featsel_core.errors import InputError
from featsel_core.table import (
    Plan,
    build_problem,
    set_cost_constraints,
    set_finding,
    set_positive,
    set_role,
    set_task,
)
from tests.table.tables import N, X, build_table_and_plan

rng = np.random.default_rng(2)
REGIONS = pd.get_dummies(pd.Series(rng.choice(["north", "south_east", "south_west"], N)), prefix="region")


@pytest.mark.parametrize("kind", [int, bool])
def test_audit_proposes_feature_group_for_one_hot_columns(kind):
    flags = {f"has_{pet}": rng.integers(2, size=N) for pet in ("cat", "dog")}
    table, plan = build_table_and_plan(dict(REGIONS.astype(kind).items()) | flags)
    [finding] = plan.questions
    assert (finding.columns, plan.together) == (tuple(REGIONS), ())
    grouped_plan = set_finding(table, plan, finding.key, True)
    assert (build_problem(table, grouped_plan).constraints.groups, grouped_plan.questions) == ((0b111,), [])
    assert set_finding(table, grouped_plan, finding.key, False) == plan


def test_cost_constraints_are_validated_serialized_and_allow_exclusion():
    table, plan = build_table_and_plan({"age": rng.normal(size=N)})
    plan = set_cost_constraints(table, plan, [["Age", "x"]], {"AGE": 10}, 25)
    constraints = build_problem(table, plan).constraints
    assert (constraints.groups, constraints.costs.tolist(), constraints.budget) == ((0b11,), [10, 1, 1], 25)
    assert Plan.from_dict(json.loads(json.dumps(plan.to_dict()))) == plan
    assert build_problem(table, set_role(table, plan, "age", "left out")).constraints.compute_cost(0b11) == 2
    for invalid_arguments, message in [
        ({"costs": {"x": -1}}, "0 or more"),
        ({"costs": {"y": 1}}, "never selected"),
        ({"together": ["x", "age"]}, "list of lists"),
        ({"budget": 0.5}, "budget must be at least 1"),
    ]:
        with pytest.raises(InputError, match=message):
            set_cost_constraints(table, plan, **invalid_arguments)


def test_event_role_determines_survival_task():
    status = rng.choice(["dead", "alive"], N)
    table, plan = build_table_and_plan({"how": status}, np.exp(X))
    survival_plan = set_role(table, plan, "how", "event")
    assert (survival_plan.task, survival_plan.metric) == ("survival", "concordance")
    assert (build_problem(table, survival_plan).target.events == (status == "dead")).all()
    assert (
        build_problem(table, set_positive(table, survival_plan, "Alive")).target.events == (status == "alive")
    ).all()
    assert set_role(table, survival_plan, "how", "candidate") == plan
    assert set_task(table, survival_plan, "regression").roles["how"] == "left out"
    with pytest.raises(InputError, match="an event indicator has two"):
        set_role(table, plan, "noise", "event")
