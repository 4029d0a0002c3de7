"""The classic strategy: the textbook algorithm, with the populations of release 0.2.0."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from threadpoolctl import threadpool_limits

from tests.datasets import load_wdbc, make_linear_data
from tests.genetic.helpers import fit_selector


@pytest.mark.parametrize(
    ("kind", "parameters", "last_population", "chosen"),
    [
        ("two", {}, (967, 683, 1015, 685, 807, 1018), 155),
        ("number", {}, (423, 203, 407, 205, 327, 410), 27),
        ("number", {"max_features": 3, "always": [4]}, (274, 19, 19, 144, 152, 19), 19),
        ("number", {"start": [2, 3]}, (647, 1003, 695, 1005, 615, 698), 331),
        ("number", {"scoring": "mae"}, (43, 43, 35, 41, 423, 58), 35),
    ],
)
def test_classic_strategy_reproduces_released_populations(kind, parameters, last_population, chosen):
    settings = {
        "strategy": "classic",
        "n": 6,
        "k": 3,
        "p": 0.2,
        "q": 0.5,
        "generations": 30,
        "random_state": 7,
    }
    last = fit_selector(*make_linear_data(kind, 60), **settings, **parameters).history_[-1]
    assert (last.population, last.chosen) == (last_population, chosen)


def test_classic_strategy_uses_textbook_operators():
    fitted = fit_selector(*make_linear_data("two", 60, 40), strategy="classic", generations=200, p=0.2, q=0.3)
    children = [child for generation in fitted.history_ for child in generation.children]
    assert np.mean([subset.bit_count() for subset in fitted.history_[0].population]) == pytest.approx(
        20, abs=2.5
    )
    assert {child.cut for child in children} == set(range(1, 40))
    assert all(child.from_second == 2**40 - 2**child.cut and not child.adjusted for child in children)
    assert np.mean([child.mutated for child in children]) == pytest.approx(0.3, abs=0.04)
    assert np.mean([c.flipped.bit_count() for c in children if c.mutated]) == pytest.approx(8, abs=0.4)
    assert fitted.chosen_score_ == fitted.best_score_ == fitted.fitness_history_[-1]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@threadpool_limits.wrap(limits=1)
def test_classic_strategy_reproduces_tutorial_scores():
    X, y = load_wdbc()
    fitted = fit_selector(
        X, y, LogisticRegression(), strategy="classic", cv=StratifiedKFold(5), n=8, k=4, generations=2
    )
    assert fitted.all_columns_score_ == pytest.approx(0.92, abs=0.015)
    assert 0.93 < fitted.best_score_ < 0.97
    expected = cross_val_score(LogisticRegression(), X.loc[:, fitted.support_], y, scoring="f1").mean()
    assert fitted.best_score_ == pytest.approx(expected, abs=0.01)


def test_classic_strategy_defaults_to_linear_model_and_f1():
    result = fit_selector(*load_wdbc(), strategy="classic", cv=StratifiedKFold(5), generations=1).result_
    assert (result.model, result.metric.key) == ("linear", "f1")
    assert result.all_columns_score == pytest.approx(0.9714, abs=5e-4)
