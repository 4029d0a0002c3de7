"""The Gram kernel and the surrogate model, against scikit-learn and NumPy."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score

from featsel_core.dataset.building import build_dataset
from featsel_core.dataset.subsets import unpack_masks
from featsel_core.kernels.gram import NormalEquations, fit_ridge_subsets, multiply_rows
from featsel_core.models import surrogate
from featsel_core.models.preprocessing.design import make_fold
from featsel_core.workers import Workers
from tests.datasets import make_mixed_data


def fit_surrogate(X, y, train_count, **options):
    dataset, rows = build_dataset(X, y, related_rows=None, **options), np.arange(len(y))
    return surrogate.SurrogateModel(
        make_fold(dataset, rows[:train_count], rows[train_count:], False, 0), Workers(1)
    )


@pytest.mark.parametrize("row_count", [0, 1, 7, 512, 1100])
def test_multiply_rows_matches_numpy(row_count):
    first, second = np.random.default_rng(0).normal(size=(2, 5, row_count)).astype(np.float32)
    expected = first.astype(float) @ second.T
    assert multiply_rows(first, second, False) == pytest.approx(expected, abs=1e-3)
    assert multiply_rows(first, second, True) == pytest.approx(np.tril(expected), abs=1e-3)


@pytest.mark.parametrize(("row_count", "output_count"), [(50, 1), (50, 3), (4, 2)])
def test_fit_ridge_subsets_matches_ridge_and_slogdet(row_count, output_count):
    rng = np.random.default_rng(0)
    sources = np.array([[0, 0], [0, 0], [1, 1], [2, 2], [3, 3], [0, 1], [3, 2]])
    terms, targets = rng.normal(size=(row_count, 7)), rng.normal(size=(row_count, output_count))
    terms[:, 3], terms[:, 4] = 0, terms[:, 0]
    test_terms, ridges = rng.normal(size=(7, 9)).astype(np.float32), rng.uniform(0.5, 20, 7)
    equations = NormalEquations(
        np.tril(terms.T @ terms) + np.diag(ridges), targets.T @ terms, ridges, sources
    )
    masks = np.ascontiguousarray(unpack_masks(range(16), 4))
    explained, log_determinants, predictions = fit_ridge_subsets(equations, masks, test_terms)
    assert not (explained[0] or log_determinants[0] or predictions[0].any())
    for index in range(1, 16):
        # Dividing a term by the square root of its penalty gives every term a penalty of 1.
        scales = masks[index][sources].all(axis=1) / np.sqrt(ridges)
        design = terms * scales
        ridge = Ridge(1, fit_intercept=False).fit(design, targets)
        expected = ridge.predict(test_terms.T * scales).reshape(9, -1).T
        assert predictions[index] == pytest.approx(expected, abs=1e-5)
        assert explained[index] == pytest.approx(targets.ravel() @ ridge.predict(design).ravel())
        assert log_determinants[index] == pytest.approx(
            np.linalg.slogdet(np.eye(row_count) + design @ design.T)[1]
        )


@pytest.mark.parametrize("is_weighted", [False, True])
def test_binary_feature_matches_ridge_and_marginal_likelihood(is_weighted):
    rng = np.random.default_rng(0)
    X = rng.choice([2.5, 7.5], (80, 1))
    y, weights = X[:, 0] + 3 * rng.normal(size=80), rng.uniform(0.5, 2, 80) if is_weighted else np.ones(80)
    model, masks = fit_surrogate(X, y, 60, sample_weight=weights), np.array([[True], [False]])
    weights = weights[:60] * weights[:60].sum() / np.square(weights[:60]).sum()
    design, test_design = np.split((X - X[:60].mean()) / X[:60].std(), [60])
    ridge = Ridge(surrogate.LINEAR_RIDGE).fit(design, y[:60], weights)
    assert model.predict(masks)[0, 0] == pytest.approx(ridge.predict(test_design), abs=1e-4)
    assert model.predict(masks)[1, 0] == pytest.approx(np.average(y[:60], weights=weights), abs=1e-4)

    term, target = (np.sqrt(weights) * (v - np.average(v, weights=weights)) for v in (design[:, 0], y[:60]))
    covariance = np.eye(60) + np.outer(term, term) / surrogate.LINEAR_RIDGE
    unexplained = target @ np.linalg.solve(covariance, target) / (target @ target)
    occam_factor = np.exp(surrogate.COMPLEXITY * np.linalg.slogdet(covariance)[1] / weights.sum())
    assert model.compute_adjusted_r2(masks) == pytest.approx([1 - unexplained * occam_factor, 0], abs=1e-5)


@pytest.mark.parametrize(
    "compute_target",
    [
        lambda X: X[:, 0] - X[:, 1],
        lambda X: np.abs(X[:, 0]) + np.sin(2 * X[:, 1]),
        lambda X: X[:, 0] * X[:, 1],
    ],
    ids=["linear", "curved", "product"],
)
def test_adjusted_r2_is_highest_near_relevant_features_and_estimates_test_score(compute_target):
    rng = np.random.default_rng(0)
    X = rng.uniform(-2, 2, (3000, 5))
    y = compute_target(X) + 0.4 * rng.normal(size=3000)
    model, masks = fit_surrogate(X, y, 1000), unpack_masks(range(32), 5)
    scores, test_score = model.compute_adjusted_r2(masks), r2_score(y[1000:], model.predict(masks)[0b11, 0])
    assert scores.argmax() & 0b11 == 0b11
    assert scores[0b11] > scores.max() - 0.005
    assert test_score > 0.75
    assert scores[0b11] == pytest.approx(test_score, abs=0.1)


@pytest.mark.parametrize("value", [3.0, np.nan, "a"])
@pytest.mark.parametrize("index", [0, 2])
def test_feature_that_is_constant_in_training_rows_changes_nothing(value, index):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(120, 2)), columns=["a", "b"])
    y = X["a"] + X["a"] * X["b"]
    X.insert(index, "constant", [value] * 100 + ["b" if value == "a" else 9.0] * 20)
    model, masks = fit_surrogate(X, y, 100), np.array([[True] * 3, np.arange(3) != index])
    assert np.ptp(model.compute_adjusted_r2(masks)) < 1e-6
    assert np.ptp(model.predict(masks), axis=0).max() < 1e-5


def test_category_and_missingness_are_predictive():
    X, y = make_mixed_data(1500)
    subsets = [0b111, 0b110, 0b011, 0b1111000]
    model, masks = fit_surrogate(X, y, 1000), unpack_masks(subsets, 7)
    relevant, without_category, without_missingness, noise = model.compute_adjusted_r2(masks)
    assert relevant - 0.1 > max(without_category, without_missingness)
    assert noise < 0.01
    assert np.mean((model.predict(masks)[0, 0] > 0.5) == (y[1000:] == "stayed")) > 0.88


@pytest.mark.parametrize("class_count", [3, surrogate.MAX_OUTPUTS + 8])
def test_multiclass_probabilities_sum_to_one_and_match_ridge_brier_score(class_count):
    rng = np.random.default_rng(0)
    y = rng.integers(class_count, size=1500)
    X = np.column_stack([3 * rng.normal(size=(class_count, 8))[y], np.zeros(1500)]) + rng.normal(
        size=(1500, 9)
    )
    model = fit_surrogate(X, y, 1200, task="classification")
    masks = unpack_masks([0xFF, 0x100], 9)
    probabilities, (relevant, noise) = model.predict(masks), model.compute_adjusted_r2(masks)
    assert probabilities.shape == (2, class_count, 300)
    assert probabilities.min() > 0
    assert probabilities.sum(axis=1) == pytest.approx(1)
    indicators = np.eye(class_count)[y]
    ridge_predictions = Ridge().fit(X[:1200], indicators[:1200]).predict(X[1200:])
    ridge_error = np.square(ridge_predictions - indicators[1200:]).sum()
    assert np.square(probabilities[0].T - indicators[1200:]).sum() <= ridge_error
    assert relevant > 0.3
    assert noise < 0.005
