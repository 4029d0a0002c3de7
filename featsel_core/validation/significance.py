"""A permutation test of the association between held-out predictions and the target."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_toeplitz

from featsel_core.arrays import Floats, Ints
from featsel_core.dataset import EncodedDataset
from featsel_core.dataset.dependence_report import DependenceKind
from featsel_core.dataset.permutations import RowSample, assign_clusters, sort_by_cluster
from featsel_core.dataset.target import Target
from featsel_core.models.preprocessing.residualization import compute_forced_residuals
from featsel_core.workers import Workers

SIGNIFICANCE_LEVEL = 0.05
N_PERMUTATIONS = 999
_VALUES_PER_TASK = 1_000_000
_N_NOISE_SERIES = 8
_EPSILON = 1e-9
# Each pair of rows occurs twice across folds, with the training and test roles swapped. That can double the
# statistic's variance, which permuting labels under fixed predictions does not reproduce. The null standard
# deviation is therefore inflated by √2, plus a margin for the right skew that selection causes.
FOLD_OVERLAP_INFLATION = 1.6
# Inferred clusters are imperfect, so some dependent rows still fall on both sides of a split.
INFERRED_CLUSTER_INFLATION = 1.15
# The order of the autoregression that prewhitens time-ordered labels.
MAX_LAGS, ROWS_PER_LAG = 8, 20


class FoldPredictions(NamedTuple):
    """One fold's predictions for its `test_rows`, indexed [output, row].

    `baseline` is predicted from the forced features alone or, without any, is the prior prediction.
    """

    test_rows: Ints
    probabilities: Floats
    baseline: Floats


def compute_permutation_p_value(
    dataset: EncodedDataset, folds: Sequence[FoldPredictions], seed: int, workers: Workers
) -> float:
    """Return the permutation p-value of the rank association of predictions and labels.

    The statistic is the Mann-Whitney rank sum for classification, and Spearman's for regression. Ranks are
    computed within each fold, because the folds' models differ. Every group has the same total weight.
    With forced features, the test is conditional on them.
    """
    row_weights = np.ones(dataset.n_rows)
    if dataset.groups is not None:
        row_weights /= np.bincount(dataset.groups)[dataset.groups]
    ranks: Floats = np.zeros((len(folds[0].probabilities), dataset.n_rows))
    baseline = np.zeros_like(ranks)
    for fold in folds:
        ranks[:, fold.test_rows] += _compute_centered_ranks(fold.probabilities, row_weights[fold.test_rows])
        baseline[:, fold.test_rows] += _compute_centered_ranks(fold.baseline, row_weights[fold.test_rows])
    rows = np.unique(np.concatenate([fold.test_rows for fold in folds]))
    test_data, ranks, row_weights = dataset.take_rows(rows), ranks[:, rows], row_weights[rows]
    labels, residual_fraction = _center_labels(test_data.target, row_weights * test_data.weights), 1.0
    if dataset.forced:
        weighted = replace(test_data, weights=row_weights * test_data.weights)
        ranks, labels, residual_fraction = _residualize_on_forced(
            weighted, ranks, labels, baseline[:, rows], seed
        )
    if test_data.times is not None:
        series = np.zeros(len(rows), np.intp) if test_data.series is None else test_data.series
        for code in np.unique(series):
            is_member = series == code
            ranks[:, is_member], labels[:, is_member] = _prewhiten_series(
                ranks[:, is_member], labels[:, is_member], test_data.times[is_member], seed
            )

    clusters = assign_clusters(dataset)
    sampler = RowSample(
        *sort_by_cluster(np.arange(len(rows)), None if clusters is None else clusters[rows]), seed
    )
    ranks, labels = (ranks * row_weights)[:, sampler.rows], (labels * test_data.weights)[:, sampler.rows]

    def compute_null_statistics(seeds: Ints) -> Floats:
        orders = sampler.generate_permutations(seeds)
        return np.sum(
            [(label[orders] * rank).sum(axis=1) for label, rank in zip(labels, ranks, strict=True)], 0
        )

    n_tasks = min(N_PERMUTATIONS, 1 + N_PERMUTATIONS * len(rows) // _VALUES_PER_TASK)
    null_statistics = np.concatenate(
        workers.map(compute_null_statistics, np.array_split(sampler.generate_seeds(N_PERMUTATIONS), n_tasks))
    )
    cluster_statistics = np.add.reduceat((labels * ranks).sum(axis=0), sampler.cluster_starts[:-1])
    inflation = (
        FOLD_OVERLAP_INFLATION
        / np.sqrt(residual_fraction)
        * (INFERRED_CLUSTER_INFLATION if dataset.dependence == DependenceKind.CLUSTERS else 1)
    )
    if (dataset.forced or dataset.times is not None) and null_statistics.std() > 0:
        # Heteroscedasticity: label and prediction residuals are large in the same rows, which permutation
        # hides.
        inflation *= max(
            1.0, np.sqrt(len(cluster_statistics)) * cluster_statistics.std() / null_statistics.std()
        )
    null_statistics = null_statistics.mean() + inflation * (null_statistics - null_statistics.mean())
    return float(
        (1 + np.count_nonzero(null_statistics >= cluster_statistics.sum() - _EPSILON)) / (1 + N_PERMUTATIONS)
    )


def _residualize_on_forced(
    dataset: EncodedDataset, ranks: Floats, labels: Floats, baseline: Floats, seed: int
) -> tuple[Floats, Floats, float]:
    """Residualize `ranks` and `labels` on the forced features and their `baseline` predictions.

    Also return the fraction of white noise variance that remains. It is 0.5 for matched pairs, where the
    statistic's null variance doubles.
    """
    noise = np.random.default_rng([seed, 2]).standard_normal((_N_NOISE_SERIES, dataset.n_rows))
    residuals = compute_forced_residuals(dataset, np.concatenate([ranks, labels, baseline, noise]))
    ranks, labels, baseline = np.split(residuals[:-_N_NOISE_SERIES], 3)
    weighted = baseline * dataset.weights
    weighted /= (weighted * baseline).sum(axis=1, keepdims=True) + _EPSILON
    ranks, labels = (
        values - baseline * (values * weighted).sum(axis=1, keepdims=True) for values in (ranks, labels)
    )
    return (
        ranks,
        labels,
        float(np.clip((residuals[-_N_NOISE_SERIES:] * noise).sum() / (noise**2).sum(), 0.01, 1)),
    )


def _center_labels(target: Target, weights: Floats) -> Floats:
    """Return centered ranks, or martingale residuals for survival, where ranks reflect censoring."""
    if target.is_survival:
        return target.outputs - np.average(target.values, weights=weights)
    return _compute_centered_ranks(target.outputs, weights)


def _compute_centered_ranks(values: Floats, weights: Floats) -> Floats:
    """Return weighted midranks, scaled to the range -0.5 to 0.5."""
    ranks = np.empty(values.shape)
    for output, series in enumerate(values):
        level = np.unique(series, return_inverse=True)[1]
        fractions = np.bincount(level, weights) / weights.sum()
        ranks[output] = (fractions.cumsum() - fractions / 2 - 0.5)[level]
    return ranks


def _prewhiten_series(ranks: Floats, labels: Floats, times: Floats, seed: int) -> tuple[Floats, Floats]:
    """Filter `ranks` and `labels` with an autoregression fitted to the labels (Box and Jenkins).

    Block permutation is not enough, because a random walk's autocorrelation outlasts a time block.
    """
    order = np.lexsort((np.random.default_rng(seed).random(len(times)), times))
    n_lags, series = min(MAX_LAGS, 1 + len(times) // ROWS_PER_LAG), np.stack([ranks, labels])[:, :, order]
    # In a panel, a series' own level is no evidence about the features.
    series -= series.mean(axis=2, keepdims=True)
    autocovariances = [
        (series[1, :, lag:] * series[1, :, : len(times) - lag]).sum() for lag in range(n_lags + 1)
    ]
    if autocovariances[0] < _EPSILON:
        return ranks, np.zeros_like(labels)
    # Pad the start of each series with its first value.
    padded = np.pad(series, ((0, 0), (0, 0), (n_lags, 0)), mode="edge")
    for lag, coefficient in enumerate(solve_toeplitz(autocovariances[:-1], autocovariances[1:]), start=1):
        series -= coefficient * padded[:, :, n_lags - lag : -lag]
    series = series[:, :, np.argsort(order)]
    return series[0], series[1]
