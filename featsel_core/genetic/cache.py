"""The fitness of every evaluated subset: its score, less the size penalty of its features."""

from collections.abc import Sequence
from math import inf, isnan
from typing import NamedTuple

import numpy as np

from featsel_core.arrays import Floats
from featsel_core.dataset.subsets import Subset, unpack_masks
from featsel_core.errors import InputError
from featsel_core.genetic.fitness import SubsetScorer

# Fitness is compared to this many digits, so that rounding error never outweighs a smaller size.
SIGNIFICANT_DIGITS = 12


class Individual(NamedTuple):
    """`fitness` is signed so that higher is better. If the model failed, it is −∞ and `score` is NaN."""

    subset: Subset
    score: float
    fitness: float


class FitnessCache:
    """`penalties` can be negative. The lowest total that `max_size` features can have counts as 0."""

    def __init__(self, scorer: SubsetScorer, penalties: Floats, max_size: int) -> None:
        self._scorer, self._penalties = scorer, penalties
        self._min_penalty = float(np.sort(penalties)[:max_size].clip(max=0).sum())
        self.individuals: dict[Subset, Individual] = {}
        self.best: Individual | None = None
        self.failures = 0

    def evaluate_population(self, population: Sequence[Subset]) -> list[Individual]:
        """Score the subsets that are new, and update `best`. Ties go to the smaller subset."""
        new = [subset for subset in dict.fromkeys(population) if subset not in self.individuals]
        for individual in self.compute_fitness(new) if new else ():
            self.individuals[individual.subset] = individual
            if isnan(individual.score):
                self.failures += 1
            elif self.best is None or _get_sort_key(individual) > _get_sort_key(self.best):
                self.best = individual
        self._require_valid_score()
        return [self.individuals[subset] for subset in population]

    def compute_fitness(self, subsets: Sequence[Subset]) -> list[Individual]:
        """Score `subsets` without recording them."""
        masks, sign = unpack_masks(subsets, len(self._penalties)), self._scorer.metric.sign
        scores = self._scorer.score_masks(masks)
        fitness = sign * scores - (np.einsum("sf,f->s", masks, self._penalties) - self._min_penalty)
        return [
            Individual(subset, _round_score(score), -inf if isnan(score) else _round_score(value))
            for subset, score, value in zip(subsets, scores.tolist(), fitness.tolist(), strict=True)
        ]

    def require_valid_majority(self) -> None:
        """Raise the estimator's error if most subsets failed, as the search then had little to compare."""
        if 2 * self.failures > len(self.individuals) and (failure := self._scorer.failure):
            raise InputError(
                f"The model failed on {self.failures:,} of {len(self.individuals):,} subsets: "
                f"{type(failure).__name__}: {failure}"
            ) from failure

    def _require_valid_score(self) -> None:
        if not self.failures or any(
            subset and not isnan(score) for subset, score, _ in self.individuals.values()
        ):
            return
        if failure := self._scorer.failure:
            raise InputError(f"The model failed on every subset: {failure}") from failure
        raise InputError(
            f"{self._scorer.metric.label} is undefined on these folds, as when a fold holds one class. "
            "Use another metric or other folds."
        )


def _round_score(score: float) -> float:
    return float(f"{score:.{SIGNIFICANT_DIGITS}g}")


def _get_sort_key(individual: Individual) -> tuple[float, int]:
    return individual.fitness, -individual.subset.bit_count()
