import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.base import clone
from sklearn.feature_selection import RFECV, SelectKBest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import f1_score
from sklearn.model_selection import KFold, StratifiedKFold

from featsel_core import BorutaSelector, GeneticSelector, InputError, validate
from featsel_core.dataset.building import build_dataset
from featsel_core.dataset.splits import make_splits
from featsel_core.dataset.target import build_target
from featsel_core.metrics.registry import METRICS
from featsel_core.selection.lasso import rank_by_lasso
from featsel_core.selection.rankings import LinearRanker
from featsel_core.validation.evaluator import tune_f1_threshold
from featsel_core.validation.statistics import compute_stability, estimate_score
from tests.datasets import make_grouped_data, make_linear_data

GENETIC, BORUTA = GeneticSelector(generations=8, random_state=0), BorutaSelector(trials=20, random_state=0)
BOTH_SELECTORS = pytest.mark.parametrize("selector", [GENETIC, BORUTA], ids=["genetic", "boruta"])


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.integers(0, 10**6), st.booleans(), st.booleans())
def test_splits_respect_groups_and_time(seed, has_groups, has_times):
    rng = np.random.default_rng(seed)
    groups, times = rng.integers(40, size=300), rng.integers(50, size=300)
    metadata = {"groups": groups if has_groups else None, "times": times if has_times else None}
    splits = make_splits(build_dataset(*make_linear_data("two", seed=seed), **metadata), 5, seed)
    test_rows = np.concatenate([test for _, test in splits])
    assert len(set(test_rows)) == len(test_rows)
    assert has_times or len(test_rows) == 300
    for train, test in splits:
        assert not set(train) & set(test)
        assert not (has_groups and set(groups[train]) & set(groups[test]))
        assert not has_times or times[train].max() < times[test].min()


@BOTH_SELECTORS
@pytest.mark.parametrize("kind", ["two", "many", "number"])
def test_validate_detects_synthetic_signal(selector, kind):
    result = validate(selector, *make_linear_data(kind), repeats=1)
    assert result.has_signal
    assert result.interval[1] > result.score > result.interval[0] > result.dummy_score
    assert result.frequency[:2].tolist() == [1, 1]
    assert min(result.top_columns_score, result.lasso_score) > result.score - 0.06
    assert not hasattr(selector, "support_")


def test_validate_is_unbiased_when_search_overfits_noise():
    rng = np.random.default_rng(0)
    selector = clone(GENETIC).set_params(
        estimator="linear", scoring="accuracy", max_features=10, init="ranked"
    )
    tables = [(rng.normal(size=(60, 400)), np.arange(60) % 2) for _ in range(6)]
    results = [validate(selector, *table, repeats=1) for table in tables]
    assert clone(selector).fit(*tables[0]).best_score_ > 0.8
    assert np.mean([result.score for result in results]) == pytest.approx(0.5, abs=0.07)
    assert sum(result.has_signal for result in results) <= 1


def test_validate_prevents_leakage_from_groups_and_duplicates():
    X, y, groups = make_grouped_data(0, count=60, visits=5, effect=0)
    selector = clone(GENETIC).set_params(estimator="knn", scoring="accuracy", generations=2)
    assert not validate(selector, X, y, groups, repeats=1, estimator="knn").has_signal
    assert not validate(selector, X[:, :-1], y, repeats=1, estimator="knn").has_signal


@pytest.mark.parametrize(
    ("metric", "expected"), [("f1", 0.4), ("accuracy", 0.75), ("roc_auc", 0.5), ("log_loss", 0.5623)]
)
def test_dummy_score_is_optimal_for_metric(metric, expected):
    X, y = make_linear_data("two", 200, 2)[0], np.random.default_rng(0).permutation(200) % 4 == 0
    assert validate(SelectKBest(k=1), X, y, scoring=metric, repeats=1).dummy_score == pytest.approx(
        expected, abs=1e-4
    )


@pytest.mark.parametrize("strategy", ["elitist", "classic"])
def test_held_out_curve_uses_search_metric(strategy):
    X = np.random.default_rng(0).normal(size=(600, 3))
    y = X[:, 0] + np.random.default_rng(1).normal(size=600) > 0
    selector = GeneticSelector(strategy=strategy, generations=3, random_state=0)
    result = validate(selector, X, y, repeats=1)
    assert result.curve[-1] == pytest.approx(selector.fit(X, y).chosen_score_, abs=0.04)
    assert result.score > result.curve[-1] + 0.04


def test_validate_uses_explicit_splits_and_is_independent_of_n_jobs():
    X, y = make_linear_data("number", 100, 3)
    selector = GeneticSelector(Ridge(), cv=list(KFold(3).split(X)), random_state=0)
    result = validate(selector, X, y, estimator=Ridge())
    assert result.fold_scores == validate(selector.set_params(n_jobs=1), X, y, estimator=Ridge()).fold_scores
    all_feature_scores = [
        Ridge().fit(X[train], y[train]).score(X[test], y[test]) for train, test in selector.cv
    ]
    assert result.all_columns_score == pytest.approx(np.mean(all_feature_scores))
    assert result.curve[-1] == pytest.approx(result.score)


def test_validate_rejects_five_rows():
    with pytest.raises(InputError, match="5 rows are too few"):
        validate(BORUTA, *make_linear_data("number", 5))


def test_interval_and_stability_match_formulas():
    scores = [0.5, 0.6, 0.55, 0.52, 0.58]
    expected_interval = stats.t.interval(0.95, 4, 0.55, stats.sem(scores) * (1 + 5 / 4) ** 0.5)
    actual = estimate_score(scores, list(KFold(5).split(range(1000))), METRICS["f1"])
    assert (actual.low, actual.high) == pytest.approx(expected_interval)
    assert estimate_score([1.0] * 5, list(KFold(5).split(range(60))), METRICS["f1"]).low == pytest.approx(
        0.95
    )
    assert compute_stability(np.tile([True, False, False], (5, 1))) == 1
    assert compute_stability(np.random.default_rng(0).random((50, 200)) < 0.3) == pytest.approx(0, abs=0.01)


def test_lasso_skips_redundant_feature_that_f_test_selects():
    X, _ = make_linear_data("number")
    X[:, 2] = X[:, 0] + 0.3 * X[:, 2]
    screen = LinearRanker(build_dataset(X, 2 * X[:, 0] + X[:, 1]), 0)
    assert screen.rank_by_f_test()[:2].tolist() == [0, 2]
    assert rank_by_lasso(screen, 2)[:2].tolist() == [0, 1]


@pytest.mark.parametrize(
    "selector", [SelectKBest(k=2), RFECV(LogisticRegression(), cv=3)], ids=["best", "rfecv"]
)
def test_validate_accepts_sklearn_selectors(selector):
    X, y = make_linear_data("two", 200, 6)
    result = validate(selector, X, y, repeats=1)
    assert result.has_signal and result.frequency[:2].tolist() == [1, 1]
    assert result.by_size[1].estimate.score > result.by_size[0].estimate.score + 0.1
    with pytest.raises(InputError, match="get_support"):
        validate(LogisticRegression(), X, y)


def test_evaluator_scores_equal_subsets_equally_across_selectors():
    X, y = make_linear_data("two", 300, 4)
    results = [validate(selector, X, y, repeats=1) for selector in (GENETIC, BORUTA, SelectKBest(k=2))]
    assert (
        len({(result.model, result.all_columns_score, result.by_size[1].estimate) for result in results}) == 1
    )
    assert results[0].metric.key == "roc_auc"


def test_tuned_f1_exceeds_dummy_score_on_rare_class():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 3))
    y = 0.6 * X[:, 0] + rng.logistic(size=2000) > 1.8
    result = validate(SelectKBest(k=1), X, y, scoring="f1")
    assert result.score == pytest.approx(result.labels.f1) and result.labels.threshold < 0.3
    assert result.score > result.dummy_score + 0.03


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.integers(0, 10**6), st.integers(0, 1))
def test_tuned_threshold_maximizes_f1(seed, positive):
    rng = np.random.default_rng(seed)
    class_1_probabilities = rng.random(60).round(1) * 0.98 + 0.01
    y = (rng.random(60) < class_1_probabilities).astype(int)
    positive_probabilities = class_1_probabilities if positive else 1 - class_1_probabilities
    threshold = tune_f1_threshold(class_1_probabilities, build_target(y, positive=positive), np.ones(60))
    best = max(f1_score(y == positive, positive_probabilities >= value) for value in positive_probabilities)
    assert f1_score(y == positive, positive_probabilities >= threshold) == pytest.approx(best)


def test_validate_repeats_only_while_interval_is_wide():
    X, y = make_linear_data("two", 200, 3)
    noisy = np.random.default_rng(1).random(200) < 0.3 + 0.4 * y
    assert [validate(SelectKBest(k=2), X, labels).repeats for labels in (X[:, 0] > 0, noisy)] == [1, 3]


@settings(derandomize=True, max_examples=40, deadline=None)
@given(
    st.integers(0, 10**6), st.sampled_from(["two", "many", "number"]), st.integers(2, 5), st.integers(60, 99)
)
def test_default_splits_match_sklearn(seed, kind, folds, rows):
    X, y = make_linear_data(kind, rows, 3, seed)
    expected = (KFold if kind == "number" else StratifiedKFold)(folds, shuffle=True, random_state=seed).split(
        X, y
    )
    actual = make_splits(build_dataset(X, y, related_rows=None), folds, seed)
    assert [test.tolist() for _, test in actual] == [test.tolist() for _, test in expected]
