"""Test that every export reflects a manual selection."""

import io
import runpy

import pandas as pd

from featsel_core.analysis import Choice, choose, predict
from featsel_core.export import html_report, load_run, python_script, reduced_table, save_run, verdict_table
from tests.export.runs import get_default_run


def test_exports_contain_and_label_manual_selection(tmp_path):
    table, recommended = get_default_run()
    run = load_run(save_run(choose(recommended, table, Choice(columns=["D", "a"]))))
    assert (run.selected, run.verdict.outcome) == (["a", "d"], "by hand")
    assert run.verdict.check.score < recommended.verdict.check.score - 0.05

    assert reduced_table(table, run.source.plan, run.selected).startswith(b"a,d,y\r\n")
    feature_table = pd.read_csv(io.BytesIO(verdict_table(run)))
    assert feature_table["Feature"][feature_table["Chosen by hand"]].tolist() == ["a", "d"]
    assert "Chosen by hand: “a” and “d”" in html_report(run) and "then chosen by hand" in html_report(run)
    assert predict(run, table, table).columns == ("a", "d")
    (script := tmp_path / "again.py").write_text(python_script(run), encoding="utf-8")
    reproduced = runpy.run_path(str(script))["select_features"](table)
    assert (reproduced.selected, reproduced.check.score) == (("a", "d"), run.verdict.check.score)
