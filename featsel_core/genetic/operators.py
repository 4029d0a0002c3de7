"""The genetic operators: selection, crossover and mutation.

A selection operator returns the indices of `count` distinct survivors, and higher `fitness` is better.
A crossover operator returns the bits that come from the second parent, and its cut point if it has one.
"""

from collections.abc import Callable, Sequence
from math import isfinite
from random import Random

from featsel_core.dataset.subsets import Subset

# The weight of an individual with the lowest fitness, relative to the largest weight.
MIN_ROULETTE_WEIGHT = 1e-6
TOURNAMENT_SIZE = 2


def select_truncation(fitness: Sequence[float], count: int, rng: Random) -> list[int]:
    """Select the fittest individuals."""
    return sorted(range(len(fitness)), key=fitness.__getitem__, reverse=True)[:count]


def select_tournament(fitness: Sequence[float], count: int, rng: Random) -> list[int]:
    """Select the fitter of two random individuals, repeatedly and without replacement."""
    remaining, selected = list(range(len(fitness))), []
    for _ in range(count):
        entrants = rng.sample(remaining, min(TOURNAMENT_SIZE, len(remaining)))
        selected.append(max(entrants, key=fitness.__getitem__))
        remaining.remove(selected[-1])
    return selected


def select_roulette(fitness: Sequence[float], count: int, rng: Random) -> list[int]:
    """Select with probability proportional to fitness, without replacement."""
    probabilities = compute_roulette_probabilities(fitness)
    remaining, selected = list(range(len(fitness))), []
    for _ in range(count):
        selected.append(rng.choices(remaining, [probabilities[index] for index in remaining])[0])
        remaining.remove(selected[-1])
    return selected


def compute_roulette_probabilities(fitness: Sequence[float]) -> list[float]:
    """Return probabilities proportional to `fitness`, measured from its minimum if that is negative."""
    finite = [value for value in fitness if isfinite(value)]
    floor = min([0.0, *finite])
    largest = max(finite, default=floor) - floor or 1.0
    weights = [
        (value - floor) / largest or MIN_ROULETTE_WEIGHT if isfinite(value) else MIN_ROULETTE_WEIGHT**2
        for value in fitness
    ]
    total = sum(weights)
    return [weight / total for weight in weights]


def sample_uniform_mask(pool: Sequence[int], rng: Random) -> tuple[Subset, int | None]:
    """Take each bit from either parent with probability ½. `pool` lists the bit indices, ascending."""
    return rng.getrandbits(pool[-1] + 1), None


def sample_one_point_mask(pool: Sequence[int], rng: Random) -> tuple[Subset, int | None]:
    """Take the bits from a random cut point onward from the second parent. One bit cannot be cut."""
    if len(pool) == 1:
        return 0, None
    cut = pool[rng.randint(1, len(pool) - 1)]
    return (2 << pool[-1]) - (1 << cut), cut


def apply_crossover(first: Subset, second: Subset, from_second: Subset) -> Subset:
    return first ^ ((first ^ second) & from_second)


def sample_bits(pool: Sequence[int], probability: float, rng: Random) -> Subset:
    """Return a subset with each bit of `pool` set with `probability`: the mask of a bit-flip mutation."""
    random = rng.random
    return sum([1 << index for index in pool if random() < probability])


SELECTIONS: dict[str, Callable[[Sequence[float], int, Random], list[int]]] = {
    "truncation": select_truncation,
    "tournament": select_tournament,
    "roulette": select_roulette,
}
CROSSOVERS: dict[str, Callable[[Sequence[int], Random], tuple[Subset, int | None]]] = {
    "uniform": sample_uniform_mask,
    "one_point": sample_one_point_mask,
}
