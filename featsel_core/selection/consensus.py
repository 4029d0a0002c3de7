"""Aggregate several feature rankings into a consensus, before any subset is scored."""

from dataclasses import dataclass

import numpy as np

from featsel_core.arrays import Bools, Floats, Ints
from featsel_core.dataset import EncodedDataset
from featsel_core.selection.lasso import rank_by_lasso
from featsel_core.selection.rankings import get_linear_ranker, rank_by_elimination, rank_by_forest
from featsel_core.workers import Workers

LASSO_FEATURE_COUNT = 20


@dataclass(frozen=True, eq=False)
class ConsensusRanking:
    """The rank aggregation of several complementary rankings.

    `mean_ranks` is 1 for a feature that every ranking puts first. `is_relevant` marks the features whose
    importance exceeds that of the shadow features, or that the F-test finds on a wide table.
    """

    mean_ranks: Floats
    is_relevant: Bools

    @property
    def ranking(self) -> Ints:
        return np.argsort(self.mean_ranks, kind="stable")


def build_consensus_ranking(dataset: EncodedDataset, seed: int, workers: Workers) -> ConsensusRanking:
    """Aggregate the rankings by a weighted harmonic mean of 1 + rank ÷ 2, which favors any top rank.

    Recursive elimination overfits as features outnumber rows, so its weight moves to the univariate test.
    """
    forest_ranking, is_relevant = rank_by_forest(dataset, seed, workers)
    ranker = get_linear_ranker(dataset, seed)
    if dataset.n_features > dataset.n_rows and dataset.groups is None and dataset.times is None:
        # On a wide table the comparison with shadows misses weak effects, and it needs five discoveries.
        is_relevant |= ranker.select_by_f_test()
    wideness = dataset.n_features / (dataset.n_features + dataset.n_rows)
    weighted_rankings = (
        (rank_by_elimination(dataset, seed, workers), (1 - wideness) / 2),
        (ranker.rank_by_f_test(), wideness / 2),
        (forest_ranking, 1 / 4),
        (rank_by_lasso(ranker, LASSO_FEATURE_COUNT), 1 / 4),
    )
    reciprocal_ranks = np.zeros(dataset.n_features)
    for ranking, weight in weighted_rankings:
        reciprocal_ranks[ranking] += weight / (1 + np.arange(dataset.n_features) / 2)
    return ConsensusRanking(1 / reciprocal_ranks, is_relevant)
