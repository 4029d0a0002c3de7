"""The editor preserves the user's edits, and infers everything else again."""

import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from featsel_core.boruta.settings import BorutaSettings
from featsel_core.sessions.editor import DatasetEditor
from featsel_core.sessions.overrides import SettingsOverrides
from featsel_core.sessions.upload import Upload
from featsel_core.table import (
    profile_columns,
    set_finding,
    set_kind,
    set_metric,
    set_positive,
    set_role,
    set_task,
)
from featsel_core.table.plan.edits import set_budget, set_cost, set_together
from featsel_core.table.plan.profiles import count_masked_cells, prepare_table


def make_frame(seed=0, rows=80):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(50, 5, size=(rows, 3)).round(2), columns=["a", "b", "c"])
    days = [f"{day:02}/{month:02}/2024" for day, month in rng.integers(1, 13, (rows, 2))]
    return table.assign(day=days, stars=rng.integers(1, 6, rows), churn=rng.choice(["no", "yes"], rows))


def make_upload(table, **options):
    return Upload("mine.csv", table.to_csv(index=False, **options).encode())


def make_editor(file):
    editor = DatasetEditor()
    editor.read_upload(file)
    return editor


def make_edited_editor():
    editor = make_editor(make_upload(make_frame()))
    for edit in [
        (set_role, "a", "always in"),
        (set_role, "b", "left out"),
        (set_metric, "recall"),
        (set_positive, "no"),
        (set_cost, "c", 4),
        (set_together, ("c", "stars")),
        (set_budget, 9),
    ]:
        editor.apply_edit(*edit)
    return editor


def get_user_choices(editor):
    plan = editor.dataset.plan
    roles = plan.roles["a"], plan.roles["b"]
    return plan.target, roles, plan.metric, plan.positive, plan.costs, plan.together, plan.budget


EXPECTED_CHOICES = ("churn", ("always in", "left out"), "recall", "no", {"c": 4}, (("c", "stars"),), 9)


@pytest.mark.parametrize("detour", ["a", "b", "c", "stars"])
def test_edits_persist_across_date_order_and_target_changes(detour):
    editor = make_edited_editor()
    editor.read_upload(editor.upload.with_option("day_first", False))
    assert get_user_choices(editor) == EXPECTED_CHOICES
    editor.set_target(detour)
    assert get_user_choices(editor)[1] == (
        "target" if detour == "a" else "always in",
        "target" if detour == "b" else "left out",
    )
    editor.set_target("churn")
    assert get_user_choices(editor) == EXPECTED_CHOICES


def test_edits_persist_while_their_columns_are_unnamed():
    editor = make_edited_editor()
    editor.read_upload(editor.upload.with_option("header_row", 0))
    assert "churn" not in editor.table.frame
    editor.read_upload(editor.upload.with_option("header_row", None))
    assert get_user_choices(editor) == EXPECTED_CHOICES


def test_new_file_inherits_edits_and_reports_invalid_ones():
    editor = make_edited_editor()
    editor.apply_edit(set_role, "day", "time")
    editor.read_upload(make_upload(make_frame(1).assign(day="unknown")))
    assert get_user_choices(editor) == EXPECTED_CHOICES and editor.carried_settings
    assert len(editor.edit_errors) == 1 and "'day'" in editor.edit_errors[0]


def test_metric_persists_across_task_changes():
    editor = make_editor(make_upload(make_frame()))
    editor.set_target("stars")
    for edit in [(set_task, "regression"), (set_metric, "mae"), (set_task, "classification")]:
        editor.apply_edit(*edit)
    assert editor.dataset.plan.metric != "mae"
    editor.apply_edit(set_task, "regression")
    assert editor.dataset.plan.metric == "mae"


def test_edits_on_generated_names_are_not_inherited():
    numbers = make_frame().drop(columns=["day", "churn"])
    editor = make_editor(make_upload(numbers, header=False))
    editor.set_target("column 2")
    editor.apply_edit(set_role, "column 1", "left out")
    editor.read_upload(make_upload(numbers[::-1], header=False))
    assert (editor.dataset.plan.target, editor.dataset.plan.roles["column 1"]) == ("column 4", "candidate")


def test_header_row_is_stored_per_sheet():
    workbook = io.BytesIO()
    with pd.ExcelWriter(workbook) as writer:
        make_frame(rows=40).to_excel(writer, sheet_name="first", index=False)
        make_frame(rows=30).to_excel(writer, sheet_name="second", index=False)
    editor, rows = make_editor(Upload("mine.xlsx", workbook.getvalue())), []
    for option in [("header_row", 5), ("sheet", "second"), ("sheet", "first")]:
        editor.read_upload(editor.upload.with_option(*option))
        rows.append(len(editor.table.frame))
    assert rows == [36, 30, 36]


def test_missing_code_updates_profile_and_audit():
    table = make_frame()
    table.loc[:19, ["a", "b"]] = -200
    table["c"] = np.where(table.index % 4, 7, -200)
    editor = make_editor(make_upload(table))
    before, key = editor.dataset.plan, next(f.key for f in editor.dataset.plan.findings if f.code == -200)
    assert not count_masked_cells(editor.table, before)
    editor.apply_edit(set_finding, key, True)
    plan = editor.dataset.plan
    assert count_masked_cells(editor.table, plan)["a"] == 20
    assert profile_columns(prepare_table(editor.table, plan))["a"].missing_fraction == 0.25
    editor.apply_edit(set_finding, key, False)
    assert editor.dataset.plan == before


def test_audit_detects_duplicate_after_numeric_conversion():
    table = make_frame(rows=200)
    table["typed"] = [f"{value}" if row % 5 else f"ask {row % 7}" for row, value in enumerate(table["a"])]
    table.loc[::5, "a"] = np.nan
    editor = make_editor(make_upload(table))
    editor.set_target("churn")
    before = {finding.key for finding in editor.dataset.plan.findings if finding.kind == "duplicate columns"}
    editor.apply_edit(set_kind, "typed", "number")
    after = [finding for finding in editor.dataset.plan.findings if finding.kind == "duplicate columns"]
    assert not before and [finding.columns for finding in after] == [("a", "typed")]
    assert count_masked_cells(editor.table, editor.dataset.plan) == {"typed": 40}


def test_task_change_repeats_audit():
    editor = make_editor(
        make_upload(make_frame().assign(stars=[1] * 38 + [2] * 39 + [3] * 3).sample(frac=1, random_state=0))
    )
    editor.set_target("stars")
    for task, is_rare in [("classification", True), ("regression", False), ("classification", True)]:
        editor.apply_edit(set_task, task)
        assert any(finding.kind == "rare class" for finding in editor.dataset.plan.findings) == is_rare


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 2_000), min_size=1, max_size=4))
def test_cut_points_scale_with_trials_and_round_trip(trials):
    overrides = SettingsOverrides(BorutaSettings()).with_changes(trials=30).with_changes(cut_points=(5, 25))
    for count in trials:
        overrides = overrides.with_changes(trials=count)
        discard, keep = overrides.to_settings().cut_points
        assert 0 <= count / 6 - discard < 1 and 0 <= keep - count * 5 / 6 < 1
    assert overrides.with_changes(trials=0).with_changes(trials=30).to_settings().cut_points == (5, 25)


def test_settings_follow_renamed_columns():
    editor = make_editor(make_upload(make_frame()))
    editor.set_target("a")
    editor.apply_edit(set_role, "b", "left out")
    editor.read_upload(editor.upload.with_option("header_row", 2))
    names, plan = list(editor.table.frame), editor.dataset.plan
    assert "a" not in names and (plan.target, plan.roles[names[1]]) == (names[0], "left out")


def test_unrelated_file_has_no_carried_settings():
    editor = make_edited_editor()
    editor.read_upload(make_upload(make_frame(1).rename(columns={"a": "x", "b": "y", "c": "z"})))
    assert editor.dataset.plan.budget is None and not editor.configuration


def test_carried_settings_are_listed_and_reset():
    editor, upload = make_edited_editor(), make_upload(make_frame(1).iloc[:, ::-1])
    editor.read_upload(upload)
    assert {"budget: 9", "role of “b”: left out"} <= set(editor.carried_settings)
    editor.reset_carried_settings()
    assert editor.dataset.plan == make_editor(upload).dataset.plan


def test_event_value_and_roles_survive_event_column_switch():
    editor = make_editor(make_upload(make_frame().assign(flag=[0, 1] * 40, other=[0, 0, 1, 1] * 20)))
    editor.set_target("a")
    editor.apply_edit(set_role, "flag", "event")
    editor.apply_edit(set_positive, "0")
    for edit in [(set_role, "other", "event"), (set_role, "flag", "event")]:
        editor.apply_edit(*edit)
    before = editor.dataset.plan
    editor.apply_edit(set_kind, "stars", "category")
    for plan in (before, editor.dataset.plan):
        assert (str(plan.positive), plan.roles["other"]) == ("0", "candidate")


def test_forcing_over_budget_is_rejected():
    editor = make_editor(make_upload(make_frame()))
    for edit in [(set_budget, 2), (set_role, "a", "always in"), (set_role, "b", "always in")]:
        editor.apply_edit(*edit)
    with pytest.raises(ValueError, match="budget must be at least 3"):
        editor.apply_edit(set_role, "c", "always in")
