"""A property test: on seeded random tables, the summary's statements agree with its own numbers."""

import re
from functools import cache

import numpy as np
import pandas as pd
import pytest

from featsel_core import select_columns
from featsel_core.analysis import Choice, choose
from featsel_core.charts.size_curve import plot_size_curve
from featsel_core.metrics.registry import format_score
from featsel_core.reporting.summary import RunSummary
from tests.export.runs import BORUTA, GENETIC

# Seed -> (the target's scale, or None for two classes; the options of `select_columns`).
CASES = {
    0: (None, {}),
    1: (1.0, {}),
    2: (1e-4, {"metric": "rmse"}),
    3: (None, {"metric": "f1", "always": ["x5"]}),
    4: (1.0, {"costs": {"x0": 7, "x2": 3}}),
    5: (1e3, {"metric": "mae", "tolerance": 150}),
}
pytestmark = pytest.mark.parametrize("seed", CASES)


@cache
def get_case(seed):
    """Return a table with three causes, a correlated copy of one and noise, and its run."""
    (scale, options), rng = CASES[seed], np.random.default_rng(seed)
    values = rng.normal(size=(int(rng.integers(120, 220)), int(rng.integers(7, 12))))
    values[:, 3] = values[:, 0] + 0.2 * values[:, 3]
    target = values[:, :3] @ rng.uniform(0.5, 1.5, 3) + rng.normal(size=len(values))
    frame = pd.DataFrame(values).add_prefix("x")
    frame["y"] = np.where(target > 0, "yes", "no") if scale is None else scale * target
    run = select_columns(frame, "y", genetic=GENETIC, boruta=BORUTA, seed=seed, progress=False, **options)
    return frame, run


def parse_number(text):
    return float(text.replace(",", ""))


def test_recommended_point_is_leftmost_that_reaches_threshold_in_json_table_and_chart(seed):
    run = get_case(seed)[1]
    summary = RunSummary(run)
    values, curve = summary.values, summary.summarize_size_curve()
    rule, ladder = values["size_rule"], values["ladder"]
    sign = -1 if rule["metric"] in ("rmse", "mae") else 1
    reaching = [row for row in ladder if sign * (row["deciding_score"] - rule["threshold"]) >= 0]
    expected = next(row for row in reaching if row["supported"])
    assert (values["outcome"], values["selected"]) == ("recommended", expected["columns"])
    assert [row for row in ladder if row["recommended"]] == [expected]
    assert rule["recommended_size"] == expected["size"] == len(values["selected"])

    threshold = parse_number(re.search(r"at (?:least|most) (\S+)\.(?: |$)", curve.caption)[1])
    for row in curve.rows:
        is_reached = sign * (parse_number(row.scores[-1]) - threshold) >= 0
        assert row.status == "unsupported" or is_reached == (row.status != "misses threshold")
        assert (row.status == "unsupported") != row.values["supported"]

    traces = {trace["name"]: trace for trace in plot_size_curve(run.verdict)["data"]}
    assert traces["Held-out score"]["y"] == pytest.approx([row["deciding_score"] for row in ladder], 1e-6)
    assert traces["Held-out score"]["x"] == sorted(traces["Held-out score"]["x"])
    assert traces["Threshold"]["y"][0] == pytest.approx(rule["threshold"], 1e-6)
    assert traces["Recommended"]["x"] == [expected["cost"] or expected["size"]]


def test_choosing_recommended_features_restores_recommendation(seed):
    frame, run = get_case(seed)
    default = choose(run, frame, Choice()).verdict if run.verdict.choice != Choice() else run.verdict
    chosen = choose(run, frame, Choice(columns=default.selected)).verdict
    assert (chosen.outcome, chosen.headline) == ("recommended", default.headline)


def test_headline_quotes_scores_of_json(seed):
    summary = RunSummary(get_case(seed)[1])
    scores = summary.values["held_out"]
    assert scores["interval"][0] <= scores["score"] <= scores["interval"][1]
    assert all(format_score(scores[key]) in summary.headline for key in ("score", "dummy_score"))
    assert scores["score_of"] == "procedure" and "procedure's score" in summary.score_note
    assert format_score(summary.values["list_score"]) in summary.score_note


def test_baseline_is_called_better_only_if_its_interval_says_so(seed):
    values = RunSummary(get_case(seed)[1]).values
    baselines = values["baselines"]
    assert len(baselines) == 4
    for baseline in baselines:
        assert baseline["selected"] and baseline["ladder"]
        assert not baseline["clearly_better"] or baseline["advantage_interval"][0] > 0
    is_stated = any("another method did clearly better" in text for text in values["explanation"])
    assert is_stated == any(baseline["clearly_better"] for baseline in baselines)


def test_feature_statements_match_fold_subsets_and_intervals(seed):
    run = get_case(seed)[1]
    values = RunSummary(run).values
    point = run.verdict.ladder[[row["recommended"] for row in values["ladder"]].index(True)]
    for index, row in enumerate(values["columns"]):
        assert row["frequency"] == pytest.approx(np.mean([bits >> index & 1 for bits in point.fold_subsets]))
        assert row["q_value"] is None if row["always_in"] else 0 <= row["q_value"] <= 1
        assert row["always_in"] or row["relevant"] == (row["band"] == "keep")
        if match := re.search(r"Without it, the score is (\S+) (worse|better)(, which may)?", row["reason"]):
            importance = parse_number(match[1]) * (1 if match[2] == "worse" else -1)
            assert importance == pytest.approx(row["worth"], rel=0.05)
            assert bool(match[3]) == (row["worth_low"] <= 0 <= row["worth_high"])


def test_fdr_selects_features_at_or_below_target_rate(seed):
    frame, run = get_case(seed)
    summary = RunSummary(choose(run, frame, Choice(fdr=0.1)))
    assert summary.values["fdr"] == 0.1
    for row in summary.features:
        assert row.is_selected == (row.status == "forced" or float(row.q_value.lstrip("<")) <= 0.1)
