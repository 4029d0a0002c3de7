import numpy as np
import pytest

from benchmarks import designs
from featsel_core import BorutaSelector
from featsel_core.boruta.thresholds import KEEP
from featsel_core.dataset.building import build_dataset
from featsel_core.models.importance.score_tests import ScoreTests


def fit_selector(X, y, **parameters):
    return BorutaSelector(**{"random_state": 0, "trials": 25} | parameters).fit(X, y)


def get_selected_indices(fitted):
    return set(fitted.get_support(indices=True).tolist())


def test_masked_features_are_selected_by_recorded_hits():
    X, y, relevant = designs.make_masked_regression(100)
    fitted = fit_selector(X, y)
    result = fitted.result_
    assert get_selected_indices(fitted) == relevant
    hits = sum(np.bincount(t.columns[t.importances > t.best_shadow], minlength=30) for t in result.history)
    assert (fitted.support_ == (result.hit_thresholds.classify_hits(hits, len(result.history)) == KEEP)).all()
    assert set(result.ranking[:2]) == {0, 1}
    assert f"compared {len(result.screened_features)} features with shadows" in " ".join(result.notes)


def test_fixed_pool_disables_residual_screening():
    fitted = fit_selector(*designs.make_masked_regression(100)[:2], shadow_pool="fixed", trials=12)
    assert fitted.result_.screened_features == ()
    assert len(get_selected_indices(fitted)) <= 5


@pytest.mark.parametrize("classes", [2, 3])
def test_masked_features_are_selected_in_classification(classes):
    X, y, relevant = designs.make_masked_classification(100, classes)
    selected = get_selected_indices(fit_selector(X, y, trials=40))
    assert len(selected & relevant) >= 10
    assert len(selected - relevant) <= 1


def test_xor_pair_is_selected_with_linear_features():
    X, y, relevant = designs.make_masked_xor(100)
    assert get_selected_indices(fit_selector(X, y)) == relevant


def test_screening_recovers_quadratic_and_doubly_masked_features():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 15))
    y = 300 * X[:, 0] + 15 * X[:, 1] + 2 * X[:, 2] ** 2 + 2 * X[:, 3] + 4 * rng.normal(size=1500)
    assert get_selected_indices(fit_selector(X, y)) == {0, 1, 2, 3}


def estimate_false_positive_rate(generate, dataset_count=60):
    """Return the fraction of null datasets in which any feature passes the screening."""
    false_positives = 0
    for seed in range(dataset_count):
        X, residuals, groups = generate(np.random.default_rng(seed))
        dataset, columns = (
            build_dataset(X, residuals, groups=groups, task="regression"),
            np.arange(X.shape[1]),
        )
        false_positives += bool(
            len(ScoreTests(dataset, columns, 0).screen_features(residuals[None], columns, columns[:0]))
        )
    return false_positives / dataset_count


def generate_independent_noise(rng):
    return rng.normal(size=(200, 40)), rng.normal(size=200), None


def generate_group_constant_noise(rng):
    groups = np.arange(300) // 6
    return rng.normal(size=(50, 20))[groups], rng.normal(size=50)[groups], groups


def generate_sparse_imbalanced_noise(rng):
    X = np.column_stack([rng.random((1000, 20)) < 0.04, rng.normal(size=1000)])
    return X, (rng.random(1000) < 0.02) + 0.001 * rng.normal(size=1000), None


@pytest.mark.parametrize(
    "generate", [generate_independent_noise, generate_group_constant_noise, generate_sparse_imbalanced_noise]
)
def test_screening_false_positive_rate_is_at_most_five_percent(generate):
    assert estimate_false_positive_rate(generate) <= 0.05
