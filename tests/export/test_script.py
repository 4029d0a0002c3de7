import ast
import os
import re
import runpy
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import featsel_core
from featsel_core import select_columns
from featsel_core.boruta.settings import BorutaSettings
from featsel_core.export import load_run, python_script, save_run
from featsel_core.folders import APP_DIRECTORY
from featsel_core.genetic.settings import GeneticSettings
from featsel_core.table import (
    load_example,
    propose_plan,
    read_table,
    set_kind,
    set_metric,
    set_positive,
    set_role,
)
from tests.export.runs import (
    GENETIC,
    UNSAFE_NAMES,
    get_unsafe_names_run,
    make_classification_frame,
    run_analysis,
    to_comparable,
    to_csv_bytes,
)
from tests.fixtures.make_run import get_run_file_path


def write_script(run, directory):
    path = directory / "again.py"
    path.write_text(python_script(run), encoding="utf-8")
    return str(path)


@pytest.mark.parametrize("version", [1, 2])
def test_script_of_migrated_run_lists_saved_selection_and_promises_no_search(version, tmp_path):
    run = load_run(get_run_file_path(version).read_bytes())
    script = runpy.run_path(write_script(run, tmp_path))
    assert list(script["CHOICE"].columns) == run.selected
    assert "does not repeat its search" in script["__doc__"] and "the same as" not in python_script(run)


def test_script_reproduces_selection_in_subprocess(tmp_path):
    frame = make_classification_frame(UNSAFE_NAMES)
    (tmp_path / "my 'table'.csv").write_bytes(to_csv_bytes(frame))
    run = run_analysis(read_table(tmp_path / "my 'table'.csv"))
    environment = os.environ | {"PYTHONPATH": str(Path(featsel_core.__file__).parents[1]), "PYTHONUTF8": "1"}
    process = subprocess.run(
        [sys.executable, write_script(run, tmp_path)], env=environment, capture_output=True, encoding="utf-8"
    )
    assert (process.returncode, process.stderr) == (0, "The selection is the same as in the original run.\n")
    assert ast.literal_eval(process.stdout) == list(run.verdict.selected)
    assert set(UNSAFE_NAMES[:2]) <= set(run.verdict.selected)


def test_script_preserves_read_options_and_plan(tmp_path):
    frame = make_classification_frame("abcdefg").assign(
        shop=[row % 30 for row in range(120)], size=[1, 2, 3] * 40
    )
    frame.loc[::7, "a"] = -999
    data = ("Title\n" + frame.to_csv(index=False, sep="|", decimal=",")).encode("utf-16-le")
    table = read_table(data, encoding="utf-16-le", footer_rows=9)
    plan = set_kind(table, propose_plan(table, "y"), "size", "category")
    for name, role in {"shop": "group", "c": "always in", "d": "left out"}.items():
        plan = set_role(table, plan, name, role)
    plan = set_positive(table, set_metric(table, plan, "recall"), "no")
    run = run_analysis(table, replace(plan, missing_codes={"a": (-999.0,)}), boruta=None)
    script = runpy.run_path(write_script(load_run(save_run(run)), tmp_path))
    reproduced = script["select_features"](read_table(data, **script["READ_OPTIONS"]))
    assert to_comparable(reproduced) == to_comparable(run.verdict)


@pytest.mark.parametrize("stop_at", [("genetic", 2), ("boruta", 4), ("check", 1)])
def test_script_reproduces_stopped_run(tmp_path, stop_at):
    table = read_table(to_csv_bytes(make_classification_frame([f"x{index}" for index in range(25)])))
    genetic, boruta = (
        GeneticSettings(generations=8, strategy="classic"),
        BorutaSettings(12, cut_points=(2, 3)),
    )
    run = run_analysis(table, stop_at=stop_at, genetic=genetic, boruta=boruta)
    assert not run.checks and (stop_at[0] == "check" or run.searches[stop_at[0]].stop_reason == "stopped")
    reproduced = runpy.run_path(write_script(run, tmp_path))["select_features"](table)
    assert to_comparable((reproduced.selected, reproduced.columns)) == to_comparable(
        (run.verdict.selected, run.verdict.columns)
    )


def run_script(run, directory, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [script := write_script(run, directory)])
    runpy.run_path(script, run_name="__main__")
    out, err = capsys.readouterr()
    assert err == "The selection is the same as in the original run.\n"
    return ast.literal_eval(out)


def test_script_repeats_join(tmp_path, monkeypatch, capsys):
    frame = make_classification_frame().assign(sample=[f"s{row}" for row in range(120)])
    frame.drop(columns=["b", "y"]).to_csv(tmp_path / "cells.csv", index=False)
    frame[["sample", "b", "y"]][::-1].to_csv(tmp_path / "sheet.csv", index=False, sep=";", decimal=",")
    run = run_analysis(
        read_table(tmp_path / "cells.csv", join=tmp_path / "sheet.csv"), boruta=None, check=False
    )
    assert {"a", "b"} <= set(run_script(load_run(save_run(run)), tmp_path, monkeypatch, capsys))


def test_script_finds_example_table_and_preserves_costs(tmp_path, monkeypatch, capsys):
    options = {"costs": {"proline": 9}, "budget": 3, "together": [["hue", "ash"]]}
    run = select_columns(
        load_example("wine"), "cultivar", genetic=GENETIC, boruta=None, check=False, **options
    )
    selected = run_script(run, tmp_path, monkeypatch, capsys)
    assert 0 < len(selected) <= 3 and "proline" not in selected


def test_script_imports_only_documented_names():
    manual = (APP_DIRECTORY / "docs" / "python.md").read_text(encoding="utf-8")
    for node in ast.walk(ast.parse(python_script(get_unsafe_names_run()[1]))):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("featsel_core"):
            for name in node.names:
                assert re.search(rf"from {node.module} import .*\b{name.name}\b", manual), name.name


def test_script_reports_changed_or_missing_file(tmp_path, monkeypatch, capsys):
    script = write_script(
        run_analysis(read_table(to_csv_bytes(make_classification_frame())), genetic=None, check=False),
        tmp_path,
    )
    monkeypatch.setattr(sys, "argv", [script, str(tmp_path / "other.csv")])
    with pytest.raises(SystemExit, match="Cannot open"):
        runpy.run_path(script, run_name="__main__")
    (tmp_path / "other.csv").write_bytes(to_csv_bytes(make_classification_frame("cdabe")))
    runpy.run_path(script, run_name="__main__")
    out, err = capsys.readouterr()
    assert out == "['c', 'd']\n"
    assert "differs from the original" in err and "NOT the same" in err


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.text() | st.text("'\"\\\n\r#{}%"))
def test_script_quotes_any_name_as_literal(name):
    _, run = get_unsafe_names_run()
    plan = replace(run.source.plan, positive=name, roles={name: "left out"})
    run = replace(run, source=replace(run.source, name=name, plan=plan))
    script = {}
    exec(python_script(run).encode(), script)
    assert (script["FILE"], script["ROLES"]) == (name, {name: "left out"})
