"""The fitted blend, compared with the blend that validation uses."""

import numpy as np
import pandas as pd
import pytest

from featsel_core.dataset.building import build_dataset
from featsel_core.models.blend import BlendModel, BlendWeights
from featsel_core.models.preprocessing.design import make_fold
from featsel_core.workers import Workers

TEST_ROW_COUNT = 200


def fit_blend(task, row_count=2_200, blend_weights=None):
    """Return the fitted blend, the test rows' values, and `BlendModel`'s predictions for them."""
    rng = np.random.default_rng(0)
    numbers, codes = rng.normal(size=(3, row_count)), rng.integers(0, [[2], [4], [20], [60]], (4, row_count))
    signal = numbers[0] * numbers[1] + numbers[2] + (codes % 3).sum(axis=0) + rng.normal(size=row_count)
    X = pd.DataFrame(
        {
            "timestamp": 1.7e9 + numbers[0],
            "incomplete": np.where(rng.random(row_count) < 0.1, np.nan, numbers[1]),
            "heavy_tailed": np.exp(3 * numbers[2]),
        }
        | {f"category_{index}": [f"level_{code}" for code in row] for index, row in enumerate(codes)}
    )
    y = {
        "binary": signal > 3,
        "multiclass": np.digitize(signal, [2, 3, 5]),
        "regression": signal,
        "survival": np.rec.fromarrays([rng.random(row_count) < 0.7, np.exp(-signal)], names="event,time"),
    }[task]
    dataset, rows = build_dataset(X, y), np.arange(row_count)
    fold = make_fold(dataset, rows[TEST_ROW_COUNT:], rows[:TEST_ROW_COUNT], False, 0)
    model, blend_weights = BlendModel(fold, Workers()), blend_weights or BlendWeights(0.5, 0.35, 0.1)
    expected = model.predict_with_weights(np.ones(dataset.n_features, np.bool_), blend_weights)
    return (
        model.fit(blend_weights, dataset.category_counts > 0),
        dataset.X[:TEST_ROW_COUNT].T.copy(),
        expected,
    )


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression", "survival"])
@pytest.mark.parametrize("row_count", [700, 2_200])
def test_fitted_blend_matches_blend_model(task, row_count):
    blend, values, expected = fit_blend(task, row_count)
    assert blend.is_valid(len(values), len(expected))
    np.testing.assert_allclose(blend.predict(values, Workers()), expected, atol=1e-5)


@pytest.mark.parametrize("blend_weights", [BlendWeights(1, 0, 1.0), BlendWeights(0, 0.6, 1.0)])
def test_fitted_blend_omits_learner_with_zero_weight(blend_weights):
    blend, values, expected = fit_blend("binary", 700, blend_weights)
    assert (blend.trees is None) != (blend.linear is None)
    np.testing.assert_allclose(blend.predict(values, Workers()), expected, atol=1e-5)


@pytest.mark.parametrize("features", [[3], [4], [3, 4], [5], [6]])
def test_unseen_category_gets_average_effect(features):
    blend, values, _ = fit_blend("regression")
    rows = values[:, :5].copy()
    # Partial dependence: each row with the categories of every test row in turn.
    expanded = rows.repeat(TEST_ROW_COUNT, axis=1)
    expanded[features] = np.tile(values[features], 5)
    expected = blend.predict(expanded, Workers()).reshape(5, -1).mean(axis=1)
    rows[features] = -1
    assert blend.predict(rows, Workers())[0] == pytest.approx(expected, abs=0.2)


def test_sampled_level_combinations_approximate_exact_average(monkeypatch):
    blend, values, _ = fit_blend("regression")
    values[3:5, ::2] = -1
    expected = blend.predict(values, Workers())
    monkeypatch.setattr("featsel_core.models.fitted.blend.MAX_LEVEL_COMBINATIONS", 4)
    np.testing.assert_allclose(blend.predict(values, Workers()), expected, atol=0.2)
