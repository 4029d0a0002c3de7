"""The boosted trees and the blend, compared with scikit-learn's models on known functions."""

import os
import subprocess
import sys

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, Ridge, lars_path
from sklearn.preprocessing import StandardScaler

from featsel_core.dataset.building import build_dataset
from featsel_core.models.blend import BlendModel
from featsel_core.models.boosted import BoostedTrees
from featsel_core.models.linear import LinearModel
from featsel_core.models.preprocessing.design import make_fold
from featsel_core.selection.lasso import compute_entry_penalties
from featsel_core.workers import Workers
from tests.datasets import make_linear_data

ALL_FEATURES = np.ones(6, np.bool_)


def make_holdout_fold(X, y, n_train):
    return make_fold(build_dataset(X, y), np.arange(n_train), np.arange(n_train, len(y)), False, 0)


def make_nonlinear_data(kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 6))
    value = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + 0.3 * rng.normal(size=3000)
    return X, {"number": value, "two": (value > 0).astype(int), "many": np.digitize(value, [-0.7, 0, 0.7])}[
        kind
    ]


@pytest.mark.parametrize("kind", ["number", "two", "many"])
def test_boosted_trees_match_sklearn_error(kind):
    X, y = make_nonlinear_data(kind)
    fold = make_holdout_fold(X, y, 1500)
    trees, outputs = BoostedTrees(fold, Workers()), fold.dataset.target.outputs[:, 1500:]
    if kind == "number":
        expected = HistGradientBoostingRegressor(random_state=0).fit(X[:1500], y[:1500]).predict(X[1500:])
    else:
        model = HistGradientBoostingClassifier(random_state=0).fit(X[:1500], y[:1500])
        expected = model.predict_proba(X[1500:]).T[-len(outputs) :]
    assert (
        np.square(trees.predict(ALL_FEATURES, 100) - outputs).mean()
        < 1.15 * np.square(expected - outputs).mean()
    )
    assert set(np.argsort(-trees.compute_gains(ALL_FEATURES, 40))[:3]) == {0, 1, 2}


def test_blend_weights_favor_better_base_learner():
    def tune_blend(X, y):
        return BlendModel(make_holdout_fold(X, y, len(y) - 10), Workers()).tune_weights(ALL_FEATURES)[0]

    X, y = make_linear_data("number", 300, 6)
    on_noise = tune_blend(X, np.random.default_rng(5).normal(size=300))
    assert tune_blend(X, y).linear >= 0.75 and tune_blend(*make_nonlinear_data("number")).trees >= 0.75
    assert on_noise.trees + on_noise.linear < 0.7


@pytest.mark.parametrize("penalty", [0.1, 30.0])
@pytest.mark.parametrize("kind", ["number", "two", "many"])
def test_linear_model_matches_sklearn_at_any_penalty(kind, penalty):
    X, y = make_linear_data(kind, 200, 6)
    scaled = StandardScaler().fit(X[:150]).transform(X)
    actual = LinearModel(make_holdout_fold(X, y, 150), Workers()).predict(ALL_FEATURES[None], penalty)[0]
    if kind == "number":
        expected = Ridge(penalty).fit(scaled[:150], y[:150]).predict(scaled[150:])[None]
    else:
        model = LogisticRegression(C=1 / penalty, tol=1e-9, max_iter=5000).fit(scaled[:150], y[:150])
        expected = model.predict_proba(scaled[150:]).T[-len(actual) :]
    np.testing.assert_allclose(actual, expected, atol=1e-3)


@pytest.mark.parametrize("seed", range(8))
def test_lasso_entry_penalties_match_lars_path(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(60, 25)) + rng.normal(size=(60, 3)) @ rng.normal(size=(3, 25))
    X = StandardScaler().fit_transform(X).astype(np.float32)
    y = (X[:, :6] @ rng.normal(size=6) + rng.normal(size=60)).astype(np.float32)
    penalties, _, path = lars_path(X.astype(float), y.astype(float), method="lasso")
    expected = 60 * penalties[(path != 0).argmax(axis=1) - 1]
    actual = compute_entry_penalties(X.T.copy(), y, np.arange(25), 14)
    assert set(np.argsort(-expected)[:13]) <= set(np.flatnonzero(actual))
    # The small ridge penalty can reorder a near tie.
    assert np.isclose(actual[actual > 0], expected[actual > 0], rtol=0.02).sum() >= 13


RESULT_DIGEST_SCRIPT = """
import hashlib
from featsel_core import BorutaSelector, GeneticSelector
from tests.datasets import load_wdbc
X, y = load_wdbc()
models = (None, "linear", "forest")
selectors = [GeneticSelector(model, generations=3, random_state=0) for model in models]
found = [selector.fit(X, y).history_ for selector in selectors]
found += [trial.importances.tolist() for trial in BorutaSelector(random_state=0).fit(X, y).history_]
print(hashlib.sha256(repr(found).encode()).hexdigest())
"""


def test_seeded_results_are_bitwise_equal_on_generic_cpu(capsys):
    exec(RESULT_DIGEST_SCRIPT, {})
    environment = os.environ | {"NUMBA_CPU_NAME": "generic"}
    process = subprocess.run(
        [sys.executable, "-c", RESULT_DIGEST_SCRIPT],
        env=environment,
        capture_output=True,
        text=True,
        check=True,
    )
    assert process.stdout == capsys.readouterr().out
