import numpy as np
import pandas as pd
import pytest

from featsel_core.table import build_problem, propose_plan, read_table


def build_survival_table(duration, flag, labels=(0, 1)):
    rng = np.random.default_rng(0)
    columns = {"dose": rng.normal(size=80), "smoker": rng.integers(2, size=80)}
    columns |= {duration: rng.exponential(30, 80).round(1), flag: rng.choice(labels, 80)}
    return read_table(pd.DataFrame(columns).to_csv(index=False).encode(), name="trial.csv")


@pytest.mark.parametrize(
    ("duration", "flag", "labels"),
    [
        ("OS_months", "OS_event", (0, 1)),
        ("OS_MONTHS", "OS_STATUS", ("0:LIVING", "1:DECEASED")),
        ("OS.time", "OS", (0, 1)),
        ("time", "status", (1, 2)),
        ("time", "died", (0, 1)),
        ("time", "DEATH_EVENT", (0, 1)),
        ("futime", "fustat", (0, 1)),
        ("Survival Months", "Status", ("Alive", "Dead")),
        ("days_to_readmission", "readmission", ("no", "yes")),
        ("followUpYears", "vital_status", ("alive", "dead")),
    ],
)
def test_audit_pairs_duration_with_event_indicator(duration, flag, labels):
    table = build_survival_table(duration, flag, labels)
    plan = propose_plan(table, duration)
    assert (plan.task, plan.metric, plan.get_column("event")) == ("survival", "concordance", flag)
    assert (build_problem(table, plan).target.events == (table.frame[flag] == labels[1])).all()


@pytest.mark.parametrize(
    ("duration", "flag", "labels"),
    [
        ("hours_per_week", "marital_status", (0, 1)),
        ("duration", "status", ("owns", "rents")),
        ("overtime_hours", "overtime", (0, 1)),
        ("OS_months", "PFS_event", (0, 1)),
        ("price", "event", (0, 1)),
        ("hour", "event", (0, 1)),
    ],
)
def test_audit_does_not_pair_unrelated_columns(duration, flag, labels):
    table = build_survival_table(duration, flag, labels)
    assert propose_plan(table, duration).roles[flag] == "candidate"
    assert propose_plan(table, flag).roles[duration] == "candidate"


def test_audit_excludes_duration_when_indicator_is_target():
    plan = propose_plan(build_survival_table("OS_months", "OS_event"), "OS_event")
    assert (plan.task, plan.roles["OS_months"]) == ("classification", "left out")


def test_audit_uses_three_valued_status_as_event():
    plan = propose_plan(build_survival_table("time", "status", (0, 1, 2)), "time")
    assert (plan.roles["status"], plan.task) == ("event", "survival")


def test_audit_excludes_secondary_endpoint():
    table = build_survival_table("OS_months", "OS_event")
    frame = table.frame.assign(
        PFS_months=table.frame["OS_months"] // 2, PFS_event=table.frame["smoker"][::-1].values
    )
    plan = propose_plan(read_table(frame.to_csv(index=False).encode(), name="trial.csv"), "OS_months")
    assert (plan.get_column("event"), plan.candidates) == ("OS_event", ["dose", "smoker"])
