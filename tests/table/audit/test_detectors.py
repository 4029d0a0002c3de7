import numpy as np
import pandas as pd
import pytest

from featsel_core.errors import InputError
from featsel_core.table import (
    EXAMPLES,
    build_problem,
    load_example,
    profile_columns,
    propose_plan,
    read_table,
    suggest_target,
)
from tests.table.tables import NOISE, N, X, Y, build_table_and_plan

rng = np.random.default_rng(1)
GROUP_IDS = rng.permutation(np.repeat(np.arange(60), 5))
GROUP_CONSTANT_COLUMNS = {f"trait {i}": rng.normal(size=60).round(3)[GROUP_IDS] for i in range(3)}
WORDS = ["late", "parcel", "very", "good", "broken", "the", "was", "help"]


def format_labels(template, numbers):
    return [template.format(number) for number in numbers]


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("customerID", rng.choice(10**6, N, replace=False), "id"),
        ("", np.arange(N), "id"),
        ("", rng.choice(10**8, N, replace=False) + 5000, "id"),
        ("lfd", rng.permutation(N) + 1001, "id"),
        ("ref", np.cumsum(rng.integers(1, 4, N)), "id"),
        ("token", format_labels("{:x}k", rng.choice(10**9, N)), "id"),
        ("comment", [" ".join(rng.choice(WORDS, 8)) for _ in range(N)], "free text"),
        ("country", ["NL"] * N, "constant"),
        ("fax", [None] * N, "empty"),
        ("left", (Y == "yes").astype(int), "target copy"),
        ("status", np.where(Y == "yes", "gone", "here"), "target copy"),
    ],
)
def test_audit_excludes_uninformative_columns_and_target_copies(name, values, kind):
    _, plan = build_table_and_plan({name: values})
    assert [(finding.kind, finding.applied) for finding in plan.findings] == [(kind, True)]
    assert plan.candidates == ["x", "noise"]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("income", rng.choice(np.arange(20_000, 200_000), N, replace=False)),
        ("fnlwgt", rng.choice(np.arange(20_000, 900_000), N, replace=False)),
        ("rank", rng.permutation(N)),
        ("body mass index", rng.normal(25, 3, N)),
        ("paid", rng.integers(0, 10**6, N)),
        ("age", rng.integers(18, 100, N)),
        ("customer age", rng.integers(18, 80, N)),
        ("number of customers", rng.integers(0, 50, N)),
        ("engine", rng.choice(np.arange(1000, 3000, 100), N)),
        ("family", rng.integers(1, 9, N)),
        ("region", format_labels("R{}", rng.integers(0, 40, N))),
        ("zip code", format_labels("Z{}", GROUP_IDS)),
        ("subject", rng.choice(WORDS, N)),
        ("town", [f"{WORDS[n % 8]}{WORDS[n // 8]}" for n in GROUP_IDS]),
        ("band", [f"{n}-{n + 4}" for n in rng.integers(0, 20, N) * 5]),
        ("change", rng.integers(-1, 12, N)),
        ("flag", np.where(rng.random(N) < 0.2, "x", None)),
    ],
)
def test_audit_has_no_findings_for_valid_features(name, values):
    assert build_table_and_plan({name: values})[1].findings == ()


@pytest.mark.parametrize(
    "columns",
    [
        {"patient_id": GROUP_IDS},
        {"Subject": GROUP_IDS % 10},
        {"group": GROUP_IDS, **GROUP_CONSTANT_COLUMNS},
        {"id": np.minimum(np.arange(N), N - 4)},
        {"client": format_labels("K-{:03d}", GROUP_IDS)},
        {"pt": format_labels("P{:03d}", np.sort(GROUP_IDS))},
        {"who": format_labels("P{:03d}", GROUP_IDS), **GROUP_CONSTANT_COLUMNS},
        {"": GROUP_IDS + 100, **GROUP_CONSTANT_COLUMNS},
        {"customer_id": GROUP_IDS, "visit_id": np.arange(N) // 2},
    ],
)
def test_audit_assigns_group_role_to_repeating_id(columns):
    table, plan = build_table_and_plan(columns)
    group = table.frame.columns[0]
    assert plan.get_column("group") == group
    assert set(plan.candidates) <= {"x", "noise", *GROUP_CONSTANT_COLUMNS}
    assert len(set(build_problem(table, plan).groups)) == table.frame[group].nunique()


def test_audit_detects_group_from_group_constant_target():
    people = [f"{WORDS[n % 8]} {WORDS[n // 8]}" for n in GROUP_IDS]
    assert build_table_and_plan({"who": people}, y=GROUP_IDS % 2)[1].get_column("group") == "who"


def test_audit_treats_category_id_as_category():
    table, plan = build_table_and_plan({"region_id": GROUP_IDS % 20})
    assert (plan.kinds, plan.get_column("group")) == ({"region_id": "category"}, None)
    assert build_problem(table, plan).category_counts[0] == 21


@pytest.mark.parametrize(
    ("values", "y", "kind", "words"),
    [
        ((Y == "yes") * 10 + NOISE, Y, "leak", "alone predicts"),
        (np.where(Y == "yes", NOISE, np.nan), Y, "leak", "is missing"),
        (np.where(GROUP_IDS % 3 == 0, NOISE, np.nan), GROUP_IDS % 3, "leak", "is missing"),
        ((Y == "yes") ^ (np.arange(N) < 3), Y, "leak", "alone predicts"),
        (GROUP_IDS + NOISE / 10, GROUP_IDS * 1.5, "leak", "alone predicts"),
        (np.where(GROUP_IDS < 5, -999, GROUP_IDS + NOISE), Y, "missing code", "-999"),
        (np.where(GROUP_IDS < 5, 99, GROUP_IDS % 7), Y, "missing code", "99"),
        (pd.Timestamp("2024-01-01") + pd.to_timedelta(GROUP_IDS, "D"), Y, "time", "dates"),
    ],
)
def test_audit_does_not_apply_questions(values, y, kind, words):
    _, plan = build_table_and_plan({"v": values}, y)
    (question,) = plan.questions
    assert (question.kind, question.columns, plan.roles["v"]) == (kind, ("v",), "candidate")
    assert words in question.reason


def test_audit_excludes_monotonic_transform_of_target():
    price = np.exp(X + NOISE)
    assert build_table_and_plan({"log price": np.log(price)}, price)[1].roles["log price"] == "left out"


def test_leak_detection_ignores_row_order_in_ties():
    assert build_table_and_plan({"v": GROUP_IDS % 2}, np.sort(Y))[1].findings == ()


def test_audit_reports_and_keeps_duplicate_columns():
    _, plan = build_table_and_plan({"x again": X})
    assert [(finding.kind, finding.columns) for finding in plan.findings] == [
        ("duplicate columns", ("x again", "x"))
    ]
    assert len(plan.candidates) == 3


def test_audit_proposes_roc_auc_for_rare_class():
    _, plan = build_table_and_plan({}, (GROUP_IDS < 4).astype(int))
    assert (plan.metric, plan.positive, plan.findings[0].kind) == ("roc_auc", 1, "rare class")


@pytest.mark.parametrize(
    ("y", "task", "positive"),
    [
        (["oops", *(X + NOISE)[1:]], "regression", None),
        (["", *(GROUP_IDS[1:] < 20).astype(int)], "classification", 1),
        (GROUP_IDS % 5 + 1, "classification", None),
    ],
)
def test_propose_plan_infers_task_and_positive_class(y, task, positive):
    _, plan = build_table_and_plan({}, y)
    assert (plan.task, repr(plan.positive)) == (task, repr(positive))


def test_propose_plan_normalizes_or_suggests_target_name():
    table = load_example("churn")
    assert propose_plan(table, " Monthly_Charge").target == "monthly charge"
    with pytest.raises(InputError, match="Did you mean 'churned'"):
        propose_plan(table, "churnd")


@pytest.mark.parametrize(
    ("key", "shape", "task", "left_out"),
    [
        ("wdbc", (569, 31), "classification", []),
        ("students", (5, 4), "regression", []),
        ("wine", (178, 14), "classification", []),
        ("diabetes", (442, 11), "regression", []),
        ("churn", (1500, 14), "classification", ["customer id"]),
        ("genes", (120, 401), "classification", []),
        ("sales", (730, 8), "regression", []),
    ],
)
def test_examples_have_expected_shape_and_plan(key, shape, task, left_out):
    table = load_example(key)
    assert (table.frame.shape, suggest_target(table)) == (shape, EXAMPLES[key].target)
    plan = propose_plan(table, EXAMPLES[key].target)
    assert (plan.task, plan.get_columns("left out")) == (task, left_out)
    assert {question.kind for question in plan.questions} <= {"time"}


def test_profiles_match_pandas_and_numpy():
    table = load_example("churn")
    for name, column in profile_columns(table).items():
        assert column.distinct_count == table.frame[name].nunique()
        assert column.missing_fraction == pytest.approx(table.frame[name].isna().mean())
    charge = profile_columns(table)["monthly charge"]
    assert charge.histogram == tuple(np.histogram(table.frame["monthly charge"], 12)[0])
    assert {column.kind for column in profile_columns(table).values()} == {
        "number",
        "category",
        "boolean",
        "date",
        "text",
    }


def test_infinite_value_is_profiled_but_rejected_on_encoding():
    table = read_table(b"a,y\n1,0\ninf,1\n3,0\n4,1\n")
    assert (profile_columns(table)["a"].high, profile_columns(table)["a"].distinct_count) == (4, 4)
    with pytest.raises(InputError, match="infinite"):
        build_problem(table, propose_plan(table, "y"))
