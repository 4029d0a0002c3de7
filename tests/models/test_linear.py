import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_diabetes, load_wine
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from featsel_core.dataset.building import build_dataset
from featsel_core.dataset.subsets import pack_mask
from featsel_core.dataset.target import Target
from featsel_core.errors import StoppedError
from featsel_core.genetic.fitness import create_scorer
from featsel_core.genetic.settings import GeneticSettings
from featsel_core.metrics.registry import METRICS
from featsel_core.metrics.scoring import score_predictions
from featsel_core.models.linear import LinearModel
from featsel_core.models.preprocessing.design import make_fold
from featsel_core.workers import Workers
from tests.datasets import load_wdbc, make_linear_data, make_mixed_data

COMMON_SCORERS = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced_accuracy",
    "log_loss": "neg_log_loss",
}
COMMON_SCORERS["brier_skill"] = "d2_brier_score"
BINARY_SCORERS = COMMON_SCORERS | {
    name: name for name in ("f1", "recall", "precision", "roc_auc", "average_precision")
}
MULTICLASS_SCORERS = COMMON_SCORERS | {name: f"{name}_macro" for name in ("f1", "recall", "precision")}
MULTICLASS_SCORERS |= {
    "roc_auc": "roc_auc_ovr",
    "average_precision": metrics.make_scorer(
        metrics.average_precision_score, response_method="predict_proba"
    ),
}
REGRESSION_SCORERS = {"r2": "r2", "mae": "neg_mean_absolute_error", "rmse": "neg_root_mean_squared_error"}
DATASETS = {"two": load_wdbc(), "many": load_wine(return_X_y=True), "number": load_diabetes(return_X_y=True)}
CASES = [
    (k, *pair)
    for k, pairs in (("two", BINARY_SCORERS), ("many", MULTICLASS_SCORERS), ("number", REGRESSION_SCORERS))
    for pair in pairs.items()
]


def make_reference_model(kind, **options):
    return Ridge() if kind == "number" else LogisticRegression(solver="newton-cg", tol=1e-10, **options)


def make_splitter(kind):
    return KFold(5) if kind == "number" else StratifiedKFold(5)


def score_masks(X, y, masks, sample_weight=None, **overrides):
    fitness = create_scorer(
        build_dataset(X, y, sample_weight=sample_weight),
        GeneticSettings(**{"model": "linear", "strategy": "classic"} | overrides),
        Workers(),
    )
    return fitness.score([pack_mask(mask) for mask in masks])


def test_cases_cover_every_metric():
    assert {metric for _, metric, _ in CASES} == {
        key for key, metric in METRICS.items() if metric.task != "survival"
    }


@pytest.mark.parametrize(("kind", "metric", "scorer"), CASES)
def test_linear_scores_match_converged_pipeline(kind, metric, scorer):
    X, y = map(np.asarray, DATASETS[kind])
    masks = np.random.default_rng(len(metric)).random((3, X.shape[1])) < np.array([[0.3], [0.5], [0.9]])
    model = make_pipeline(StandardScaler(), make_reference_model(kind))
    expected = [
        cross_val_score(model, X[:, mask], y, cv=make_splitter(kind), scoring=scorer).mean() for mask in masks
    ]
    actual = METRICS[metric].sign * score_masks(X, y, masks, scoring=metric, cv=make_splitter(kind))
    assert actual == pytest.approx(expected, rel=1e-5, abs=1e-5)


def test_linear_accuracy_on_wdbc_matches_reference():
    assert score_masks(*load_wdbc(), [np.ones(30, bool)], cv=StratifiedKFold(5))[0] == pytest.approx(
        0.9714, abs=5e-5
    )


@pytest.mark.parametrize("kind", ["two", "many", "number"])
def test_linear_model_fits_more_features_than_rows(kind):
    X, y = make_linear_data(kind, rows=60, columns=1500)
    metric, scorer = ("r2", "r2") if kind == "number" else ("log_loss", "neg_log_loss")
    expected = cross_val_score(
        make_pipeline(StandardScaler(), make_reference_model(kind)),
        X,
        y,
        cv=make_splitter(kind),
        scoring=scorer,
    )
    actual = score_masks(X, y, [np.ones(1500, bool)], scoring=metric, cv=make_splitter(kind))[0]
    assert METRICS[metric].sign * actual == pytest.approx(expected.mean(), abs=1e-3)


@pytest.mark.parametrize("columns", [8, 70])
def test_multiclass_fit_converges_without_warm_start(monkeypatch, columns):
    monkeypatch.setattr("featsel_core.models.linear.MAX_HESSIAN_PRODUCTS", 0)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, columns)) + 3 * rng.normal(size=(3000, 1))
    y = (X[:, :6] + [2, 0, 1, 0, 0, -1] + rng.normal(size=(3000, 6))).argmax(axis=1)
    cv = StratifiedKFold(2)
    model = make_pipeline(StandardScaler(), make_reference_model("many"))
    expected = cross_val_score(model, X, y, cv=cv, scoring="neg_log_loss").mean()
    assert -score_masks(X, y, [np.ones(columns, bool)], scoring="log_loss", cv=cv)[0] == pytest.approx(
        expected, 1e-4
    )


def test_stop_interrupts_fit_and_discards_result():
    X, y = make_linear_data("two", rows=60, columns=1500)
    workers, mask = Workers(), np.ones((1, 1500), bool)
    model = LinearModel(make_fold(build_dataset(X, y), np.arange(50), np.arange(50, 60), False, 0), workers)
    assert np.ptp(model.predict(mask)) > 0.1
    workers.stop.flag[0] = True
    assert np.ptp(model.predict(mask)) == 0
    workers.stop.set()
    with pytest.raises(StoppedError):
        model.predict(mask)


def test_encoding_and_imputation_are_fitted_per_fold():
    X, y = make_mixed_data()
    X, y = X[["plan", "spend", "note"]], y == "left"
    numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    encoder = make_column_transformer((OneHotEncoder(), ["plan"]), (numbers, ["spend", "note"]))
    expected = cross_val_score(
        make_pipeline(encoder, make_reference_model("two")), X, y, scoring="neg_log_loss"
    ).mean()
    assert -score_masks(X, y, [np.ones(3, bool)], scoring="log_loss", cv=make_splitter("two"))[
        0
    ] == pytest.approx(expected, 1e-4)


@pytest.mark.parametrize("model", ["linear", "knn", "forest"])
def test_target_encoding_does_not_leak(model):
    rng = np.random.default_rng(0)
    codes, mask = rng.integers(300, size=1500), [np.ones(1, bool)]
    X = codes.astype(str)[:, None]
    assert score_masks(X, rng.integers(2, size=1500), mask, scoring="roc_auc", model=model)[0] < 0.56
    assert score_masks(X, rng.integers(2, size=300)[codes], mask, scoring="roc_auc", model=model)[0] > 0.9


def test_rare_class_gets_balanced_weights():
    X, value = make_linear_data("number", rows=1000)
    y = (value + np.random.default_rng(1).normal(size=1000) > 2.8).astype(int)
    model = make_pipeline(StandardScaler(), make_reference_model("two", class_weight="balanced"))
    expected = cross_val_score(model, X, y, scoring="recall").mean()
    assert score_masks(X, y, [np.ones(10, bool)], scoring="recall", cv=make_splitter("two"))[
        0
    ] == pytest.approx(expected)


def test_sample_weights_apply_to_fit_and_score():
    X, y = make_linear_data("number")
    weights = np.random.default_rng(1).exponential(size=300)
    weights /= weights.mean()
    train, test = np.arange(200), np.arange(200, 300)
    scaled = StandardScaler().fit(X[train]).transform(X)
    predicted = Ridge().fit(scaled[train], y[train], weights[train]).predict(scaled[test])
    expected = metrics.r2_score(y[test], predicted, sample_weight=weights[test])
    assert score_masks(X, y, [np.ones(10, bool)], weights, cv=[(train, test)])[0] == pytest.approx(expected)


@pytest.mark.parametrize("kind", ["two", "many", "number"])
def test_neighbors_match_sklearn(kind):
    X, y = make_linear_data(kind)
    masks = np.arange(10) < np.array([[2], [5], [10]])
    model, metric = (
        (KNeighborsRegressor(), "r2") if kind == "number" else (KNeighborsClassifier(), "accuracy")
    )
    pipeline = make_pipeline(StandardScaler(), model)
    expected = [
        cross_val_score(pipeline, X[:, mask], y, cv=make_splitter(kind), scoring=metric).mean()
        for mask in masks
    ]
    assert score_masks(X, y, masks, model="knn", scoring=metric, cv=make_splitter(kind)) == pytest.approx(
        expected, abs=1e-3
    )


@pytest.mark.parametrize("model", ["linear", "knn", "forest"])
def test_scores_are_invariant_to_subset_order_and_scale(model):
    X, y = make_linear_data("many")
    masks = np.random.default_rng(0).random((12, 10)) < 0.5
    scores = score_masks(X, y, masks, model=model, scoring="log_loss")
    assert scores.tolist() == score_masks(X, y, masks[::-1], model=model, scoring="log_loss")[::-1].tolist()
    rescaled = score_masks(X * np.logspace(-150, 200, 10), y, masks, model=model, scoring="log_loss")
    assert rescaled == pytest.approx(scores, abs=1e-4)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.integers(0, 10**6), st.integers(0, 1))
def test_scores_match_sklearn_with_ties_and_weights(seed, positive):
    rng = np.random.default_rng(seed)
    y = np.r_[0, 1, rng.integers(2, size=18)]
    probabilities = rng.integers(1, 6, 20) / 6
    weights = rng.random(20) + 0.1
    target = Target("classification", y.astype(float), (0, 1), positive)
    is_positive, positive_probabilities = y == positive, probabilities if positive else 1 - probabilities
    is_predicted_positive = (probabilities > 0.5) == positive
    expected = {
        "roc_auc": metrics.roc_auc_score(is_positive, positive_probabilities, sample_weight=weights),
        "average_precision": metrics.average_precision_score(
            is_positive, positive_probabilities, sample_weight=weights
        ),
        "f1": metrics.f1_score(is_positive, is_predicted_positive, sample_weight=weights),
        "balanced_accuracy": metrics.balanced_accuracy_score(
            is_positive, is_predicted_positive, sample_weight=weights
        ),
    }
    actual = {key: score_predictions(key, probabilities[None, None], target, weights)[0] for key in expected}
    assert actual == pytest.approx(expected)
