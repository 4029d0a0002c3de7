"""The generation loop: initialization, fitness, survival, mutation and termination."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression

from featsel_core.dataset.building import build_dataset
from featsel_core.dataset.subsets import pack_indices, unpack_masks
from featsel_core.genetic.operators import CROSSOVERS, SELECTIONS, apply_crossover
from featsel_core.genetic.search import GeneticSearch
from featsel_core.genetic.settings import GeneticSettings
from featsel_core.workers import Workers
from tests.datasets import make_linear_data
from tests.genetic.helpers import fit_selector, list_children, list_individuals


def make_additive_data(relevant_count=8, column_count=30, row_count=300):
    """Return (X, y) in which the first `relevant_count` features have equal effects."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(row_count, column_count))
    return X, X[:, :relevant_count].sum(axis=1) + rng.normal(size=row_count)


@pytest.fixture(scope="module")
def default_fit():
    return fit_selector(*make_additive_data())


def test_default_search_runs_all_generations(default_fit):
    assert default_fit.stop_reason_ == "generations"
    assert [generation.number for generation in default_fit.history_] == list(range(1, 101))


def test_evolution_improves_fitness_and_test_score(default_fit):
    X, y = make_additive_data()
    X_test = np.random.default_rng(1).normal(size=(2000, 30))
    first, last = (
        LinearRegression().fit(X[:, mask], y).score(X_test[:, mask], X_test[:, :8].sum(axis=1))
        for mask in unpack_masks([default_fit.history_[index].chosen for index in (0, -1)], 30)
    )
    assert last > max(0.98, first + 0.1)
    assert (np.diff(default_fit.fitness_history_) > 0).sum() >= 4


def test_random_initial_population_ignores_relevance():
    X, y = make_additive_data(4, 20)
    population = fit_selector(X, y, n=400, generations=1).history_[0].population
    frequencies = unpack_masks(population, 20).mean(axis=0)
    assert frequencies == pytest.approx(frequencies.mean(), abs=0.08)
    assert len(set(population)) == 400


@pytest.mark.parametrize("strategy", ["elitist", "classic"])
def test_ranked_initial_population_holds_nested_top_features(strategy):
    fitted = fit_selector(*make_additive_data(4, 20), init="ranked", strategy=strategy, generations=1)
    population = fitted.history_[0].population
    assert 0b1111 in population
    assert all(smaller & larger == smaller for smaller, larger in pairwise(population[:6]))


def test_pool_grows_with_relevant_features_and_bounds_search():
    few, many = (fit_selector(*make_additive_data(count, 120, 1200), generations=5) for count in (3, 40))
    assert len(few.result_.pool) < len(many.result_.pool) < 120
    for fitted, count in ((few, 3), (many, 40)):
        pool = fitted.result_.pool
        assert set(range(count)) <= set(pool)
        assert not any(subset & ~pack_indices(pool) for subset in list_individuals(fitted))
        assert f"pool of {len(pool)} of the 120 features" in " ".join(fitted.result_.notes)


@pytest.mark.parametrize(("scoring", "sign"), [(None, 1), ("mae", -1)])
def test_penalized_fitness_decides_survival_history_and_selection(scoring, sign):
    fitted = fit_selector(*make_additive_data(), scoring=scoring, generations=15)
    penalties, history = fitted.result_.column_penalties, fitted.history_
    masks = unpack_masks(list_individuals(fitted), 30)
    scores = sign * np.array([generation.scores for generation in history])
    fitness = sign * np.array([generation.fitness for generation in history])
    offsets = (scores - fitness).ravel() - masks @ penalties
    assert np.ptp(offsets) < 1e-9
    assert (scores >= fitness - 1e-9).all()
    assert (penalties[8:] > 0).all()
    assert (sign * fitted.fitness_history_).tolist() == fitness.max(axis=1).tolist()
    for generation, values in zip(history[:-1], fitness, strict=False):
        assert sorted(values[list(generation.survivors)]) == sorted(values)[-10:]
    assert fitted.support_.tolist() == masks[fitness.argmax()].tolist()


@pytest.mark.parametrize("strategy", ["elitist", "classic"])
def test_zero_mutation_probability_changes_no_bit_and_converges(strategy):
    fitted = fit_selector(*make_additive_data(), q=0, strategy=strategy)
    for before in fitted.history_:
        for child in before.children:
            first, second = (before.population[index] for index in child.parents)
            assert first & second == child.subset & first & second
            assert not child.subset & ~(first | second)
            assert not (child.mutated or child.flipped or child.adjusted)
    assert fitted.history_[-1].diversity < fitted.history_[0].diversity / 4
    assert len(set(fitted.fitness_history_[50:])) == 1


def test_high_mutation_lowers_mean_fitness_and_raises_diversity(default_fit):
    noisy, default = fit_selector(*make_additive_data(), p=0.5, q=1).history_[-1], default_fit.history_[-1]
    assert noisy.mean_fitness < default.mean_fitness
    assert noisy.diversity > default.diversity


@settings(derandomize=True, max_examples=30, deadline=None)
@given(
    strategy=st.sampled_from(["classic", "elitist"]),
    init=st.sampled_from(["random", "ranked"]),
    selection=st.sampled_from(list(SELECTIONS)),
    crossover=st.sampled_from(list(CROSSOVERS)),
    n=st.integers(3, 12),
    max_features=st.none() | st.integers(1, 4),
    p=st.floats(0, 1),
    random_state=st.integers(0, 99),
)
def test_history_replays_search_and_satisfies_constraints(**parameters):
    seed = parameters["random_state"]
    k, column_count = 2 + seed % (parameters["n"] - 2), 2 + seed % 8
    X, y = make_linear_data("number", 60, column_count, seed)
    fitted = fit_selector(X, y, k=k, q=0.5, always=[1], generations=6, **parameters)
    for before, after in pairwise(fitted.history_):
        assert len(set(before.survivors)) == k
        survivors = [before.population[index] for index in before.survivors]
        assert list(after.population) == survivors + [child.subset for child in before.children]
        assert after.best_so_far == max(before.best_so_far, *after.fitness)
        assert parameters["strategy"] == "classic" or max(after.fitness) >= max(before.fitness)
        assert bool(before.selection_probabilities) == (parameters["selection"] == "roulette")
        for child in before.children:
            assert len(set(child.parents) & set(before.survivors)) == 2
            assert (child.cut is None) == (
                parameters["crossover"] == "uniform" or len(fitted.result_.pool) == 1
            )
            crossed = apply_crossover(
                *(before.population[index] for index in child.parents), child.from_second
            )
            assert child.subset == crossed ^ child.flipped ^ child.adjusted
            assert child.mutated or not child.flipped
    for subset in list_individuals(fitted):
        assert subset & 2
        assert subset.bit_count() <= (parameters["max_features"] or column_count)


def test_search_without_constraints_repairs_no_child(default_fit):
    assert not any(child.adjusted for child in list_children(default_fit))


def test_search_stops_when_space_is_exhausted():
    fitted = fit_selector(*make_linear_data("two", columns=5), p=0.5, q=1)
    assert fitted.stop_reason_ == "exhausted"
    assert set(list_individuals(fitted)) == set(range(32))


def test_early_stopping_counts_generations_without_improvement():
    fitted = fit_selector(*make_additive_data(), patience=3)
    assert fitted.stop_reason_ == "patience"
    assert len(set(fitted.fitness_history_[-4:])) == 1
    assert len(fitted.history_) == 4 or fitted.fitness_history_[-5] < fitted.fitness_history_[-4]


def test_stopped_search_returns_partial_result():
    search, workers = GeneticSearch(build_dataset(*make_additive_data()), GeneticSettings()), Workers()
    for generation in search.run(workers):
        if generation.number == 3:
            workers.stop.set()
    result = search.get_result()
    assert (result.stop_reason, len(result.history)) == ("stopped", 3)
    assert pack_indices(result.columns) == result.history[2].chosen


def test_history_depends_on_seed_and_not_on_thread_count(default_fit):
    assert fit_selector(*make_additive_data(), n_jobs=2).history_ == default_fit.history_
    reseeded = fit_selector(*make_additive_data(), random_state=1, generations=1)
    assert reseeded.history_[0].population != default_fit.history_[0].population
