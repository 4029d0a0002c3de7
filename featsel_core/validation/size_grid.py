"""The subset sizes at which nested cross-validation scores each method."""

from collections.abc import Iterable

import numpy as np

from featsel_core.dataset import EncodedDataset
from featsel_core.dataset.subsets import pack_indices

DEFAULT_SIZES = (1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 32, 45, 64)
N_COST_LIMITS = 12


def build_size_grid(
    dataset: EncodedDataset, max_features: int | None, extra_limits: Iterable[float] = ()
) -> list[float]:
    """Return the feature counts, or the costs, at which a method's best subset is evaluated."""
    constraints, all_features = dataset.constraints, (1 << dataset.n_features) - 1
    group_costs = [constraints.compute_cost(group) for group in constraints.list_groups(all_features)]
    min_limit = constraints.compute_cost(pack_indices(dataset.forced)) or min(
        [cost for cost in group_costs if cost] or [1]
    )
    max_limit = min(
        constraints.compute_cost(all_features), np.inf if constraints.budget is None else constraints.budget
    )
    if constraints.costs is None:
        max_limit, grid = int(min(max_limit, max_features or max_limit)), list[float](DEFAULT_SIZES)
    else:
        grid = np.geomspace(min_limit, max(min_limit, max_limit), N_COST_LIMITS).tolist()
    return sorted(
        {max_limit, *(limit for limit in (min_limit, *grid, *extra_limits) if min_limit <= limit < max_limit)}
    )
