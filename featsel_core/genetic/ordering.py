"""Order the features after a search, so that every prefix is a good subset of its size."""

from collections.abc import Iterator
from itertools import islice

from featsel_core.dataset.subsets import Subset, unpack_indices
from featsel_core.genetic.cache import FitnessCache
from featsel_core.genetic.search_space import SearchSpace
from featsel_core.workers import Workers

MAX_ORDERED_FEATURES, MAX_FORWARD_ONLY_FEATURES = 25, 12
# After its first step, the greedy search rescores only this many leading candidates (lazy greedy).
RESCORED_CANDIDATES = 5


def order_features(
    best: Subset, space: SearchSpace, cache: FitnessCache, workers: Workers, is_forward_only: bool
) -> tuple[int, ...]:
    """Order the features of `best` by backward elimination, then others of the pool by forward selection.

    With `is_forward_only`, for a slow model, forward selection orders only the leading features of `best`.
    """

    def iter_greedy_steps(start: Subset, groups: list[Subset]) -> Iterator[Subset]:
        """Yield `groups` in the order in which toggling each in `start` gives the highest fitness."""
        current, gains, candidates = cache.compute_fitness([start])[0], dict[Subset, float](), groups
        while candidates:
            workers.raise_if_stopped()
            individuals = cache.compute_fitness([current.subset ^ group for group in candidates])
            scored = dict(zip(candidates, individuals, strict=True))
            gains |= {group: individual.fitness - current.fitness for group, individual in scored.items()}
            yield (group := max(scored, key=gains.__getitem__))
            current = scored[group]
            del gains[group]
            candidates = sorted(gains, key=gains.__getitem__, reverse=True)[:RESCORED_CANDIDATES]

    selected = [group for group in space.free_groups if group & best]
    if is_forward_only:
        leading = list(islice(iter_greedy_steps(space.forced, selected), MAX_FORWARD_ONLY_FEATURES))
        order = [*leading, *(group for group in selected if group not in leading)]
    else:
        added = iter_greedy_steps(best, [group for group in space.free_groups if not group & best])
        room = max(0, min(MAX_ORDERED_FEATURES, space.max_size) - best.bit_count())
        order = [*reversed([*iter_greedy_steps(best, selected)]), *islice(added, room)]
    return tuple(column for group in (space.forced, *order) for column in unpack_indices(group).tolist())
