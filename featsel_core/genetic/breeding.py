"""Create the initial population, and breed each generation from the previous one."""

from collections.abc import Sequence
from random import Random

from featsel_core.dataset.subsets import Subset
from featsel_core.genetic.operators import (
    CROSSOVERS,
    SELECTIONS,
    apply_crossover,
    compute_roulette_probabilities,
    sample_bits,
)
from featsel_core.genetic.records import Child
from featsel_core.genetic.search_space import SearchSpace
from featsel_core.genetic.settings import GeneticSettings

# The elitist strategy redraws a duplicate individual up to this many times, and then keeps it.
MAX_ATTEMPTS = 20
# The elitist strategy's random individuals hold this fraction of the pool on average.
INITIAL_DENSITY = 0.15


class Breeder:
    """Applies the operators of `settings`, with one random number generator."""

    def __init__(self, space: SearchSpace, settings: GeneticSettings) -> None:
        self._space, self._settings, self._rng = space, settings, Random(int(settings.seed))
        self._select = SELECTIONS[settings.selection_name]
        self._cross = CROSSOVERS[settings.crossover_name]
        self._max_attempts = MAX_ATTEMPTS if settings.is_elitist else 1
        self._seen: set[Subset] = set()

    def initialize_population(self, start: Subset | None, ranking: Sequence[int]) -> list[Subset]:
        """Return n individuals: `start`, then random subsets or prefixes of `ranking`."""
        space, n = self._space, self._settings.n
        subsets = [] if start is None else [start]
        if self._settings.init == "ranked":
            count, largest = n - len(subsets), max(1, min(space.capacity, len(space.pool)))
            sizes = {1 + round((largest - 1) * (index / count) ** 2) for index in range(count)}
            subsets += [space.take_top_features(ranking, size) for size in sorted(sizes)]
        if not self._settings.is_elitist:
            subsets += [self._rng.getrandbits(space.n_columns) for _ in range(n - len(subsets))]
        population = [space.repair_subset(subset, self._rng) for subset in subsets]
        self._seen.update(population)
        while len(population) < n:
            for _ in range(self._max_attempts):
                bits = sample_bits(space.pool, max(INITIAL_DENSITY, min(0.5, 2 / len(space.pool))), self._rng)
                if (subset := space.repair_subset(bits, self._rng)) not in self._seen:
                    break
            self._seen.add(subset)
            population.append(subset)
        return population

    def select_survivors(self, fitness: Sequence[float]) -> tuple[list[int], list[float]]:
        """Return the indices of the k parents, and each individual's probability under roulette selection.

        Under the elitist strategy the fittest individual replaces the last one drawn, if it was not drawn.
        """
        survivors = self._select(fitness, self._settings.k, self._rng)
        if self._settings.is_elitist and (best := fitness.index(max(fitness))) not in survivors:
            survivors[-1] = best
        is_roulette = self._settings.selection_name == "roulette"
        return survivors, compute_roulette_probabilities(fitness) if is_roulette else []

    def create_offspring(self, population: Sequence[Subset], survivors: list[int]) -> list[Child]:
        return [self._create_child(population, survivors) for _ in range(self._settings.n - len(survivors))]

    def _create_child(self, population: Sequence[Subset], survivors: list[int]) -> Child:
        rng, pool, settings = self._rng, self._space.pool, self._settings
        for retries in range(self._max_attempts):  # noqa: B007
            first, second = self._sample_parents(survivors)
            from_second, cut = self._cross(pool, rng)
            mutated = rng.random() < settings.q
            flipped = sample_bits(pool, settings.p, rng) if mutated else 0
            bred = apply_crossover(population[first], population[second], from_second) ^ flipped
            subset = bred if bred in self._seen else self._space.repair_subset(bred, rng)
            if subset not in self._seen:
                break
        self._seen.add(subset)
        from_second &= self._space.pool_subset
        return Child(subset, (first, second), from_second, cut, mutated, flipped, subset ^ bred, retries)

    def _sample_parents(self, survivors: list[int]) -> Sequence[int]:
        """Draw two different survivors. The elitist strategy retries often, and avoids the slow `sample`."""
        if not self._settings.is_elitist:
            return self._rng.sample(survivors, 2)
        first, offset = divmod(
            int(self._rng.random() * len(survivors) * (len(survivors) - 1)), len(survivors) - 1
        )
        return survivors[first], survivors[first - 1 - offset]
