"""The baseline selectors: the univariate F-test, the lasso, mRMR and recursive elimination."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from featsel_core.arrays import Ints
from featsel_core.dataset import EncodedDataset
from featsel_core.dataset.costs import CostConstraints
from featsel_core.dataset.subsets import Subset, pack_indices, unpack_indices
from featsel_core.selection.lasso import rank_by_lasso
from featsel_core.selection.rankings import get_linear_ranker, rank_by_elimination
from featsel_core.workers import Workers

# With costs, a limit does not bound the feature count, so the greedy rankings go this deep.
MAX_RANKED_FEATURES = 64


@dataclass(frozen=True, eq=False)
class TopKSelection:
    """The `Selection` of a method that ranks the features and selects the first `size`."""

    ranking: Ints
    forced: tuple[int, ...]
    size: int
    path: tuple[Subset, ...] = ()
    path_metric: None = None

    @property
    def columns(self) -> tuple[int, ...]:
        return tuple(unpack_indices(self.select_within_budget(self.size, CostConstraints())).tolist())

    def select_within_budget(self, limit: float, constraints: CostConstraints) -> Subset:
        return constraints.fill_to_budget(pack_indices(self.forced), self.ranking, limit)


@dataclass(frozen=True)
class Baseline:
    """`rank(dataset, size, seed, workers)` orders all features, and the first `size` of them exactly."""

    key: str
    label: str
    rank: Callable[[EncodedDataset, int, int, Workers], Ints]

    def select_subsets(
        self, dataset: EncodedDataset, limits: Sequence[float], seed: int, workers: Workers
    ) -> list[Subset]:
        """Return the top of the ranking within each of `limits`, a feature count or a cost."""
        workers.raise_if_stopped()
        constraints = dataset.constraints
        size = int(max(limits, default=0)) if constraints.costs is None else MAX_RANKED_FEATURES
        selection = TopKSelection(self.rank(dataset, size, seed, workers), dataset.forced, size)
        return [selection.select_within_budget(limit, constraints) for limit in limits]


UNIVARIATE = Baseline(
    "univariate",
    "Univariate F-test",
    lambda data, _, seed, __: get_linear_ranker(data, seed).rank_by_f_test(),
)
LASSO = Baseline(
    "lasso", "Lasso", lambda data, size, seed, _: rank_by_lasso(get_linear_ranker(data, seed), size)
)
MRMR = Baseline("mrmr", "mRMR", lambda data, size, seed, _: get_linear_ranker(data, seed).rank_by_mrmr(size))
ELIMINATION = Baseline(
    "rfe", "Recursive elimination", lambda data, _, seed, workers: rank_by_elimination(data, seed, workers)
)
BASELINES = {baseline.key: baseline for baseline in (ELIMINATION, LASSO, MRMR, UNIVARIATE)}
