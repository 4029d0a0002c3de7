from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks import designs
from benchmarks import q_values as benchmark
from featsel_core import BorutaSelector
from featsel_core.dataset.building import build_dataset
from featsel_core.errors import StoppedError
from featsel_core.models.importance.score_tests import LINEAR_WEIGHT, ScoreTests
from featsel_core.selection.q_values import adjust_p_values, compute_q_values
from featsel_core.workers import Workers


def compute_for_table(X, y, **options):
    return compute_q_values(build_dataset(X, y, **options), 0, Workers(1))


def test_adjusted_p_values_match_scipy():
    p_values = np.random.default_rng(0).random(200).round(2) ** 3
    np.testing.assert_allclose(adjust_p_values(p_values), stats.false_discovery_control(p_values))


def test_linear_p_value_matches_the_t_test_for_balanced_classes():
    y = np.arange(40) % 2
    x = np.random.default_rng(0).random(40) + 0.4 * y
    features = np.arange(1)
    p_values, _ = ScoreTests(build_dataset(x[:, None], y), features, 0).test_features(y[None], features, None)
    assert p_values[0] * LINEAR_WEIGHT == pytest.approx(stats.ttest_ind(x[y == 0], x[y == 1]).pvalue, 1e-3)


def test_omnibus_p_value_matches_the_chi_squared_test_for_balanced_classes():
    y, codes = np.arange(300) % 2, np.random.default_rng(0).integers(7, size=300)
    tests = ScoreTests(build_dataset(codes[:, None], y, related_rows=None), np.arange(1), 0)
    expected = stats.chi2_contingency(pd.crosstab(codes, y)).pvalue
    assert tests.test_categories(y[None], codes) == pytest.approx(expected, 1e-4)


@pytest.mark.parametrize(
    "design",
    [
        designs.make_xor,
        designs.make_masked_xor,
        designs.make_masked_regression,
        designs.make_high_cardinality_signal,
        designs.make_informative_missingness,
        designs.make_long_tail,
        designs.make_survival,
        partial(designs.make_survival, curved=True, shape=2),
    ],
)
def test_planted_features_have_the_smallest_q_values(design):
    X, y, relevant = design(0)
    q_values = compute_for_table(X, y)
    assert set(np.argsort(q_values)[: len(relevant)]) == relevant
    assert q_values[list(relevant)].max() <= 0.05


@pytest.mark.parametrize(
    "design",
    [
        benchmark.make_correlated_blocks,
        benchmark.make_grouped,
        benchmark.make_weighted,
        benchmark.make_walks,
        designs.make_twenty_classes,
        partial(benchmark.make_batches, genes="levels", width=40),
    ],
)
def test_few_discoveries_are_false(design):
    true, false, _ = np.transpose([benchmark.run_q_values(design, seed) for seed in range(8)])
    assert true.mean() >= 1
    assert np.mean(false / np.maximum(true + false, 1)) <= 0.2


def test_forced_features_get_nan_and_are_conditioned_on():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 4))
    X[:, 1] += X[:, 0]
    y = X[:, 0] + X[:, 2] + rng.normal(size=400)
    assert compute_for_table(X, y)[1] < 1e-6
    q_values = compute_for_table(X, y, forced=[0])
    assert np.isnan(q_values[0])
    assert (q_values[1:] <= 0.01).tolist() == [False, True, False]
    assert np.isnan(compute_for_table(X, y, forced=range(4))).all()


@pytest.mark.parametrize("row_count", [4, 60])
@pytest.mark.parametrize("has_times", [False, True])
def test_uninformative_features_get_one_and_the_dataset_is_unchanged(row_count, has_times):
    x = np.arange(row_count) * 1.5
    frame = pd.DataFrame(
        {"constant": 1.0, "empty": np.nan, "identifier": x.astype(str).astype(object), "x": x}
    )
    dataset = build_dataset(
        frame.assign(identifier="id" + frame.identifier), x, times=x if has_times else None
    )
    original = dataset.X.copy()
    q_values = compute_q_values(dataset, 0, Workers(1))
    assert q_values[:2].tolist() == [1, 1]
    assert q_values[2] > 0.2
    np.testing.assert_array_equal(dataset.X, original)


def test_stop_event_interrupts_the_tests():
    workers = Workers(1)
    workers.stop.set()
    with pytest.raises(StoppedError):
        compute_q_values(build_dataset(*designs.make_xor(0)[:2]), 0, workers)


def test_boruta_selector_has_q_values():
    X, y, _ = designs.make_xor(0)
    selector = BorutaSelector(trials=12, random_state=0).fit(X, y)
    np.testing.assert_array_equal(selector.q_values_, compute_for_table(X, y))
