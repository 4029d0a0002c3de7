import numpy as np
import pytest
from scipy.stats import false_discovery_control
from sklearn.feature_selection import f_classif, f_regression

from featsel_core.dataset.building import build_dataset
from featsel_core.selection.rankings import FALSE_DISCOVERY_RATE, LinearRanker


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("class_count", [0, 2, 4])
def test_f_test_discoveries_match_sklearn_and_scipy(class_count, seed):
    rng = np.random.default_rng(seed)
    y = rng.permutation(80) % class_count if class_count else rng.normal(size=80)
    X = rng.normal(size=(80, 200))
    X[:, :15] += 0.4 * (y / y.std())[:, None]
    p_values = (f_classif if class_count else f_regression)(X, y)[1]
    expected = false_discovery_control(p_values) <= FALSE_DISCOVERY_RATE
    dataset = build_dataset(X, y, task="classification" if class_count else "regression")
    assert expected.any()
    np.testing.assert_array_equal(LinearRanker(dataset, seed).select_by_f_test(), expected)
