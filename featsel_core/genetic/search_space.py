"""The search space: the subsets that satisfy the size, cost and group constraints."""

from collections.abc import Iterable, Iterator
from itertools import islice
from math import comb
from random import Random

from featsel_core.dataset import EncodedDataset
from featsel_core.dataset.subsets import Subset, pack_indices, unpack_indices
from featsel_core.errors import InputError
from featsel_core.genetic.settings import GeneticSettings
from featsel_core.text import pluralize


class SearchSpace:
    """The unions of feature groups within `pool` that include the forced features and meet the limits."""

    def __init__(
        self, dataset: EncodedDataset, settings: GeneticSettings, pool: Subset | None = None
    ) -> None:
        self.n_columns, self.constraints = dataset.n_features, dataset.constraints
        self.forced = self.constraints.expand_groups(pack_indices(dataset.forced))
        self.pool_subset = (1 << self.n_columns) - 1 if pool is None else self.constraints.expand_groups(pool)
        self.pool: list[int] = unpack_indices(self.pool_subset).tolist()
        self.max_size = min(self.n_columns, settings.max_features or self.n_columns)
        self.min_size = settings.min_features or 0
        self.free_groups = self.constraints.list_groups(self.pool_subset ^ self.forced)
        self.capacity = self.max_size - self.forced.bit_count()
        self._validate_size_limits(settings)
        if self.constraints.groups or self.constraints.budget is not None:
            # No search scores more than this, so a larger count would change nothing.
            self.size = sum(1 for _ in islice(self, settings.n * settings.generations + 1))
        else:
            # Exact wherever a search could run out. Beyond 40 more columns it is far out of reach.
            min_count = max(0, self.min_size - self.forced.bit_count())
            self.size = sum(
                comb(len(self.free_groups), count)
                for count in range(min_count, min(self.capacity, min_count + 40) + 1)
            )
        if not self.size:
            raise InputError(
                f"min_features is {self.min_size:,}, but no subset of that size meets the other limits. "
                "Lower min_features, or raise max_features or the budget.",
                "min_features",
            )

    def _validate_size_limits(self, settings: GeneticSettings) -> None:
        if self.capacity < 0:
            raise InputError(
                f"max_features must be at least the number of forced features, {self.forced.bit_count()}, "
                f"got {settings.max_features}. Raise it, or force fewer features.",
                "max_features",
            )
        if self.min_size > self.max_size:
            raise InputError(
                f"min_features is {self.min_size:,}, but no subset can have more than "
                f"{pluralize(self.max_size, 'feature')}. Lower it.",
                "min_features",
            )

    @property
    def is_limited(self) -> bool:
        return self.max_size < self.n_columns or self.constraints.budget is not None

    def is_within_limits(self, subset: Subset) -> bool:
        return subset.bit_count() <= self.max_size and self.constraints.is_within_budget(
            subset, self.constraints.budget
        )

    def take_top_features(self, ranking: Iterable[int], count: int) -> Subset:
        """Return the forced features and the first `count` others of `ranking` that fit the limits."""
        size = min(self.max_size, self.forced.bit_count() + count)
        subset = self.forced
        for column in ranking:
            extended = subset | self.constraints.get_group(column)
            if subset.bit_count() < size and self.is_within_limits(extended):
                subset = extended
        return subset

    def repair_subset(self, subset: Subset, rng: Random) -> Subset:
        """Complete the subset's groups, then drop or add random groups until it meets the limits."""
        subset = self.constraints.expand_groups(subset) | self.forced
        if not self.is_within_limits(subset):
            groups, subset = self.constraints.list_groups(subset ^ self.forced), self.forced
            is_by_size = not self.constraints.groups and self.constraints.budget is None
            for group in rng.sample(groups, self.capacity if is_by_size else len(groups)):
                subset |= group if self.is_within_limits(subset | group) else 0
        if subset.bit_count() < self.min_size:
            for group in rng.sample(self.free_groups, len(self.free_groups)):
                if subset.bit_count() < self.min_size and self.is_within_limits(subset | group):
                    subset |= group
        return subset if subset.bit_count() >= self.min_size else next(iter(self))

    def __iter__(self) -> Iterator[Subset]:
        """Depth first and cheapest first, leaving a branch that is over a limit or cannot grow enough."""
        groups = sorted(self.free_groups, key=self.constraints.compute_cost)
        columns_left = [0]
        for group in reversed(groups):
            columns_left.append(columns_left[-1] + group.bit_count())
        branches = [(self.forced, 0, True)]
        while branches:
            subset, index, is_new = branches.pop()
            if is_new and subset.bit_count() >= self.min_size:
                yield subset
            can_reach = subset.bit_count() + columns_left[len(groups) - index] >= self.min_size
            if (
                index < len(groups)
                and can_reach
                and self.constraints.is_within_budget(subset | groups[index], self.constraints.budget)
            ):
                branches.append((subset, index + 1, False))
                if (subset | groups[index]).bit_count() <= self.max_size:
                    branches.append((subset | groups[index], index + 1, True))
