"""The size curve, the size rule and the feature reports, on synthetic tables with known effects."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

from featsel_core import select_columns
from featsel_core.analysis import Analysis, Choice, choose
from featsel_core.boruta.settings import BorutaSettings
from featsel_core.export import load_run, save_run
from featsel_core.genetic.settings import GeneticSettings
from featsel_core.lessons.synthetic_data import TARGET, SyntheticDataConfig, build_table
from featsel_core.recommendation.feature_messages import describe_trend
from featsel_core.table import propose_plan
from featsel_core.table.in_memory import as_table
from featsel_core.workers import Workers

FAST_OPTIONS = {
    "genetic": GeneticSettings(generations=30),
    "boruta": BorutaSettings(trials=20),
    "progress": False,
}


def make_normal_frame(names, rows, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, len(names))), columns=names)


@cache
def run_on_known_effects():
    """Select among increasing, quadratic, decreasing, XOR and categorical effects, a copy and noise."""
    X = make_normal_frame(["rise", "bowl", "fall", "left", "right", "n1", "n2", "e", "c"], 1200)
    X["plan"] = np.where(X.pop("c") > 0, "plus", "basic")
    y = (
        3 * X.rise
        + 1.6 * X.bowl**2
        - 1.7 * X.fall
        + 1.5 * np.sign(X.left * X.right)
        + 1.9 * (X.plan == "plus")
    )
    table = as_table(
        X.assign(y=y + 0.5 * X.pop("e"), twin=np.exp(X.rise / 2)).drop(columns="e", errors="ignore")
    )
    run = select_columns(table, "y", **FAST_OPTIONS)
    return table, run, {row.name: row for row in run.verdict.columns}


def test_importance_order_and_directions_match_true_effects():
    _, run, rows = run_on_known_effects()
    order = run.verdict.by_worth
    assert (
        order[:3] == ["rise", "bowl", "fall"]
        and set(order[3:5]) == {"left", "right"}
        and order[5:] == ["plan"]
    )
    assert all(rows[name].worth.low > 0 for name in order)
    directions = {name: rows[name].trend.direction for name in order}
    assert directions == {
        "rise": "up",
        "bowl": "mixed",
        "fall": "down",
        "left": "mixed",
        "right": "mixed",
        "plan": None,
    }
    assert [rows[name].trend.interacts_with for name in ("left", "right", "bowl")] == ["right", "left", None]
    sentences = {name: describe_trend(rows[name], run.source.plan) for name in order}
    assert "lowest" in sentences["bowl"] and "falls" in sentences["fall"] and "is “plus”" in sentences["plan"]


def test_redundant_feature_is_relevant_but_not_selected():
    _, run, rows = run_on_known_effects()
    assert set(run.verdict.relevant) == {*run.selected, "twin"}
    assert rows["twin"].reason == "Relevant, but “rise” carries the same information."
    assert ("rise", "twin") in run.verdict.redundant_groups


def test_redundant_selected_features_share_importance():
    table, run, rows = run_on_known_effects()
    both = choose(run, table, Choice(columns=[*run.selected, "twin"])).verdict
    redundant = next(row for row in both.columns if row.name == "twin")
    assert redundant.dropped_with == ("rise",)
    assert redundant.group_worth.score == pytest.approx(rows["rise"].worth.score, abs=0.03)
    assert abs(redundant.worth.score) < 0.02


def test_choose_selects_curve_point_by_tolerance_or_size():
    table, run, _ = run_on_known_effects()
    check, size_curve = run.verdict.check, run.verdict.ladder
    by_tolerance = choose(run, table, Choice(tolerance=0.3)).verdict
    first = next(point for point in size_curve if check.all_columns_score - point.estimate.score <= 0.3)
    assert list(by_tolerance.selected) == by_tolerance.names_of(first)
    by_size = choose(run, table, Choice(size=2)).verdict
    assert (by_size.selected, by_size.outcome, by_size.is_held_out) == (("rise", "bowl"), "by hand", True)
    assert choose(run, table, Choice(columns=by_size.selected)).verdict.check.score == by_size.check.score
    fall = next(row for row in by_size.columns if row.name == "fall")
    assert fall.gain.low > 0 and "better" in fall.reason


def test_manual_selection_is_scored_and_marked_not_held_out():
    table, run, _ = run_on_known_effects()
    manual = choose(run, table, Choice(columns=["fall", "n1"])).verdict
    assert not manual.is_held_out and manual.headline.startswith("Chosen by hand")
    assert manual.check.score == pytest.approx(1.7**2 / 20.4, abs=0.05)


def test_recommended_point_is_restored_by_size_or_columns():
    table, run, _ = run_on_known_effects()
    for choice in (Choice(size=len(run.selected)), Choice(columns=run.selected)):
        restored = choose(run, table, choice).verdict
        assert (restored.outcome, restored.headline) == ("recommended", run.verdict.headline)


def test_gain_of_quadratic_feature_matches_its_variance():
    table, run, _ = run_on_known_effects()
    rows = {row.name: row for row in choose(run, table, Choice(columns=["rise", "fall"])).verdict.columns}
    # The effect explains a quarter of the variance, and trees approximate the tails of a square coarsely.
    assert rows["bowl"].gain.score == pytest.approx(2 * 1.6**2 / 20.4, rel=0.3)


def test_frequency_and_baselines_belong_to_recommended_size():
    _, run, rows = run_on_known_effects()
    point = run.verdict.selected_point
    for index, row in enumerate(rows.values()):
        assert row.frequency == np.mean([subset >> index & 1 for subset in point.fold_subsets])
    assert [baseline.key for baseline in run.verdict.baselines] == ["rfe", "lasso", "mrmr", "univariate"]
    assert {len(baseline.selected) for baseline in run.verdict.baselines} == {len(run.selected)}
    # A linear ranking sees neither the XOR pair nor the quadratic effect.
    assert run.verdict.baselines[-1].advantage.score < -0.05


def test_min_features_binds_recommendation():
    X = make_normal_frame(list("abcdefghi"), 260)
    options = FAST_OPTIONS | {"genetic": GeneticSettings(generations=4, min_features=7)}
    selected = select_columns(
        X.assign(y=X.a + 0.1 * X.pop("i")).drop(columns="i", errors="ignore"), "y", **options
    ).selected
    assert len(selected) == 7 and "a" in selected


def test_size_counts_features_under_costs():
    X = make_normal_frame(list("abcde"), 260)
    costs = dict.fromkeys("abcde", 10)
    run = select_columns(X.assign(y=3 * X.a + 2 * X.b + X.c), "y", size=2, costs=costs, **FAST_OPTIONS)
    assert run.selected == ["a", "b"] and run.verdict.is_held_out


def test_classic_size_curve_starts_with_best_single_feature():
    X = make_normal_frame(list("abcdefghijkl"), 260)
    genetic = GeneticSettings(strategy="classic", generations=8)
    run = select_columns(X.assign(y=3 * X.k + X.a + X.b), "y", genetic=genetic, boruta=None, size=1)
    assert run.selected == ["k"] and run.verdict.check.score == pytest.approx(run.verdict.list_score)


def test_run_with_unequal_fold_counts_reopens():
    X = make_normal_frame(list("abe"), 160)
    site = np.arange(160) // 20
    table = as_table(X[["a", "b"]].assign(site=site, y=(X.a + 2 * X.e > 0) & (site > 0)))
    for seed in range(3):
        run = select_columns(table, "y", group="site", seed=seed, **FAST_OPTIONS)
        assert load_run(save_run(run)).selected == run.selected


def test_default_run_recovers_true_features_of_lesson_five():
    selected = select_columns(build_table(SyntheticDataConfig()), TARGET, progress=False).selected
    assert sorted(name.partition(" copy")[0] for name in selected) == [
        "signal 1",
        "signal 2",
        "xor 1a",
        "xor 1b",
    ]


def test_recommendation_is_empty_without_signal():
    recommendation = select_columns(
        make_normal_frame(list("abcdef"), 260).assign(y=np.random.default_rng(3).integers(2, size=260)),
        "y",
        **FAST_OPTIONS,
    ).verdict
    assert (
        recommendation.headline.startswith("No signal found")
        and recommendation.selected == recommendation.relevant == ()
    )


def test_headline_reports_suspected_leak_and_score_without_it():
    X = make_normal_frame(["a", "b", "e"], 300)
    y = X.a + X.pop("e") > 0
    recommendation = select_columns(X.assign(refund=y + 0.1 * X.b, y=y), "y", **FAST_OPTIONS).verdict
    assert (
        recommendation.suspected_leaks == ("refund",)
        and "“refund” may leak the target" in recommendation.headline
    )
    assert recommendation.score_without_leaks == pytest.approx(5 / 6, abs=0.06)
    assert f"{recommendation.score_without_leaks:.3f}" in recommendation.headline


def test_dummy_score_uses_forced_features():
    X = make_normal_frame(["age", "gene", "n", "e"], 300)
    recommendation = select_columns(
        X.assign(y=X.age + X.gene + 0.1 * X.e).drop(columns="e"), "y", always="age", **FAST_OPTIONS
    ).verdict
    assert (
        recommendation.selected == ("age", "gene") and "only the forced features" in recommendation.headline
    )
    assert recommendation.check.dummy_score == pytest.approx(0.5, abs=0.1)


def test_recommendation_respects_max_features():
    X = make_normal_frame(list("abcde"), 260)
    options = FAST_OPTIONS | {"genetic": GeneticSettings(generations=4, max_features=2)}
    recommendation = select_columns(X.assign(y=X.sum(axis=1)), "y", **options).verdict
    assert len(recommendation.selected) == 2 and "better than any set within your limit" in " ".join(
        recommendation.explanation
    )


def test_preliminary_recommendation_is_marked_unvalidated():
    X = make_normal_frame(list("abcd"), 260)
    table = as_table(X.assign(y=X.a > X.b))
    analysis = Analysis(table, propose_plan(table, "y"), genetic=FAST_OPTIONS["genetic"])
    at_start = {step.stage: analysis.result().verdict for step in analysis.run(Workers()) if not step.done}
    assert at_start["genetic"] is None and at_start["check"].selected == ("a", "b")
    assert at_start["check"].headline.startswith("Not validated")
    assert analysis.result().verdict.headline.startswith("Use")
