from math import comb

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks import designs
from featsel_core import BorutaSelector, InputError
from featsel_core.boruta.search import BorutaSearch
from featsel_core.boruta.settings import BorutaSettings
from featsel_core.boruta.shadows import rebuild_shadow_rows
from featsel_core.boruta.thresholds import DISCARD, KEEP, compute_hit_thresholds
from featsel_core.dataset.building import build_dataset
from featsel_core.dataset.permutations import assign_clusters
from featsel_core.table import EXAMPLES, build_problem, load_example, propose_plan
from featsel_core.workers import Workers
from tests.datasets import make_grouped_data, make_linear_data


def fit_selector(X, y, *estimator, **parameters):
    return BorutaSelector(*estimator, **{"random_state": 0} | parameters).fit(X, y)


def get_selected_indices(fitted):
    return set(fitted.get_support(indices=True).tolist())


@pytest.mark.parametrize(
    ("columns", "trials", "cuts"),
    [(3, 30, (7, 23)), (10, 20, (2, 18)), (100, 99, (30, 69)), (500, 20, (0, 20))],
)
def test_hit_thresholds_match_reference_values(columns, trials, cuts):
    thresholds = compute_hit_thresholds(columns, BorutaSettings(trials=trials))
    assert (thresholds.discard_at_most[-1], thresholds.keep_at_least[-1]) == cuts


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.integers(1, 20_000), st.integers(1, 150), st.floats(1e-4, 0.49))
def test_hit_threshold_is_widest_tail_within_alpha(columns, trials, alpha):
    cut = int(compute_hit_thresholds(columns, BorutaSettings(trials=trials, alpha=alpha)).discard_at_most[-1])
    tail = sum(comb(trials, hits) for hits in range(cut + 1))
    assert tail / 2**trials <= alpha / columns * (1 + 1e-9) < (tail + comb(trials, cut + 1)) / 2**trials


def test_fit_warns_about_too_few_trials():
    with pytest.warns(UserWarning, match="at least 16 trials"):
        assert set(fit_selector(*make_linear_data("two", 40, 500), trials=15).verdicts_) == {"maybe"}


@pytest.mark.parametrize("pool", ["adaptive", "active", "fixed"])
def test_decisions_and_shadow_counts_follow_shadow_pool(pool):
    fitted = fit_selector(*make_linear_data("two", columns=40), shadow_pool=pool, trials=40)
    result = fitted.result_
    for trial in result.history:
        before = result.get_decisions(trial.number - 1)
        active = np.arange(40) if pool == "fixed" else np.flatnonzero(before != DISCARD)
        count = {"adaptive": max(25, 40 // (1 + (before == KEEP).sum())), "active": 0, "fixed": 40}[pool]
        assert trial.columns.tolist() == active.tolist()
        assert len(trial.shadow_sources) == max(5, len(active), count)
    hits = sum(
        np.bincount(t.columns[t.importances > t.shadow_importances.max()], minlength=40)
        for t in result.history
    )
    assert fitted.hits_.tolist() == hits.tolist()
    assert (fitted.support_ == (hits >= result.hit_thresholds.keep_at_least[len(result.history)])).all()
    assert get_selected_indices(fitted) >= {0, 1}
    assert fitted.stop_reason_ == ("trials" if len(result.history) == 40 else "decided")


def test_cut_points_disable_early_stopping():
    fitted = fit_selector(
        *make_linear_data("number"), trials=12, cut_points=(0, 12), include_maybe=True, always=[9]
    )
    assert [len(trial.columns) for trial in fitted.history_] == [10] * 12
    assert fitted.verdicts_.tolist() == [
        {0: "discard", 12: "keep"}.get(hits, "maybe") for hits in fitted.hits_
    ]
    assert get_selected_indices(fitted) == {*np.flatnonzero(fitted.hits_), 9}


def test_students_hit_counts_match_tutorial():
    X = pd.DataFrame(
        {"hours": [20, 30, 45, 55, 70], "cm": [182, 176, 174, 168, 181], "kg": [70, 68, 78, 61, 82]}
    )
    forest, parameters = RandomForestRegressor(max_depth=5), {"shadow_pool": "fixed", "trials": 30}
    hits = [
        fit_selector(X, [30, 44, 60, 68, 80], forest, random_state=seed, **parameters).hits_
        for seed in range(3)
    ]
    # The means over many seeds are about 23, 9 and 3. The bounds cover the sampling error of three seeds.
    hours, height, weight = np.mean(hits, axis=0)
    assert 20 <= hours <= 27
    assert 5 <= height <= 14
    assert weight <= 5


@pytest.mark.parametrize("design", designs.HARD_CASES.values(), ids=list(designs.HARD_CASES))
def test_selector_recovers_relevant_features_in_hard_designs(design):
    X, y, relevant = design(100)
    fitted = fit_selector(X, y)
    assert get_selected_indices(fitted) >= relevant
    assert len(get_selected_indices(fitted) - relevant) <= 1
    assert "code" not in fitted.get_feature_names_out()


def test_adaptive_pool_has_fewer_false_positives_than_active_pool():
    tables = [designs.make_noise(seed, 100, 300)[:2] for seed in range(5)]
    adaptive, active = (
        sum(len(get_selected_indices(fit_selector(*t, shadow_pool=pool))) for t in tables)
        for pool in ("adaptive", "active")
    )
    assert adaptive <= 1
    assert active >= 4


def test_group_constant_noise_is_not_selected():
    selections = [
        get_selected_indices(BorutaSelector(random_state=0).fit(*make_grouped_data(seed)))
        for seed in range(5)
    ]
    assert all(0 in columns for columns in selections)
    assert sum(len(columns) - 1 for columns in selections) <= 2
    assert (
        len(get_selected_indices(fit_selector(*make_grouped_data(0)[:2], trials=20, related_rows=None))) > 15
    )


def test_times_reduce_false_positives_from_serial_correlation():
    rng = np.random.default_rng(0)
    autocorrelated = pd.DataFrame(rng.normal(size=(2000, 11))).rolling(25, min_periods=1).mean().to_numpy()
    X = np.column_stack([rng.normal(size=2000), autocorrelated[:, 1:]])
    y = 0.2 * X[:, 0] + autocorrelated[:, 0]
    assert len(get_selected_indices(fit_selector(X, y, trials=30, related_rows=None))) >= 4
    support_with_times = BorutaSelector(trials=30, random_state=0).fit(X, y, times=np.arange(2000)).support_
    assert support_with_times[0]
    assert support_with_times[1:].sum() <= 1


def test_clusters_with_times_follow_groups_but_not_duplicate_rows():
    X, y = make_linear_data("two", rows=600)
    times, pairs = np.arange(600), np.arange(600) % 300
    assert (assign_clusters(build_dataset(X, y, groups=pairs, times=times)) == pairs).all()
    X[:5] = X[0]
    assert (assign_clusters(build_dataset(X, y, times=times)) == times // 12).all()


def test_sample_weight_determines_selection():
    X = np.random.default_rng(0).normal(size=(600, 6))
    first_half = np.arange(600) < 300
    y = np.where(first_half, X[:, 0], X[:, 1])
    fitted = BorutaSelector(random_state=0).fit(X, y, sample_weight=np.where(first_half, 1, 1e-4))
    assert fitted.support_[:2].tolist() == [True, False]


def compute_abs_correlations(model, X, y):
    return np.abs(np.corrcoef(X.T, y)[-1, :-1])


@pytest.mark.parametrize(
    ("kind", "estimator", "importance"),
    [
        ("number", LinearRegression(), None),
        ("many", make_pipeline(StandardScaler(), LogisticRegression()), None),
        ("number", KNeighborsRegressor(), compute_abs_correlations),
        ("number", RandomForestRegressor(10), lambda model: model.feature_importances_),
    ],
)
def test_selector_uses_coefficients_or_importance_callable(kind, estimator, importance):
    X, y = make_linear_data(kind, columns=5)
    assert get_selected_indices(
        fit_selector(X * [1e3, 1, 1e-3, 1, 1], y, estimator, importance=importance, trials=15)
    ) >= {0, 1}


@pytest.mark.parametrize(
    ("kind", "estimator"),
    [("number", KNeighborsRegressor()), ("many", HistGradientBoostingClassifier(max_iter=8)), ("two", SVC())],
)
def test_selector_falls_back_to_permutation_importance(kind, estimator):
    assert get_selected_indices(fit_selector(*make_linear_data(kind, columns=5), estimator, trials=10)) == {
        0,
        1,
    }


def test_permutation_importance_uses_held_out_rows():
    """1-NN has zero training error, so on training rows every permutation would raise the loss."""
    X, y = make_linear_data("number", columns=5)
    fitted = fit_selector(X[:, 2:], y, KNeighborsRegressor(1), trials=10, shadow_pool="fixed")
    assert 0.2 < np.mean([trial.shadow_importances < 0 for trial in fitted.history_]) < 0.8


def test_permutation_importance_rejects_too_few_rows():
    with pytest.raises(InputError, match="at least 2 held-out rows"):
        fit_selector(*make_linear_data("number", rows=4), KNeighborsRegressor(1))


def test_max_depth_none_overrides_xgboost_default():
    xgboost, depths = pytest.importorskip("xgboost"), []

    def record_depth(model):
        depths.append(max(line.count("\t") for line in model.get_booster().get_dump()[0].splitlines()))
        return model.feature_importances_

    model = xgboost.XGBRegressor(n_estimators=1, n_jobs=1, reg_lambda=0)
    fit_selector(
        *make_linear_data("number"),
        model,
        importance=record_depth,
        max_depth=None,
        trials=1,
        cut_points=(0, 1),
    )
    assert depths[0] > 6


def test_support_weak_marks_maybe_features():
    fitted = fit_selector(*make_linear_data("number"), trials=12, cut_points=(0, 12))
    assert fitted.support_weak_.tolist() == [0 < hits < 12 for hits in fitted.hits_]
    assert fitted.support_weak_.any()


def test_rebuild_shadow_rows_matches_estimator_input():
    (X, y), inputs = make_linear_data("number", 30, 5), []

    def record_input(model, X_fitted, y):
        inputs.append(X_fitted)
        return model.coef_

    fitted = fit_selector(X, y, LinearRegression(), importance=record_input, trials=10)
    trial = fitted.history_[2]
    _, permutations = rebuild_shadow_rows(fitted.build_dataset(X, y), fitted.result_.settings, trial, [3])
    assert inputs[2][:, 5 + 3].tolist() == X[permutations[0], trial.shadow_sources[3]].tolist()


def test_large_imbalanced_dataset_is_subsampled_with_note():
    X, y, relevant = designs.make_linear(0, 40_000, 8, np.ones(2), offset=-6)
    fitted = fit_selector(X, y)
    assert get_selected_indices(fitted) >= relevant
    assert fitted.result_.used_row_count == 5 * y.sum()
    assert "fresh sample" in " ".join(fitted.result_.notes)


def test_students_preset_reproduces_tutorial_decisions():
    example, table = EXAMPLES["students"], load_example("students")
    dataset = build_problem(table, propose_plan(table, example.target))
    result = BorutaSearch(dataset, BorutaSettings(**example.boruta_preset)).run_to_completion(Workers())
    assert result.verdicts == ("keep", "maybe", "discard")
