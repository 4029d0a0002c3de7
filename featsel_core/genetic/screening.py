"""Screen a pool of features for the search, and derive each feature's size penalty from its rank."""

from math import log, sqrt

import numpy as np

from featsel_core.arrays import Floats
from featsel_core.dataset import EncodedDataset
from featsel_core.dataset.subsets import Subset
from featsel_core.genetic.search_space import SearchSpace
from featsel_core.metrics.registry import Metric
from featsel_core.selection.consensus import ConsensusRanking

# The pool holds POOL_FACTOR times the relevant features, within these bounds.
MIN_POOL_SIZE, MAX_POOL_SIZE, POOL_FACTOR = 25, 50, 1.5
# The penalty per log rank, and its increase per feature per row, in units of an irrelevant feature's gain.
RANK_PENALTY, WIDTH_PENALTY = 2.0, 1.5
# The same two under `max_features`, which itself bounds how much the search can overfit.
LIMITED_RANK_PENALTY, LIMITED_WIDTH_PENALTY = 3.0, 0.5
# The largest subset size that the screening ranks are trusted to fill.
TRUSTED_SIZE = 12
# Without a limit, a feature must also gain this multiple of score × (1 − score), at any row count.
MIN_GAIN = 0.02
DISCRETE_METRIC_NOISE = 0.6


def screen_pool(space: SearchSpace, consensus: ConsensusRanking, start: Subset | None) -> Subset:
    """Return the best-ranked features that fit the limits, with the forced ones and those of `start`."""
    size = min(MAX_POOL_SIZE, POOL_FACTOR * int(consensus.is_relevant.sum()))
    size_limit = space.max_size if space.max_size < space.n_columns else 0
    size = max(size, MIN_POOL_SIZE, POOL_FACTOR * max(space.min_size, min(MAX_POOL_SIZE, size_limit)))
    pool = 0
    for column in consensus.ranking.tolist():
        group = space.constraints.get_group(column)
        if pool.bit_count() >= size:
            break
        if space.is_within_limits(space.forced | group):
            pool |= group & ~space.forced
    # The first valid subset guarantees that the pool can meet `min_features` within the budget.
    return pool | space.constraints.expand_groups(start or 0) | next(iter(space)) or 1


def compute_penalties(
    dataset: EncodedDataset,
    space: SearchSpace,
    consensus: ConsensusRanking,
    metric: Metric,
    reference_score: float,
    is_smooth: bool,
) -> Floats:
    """Return the score that each feature must gain to raise the fitness.

    The penalty grows with the logarithm of the feature's screening rank, because a low-ranked feature was
    chosen among many. It grows faster on a wide table, where a search can fit any target. A feature that
    screening did not find relevant pays more, by log(n_features). `reference_score` is the score of a good
    subset, and `is_smooth` is false for a score that jumps with single rows.
    """
    is_error = not metric.higher_is_better or (metric.scorer is not None and reference_score < 0)
    scale, headroom = (
        (abs(reference_score) / 2, 1.0) if is_error else (1.0, min(1.0, abs(1 - reference_score)))
    )
    n_rows = _count_effective_rows(dataset, metric)
    noise = scale * headroom / n_rows
    if not is_smooth:
        noise = DISCRETE_METRIC_NOISE * scale * sqrt(headroom / log(1 + dataset.n_features)) / n_rows**0.75
    log_ranks, width = np.log(consensus.mean_ranks), dataset.n_features / dataset.n_rows
    if space.max_size < space.n_columns:
        # The user can afford this many features, so the penalty is centered to let the top ranks in.
        size = max(1, min(space.capacity, TRUSTED_SIZE))
        penalties = (LIMITED_RANK_PENALTY + LIMITED_WIDTH_PENALTY * width) * (log_ranks - log(2 * size))
    else:
        penalties = RANK_PENALTY * log_ranks + WIDTH_PENALTY * width * (log_ranks - log(TRUSTED_SIZE))
    # A score that averages over several outputs varies less by chance.
    penalties /= max(1, len(dataset.target.classes) - 1)
    # Without a limit, this is the risk inflation criterion (Foster and George 1994).
    selection_penalty = (1 if space.is_limited else 2) * log(1 + dataset.n_features)
    irrelevant_penalties = np.maximum(penalties, log_ranks) + selection_penalty
    penalties = noise * np.where(consensus.is_relevant, penalties, irrelevant_penalties)
    if not space.is_limited:
        penalties += MIN_GAIN * (scale / 4 if is_error else headroom * (1 - headroom))
    penalties[list(dataset.forced)] = 0
    return penalties


def _count_effective_rows(dataset: EncodedDataset, metric: Metric) -> float:
    """Return the row count that sets the metric's noise. Most metrics count each class equally."""
    if not dataset.target.is_classification or metric.is_row_average:
        return dataset.n_rows
    counts = dataset.target.class_counts[dataset.target.class_counts > 0]
    return float(max(len(counts) ** 2 / (1 / counts).sum(), 0.02 * dataset.n_rows))
