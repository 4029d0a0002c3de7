import json
import re
import runpy
import signal
import subprocess
import sys
from dataclasses import fields
from functools import reduce
from operator import getitem
from typing import get_args

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from typer.main import get_command
from typer.testing import CliRunner

from featsel_core import select_columns
from featsel_core.analysis import Analysis
from featsel_core.boruta.settings import BorutaSettings
from featsel_core.cli import app
from featsel_core.cli.options import BorutaOptions, GeneticOptions
from featsel_core.export import load_run
from featsel_core.export.tables import writers
from featsel_core.folders import APP_DIRECTORY, DATA_FOLDER
from featsel_core.genetic.settings import GeneticSettings
from featsel_core.table import read_table
from tests.cli.helpers import QUICK_BORUTA, QUICK_GENETIC, invoke_cli, invoke_expecting_error, invoke_json
from tests.export.runs import (
    BORUTA,
    GENETIC,
    UNSAFE_NAMES,
    make_classification_frame,
    make_survival_frame,
    run_analysis,
    to_comparable,
    to_csv_bytes,
)

QUICK_OPTIONS = ("--target", "y", *QUICK_GENETIC, *QUICK_BORUTA)
RELEASED_KEYS = {
    (): "selected headline explanation method held_out stopped genetic boruta rows "
    "blank_targets target task metric positive findings questions roles file "
    "stand_ins columns",
    ("held_out",): "metric score interval all_columns_score dummy_score top_columns_score "
    "lasso_score has_signal p_value stability model folds repeats standard_error",
    ("genetic",): "selected search_score best_search_score all_columns_search_score generations "
    "stop_reason notes held_out settings",
    ("genetic", "settings"): "n k p q generations strategy model scoring cv max_features start patience "
    "class_weight max_rows seed",
    ("boruta",): "selected maybe trials stop_reason notes held_out settings",
    (
        "boruta",
        "settings",
    ): "trials alpha cut_points shadow_pool model importance n_trees max_depth tree_rows "
    "thresholds include_maybe seed",
    ("file",): "name sha256 rows columns options sheets notes",
    ("file", "options"): "encoding separator decimal header_row footer_rows sheet day_first transpose",
    ("columns", 0): "name recommended band hits trials genetic_chose boruta_frequency "
    "genetic_frequency reason",
}


def test_run_defaults_match_dashboard(file, tmp_path):
    result = invoke_json("run", file, "--target", "y", "--save-run", tmp_path / "run.json")
    page = run_analysis(read_table(file), genetic=GeneticSettings(), boruta=BorutaSettings())
    assert to_comparable(load_run((tmp_path / "run.json").read_bytes()).verdict) == to_comparable(
        page.verdict
    )
    assert result["selected"] == list(page.verdict.selected)
    assert {"a", "b"} <= set(result["selected"]) & set(result["boruta"]["selected"])
    assert result["genetic"]["selected"] == list(page.genetic.selected)
    assert result["genetic"]["stop_reason"] == page.genetic.stop_reason
    assert result["held_out"]["has_signal"] and result["held_out"]["score"] == page.verdict.check.score


@pytest.mark.parametrize(
    ("options_class", "settings_class"), [(GeneticOptions, GeneticSettings), (BorutaOptions, BorutaSettings)]
)
def test_help_defaults_match_settings(options_class, settings_class):
    helps = {field.name: get_args(field.type)[1].help for field in fields(options_class)}
    stated = {
        name: output[1] for name, text in helps.items() if (output := re.search("Default: (.*).$", text))
    }
    assert len(stated) > 5
    assert stated == {
        name: str(getattr(settings_class(), re.sub("genetic_|boruta_", "", name))) for name in stated
    }


def test_run_passes_options_to_method_settings(file):
    options = (
        "--seed 3 --n 9 --k 4 --p 0.2 --q 0.3 --strategy classic --folds 3 --max-features 2 --start A "
        "--patience 5 --class-weight none --max-rows 100 --genetic-model knn --cut-points 2 9 --trees 20 "
        "--max-depth none --shadow-pool fixed --thresholds exact --include-maybe --no-check"
    )
    result = invoke_json("run", file, *QUICK_OPTIONS, *options.split())
    genetic = {"n": 9, "k": 4, "p": 0.2, "q": 0.3, "cv": 3, "start": ["a"], "class_weight": None, "seed": 3}
    boruta = {"cut_points": [2, 9], "n_trees": 20, "max_depth": None, "include_maybe": True, "seed": 3}
    assert (genetic | {"model": "knn", "max_rows": 100}).items() <= result["genetic"]["settings"].items()
    assert (boruta | {"thresholds": "exact"}).items() <= result["boruta"]["settings"].items()
    assert result["held_out"] is None


def test_run_reports_questions_and_missing_targets(file):
    frame = make_classification_frame()
    frame.loc[:9, "c"], frame.loc[20:22, "y"] = -999, None
    file.write_bytes(to_csv_bytes(frame))
    result = invoke_cli("run", file, *QUICK_OPTIONS, "--no-check", "--json")
    output = json.loads(result.stdout)
    assert (output["rows"], output["blank_targets"]) == (117, 3)
    assert [question["code"] for question in output["questions"]] == [-999]
    assert "--accept 'missing code:-999'" in result.stderr


def test_json_uses_null_for_undefined_values(file):
    file.write_bytes(to_csv_bytes(make_classification_frame("ab")))
    result = invoke_json("run", file, "--target", "y", "--method", "boruta", *QUICK_BORUTA)
    assert result["held_out"]["stability"] is None and result["genetic"] is None


def test_run_reports_no_signal_on_noise(file):
    file.write_bytes(
        to_csv_bytes(make_classification_frame().assign(y=np.random.default_rng(5).choice(["u", "v"], 120)))
    )
    result = invoke_cli("run", file, "--target", "y", "--method", "genetic", *QUICK_GENETIC)
    assert result.exit_code == 0 and "No signal found" in result.stdout


def test_output_escapes_markup_and_control_codes(file):
    file.write_bytes(to_csv_bytes(make_classification_frame(UNSAFE_NAMES)))
    for command in (("run", file, *QUICK_OPTIONS, "--no-check"), ("inspect", file)):
        text = invoke_cli(*command).stdout
        assert UNSAFE_NAMES[1] in text and "@x \\x1b[2J" in text and "\x1b" not in text
    assert "'[/b]\\x1b]0;x\\x07'" in invoke_expecting_error("run", file, "--target", "[/b]\x1b]0;x\x07")


def test_run_writes_every_export(file, tmp_path):
    flags = {"-o": "r.XLSX", "--verdicts": "v.parquet", "--report": "r.html", "--script": "s.py"}
    paths = [part for flag, name in flags.items() for part in (flag, tmp_path / name)]
    selected = invoke_json("run", file, *QUICK_OPTIONS, "--no-check", *paths)["selected"]
    pd.testing.assert_frame_equal(
        pd.read_excel(tmp_path / "r.XLSX", engine="openpyxl"), make_classification_frame()[[*selected, "y"]]
    )
    assert len(pd.read_parquet(tmp_path / "v.parquet")) == 5
    assert "table.csv" in (tmp_path / "r.html").read_text("utf-8")
    script = runpy.run_path(str(tmp_path / "s.py"))
    assert list(script["select_features"](read_table(script["FILE"])).selected) == selected


def test_json_contains_every_released_key(file):
    output = invoke_json("run", file, *QUICK_OPTIONS)
    for path, keys in RELEASED_KEYS.items():
        section = reduce(getitem, path, output)
        assert set(keys.split()) <= section.keys(), path


def test_size_option_selects_subset_with_importances_and_directions(file):
    file.write_bytes(to_csv_bytes(make_classification_frame().assign(b=lambda frame: -frame["b"])))
    output = invoke_json("run", file, *QUICK_OPTIONS, "--size", 2, "--positive", "yes")
    assert [point["columns"] for point in output["ladder"] if point["recommended"]] == [["a", "b"]]
    assert [(row["direction"], row["worth"] > 0.05) for row in output["columns"][:2]] == [
        ("up", True),
        ("down", True),
    ]


def test_cost_constraints_match_python_api(file):
    output = invoke_json("run", file, *QUICK_OPTIONS, "--together", "b,c", "--cost", "a=10", "--budget", 3)
    assert {"b", "c"} <= set(output["selected"]) and "a" not in output["selected"]
    assert all(point["cost"] <= 3 for point in output["ladder"])
    options = {"together": [["b", "c"]], "costs": {"a": 10}, "budget": 3}
    assert select_columns(file, "y", genetic=GENETIC, boruta=BORUTA, **options).selected == output["selected"]


def test_run_exports_survival_task(file, tmp_path):
    file.write_bytes(to_csv_bytes(make_survival_frame(200, seed=0)))
    (new := tmp_path / "new.csv").write_bytes(to_csv_bytes(make_survival_frame(200, seed=1)))
    flags = {
        "-o": "r.csv",
        "--verdicts": "v.csv",
        "--report": "r.html",
        "--script": "s.py",
        "--save-run": "r.json",
    }
    paths = [part for flag, name in flags.items() for part in (flag, tmp_path / name)]
    output = invoke_json("run", file, *QUICK_OPTIONS, "--event", "ended", "--predict", new, *paths)
    assert (output["task"], output["held_out"]["metric"]) == ("survival", "concordance")
    assert "a" in output["selected"] and output["predictions"]["real"]["score"] > 0.65
    assert list(pd.read_csv(tmp_path / "r.csv"))[-2:] == ["ended", "y"]
    assert load_run((tmp_path / "r.json").read_bytes()).selected == output["selected"]


def test_predict_option_scores_new_file(file, tmp_path):
    new, out = make_classification_frame(seed=1), tmp_path / "out.csv"
    (tmp_path / "new.csv").write_bytes(to_csv_bytes(new))
    arguments = ("run", file, *QUICK_OPTIONS, "--predict", tmp_path / "new.csv")
    output = invoke_json(*arguments, "--predictions", out)
    written = pd.read_csv(out)
    pd.testing.assert_frame_equal(written[list(new)], new)
    assert list(written)[-3:] == ["prediction", "probability_no", "probability_yes"]
    test_score = output["predictions"]["real"]
    assert test_score["score"] == pytest.approx(
        roc_auc_score(new["y"], written["probability_yes"]), abs=0.001
    )
    assert test_score["promised"] == output["held_out"]["score"]
    assert "has no cross-validated score" in invoke_cli(*arguments, "--no-check").stdout


def test_failed_prediction_still_writes_other_outputs(file, tmp_path):
    (tmp_path / "new.csv").write_bytes(to_csv_bytes(make_classification_frame().drop(columns="b")))
    paths = (
        "--predict",
        tmp_path / "new.csv",
        "--predictions",
        tmp_path / "out.csv",
        "-o",
        tmp_path / "r.csv",
    )
    result = invoke_cli("run", file, *QUICK_OPTIONS, "--no-check", *paths)
    assert result.exit_code == 1 and "new.csv has no column 'b'" in result.stderr
    assert (tmp_path / "r.csv").exists() and not (tmp_path / "out.csv").exists()


def test_failed_export_still_writes_other_outputs(file, tmp_path, monkeypatch):
    monkeypatch.setattr(writers, "EXCEL_ROWS", 10)
    result = invoke_cli(
        "run", file, *QUICK_OPTIONS, "--no-check", "-o", tmp_path / "r.xlsx", "--script", tmp_path / "s.py"
    )
    assert result.exit_code == 1 and "An Excel sheet holds" in result.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["s.py", "table.csv"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-o table.csv", "would overwrite the table"),
        ("--report ./folder/../table.csv", "would overwrite the table"),
        ("--script soft.py", "would overwrite the table"),
        ("--save-run hard.json", "would overwrite the table"),
        ("-o new.csv --verdicts new.csv", "would overwrite the file for --output"),
        ("-o new.txt", "must end in .csv"),
        ("-o old.csv --report absent/r.html", "Cannot write"),
        ("--report folder", "Cannot write"),
        ("--predictions new.csv", "Name their file with --predict"),
        ("--predict absent.csv", "file to predict was not read"),
        ("--predict old.csv --predictions old.csv --force", "would overwrite the file to predict"),
        ("--size 2 --tolerance 0.1", "only one of"),
        ("--cost a", "takes a column and a number"),
        ("--k 20", "must be smaller than n"),
        ("--p 2", "--p must be a probability from 0 to 1, got 2.0."),
        ("--trees many", "--trees must be an integer from 2 to 20,000, got 'many'."),
        ("--folds 1", "--folds must be an integer from 2 to 50, got 1."),
        ("--seed -1", "--seed must be an integer"),
        ("--no-check --tolerance 0.1", "--tolerance requires"),
        ("--jobs 0", "--jobs must be a thread count"),
        ("--method boruta --n 30", "does not run"),
        ("--no-check --dask tcp://127.0.0.1:1", "Drop one"),
        ("--always a --leave-out A", "two roles"),
        ("--group nothing", "no column 'nothing'"),
        ("--metric r2", "--metric must be a classification metric"),
        ("--missing-code many", "takes a number"),
        ("--missing-code a=-999", "'a' does not hold"),
        ("--encoding klingon", "--encoding must be a text encoding"),
    ],
)
def test_invalid_option_fails_before_run_and_modifies_no_file(file, monkeypatch, arguments, message):
    monkeypatch.chdir(file.parent)
    monkeypatch.setattr(Analysis, "run", None)
    file.with_name("folder").mkdir()
    file.with_name("soft.py").symlink_to(file)
    file.with_name("hard.json").hardlink_to(file)
    file.with_name("old.csv").write_text("old")

    def read_files():
        return {path: path.read_bytes() for path in file.parent.glob("*.*")}

    before = read_files()
    assert message in invoke_expecting_error("run", file, "--target", "y", *arguments.split())
    assert read_files() == before


@pytest.mark.parametrize(
    ("content", "message"), [(b"", "empty"), (b"a,y\n", "no rows"), (None, "Cannot open")]
)
def test_run_rejects_unreadable_file(file, content, message):
    file.unlink() if content is None else file.write_bytes(content)
    assert message in invoke_expecting_error("run", file, "--target", "y", "--json")


def send_interrupt_at(monkeypatch, stage, done):
    steps = Analysis.run

    def run_with_interrupt(self, workers):
        for step in steps(self, workers):
            if (step.stage, step.done) == (stage, done):
                signal.raise_signal(signal.SIGINT)
            yield step

    monkeypatch.setattr(Analysis, "run", run_with_interrupt)


@pytest.mark.parametrize(("stage", "trials"), [("boruta", 3), ("check", None)])
def test_interrupt_keeps_partial_result(file, tmp_path, monkeypatch, recwarn, stage, trials):
    handler = signal.getsignal(signal.SIGINT)

    send_interrupt_at(monkeypatch, stage, 3)
    result = invoke_cli("run", file, *QUICK_OPTIONS, "--json", "--save-run", tmp_path / "run.json")
    output = json.loads(result.stdout)
    assert (result.exit_code, output["stopped"], output["held_out"]) == (130, True, None)
    assert {"a", "b"} <= set(output["genetic"]["selected"])
    assert trials is None or len(load_run((tmp_path / "run.json").read_bytes()).boruta.history) == trials
    assert signal.getsignal(signal.SIGINT) is handler
    assert not [warning for warning in recwarn if "joblib" in warning.filename]


def test_interrupt_before_first_result_exits_130(file, monkeypatch):
    send_interrupt_at(monkeypatch, "genetic", 0)
    result = invoke_cli("run", file, *QUICK_OPTIONS, "--json")
    assert (result.exit_code, result.stdout) == (130, "")
    assert "before there was any result" in result.stderr


def test_default_run_does_not_import_scikit_learn():
    code = "import sys; from featsel_core.cli import app; "
    code += "app(['run', 'data/wine.csv', '--target', 'cultivar', '--no-check'], standalone_mode=False); "
    code += "print({'sklearn', 'scipy.stats', 'plotly'} & set(sys.modules))"
    process = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, cwd=APP_DIRECTORY)
    assert process.stdout.splitlines()[-1] == "set()"


def test_help_fits_one_screen_and_help_all_lists_every_option():
    def read_help(flag):
        return CliRunner().invoke(app, ["run", flag], env={"COLUMNS": "80"}).stdout

    common, full = read_help("--help"), read_help("--help-all")
    assert len(common.splitlines()) <= 24 and "--help-all" in common and "--folds" not in common
    options = get_command(app).commands["run"].params[1:]
    assert len(options) > 60 and all(option.opts[0] in full for option in options)


def test_fdr_selects_by_q_value_and_is_written_to_script(tmp_path):
    script_path = tmp_path / "selection.py"
    options = ("--method", "boruta", "--no-check", "--fdr", "0.05", "--script", str(script_path))
    output = invoke_json("run", str(DATA_FOLDER / "churn.csv"), "--target", "churned", *options)
    expected = [row["name"] for row in output["columns"] if row["q_value"] <= 0.05]
    assert output["selected"] == expected and 0 < len(expected) < len(output["columns"])
    assert "Choice(fdr=0.05)" in script_path.read_text(encoding="utf-8")
