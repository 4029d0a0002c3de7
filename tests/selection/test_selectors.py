"""Contract tests for both selectors."""

import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from featsel_core import BorutaSelector, GeneticSelector, InputError
from featsel_core.dataset.building import build_dataset
from featsel_core.dataset.target import build_target
from tests.datasets import make_linear_data, make_mixed_data

SELECTORS = [GeneticSelector(generations=5, random_state=0), BorutaSelector(trials=20, random_state=0)]
WEIGHT_EQUIVALENCE = {
    f"check_sample_weight_equivalence_on_{kind}_data": "Folds are drawn by row."
    for kind in ("dense", "sparse")
}


@pytest.fixture(params=SELECTORS, ids=["genetic", "boruta"])
def selector(request):
    return clone(request.param)


def get_history_values(fitted):
    return [getattr(step, "scores", None) or step.importances.tolist() for step in fitted.history_]


@parametrize_with_checks(
    SELECTORS,
    expected_failed_checks=lambda estimator: (
        WEIGHT_EQUIVALENCE if isinstance(estimator, GeneticSelector) else {}
    ),
    xfail_strict=True,
)
def test_selector_passes_sklearn_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", ["two", "many", "number"])
def test_selector_finds_relevant_features(selector, kind):
    support = selector.fit(*make_linear_data(kind)).support_
    assert support[:2].all()
    assert support[2:].sum() <= 2


def test_selector_selects_original_columns_of_mixed_frame(selector):
    X, y = make_mixed_data()
    y[:7], y[7] = None, " "
    reduced = selector.fit(X, y).transform(X)
    assert list(reduced)[:3] == ["plan", "spend", "note"]
    assert reduced.shape[1] <= 4
    pd.testing.assert_frame_equal(reduced, X[selector.get_feature_names_out()])
    assert selector.n_blank_targets_ == 8


def test_selector_works_in_pipeline_and_grid_search(selector):
    pipeline = make_pipeline(selector, LogisticRegression())
    grid = {f"{pipeline.steps[0][0]}__random_state": [0, 1]}
    assert (
        GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(*make_linear_data("two")).best_score_
        > 0.85
    )


def test_selector_is_deterministic_under_concurrency(selector):
    X, y = make_mixed_data()
    single_threaded = get_history_values(clone(selector).set_params(n_jobs=1).fit(X, y))
    with ThreadPoolExecutor(4) as pool:
        assert (
            list(pool.map(lambda _: get_history_values(clone(selector).fit(X, y)), range(4)))
            == [single_threaded] * 4
        )
    assert get_history_values(selector.set_params(random_state=1).fit(X, y)) != single_threaded


@pytest.mark.parametrize("estimator", [None, ExtraTreesClassifier(2)])
def test_selector_preserves_global_random_state(selector, estimator):
    def get_global_state():
        return random.getstate(), repr(np.random.get_state())  # noqa: NPY002

    before = get_global_state()
    selector.set_params(estimator=estimator, random_state=None).fit(*make_linear_data("two", 40, 3))
    assert get_global_state() == before


@pytest.mark.parametrize("model", ["lightgbm", "xgboost"])
@pytest.mark.parametrize("kind", ["many", "number"])
def test_selector_accepts_boosting_model_names(selector, model, kind):
    X, y = make_linear_data(kind, 150, 3)
    fast_params = {"cv": 2} if isinstance(selector, GeneticSelector) else {"n_trees": 15, "trials": 12}
    assert selector.set_params(estimator=model, **fast_params).fit(X, y).support_[:2].all()


X, Y = make_linear_data("two", 50, 3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((X[:0], Y[:0]), "no rows"),
        ((X[:, :0], Y), "at least one candidate"),
        ((X, np.ones(50)), "only one value"),
        ((X, [None] * 50), "blank in every row"),
        ((X, Y[:10]), "y must have one value for each of the 50 rows, got 10"),
        ((np.where(X[4, 1] == X, np.inf, X), Y), "'x1' holds an infinite value in row 5"),
        ((X, np.r_[-np.inf, X[1:, 0]]), "target holds infinite"),
        ((X, Y, None, -np.ones(50)), "weight in row 1"),
        ((X, Y, np.zeros(50)), "group"),
    ],
)
def test_selector_rejects_invalid_data(selector, arguments, message):
    with pytest.raises(InputError, match=message):
        selector.fit(*arguments)


@pytest.mark.parametrize(
    ("invalid_selector", "message"),
    [
        (GeneticSelector(n=10, k=10), r"k must be smaller than n \(10\), got 10"),
        (GeneticSelector(p=1.5), "p must be a probability"),
        (GeneticSelector(q=float("nan")), "q must be a probability"),
        (GeneticSelector(cv=25), "class '1' has only .* too few for 25 folds"),
        (GeneticSelector(scoring="speed"), "scoring must be a classification metric, got 'speed'"),
        (GeneticSelector(always=["nope"]), "no candidate column 'nope'"),
        (GeneticSelector(always=[0, 1], max_features=1), "number of forced features, 2, got 1"),
        (GeneticSelector(positive_class="yes"), "not in the target"),
        (BorutaSelector(alpha=0.7), "alpha must be"),
        (BorutaSelector(cut_points=(30, 20)), "cut_points must be two increasing hit counts"),
        (BorutaSelector("knn"), "must be one of forest"),
    ],
)
def test_selector_rejects_invalid_parameters(invalid_selector, message):
    with pytest.raises(InputError, match=message):
        invalid_selector.fit(X, Y)


@pytest.mark.parametrize(
    ("y", "task"),
    [
        (np.arange(400) % 20, "classification"),
        (np.r_[[0] * 50, [1] * 48, 2, 2], "classification"),
        (np.tile([1.0, 2.5], 5), "classification"),
        ([30, 44, 60, 68, 80], "regression"),
        (np.repeat(range(1, 8), [2100, 2800, 360, 27, 95, 170, 200]), "classification"),
        (np.repeat(range(3, 10), [20, 160, 1450, 2200, 880, 175, 5]), "regression"),
        (np.random.default_rng(0).poisson(4, 1000), "regression"),
        (np.random.default_rng(0).integers(18, 65, 1000), "regression"),
    ],
)
def test_build_target_infers_task(y, task):
    assert build_target(y).task == task


def test_build_dataset_groups_duplicates_but_not_coincidental_matches():
    groups = build_dataset(np.r_[X, X[:10]], np.r_[Y, Y[:10]]).groups
    assert (groups[:10] == groups[50:]).all()
    assert len(set(groups)) == 50
    assert build_dataset(X > 0, Y).groups is None
