"""The default search: feature recovery, false positives and constraints."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from featsel_core import GeneticSelector, InputError
from featsel_core.dataset.building import apply_cost_constraints, build_dataset
from featsel_core.dataset.subsets import pack_indices, unpack_indices
from featsel_core.genetic.fitness import create_scorer
from featsel_core.genetic.search_space import SearchSpace
from featsel_core.genetic.settings import GeneticSettings
from featsel_core.lessons.synthetic_data import TARGET, SyntheticDataConfig, build_frame
from featsel_core.workers import Workers
from tests.datasets import make_grouped_data, make_linear_data, make_mixed_data
from tests.genetic.helpers import fit_selector, list_individuals, select_indices


@pytest.mark.parametrize("seed", range(3))
def test_selector_recovers_linear_and_xor_features_only(seed):
    frame = build_frame(SyntheticDataConfig(seed=seed))
    X = frame.drop(columns=TARGET)
    names = sorted(name.partition(" copy")[0] for name in X.columns[select_indices(X, frame[TARGET])])
    assert names == ["signal 1", "signal 2", "xor 1a", "xor 1b"]


def test_selector_recovers_quadratic_feature():
    X = np.random.default_rng(0).normal(size=(300, 20))
    assert select_indices(X, X[:, 7] ** 2 + 0.3 * np.random.default_rng(1).normal(size=300)) == [7]


def test_selector_has_few_false_positives_on_wide_data():
    selections = [select_indices(*make_linear_data("number", 80, 150, seed)) for seed in range(5)]
    assert all({0, 1} <= set(columns) for columns in selections)
    assert sum(map(len, selections)) <= 10 + 3


def test_selector_finds_many_weak_features_on_wide_data():
    true_counts, false_counts = [], []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        y, X = rng.permutation(70) % 2, rng.normal(size=(70, 500))
        X[:, :10] += 0.75 * y[:, None]
        is_true = np.array(select_indices(X, y)) < 10
        true_counts.append(is_true.sum())
        false_counts.append((~is_true).sum())
    assert np.mean(true_counts) >= 5
    assert np.mean(false_counts) <= 3


def test_selector_does_not_fill_max_features_with_noise():
    assert (
        sum(
            len(select_indices(*make_linear_data("number", 300, 30, seed), max_features=12))
            for seed in range(4)
        )
        <= 4 * 4
    )


def test_selector_recovers_eight_features_among_200():
    rng = np.random.default_rng(11)
    X = rng.normal(size=(600, 200))
    support = fit_selector(X, X[:, :8].sum(axis=1) + rng.logistic(size=600) > 0).support_
    assert support[:8].all()
    assert support[8:].sum() <= 8


def test_selector_recovers_category_and_missingness():
    assert select_indices(*make_mixed_data()) == [0, 1, 2]


@pytest.mark.parametrize("feature", [0, 1])
def test_weights_decide_which_rows_count(feature):
    rng = np.random.default_rng(0)
    X, is_first_half = rng.normal(size=(400, 8)), np.arange(400) % 2 == 0
    y = np.where(is_first_half, X[:, 0], X[:, 1]) + 0.3 * rng.normal(size=400)
    weights = np.where(is_first_half == (feature == 0), 1, 1e-3)
    assert {0, 1} & set(select_indices(X, y, fit_params={"sample_weight": weights})) == {feature}


def test_groups_prevent_selection_of_group_level_noise():
    X, y, groups = make_grouped_data(0)
    grouped = select_indices(X, y, fit_params={"groups": groups})
    assert 0 in grouped
    assert len(grouped) < len(select_indices(X, y, related_rows=None)) / 2


def test_time_order_rejects_feature_that_predicts_only_early_rows():
    rng = np.random.default_rng(0)
    X, times = rng.normal(size=(600, 6)), rng.permutation(600)
    y = X[:, 0] + np.where(times < 120, 6, -0.2) * X[:, 1] + 0.3 * rng.normal(size=600)
    assert 1 in select_indices(X, y)
    assert select_indices(X, y, fit_params={"times": times}) == [0]


def test_forced_feature_replaces_its_noisy_copy():
    X, y = make_linear_data("number")
    X[:, 5] = X[:, 0] + 0.3 * X[:, 5]
    assert select_indices(X, y, always=[0, 9]) == [0, 1, 9]


def test_survival_target_selects_risk_factors_and_not_censoring_factor():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 12))
    event_times, censoring_times = rng.exponential(np.exp([X[:, 0] - X[:, 1], X[:, 2] + 0.5]))
    y = np.rec.fromarrays(
        [event_times <= censoring_times, np.minimum(event_times, censoring_times)], names="event,time"
    )
    assert select_indices(X, y) == [0, 1]


def test_min_and_max_features_bound_every_individual():
    fitted = fit_selector(*make_linear_data("number", columns=40), min_features=4, max_features=6)
    assert {subset.bit_count() for subset in list_individuals(fitted)} == {4, 5, 6}
    assert fitted.support_[:2].all()


@settings(derandomize=True, max_examples=25, deadline=None)
@given(
    st.lists(st.integers(0, 9), min_size=7, max_size=7), st.integers(9, 30), st.integers(0, 2), st.booleans()
)
def test_individuals_satisfy_groups_and_budget(costs, budget, min_features, is_classic):
    X, y = make_linear_data("number", 40, 7)
    limits = {
        "costs": dict(enumerate(costs)),
        "feature_groups": [[0, 3], [3, 5]],
        "budget": budget,
        "min_features": min_features,
    }
    allowed = {
        pack_indices(columns)
        for size in range(min_features, 8)
        for columns in combinations(range(7), size)
        if sum(costs[index] for index in columns) <= budget and len({0, 3, 5} & set(columns)) in (0, 3)
    }
    selector = GeneticSelector(
        strategy="classic" if is_classic else "elitist", generations=5, random_state=0, **limits
    )
    if not allowed:
        with pytest.raises(InputError, match="Lower min_features"):
            selector.fit(X, y)
        return
    assert set(SearchSpace(selector.build_dataset(X, y), selector.build_method().settings)) == allowed
    assert {subset for step in selector.fit(X, y).history_ for subset in step.population} <= allowed


def test_budgeted_selection_matches_exhaustive_search():
    X = np.random.default_rng(0).normal(size=(300, 8))
    y, costs = X[:, :4] @ [1.3, 1, 1, 0.2] + 0.3 * X[:, 7], {0: 10, 1: 5, 2: 5, 3: 1, 7: 20}
    dataset = apply_cost_constraints(build_dataset(X, y), None, costs, 10)
    subsets = list(SearchSpace(dataset, GeneticSettings()))
    best = subsets[create_scorer(dataset, GeneticSettings(), Workers()).score(subsets).argmax()]
    assert select_indices(X, y, costs=costs, budget=10) == unpack_indices(best).tolist() == [1, 2]


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"costs": {"z": 1}}, "no candidate column 'z'"),
        ({"costs": {"a": -1}}, "number of 0 or more"),
        ({"feature_groups": ["a", "b"]}, "list of lists"),
        ({"costs": {"a": 9}, "always": ["a"], "budget": 5}, "at least 9, the cost of the forced features"),
        ({"budget": 0.5}, "at least 1, the cost of the cheapest feature"),
        ({"min_features": 4}, "min_features is 4"),
    ],
)
def test_selector_rejects_invalid_constraints(parameters, message):
    X, y = make_linear_data("number", 40, 3)
    with pytest.raises(InputError, match=message):
        select_indices(pd.DataFrame(X, columns=list("abc")), y, **parameters)
