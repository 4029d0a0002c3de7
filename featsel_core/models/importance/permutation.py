"""Permutation importance from the built-in forest, for real features and shadow features."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from featsel_core.arrays import Floats, Ints
from featsel_core.dataset import EncodedDataset
from featsel_core.dataset.permutations import RowSample
from featsel_core.dataset.target import Target
from featsel_core.kernels.binning import N_BINS, bin_columns
from featsel_core.kernels.forest import compute_loss_moments, pack_targets
from featsel_core.kernels.rng import shuffle_columns
from featsel_core.kernels.tree import TrainingTargets, TreeParameters
from featsel_core.models.importance.forest_size import choose_forest_size
from featsel_core.models.preprocessing.target_encoding import (
    MAX_ORDINAL_CATEGORIES,
    assign_inner_folds,
    encode_by_target,
)
from featsel_core.models.registry import ForestSettings
from featsel_core.workers import Workers

# Added to each feature's variance, in multiples of the mean shadow variance. Without it, a shadow used by
# a few trees scores as high as a real feature, and separating them takes several times as many trees.
VARIANCE_MODERATION = 10.0
_SHUFFLED_VALUES_PER_TASK = 40_000
_SPLIT_VALUES_PER_TASK = 400_000


def compute_normal_scores(target: Target) -> Floats:
    """Return the target's rank-based normal scores, so a heavy tail does not dominate the splits."""
    return ndtri(pd.Series(target.values).rank().to_numpy() / (len(target.values) + 1))


class ForestImportance:
    """The Z-score of out-of-bag permutation loss, with a moderated variance."""

    def __init__(self, dataset: EncodedDataset, settings: ForestSettings, workers: Workers) -> None:
        self._dataset, self._settings, self._workers = dataset, settings, workers
        self._bins = np.empty((dataset.n_features, dataset.n_rows), np.uint8)
        self._is_high_cardinality = dataset.category_counts > MAX_ORDINAL_CATEGORIES
        self._codes = {
            column: dataset.get_columns(np.array([column]))[0].astype(np.int32)
            for column in np.flatnonzero(self._is_high_cardinality)
        }
        target = dataset.target
        self._values = compute_normal_scores(target) if target.task == "regression" else target.values
        self._sample_cache: tuple[Ints, Ints, TrainingTargets] | None = None

        def bin_block(features: Ints) -> None:
            self._bins[features] = bin_columns(dataset.get_columns(features), dataset.n_rows)

        workers.map(bin_block, list(dataset.iter_column_blocks(np.arange(dataset.n_features))))

    def measure(self, features: Ints, shadow_sources: Ints, sample: RowSample, trial: int) -> Floats:
        if self._sample_cache is None or self._sample_cache[0] is not sample.rows:
            self._sample_cache = (
                sample.rows,
                self._bins.take(sample.rows, axis=1),
                self._pack_sample_targets(sample),
            )
        _, sampled_bins, targets = self._sample_cache
        bins = np.empty((len(features) + len(shadow_sources), len(sample.rows)), np.uint8)
        bins[: len(features)] = sampled_bins[features]
        seeds, shadows = sample.generate_seeds(len(shadow_sources)), bins[len(features) :]
        step = max(1, _SHUFFLED_VALUES_PER_TASK // len(sample.rows))
        self._workers.map(
            lambda part: shuffle_columns(
                sampled_bins, shadow_sources[part], sample.cluster_starts, seeds[part], shadows[part]
            ),
            [slice(first, first + step) for first in range(0, len(shadow_sources), step)],
        )
        if self._codes:
            self._encode_high_cardinality(
                bins, np.concatenate([features, shadow_sources]), seeds, sample, targets
            )
        n_trees, parameters = choose_forest_size(
            trial, len(bins), len(sample.rows), self._dataset.n_rows, self._settings
        )
        losses, variances = compute_permutation_losses(
            bins, targets, parameters, n_trees, sample.seed, self._workers
        )
        null_variance = variances[len(features) :].mean() if len(shadow_sources) else np.median(variances)
        return losses / np.sqrt(variances + VARIANCE_MODERATION * null_variance + 1e-30)

    def _pack_sample_targets(self, sample: RowSample) -> TrainingTargets:
        target, weights = self._dataset.target, self._dataset.weights[sample.rows]
        if target.is_imbalanced:
            weights = target.take_rows(sample.rows).balance_weights(weights)
        return pack_targets(self._values[sample.rows], len(target.classes), weights, sample.cluster_starts)

    def _encode_high_cardinality(
        self, bins: Ints, source_features: Ints, seeds: Ints, sample: RowSample, targets: TrainingTargets
    ) -> None:
        """Target-encode high-cardinality features in `bins`. A shadow is shuffled before encoding."""
        rng = np.random.default_rng([sample.seed, 2])
        clusters = np.repeat(np.arange(len(sample.cluster_starts) - 1), np.diff(sample.cluster_starts))
        folds = assign_inner_folds(clusters, len(clusters), rng)
        # A multiclass target has no mean, so each trial uses a random projection of the classes.
        target_values = (
            targets.values
            if targets.n_outputs == 1
            else rng.normal(size=targets.n_outputs)[targets.output_indexes]
        )
        n_real = len(source_features) - len(seeds)
        for index in np.flatnonzero(self._is_high_cardinality[source_features]):
            self._workers.raise_if_stopped()
            codes = self._codes[source_features[index]][sample.rows]
            if index >= n_real:
                codes = codes[sample.generate_permutations(seeds[[index - n_real]])[0]]
            encoded = encode_by_target(codes, target_values, targets.weights, folds)
            bins[index] = (encoded - encoded.min()) * ((N_BINS - 1) / (np.ptp(encoded) or 1))


def compute_permutation_losses(
    bins: Ints,
    targets: TrainingTargets,
    parameters: TreeParameters,
    n_trees: int,
    seed: int,
    workers: Workers,
) -> tuple[Floats, Floats]:
    """Return each feature's mean permutation loss over the trees, and the variance of that mean."""
    # The task count depends only on the data size, so that sums do not depend on the thread count.
    n_values = n_trees * parameters.bag_rows * parameters.max_features
    n_tasks = min(n_trees, 2 * max(2, n_values // (2 * _SPLIT_VALUES_PER_TASK)))

    def run_task(task: int) -> Floats:
        return compute_loss_moments(
            bins, targets, parameters, seed, n_trees * task // n_tasks, n_trees * (task + 1) // n_tasks
        )

    mean, mean_square = sum(workers.map(run_task, range(n_tasks)), np.zeros((2, len(bins)))) / n_trees
    return mean, np.maximum(mean_square - mean**2, 0) / (n_trees - 1)
