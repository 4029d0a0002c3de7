"""Measure the reported score's bias and interval coverage, and the false positive rate on noise."""

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from benchmarks import designs
from benchmarks.report import print_header, print_row
from featsel_core import select_columns
from featsel_core.dataset.building import build_dataset
from featsel_core.dataset.subsets import pack_indices
from featsel_core.recommendation.records import Recommendation
from featsel_core.validation.evaluator import FoldEvaluator
from featsel_core.validation.settings import ValidationSettings
from featsel_core.workers import Workers

TEST_ROWS = 20_000


def main(quick: bool) -> None:
    count = 2 if quick else 30
    errors, covered = zip(
        *Parallel(n_jobs=-1)(map(delayed(compare_with_test_score), range(count))), strict=True
    )
    print_header("generated tables", "headline's mean error", "its interval covers the truth")
    print_row(count, f"{np.mean(errors):+.3f}", sum(covered))
    count = 2 if quick else 20
    recommendations = Parallel(n_jobs=-1)(map(delayed(run_on_noise), range(count)))
    print_header("noise tables", "had signal", "had features recommended")
    print_row(
        count,
        sum(recommendation.check.has_signal for recommendation in recommendations),
        sum(bool(recommendation.selected) for recommendation in recommendations),
    )


def compute_recommendation(X: np.ndarray, y: np.ndarray, seed: int) -> Recommendation:
    table = pd.DataFrame(X).add_prefix("x").assign(y=y)
    recommendation = select_columns(table, "y", seed=seed, n_jobs=1, progress=False).verdict
    assert recommendation
    return recommendation


def run_on_noise(seed: int) -> Recommendation:
    X, _, _ = designs.make_noise(seed, *((100, 50), (60, 500))[seed % 2])
    return compute_recommendation(X, np.random.default_rng(seed).permutation(len(X)) % 2, seed)


def compare_with_test_score(seed: int) -> tuple[float, bool]:
    X, y, n_rows = _generate_table(seed)
    recommendation = compute_recommendation(X[:n_rows], y[:n_rows], seed)
    validation = recommendation.check
    assert validation
    split = np.arange(n_rows), np.arange(n_rows, len(X))
    evaluator = FoldEvaluator(
        build_dataset(X, y), split, ValidationSettings(), validation.metric, seed, Workers(1)
    )
    test_score = evaluator.evaluate_subset(
        pack_indices(int(name[1:]) for name in recommendation.selected)
    ).score
    return validation.score - test_score, validation.interval[0] <= test_score <= validation.interval[1]


def _generate_table(seed: int) -> tuple[np.ndarray, np.ndarray, int]:
    """Generate 300 to 700 rows and 20 to 60 features, 3 to 8 relevant. Every third target is numeric."""
    rng = np.random.default_rng([seed, 1])
    n_rows, weights = int(rng.integers(300, 700)), rng.uniform(0.4, 1.4, rng.integers(3, 9))
    X, y, _ = designs.make_linear(seed, n_rows + TEST_ROWS, int(rng.integers(20, 60)), weights)
    return X, X[:, : len(weights)] @ weights + rng.normal(0, 1.5, len(X)) if seed % 3 == 0 else y, n_rows
