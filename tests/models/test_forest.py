import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.model_selection import KFold, cross_val_score
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from featsel_core.dataset.building import build_dataset
from featsel_core.dataset.permutations import RowSample, sort_by_cluster
from featsel_core.genetic.fitness import create_scorer
from featsel_core.genetic.settings import GeneticSettings
from featsel_core.kernels.binning import N_BINS, bin_columns
from featsel_core.kernels.forest import pack_targets
from featsel_core.kernels.permutation import add_permutation_losses, allocate_buffers
from featsel_core.kernels.tree import TreeParameters, allocate_tree, grow_tree
from featsel_core.workers import Workers
from tests.datasets import make_linear_data

# The test rows exceed one batch of cursors.
N_ROWS = 2_500
BAG, TEST = np.arange(200, dtype=np.uint32), np.arange(200, N_ROWS, dtype=np.uint32)
DONORS = TEST - np.uint32(100)
# Unequal weights also prevent ties between different splits.
WEIGHTS = np.random.default_rng(0).uniform(0.5, 2, N_ROWS)


@numba.njit
def grow_and_permute(bins, targets, parameters, tree_index):
    tree, buffers = allocate_tree(len(BAG), targets.n_outputs)
    n_nodes = grow_tree(
        tree,
        buffers,
        bins,
        np.arange(len(bins)).astype(np.uint32),
        BAG.copy(),
        targets,
        parameters,
        tree_index,
        7,
    )
    moments, scratch = np.zeros((2, len(bins))), allocate_buffers(len(TEST), len(tree.column), len(bins))
    add_permutation_losses(tree, n_nodes, bins, TEST.copy(), DONORS.copy(), targets, scratch, moments)
    return tree, moments[0]


def fit_tree(kind, depth, tree_index=0):
    X, y = make_linear_data(kind, rows=N_ROWS, columns=6)
    bins, n_classes = bin_columns(X.T, N_ROWS), 0 if kind == "number" else y.max() + 1
    targets = pack_targets(y.astype(float), int(n_classes), WEIGHTS, np.arange(N_ROWS + 1))
    outputs = np.eye(n_classes)[y] if kind == "many" else y[:, None]
    return (
        bins,
        y,
        outputs,
        *grow_and_permute(bins, targets, TreeParameters(6, depth, 2, 200, 100, 2), tree_index),
    )


def predict_tree(tree, values):
    def predict_row(row):
        node = 0
        while tree.child_offset[node]:
            node += int(tree.child_offset[node]) + (row[tree.column[node]] > tree.threshold[node])
        return tree.outputs[node]

    return np.array([predict_row(row) for row in values.T])


@pytest.mark.parametrize("kind", ["two", "many", "number"])
def test_exact_tree_matches_sklearn(kind):
    bins, y, _, tree, _ = fit_tree(kind, depth=3)
    X = bins.T[BAG]
    if kind == "number":
        expected = DecisionTreeRegressor(max_depth=3).fit(X, y[BAG], WEIGHTS[BAG]).predict(X)[:, None]
    else:
        model = DecisionTreeClassifier(max_depth=3, random_state=0).fit(X, y[BAG], WEIGHTS[BAG])
        expected = model.predict_proba(X)[:, kind == "two" :]
    assert predict_tree(tree, bins[:, BAG]) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("kind", ["two", "many", "number"])
@pytest.mark.parametrize("tree_index", [0, 1], ids=["exact", "random thresholds"])
def test_permutation_losses_match_brute_force(kind, tree_index):
    bins, _, targets, tree, losses = fit_tree(kind, depth=100, tree_index=tree_index)

    def compute_error(permuted_columns):
        values = bins[:, TEST]
        values[permuted_columns] = bins[permuted_columns][:, DONORS]
        return np.average(
            np.square(predict_tree(tree, values) - targets[TEST]).sum(axis=1), weights=WEIGHTS[TEST]
        )

    assert losses == pytest.approx(
        [compute_error([column]) - compute_error([]) for column in range(6)], abs=1e-9
    )
    assert np.count_nonzero(losses) >= 2


@pytest.mark.parametrize("kind", ["two", "many", "number"])
def test_forest_matches_sklearn_score(kind):
    X, y = make_linear_data(kind, rows=500)
    model = RandomForestRegressor(30, max_features=3) if kind == "number" else RandomForestClassifier(30)
    expected = cross_val_score(
        model.set_params(random_state=0, min_samples_split=5), X, y, cv=KFold(5)
    ).mean()
    genetic_settings = GeneticSettings(
        model="forest", scoring="r2" if kind == "number" else "accuracy", cv=KFold(5)
    )
    assert create_scorer(build_dataset(X, y), genetic_settings, Workers()).score([1023])[0] == pytest.approx(
        expected, abs=0.04
    )


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.floats(allow_infinity=False) | st.integers(0, 3).map(float), min_size=1, max_size=150))
def test_bin_columns_preserves_order_and_isolates_missing(values):
    values = np.array(values)
    bins = bin_columns(values[None], len(values))[0].astype(int)
    assert ((bins == 0) == np.isnan(values)).all()
    assert (np.diff(bins[np.argsort(values)][: np.isfinite(values).sum()]) >= 0).all()
    assert bins.max() < N_BINS


def test_bin_columns_separates_rare_values():
    rng = np.random.default_rng(0)
    mostly_zero = np.where(rng.random(5000) < 0.02, rng.random(5000), 0)
    flag, smooth = np.arange(5000) < 3, rng.normal(size=5000)
    bins = bin_columns(np.array([mostly_zero, flag, smooth]), 5000)
    assert len(np.unique(bins[0])) > 10
    assert bins[0][mostly_zero > 0].min() > bins[0][mostly_zero == 0].max()
    assert bins[1, 0] != bins[1, -1]
    assert (bins[2] == bins[2].max()).mean() < 0.01


def test_permutations_are_uniform_and_keep_groups_together():
    sample = RowSample(*sort_by_cluster(np.arange(4), None), 0)
    counts = np.unique(
        sample.generate_permutations(sample.generate_seeds(24_000)), axis=0, return_counts=True
    )[1]
    assert len(counts) == 24
    assert counts == pytest.approx(1000, abs=130)
    groups = np.random.default_rng(0).integers(30, size=200)
    sample = RowSample(*sort_by_cluster(np.arange(200), groups), 0)
    donors = groups[sample.rows[sample.generate_permutations(sample.generate_seeds(1))[0]]]
    assert len(set(zip(groups[sample.rows], donors, strict=True))) == len(set(donors)) == 30
