import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from benchmarks.dependent_designs import (
    make_dated_walks,
    make_oversampled,
    make_random_walks,
    make_repeated_measures,
    make_repeated_survey,
)
from featsel_core import select_columns
from featsel_core.cli import app
from featsel_core.export import load_run, save_run
from featsel_core.table import Plan, build_problem, propose_plan, read_table, set_finding


def audit_frame(X, y):
    table = read_table(X.assign(y=y).to_csv(index=False).encode())
    return table, propose_plan(table, "y")


@pytest.mark.parametrize(
    ("table", "key", "words"),
    [
        (make_random_walks(0), "related rows", "from row to row"),
        (make_dated_walks(0, shuffled=True), "time:date", "gradually with 'date'"),
        (make_repeated_measures(0), "related rows", "about 40 clusters"),
        (make_repeated_survey(1), "related rows", "300 rows are duplicates"),
        (make_oversampled(0), "related rows", "291 rows are duplicates"),
        (make_oversampled(0, rare=30, smote=True), "made rows", "270 rows lie exactly between"),
    ],
)
def test_dependent_rows_produce_one_reversible_finding(table, key, words):
    table, plan = audit_frame(*table)
    assert [(finding.key, finding.applied, finding.question) for finding in plan.findings] == [
        (key, True, False)
    ]
    assert words in plan.findings[0].reason
    dataset = build_problem(table, plan)
    assert dataset.dependence or dataset.synthetic_row_count
    assert "date" not in dataset.names

    undone = set_finding(table, plan, key, False)
    dataset = build_problem(table, undone)
    assert (dataset.groups, dataset.times, dataset.n_rows) == (None, None, len(table.frame))
    assert not undone.findings[0].applied
    assert Plan.from_dict(json.loads(json.dumps(undone.to_dict()))) == undone
    assert set_finding(table, undone, key, True) == plan


def test_short_panel_gets_its_time_column():
    rng = np.random.default_rng(0)
    region, year = np.divmod(np.arange(96), 8)
    X = pd.DataFrame({"region": [chr(65 + code) for code in region], "year": 2000 + year})
    X["x"] = rng.normal(size=96)
    assert audit_frame(X, rng.normal(size=12)[region] + rng.normal(0, 0.5, 96))[1].roles["year"] == "time"
    assert audit_frame(X, rng.normal(size=96))[1].roles["year"] == "candidate"


@pytest.mark.parametrize("seed", range(5))
def test_numbered_subjects_become_the_group_and_a_dose_does_not(seed):
    rng = np.random.default_rng(seed)
    number, occasion = np.divmod(rng.permutation(200)[:180], 5)
    X = pd.DataFrame({"a": rng.normal(size=180), "b": occasion, "c": 3 * number + 1})
    noise = occasion + rng.normal(0, 0.5, 180)
    subject_effect = rng.normal(size=40)[number]
    table, plan = audit_frame(X, subject_effect + noise)
    assert plan.roles["c"] == "group"
    assert set_finding(table, plan, "group:c", False).roles["c"] == "candidate"
    for dose_effect in (0, number / 10, 2 * np.sin(number / 4)):
        assert audit_frame(X, dose_effect + noise)[1].roles["c"] == "candidate"


def test_audit_detects_leak_among_duplicate_rows():
    X, y = make_repeated_survey(1)
    X["refund"] = (y + pd.Series(np.random.default_rng(0).random(150)).repeat(3).to_numpy() / 2).round(3)
    assert [finding.key for finding in audit_frame(X, y)[1].findings] == ["related rows", "leak:refund"]


def test_audit_warnings_appear_in_explanation_and_plan_round_trips():
    X, y = make_oversampled(0, 1, rare=30, smote=True)
    frame = X.assign(y=y, w=np.where(np.arange(len(y)) < 40, 100, 1))
    run = select_columns(frame, "y", weight="w", together=[["x1", "x2"]], costs={"x3": 2}, budget=6)
    weight_warning, synthetic_warning = run.verdict.explanation[:2]
    assert "600 rows count as about 52" in weight_warning
    assert synthetic_warning.endswith("The synthetic rows were left out.")
    assert load_run(save_run(run)).source.plan == run.source.plan


def test_inspect_prints_valid_undo_option(tmp_path):
    X, y = make_random_walks(0)
    X.assign(y=y).to_csv(path := tmp_path / "walks.csv", index=False)
    arguments = ["inspect", str(path), "--target", "y"]
    assert "add --undo 'related rows'" in CliRunner().invoke(app, arguments).output
    assert "not done, as you asked" in CliRunner().invoke(app, [*arguments, "--undo", "related rows"]).output
