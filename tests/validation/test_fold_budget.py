"""The shortcuts that outer folds take must agree with the full computation."""

import numpy as np
import pytest

from featsel_core.boruta.method import Boruta
from featsel_core.boruta.settings import BorutaSettings
from featsel_core.boruta.thresholds import compute_hit_thresholds
from featsel_core.dataset.building import build_dataset
from featsel_core.genetic.method import Genetic
from featsel_core.genetic.settings import GeneticSettings
from featsel_core.validation.nested_cv import NestedCV
from featsel_core.validation.settings import ValidationSettings
from featsel_core.workers import Workers
from tests.datasets import make_linear_data


def test_truncated_thresholds_require_final_hit_rates():
    thresholds = compute_hit_thresholds(3, BorutaSettings(trials=30)).truncate(10)
    # The final thresholds are 7 and 23 hits of 30.
    assert thresholds.classify_hits(np.array([2, 3, 7, 8]), 10).tolist() == [0, 1, 1, 2]


def test_boruta_fold_stops_early_unless_every_trial_is_required():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 40))
    dataset = build_dataset(X, X @ np.linspace(0, 1, 40) ** 4 + rng.normal(size=150))
    method = Boruta(BorutaSettings())
    full, fold = (
        method.create_search(dataset).run_to_completion(Workers()),
        method.select(dataset, 0, Workers()),
    )
    assert (len(full.history), len(fold.history)) == (100, 20)
    assert len(full.columns) >= 3 and len(set(full.columns) ^ set(fold.columns)) <= 1
    textbook = Boruta(BorutaSettings(trials=25, shadow_pool="fixed"))
    assert len(textbook.select(dataset, 0, Workers()).history) == 25


def test_only_first_method_repeats_and_its_curve_ends_at_its_score():
    dataset = build_dataset(*make_linear_data("number", 80, 6))
    methods = [Genetic(GeneticSettings(generations=4, scoring="r2")), Boruta(BorutaSettings())]
    results = NestedCV(dataset, methods, ValidationSettings(repeats=2)).run_to_completion(Workers())
    assert [(result.repeats, len(result.fold_scores)) for result in results.values()] == [(2, 10), (1, 5)]
    assert results["genetic"].curve[-1] == pytest.approx(results["genetic"].score)
