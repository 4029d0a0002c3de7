"""A q-value for every feature, from score tests and the Benjamini-Hochberg procedure."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtri

from featsel_core.arrays import Floats, Ints
from featsel_core.dataset import EncodedDataset
from featsel_core.dataset.drift import remove_drift
from featsel_core.dataset.encoded import MAX_ONE_HOT_CATEGORIES
from featsel_core.models.importance.permutation import compute_normal_scores
from featsel_core.models.importance.score_tests import ScoreTests, sample_tested_rows
from featsel_core.models.preprocessing.censoring import impute_censored_times
from featsel_core.models.preprocessing.residualization import compute_forced_residuals, residualize_on_forced
from featsel_core.workers import Workers

# A feature with a q-value of at most this becomes a covariate in the later rounds.
COVARIATE_Q_VALUE = 0.05
MAX_CONDITIONAL_ROUNDS, MAX_COVARIATES, ROWS_PER_COVARIATE = 3, 20, 10
# The marginal test's weight in the Simes combination. The conditional test has the rest.
MARGINAL_WEIGHT = 0.25


def compute_q_values(dataset: EncodedDataset, seed: int, workers: Workers) -> Floats:
    """Return each feature's q-value: the smallest false discovery rate at which it is selected.

    The null hypothesis is that the feature is independent of the target, and of the features that the target
    depends on, given the forced features. It is marginal: a feature that is only correlated with a cause is
    a true discovery, even if it adds nothing to that cause. Forced features get NaN.

    Each feature is tested against the target, and then against the residuals of a fit on the features already
    discovered, which have less variance. The p-values are asymptotic, so the control is approximate.

    Examples
    --------
    >>> from featsel_core.dataset.building import build_dataset
    >>> X = np.random.default_rng(0).normal(size=(300, 8))
    >>> q_values = compute_q_values(build_dataset(X, X[:, 2] * X[:, 5] > 0), 0, Workers())
    >>> np.flatnonzero(q_values <= 0.01)
    array([2, 5])
    """
    q_values = np.full(dataset.n_features, np.nan)
    tested = np.setdiff1d(np.arange(dataset.n_features), dataset.forced)
    if len(tested):
        sample = dataset.take_rows(sample_tested_rows(dataset, seed))
        sample = residualize_on_forced(impute_censored_times(sample, seed, workers), seed, workers)
        sample = _convert_to_normal_scores(sample.take_columns(np.arange(sample.n_features)))
        q_values[tested] = adjust_p_values(_compute_p_values(sample, tested, seed, workers))
    return q_values


def adjust_p_values(p_values: Floats) -> Floats:
    """Return the Benjamini-Hochberg adjusted `p_values`."""
    order, q_values = np.argsort(-p_values), np.empty(len(p_values))
    q_values[order] = np.minimum.accumulate(p_values[order] * len(order) / np.arange(len(order), 0, -1))
    return q_values


def _compute_p_values(dataset: EncodedDataset, features: Ints, seed: int, workers: Workers) -> Floats:
    """Test in rounds. A discovered feature keeps its p-value, and the others are tested again given it."""
    dataset, outputs = remove_drift(dataset)
    category_counts = dataset.category_counts
    # Target encoding would make a feature depend on the target, so these get only the omnibus test.
    is_encodable = category_counts <= MAX_ONE_HOT_CATEGORIES
    encodable = replace(
        dataset, X=np.where(is_encodable, dataset.X, 0), category_counts=category_counts * is_encodable
    )
    tests = ScoreTests(encodable, np.arange(dataset.n_features), seed)

    def test_candidates(candidates: Ints, covariates: Ints) -> Floats:
        workers.raise_if_stopped()
        conditioned = replace(dataset, forced=(*dataset.forced, *covariates.tolist()))
        residuals = compute_forced_residuals(conditioned, outputs) * dataset.weights
        p_values = tests.test_features(residuals, candidates, features)[0]
        for feature in candidates[category_counts[candidates] > 3]:
            omnibus = tests.test_categories(residuals, dataset.X[:, feature].astype(np.intp))
            p_values[feature] = (
                _combine_p_values(p_values[feature], omnibus, 0.5) if is_encodable[feature] else omnibus
            )
        return p_values[candidates]

    marginal = test_candidates(features, features[:0])
    p_values, is_discovered = marginal.copy(), np.zeros(len(features), np.bool_)
    for _ in range(MAX_CONDITIONAL_ROUNDS):
        is_significant = adjust_p_values(p_values) <= COVARIATE_Q_VALUE
        if not (is_significant & ~is_discovered).any() or is_significant.all():
            break
        is_discovered |= is_significant
        order, candidates = np.argsort(p_values, kind="stable"), features[~is_discovered]
        covariates = features[order[(is_discovered & is_encodable[features])[order]]]
        conditional = test_candidates(
            candidates, covariates[: min(MAX_COVARIATES, dataset.n_rows // ROWS_PER_COVARIATE)]
        )
        p_values[~is_discovered] = _combine_p_values(marginal[~is_discovered], conditional, MARGINAL_WEIGHT)
    return p_values


def _combine_p_values(first: Floats, second: Floats | float, first_weight: float) -> Floats:
    """Apply the weighted Simes test to two positively dependent p-values."""
    return np.minimum(
        np.minimum(first / first_weight, second / (1 - first_weight)), np.maximum(first, second)
    )


def _convert_to_normal_scores(dataset: EncodedDataset) -> EncodedDataset:
    """Replace numeric features and a numeric target by normal scores. `dataset.X` is overwritten."""
    for columns in dataset.iter_column_blocks(np.flatnonzero(dataset.category_counts == 0)):
        ranks = pd.DataFrame(dataset.X[:, columns]).rank()
        dataset.X[:, columns] = ndtri(ranks.to_numpy() / (ranks.count().to_numpy() + 1))
    if dataset.target.task != "regression":
        return dataset
    return replace(dataset, target=replace(dataset.target, values=compute_normal_scores(dataset.target)))
