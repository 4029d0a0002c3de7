"""Feature groups, feature costs and the budget."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from featsel_core.arrays import Floats
from featsel_core.dataset.subsets import Subset, unpack_indices

# A relative tolerance for sums of costs, so that 0.1 + 0.2 is within a budget of 0.3.
BUDGET_TOLERANCE = 1 + 1e-9


@dataclass(frozen=True, eq=False)
class CostConstraints:
    """Constraints on a subset. Without `costs` each feature costs 1, so a subset's cost is its size.

    The features of a group are selected all or none. Any other feature is a group of one.
    """

    groups: tuple[Subset, ...] = ()
    costs: Floats | None = None
    budget: float | None = None

    @cached_property
    def _group_by_feature(self) -> dict[int, Subset]:
        return {column: group for group in self.groups for column in unpack_indices(group).tolist()}

    def get_group(self, column: int) -> Subset:
        return self._group_by_feature.get(column, 1 << column)

    def list_groups(self, subset: Subset) -> list[Subset]:
        groups = []
        while subset:
            groups.append(self.get_group((subset & -subset).bit_length() - 1))
            subset &= ~groups[-1]
        return groups

    def expand_groups(self, subset: Subset) -> Subset:
        """Return `subset` with every group that it intersects included in full."""
        for group in self.groups:
            if subset & group:
                subset |= group
        return subset

    def compute_cost(self, subset: Subset) -> float:
        return subset.bit_count() if self.costs is None else float(self.costs[unpack_indices(subset)].sum())

    def is_within_budget(self, subset: Subset, limit: float | None) -> bool:
        return limit is None or self.compute_cost(subset) <= limit * BUDGET_TOLERANCE

    def fill_to_budget(
        self, subset: Subset, ranking: Iterable[int], limit: float, max_features: float = np.inf
    ) -> Subset:
        """Add groups to `subset` in `ranking` order, skipping those that would exceed `limit`."""
        subset = self.expand_groups(subset)
        min_cost = 1 if self.costs is None else self.costs.min()
        for column in ranking:
            if self.compute_cost(subset) + min_cost > limit * BUDGET_TOLERANCE:
                break
            extended = subset | self.get_group(int(column))
            if self.is_within_budget(extended, limit) and extended.bit_count() <= max_features:
                subset = extended
        return subset
