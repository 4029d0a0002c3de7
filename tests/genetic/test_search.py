"""The search's model, metric, folds and options."""

import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_score
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeRegressor

from featsel_core import InputError
from featsel_core.models.registry import resolve_model
from tests.datasets import load_wdbc, make_linear_data
from tests.genetic.helpers import fit_selector, list_individuals


def test_explicit_estimator_and_metric_score_subsets():
    X, y = make_linear_data("number", 90, 6)
    tree, cv = DecisionTreeRegressor(max_depth=2, random_state=0), KFold(3)
    fitted = fit_selector(X, y, tree, scoring="mae", cv=cv, n=6, k=3, generations=3)
    expected = -cross_val_score(
        tree, X[:, fitted.support_], y, cv=cv, scoring="neg_mean_absolute_error"
    ).mean()
    assert fitted.chosen_score_ == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("parameters", "expected"),
    [
        ({}, ("surrogate", "brier_skill", False)),
        ({"scoring": "f1"}, ("surrogate", "f1", True)),
        ({"cv": KFold(3)}, ("surrogate", "brier_skill", True)),
        ({"fit_params": {"groups": np.arange(300) // 3}}, ("surrogate", "brier_skill", True)),
        ({"fit_params": {"times": np.arange(300)}}, ("surrogate", "brier_skill", True)),
        ({"estimator": "blend"}, ("blend", "brier_skill", True)),
        ({"estimator": "linear", "scoring": "roc_auc"}, ("linear", "roc_auc", True)),
    ],
)
def test_result_names_model_metric_and_scoring_method(parameters, expected):
    result = fit_selector(*make_linear_data("two", columns=4), **parameters).result_
    assert (result.model, result.metric.key, result.is_cross_validated) == expected
    assert result.columns == (0, 1)


def test_linear_model_reaches_wdbc_reference_score():
    fitted = fit_selector(*load_wdbc(), "linear", scoring="f1", cv=StratifiedKFold(5))
    assert fitted.best_score_ > fitted.all_columns_score_ == pytest.approx(0.9714, abs=5e-4)


@pytest.mark.parametrize("model", ["knn", "forest"])
def test_nonlinear_models_recover_xor(model):
    X = np.random.default_rng(0).normal(size=(200, 8))
    fitted = fit_selector(X, X[:, 4] * X[:, 7] > 0, model, generations=8)
    assert fitted.get_support(indices=True).tolist() == [4, 7]


def test_selector_applies_start_max_rows_and_max_features():
    X, y = make_linear_data("two", 300, 1000)
    fitted = fit_selector(X, y, start=[7, 900], generations=5, max_features=3, q=1, max_rows=200)
    assert fitted.history_[0].population[0] == 2**7 + 2**900
    assert max(subset.bit_count() for subset in list_individuals(fitted)) == 3
    assert "of the 300 rows" in " ".join(fitted.result_.notes)


@pytest.mark.parametrize("strategy", ["classic", "elitist"])
def test_selector_handles_single_empty_and_full_selection(strategy):
    X, y = make_linear_data("number", columns=2)
    assert fit_selector(X[:, :1], y, strategy=strategy).support_.tolist() == [True]
    assert fit_selector(X, y, strategy=strategy).support_.all()
    constant_fit = fit_selector(np.ones((300, 3)), y > 0, strategy=strategy)
    assert constant_fit.transform(np.ones((4, 3))).shape == (4, 0)


def test_loss_metric_is_minimized_and_not_negated():
    fitted = fit_selector(*make_linear_data("number"), scoring="neg_mean_absolute_error", generations=10)
    assert fitted.best_score_ == pytest.approx(0.4 * np.sqrt(2 / np.pi), abs=0.04)
    assert fitted.best_score_ == min(min(generation.scores) for generation in fitted.history_)


class FailsOnWideInput(Ridge):
    def fit(self, X, y):
        if X.shape[1] > 3:
            raise ArithmeticError("too wide")
        return super().fit(X, y)


def test_failed_subsets_are_ranked_last_and_counted():
    fitted = fit_selector(*make_linear_data("number", columns=5), FailsOnWideInput(), generations=4)
    assert fitted.result_.failures > 0
    assert fitted.support_[:2].all()
    with pytest.raises(InputError, match="failed on every subset: too wide"):
        fit_selector(*make_linear_data("number"), FailsOnWideInput(), always=range(4), generations=2)


@pytest.mark.parametrize(
    ("estimator", "scoring"),
    [
        (LinearSVC(), "roc_auc"),
        (None, make_scorer(f1_score, pos_label="b")),
        (None, "matthews_corrcoef"),
        ("knn", "f1_weighted"),
    ],
)
def test_selector_accepts_custom_estimators_and_scorers(estimator, scoring):
    X, y = make_linear_data("two", columns=3)
    fitted = fit_selector(X, np.array(["a", "b"])[y], estimator, scoring=scoring)
    assert fitted.support_[:2].all()
    assert fitted.best_score_ > 0.7


@pytest.mark.parametrize(
    ("model", "is_linear"),
    [("linear", True), ("sklearn_linear", True), (Ridge(), True), (LinearSVC(), True)]
    + [(model, False) for model in ("lightgbm", "xgboost", "sklearn_forest", "knn", RandomForestRegressor())],
)
def test_is_linear_is_true_only_for_linear_models(model, is_linear):
    assert resolve_model(model).is_linear == is_linear
