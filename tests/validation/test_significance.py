"""The permutation test, on least-squares predictions so that hundreds of datasets take seconds."""

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import SelectKBest

from benchmarks.dependent_designs import (
    make_near_duplicates,
    make_oversampled,
    make_random_walks,
    make_repeated_measures,
)
from featsel_core import GeneticSelector, validate
from featsel_core.dataset.building import build_dataset
from featsel_core.dataset.splits import make_splits
from featsel_core.validation.significance import (
    SIGNIFICANCE_LEVEL,
    FoldPredictions,
    compute_permutation_p_value,
)
from featsel_core.workers import Workers


def has_signal(dataset, seed, repeats=1, design=None):
    X = np.c_[np.ones(dataset.n_rows), dataset.X[dataset.rows] if design is None else design]
    outputs, folds = dataset.target.outputs, []
    for repeat in range(repeats):
        for train, test in make_splits(dataset, 5, seed * repeats + repeat):
            fitted = X[test] @ np.linalg.lstsq(X[train], outputs[:, train].T)[0]
            folds.append(FoldPredictions(test, fitted.T, np.zeros_like(fitted.T)))
    return compute_permutation_p_value(dataset, folds, seed, Workers(1)) <= SIGNIFICANCE_LEVEL


def test_false_positive_rate_is_at_most_five_percent():
    def make_noise_dataset(seed):
        rng = np.random.default_rng(seed)
        return build_dataset(rng.normal(size=(60, 10)), rng.normal(size=60), related_rows=None)

    assert sum(has_signal(make_noise_dataset(seed), seed, repeats=2) for seed in range(200)) <= 10


@pytest.mark.parametrize("design", [make_random_walks, make_oversampled])
def test_dependent_rows_are_significant_only_with_true_effect(design):
    assert sum(has_signal(build_dataset(*design(seed)), seed) for seed in range(40)) <= 2
    assert sum(has_signal(build_dataset(*design(seed, 1)), seed) for seed in range(10)) >= 8


def test_groups_have_equal_weight_regardless_of_size():
    """Three large groups are ranked correctly, and eighty single rows in reverse."""
    rng = np.random.default_rng(0)
    groups = np.r_[np.arange(80), np.repeat([80, 81, 82], 200)]
    y = np.r_[np.arange(80) % 2, np.repeat([1, 1, 0], 200)]
    predictions = np.where(groups < 80, 1 - y, y) + rng.random(len(y))
    dataset = build_dataset(predictions[:, None], y, groups=groups)
    fold = FoldPredictions(np.arange(len(y)), predictions[None], np.zeros((1, len(y))))
    assert compute_permutation_p_value(dataset, [fold], 0, Workers(1)) > 0.9


def test_p_value_uses_sample_weights():
    rng = np.random.default_rng(0)
    x, is_heavy = rng.normal(size=300), np.arange(300) < 30
    y = np.where(is_heavy, -x, x) + rng.normal(size=300)
    assert has_signal(build_dataset(x[:, None], y), 0)
    assert not has_signal(build_dataset(x[:, None], y, sample_weight=np.where(is_heavy, 1e4, 1)), 0)


@pytest.mark.parametrize("kind", ["category", "number", "pairs"])
def test_p_value_is_conditional_on_forced_features(kind):
    def is_significant(seed, effect):
        rng = np.random.default_rng(seed)
        batch = np.arange(160) // (2 if kind == "pairs" else 40)
        level = rng.normal(size=160) if kind == "number" else rng.normal(size=80)[batch]
        genes = 2 * level[:, None] + rng.normal(size=(160, 5))
        y = 2 * level + effect * (genes[:, 0] - 2 * level) + rng.normal(size=160)
        X = pd.DataFrame(genes).assign(batch=level if kind == "number" else batch.astype(str))
        dataset = build_dataset(X, y, forced=["batch"], related_rows=None)
        return has_signal(dataset, seed, design=np.c_[genes, level])

    assert sum(is_significant(seed, 0) for seed in range(30)) <= 2
    assert sum(is_significant(seed, 1) for seed in range(10)) >= 8


@pytest.mark.parametrize("kind", ["pairs", "one loud batch"])
def test_residualized_statistic_keeps_nominal_level(kind, monkeypatch):
    """These predictions are not cross-validated, so the fold overlap inflation is disabled."""
    monkeypatch.setattr("featsel_core.validation.significance.FOLD_OVERLAP_INFLATION", 1)
    batch = np.arange(60) // (2 if kind == "pairs" else 20)
    noise_scale = 1 if kind == "pairs" else np.where(batch == 1, 1, 0.01)
    X, significant_count = pd.DataFrame({"batch": batch.astype(str)}), 0
    for seed in range(200):
        y, predictions = (batch - 1) * 0.03 + noise_scale * np.random.default_rng(seed).normal(size=(2, 60))
        dataset = build_dataset(X, y, forced=["batch"], related_rows=None)
        fold = FoldPredictions(np.arange(60), predictions[None], np.zeros((1, 60)))
        significant_count += (
            compute_permutation_p_value(dataset, [fold], seed, Workers(1)) <= SIGNIFICANCE_LEVEL
        )
    assert significant_count <= 16


def test_inferred_clusters_give_larger_p_value_than_explicit_groups():
    X, y = make_repeated_measures(0)
    inferred = build_dataset(X, y)
    predictions = (0.5 * y + np.random.default_rng(0).normal(size=320)[inferred.groups])[None]
    folds = [FoldPredictions(np.arange(320), predictions, np.zeros_like(predictions))]
    explicit = build_dataset(X, y, groups=inferred.groups)
    assert compute_permutation_p_value(inferred, folds, 0, Workers(1)) > compute_permutation_p_value(
        explicit, folds, 0, Workers(1)
    )


def test_p_value_is_conditional_on_baseline_predictions():
    """Two forced features interact, which additive residualization cannot remove."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 3))
    interaction = X[:, 0] * X[:, 1]
    dataset = build_dataset(X, interaction + rng.normal(size=300), forced=[0, 1])
    fold = FoldPredictions(np.arange(300), (interaction + 0.1 * X[:, 2])[None], interaction[None])
    assert compute_permutation_p_value(dataset, [fold], 0, Workers(1)) > SIGNIFICANCE_LEVEL


@pytest.mark.parametrize("design", [make_repeated_measures, make_near_duplicates])
def test_validate_detects_dependent_rows(design):
    X, y = design(1)
    check = validate(SelectKBest(k=5), X, y, estimator="knn", repeats=1)
    assert not check.has_signal
    assert check.score < 0.7
    assert validate(SelectKBest(k=5), X, y, estimator="knn", repeats=1, related_rows=None).has_signal


def test_related_rows_override_does_not_mutate_selector():
    selector, (X, y) = GeneticSelector("linear", generations=1, random_state=0), make_random_walks(0)
    assert validate(selector, X, y, repeats=1, related_rows=None).score > 0.5
    assert validate(selector, X, y, repeats=1).is_forward
