"""The page, the terminal, the JSON, the report and the notebook display report the same run alike."""

import html
import re

import numpy as np
import pandas as pd
import pytest

from featsel_core import select_columns
from featsel_core.analysis import Choice, choose
from featsel_core.cli.results import print_run
from featsel_core.export import html_report
from featsel_core.metrics.registry import format_difference
from featsel_core.reporting.json_output import serialize_run
from featsel_core.reporting.summary import RunSummary
from tests.export.runs import get_default_run
from tests.pages.test_verdict_page import get_feature_rows, open_run_file, open_tab

BASELINE_LABELS = {
    "all_columns_score": "All features",
    "top_columns_score": "Univariate F-test",
    "lasso_score": "Lasso",
    "dummy_score": "Dummy baseline",
}


def extract_text(markup):
    visible = re.sub(r"<(script|style).*?</\1>", "", markup, flags=re.S)
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", visible)).split())


@pytest.mark.parametrize("choice", [Choice(), Choice(columns=("a", "c"))], ids=["recommended", "manual"])
def test_all_renderers_agree_with_run(choice, capsys, monkeypatch):
    table, run = get_default_run()
    run = choose(run, table, choice)
    recommendation, validation = run.verdict, run.verdict.check
    monkeypatch.setenv("COLUMNS", "300")
    print_run(run, show_all=True)
    terminal = " ".join(capsys.readouterr().out.split())
    driver = open_run_file(run)
    page = " ".join(open_tab(driver, "Score by number of features").text.split())
    report = extract_text(html_report(run))
    notebook = extract_text(html.unescape(re.search(r'srcdoc="([^"]*)"', run._repr_html_())[1]))
    output = serialize_run(table, run, False, None)

    assert (output["headline"], output["selected"]) == (recommendation.headline, recommendation.selected)
    title = "Chosen by hand" if choice.columns else r"Minimal set \(enough to predict\)"
    for text in (terminal, page, report, notebook):
        assert recommendation.headline in text
        assert re.search(title + r"\W*" + r"\W*".join(recommendation.by_worth), text)

    assert output["held_out"]["interval"] == validation.interval
    assert [row["score"] for row in output["ladder"]] == [
        point.estimate.score for point in recommendation.ladder
    ]
    for text in (terminal, page, report):
        assert "95% interval {:.3f} to {:.3f}".format(*validation.interval) in text
        assert all(sentence in text for sentence in recommendation.explanation)
        for point in recommendation.ladder:
            assert re.search(rf"{point.size} features? *{point.estimate.score:.3f}", text)
        assert f"{recommendation.size_rule.metric.label} at least" in text
        assert all(curve.label in text for curve in recommendation.baselines)
        assert ("the list's score" if choice.columns else "the procedure's score") in text
        for key, label in BASELINE_LABELS.items():
            score = getattr(validation, key)
            assert output["held_out"][key] == pytest.approx(score, nan_ok=True)
            assert f"{score}" == "nan" or re.search(rf"{label}\D*{score:.3f}", text)

    page_rows = {row["name"]: row for row in get_feature_rows(driver)}
    for feature, values in zip(recommendation.columns, output["columns"], strict=True):
        assert values["reason"] == feature.reason and page_rows[feature.name].items() >= values.items()
        cells = f"yes {format_difference(feature.worth.score)}" if feature.recommended else "no"
        for text in (terminal, report):
            assert re.search(rf"\b{feature.name} (✓ )?{cells}", text) and feature.reason in text


def test_fdr_is_reported_when_it_selects_the_recommended_features():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(200, 4))).add_prefix("x")
    frame["y"] = frame.x0 + frame.x1 + 0.5 * rng.normal(size=200)
    values = RunSummary(select_columns(frame, "y", fdr=0.001, boruta=None, progress=False)).values
    assert (values["outcome"], values["fdr"], set(values["selected"])) == ("recommended", 0.001, {"x0", "x1"})
