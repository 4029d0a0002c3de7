"""Records of a genetic search. They are sufficient for replay and contain no table values."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from math import isnan, nan
from typing import Any, ClassVar

import numpy as np

from featsel_core.arrays import Floats, Ints
from featsel_core.dataset.costs import CostConstraints
from featsel_core.dataset.subsets import Subset, pack_indices, unpack_indices, unpack_masks
from featsel_core.genetic.settings import GeneticSettings
from featsel_core.metrics.registry import Metric
from featsel_core.models.registry import get_model_label
from featsel_core.selection.invariants import (
    Invariant,
    find_first_violation,
    is_consecutive_from_one,
    is_in_range,
)
from featsel_core.selection.search import SearchResult, StopReason
from featsel_core.text import pluralize

TOP_SUBSET_COUNT = 50
STOP_MESSAGES = {
    StopReason.RUNNING: "The search is still running.",
    StopReason.MAX_GENERATIONS: "The search ran all its generations.",
    StopReason.NO_IMPROVEMENT: "The search stopped early: the best fitness had stopped improving.",
    StopReason.EXHAUSTED: "The search stopped early: every subset of its pool was evaluated.",
    StopReason.STOPPED: "The search was stopped, and keeps the best found so far.",
}


@dataclass(frozen=True, slots=True)
class Child:
    """How one child was made: `subset` is the crossed parents, then `flipped`, then `adjusted`.

    `parents` index the parents' generation. Bits set in `from_second` come from the second parent;
    `cut` is where they start under one-point crossover. `flipped` is the mutation. `adjusted` is the repair
    for size limits, costs, feature groups and forced features. `retries` counts the duplicates that were
    bred and discarded before this child.
    """

    subset: Subset
    parents: tuple[int, int]
    from_second: Subset
    cut: int | None
    mutated: bool
    flipped: Subset
    adjusted: Subset
    retries: int = 0


@dataclass(frozen=True, slots=True)
class Generation:
    """One scored population, numbered from 1. The next one is `survivors` and then `children`.

    `fitness` is `scores` after the size penalty. Both are in the metric's units, so lower is better for an
    error, and NaN where the model failed. `selection_probabilities` exist under roulette selection. `chosen`
    is the fittest subset so far, with fitness `best_so_far`. The last generation has no offspring.
    """

    number: int
    population: tuple[Subset, ...]
    scores: tuple[float, ...]
    fitness: tuple[float, ...]
    survivors: tuple[int, ...]
    selection_probabilities: tuple[float, ...]
    children: tuple[Child, ...]
    best_so_far: float
    chosen: Subset
    chosen_score: float
    subsets_scored: int

    @property
    def mean_fitness(self) -> float:
        values = [value for value in self.fitness if not isnan(value)]
        return sum(values) / len(values) if values else nan

    @property
    def diversity(self) -> float:
        """The mean Hamming distance: the number of features in which two individuals differ."""
        size = len(self.population)
        masks = unpack_masks(self.population, max(self.population).bit_length())
        counts = masks.sum(axis=0)
        return float(2 * (counts * (size - counts)).sum() / max(1, size * (size - 1)))


@dataclass(frozen=True, eq=False, kw_only=True)
class GeneticResult(SearchResult):
    """The result of a genetic search.

    Attributes
    ----------
    model : the key of the model that scored the subsets
    is_cross_validated : False if scores are the surrogate model's closed-form adjusted R²
    pool : the features that the search could use, ascending
    column_penalties : the score that each feature must gain to raise the fitness
    all_columns_score : the score of all features or, for the surrogate model, of the whole pool
    feature_order : the leading features, best first, once the search has finished
    failures : the number of subsets on which the model failed
    """

    FEATURE_STATISTICS: ClassVar = {"genetic_chose": ("Selected by the genetic algorithm", bool)}

    settings: GeneticSettings
    history: tuple[Generation, ...]
    metric: Metric
    model: str
    forced: tuple[int, ...]
    column_penalties: Floats
    all_columns_score: float
    failures: int
    pool: tuple[int, ...]
    feature_order: tuple[int, ...] = ()
    is_cross_validated: bool = True

    @property
    def fitness_history(self) -> Floats:
        """The best fitness so far, after each generation."""
        return np.array([generation.best_so_far for generation in self.history])

    @property
    def best_score(self) -> float:
        """The best score seen, before the size penalty."""
        return self.metric.sign * max(self.metric.sign * score for _, score in self.best_by_size.values())

    @property
    def chosen_score(self) -> float:
        return self.history[-1].chosen_score

    @property
    def columns(self) -> tuple[int, ...]:
        return tuple(unpack_indices(self.history[-1].chosen).tolist())

    @property
    def path(self) -> tuple[Subset, ...]:
        return tuple(generation.chosen for generation in self.history)

    @property
    def path_metric(self) -> Metric:
        return self.metric

    @cached_property
    def _signed_fitness(self) -> dict[Subset, float]:
        """The fitness of each subset that was scored, signed so that higher is better."""
        sign = self.metric.sign
        return {
            subset: sign * fitness
            for generation in self.history
            for subset, fitness in zip(generation.population, generation.fitness, strict=True)
            if not isnan(fitness)
        }

    @cached_property
    def _ranked_subsets(self) -> list[Subset]:
        return sorted(
            self._signed_fitness, key=lambda subset: (-self._signed_fitness[subset], subset.bit_count())
        )

    def select_within_budget(self, limit: float, constraints: CostConstraints) -> Subset:
        """Return a prefix of `feature_order`, or else the fittest subset that fits, extended by rank."""
        subset = pack_indices(self.forced)
        if not self.feature_order or constraints.costs is not None:
            candidates = (self.history[-1].chosen, *self._ranked_subsets)
            subset = next((each for each in candidates if constraints.is_within_budget(each, limit)), subset)
        return constraints.fill_to_budget(subset, self.ranking, limit, self.settings.max_features or np.inf)

    @cached_property
    def importances(self) -> Floats:
        """For a selected feature, the fitness lost by the fittest subset seen without it. Otherwise 0."""
        best, worst = max(self._signed_fitness.values()), min(self._signed_fitness.values())
        losses = np.zeros(len(self.names))
        for column in self.columns:
            without = (
                self._signed_fitness[subset]
                for subset in self._ranked_subsets
                if not subset >> int(column) & 1
            )
            losses[column] = best - next(without, worst)
        return losses

    @cached_property
    def ranking(self) -> Ints:
        """`feature_order`, or else the selected features by frequency among the fittest. Then by penalty."""
        if self.feature_order:
            others = np.argsort(self.column_penalties, kind="stable")
            return np.concatenate([self.feature_order, others[~np.isin(others, self.feature_order)]])
        frequencies = unpack_masks(self._ranked_subsets[:TOP_SUBSET_COUNT], len(self.names)).mean(axis=0)
        is_chosen = np.isin(np.arange(len(self.names)), self.columns)
        sort_key = np.where(is_chosen, -frequencies, self.column_penalties)
        return np.lexsort((self.column_penalties, -frequencies, sort_key, ~is_chosen))

    def get_feature_statistics(self) -> dict[str, list[Any]]:
        return {"genetic_chose": np.isin(np.arange(len(self.names)), self.columns).tolist()}

    def summarize(self) -> dict[str, Any]:
        return {
            "search_score": self.chosen_score,
            "best_search_score": self.best_score,
            "all_columns_search_score": self.all_columns_score,
            "generations": len(self.history),
        }

    @property
    def notes(self) -> tuple[str, ...]:
        notes = [STOP_MESSAGES[self.stop_reason]]
        if len(self.pool) < len(self.names):
            notes.append(
                f"It searched a pool of {len(self.pool):,} of the {len(self.names):,} features, which "
                "quick rankings screened."
            )
        if self.used_row_count < self.row_count:
            notes.append(
                f"It used a random sample of {self.used_row_count:,} of the {self.row_count:,} rows."
            )
        if self.failures:
            notes.append(f"The model failed on {self.failures:,} subsets, which were ranked last.")
        return tuple(notes)

    def describe_method(self) -> list[str]:
        settings = self.settings
        folds = f"{settings.cv}-fold " if isinstance(settings.cv, int) else ""
        score = f"{folds}cross-validated {self.metric.label}"
        if not self.is_cross_validated:
            score = f"{self.metric.label}, adjusted for complexity by the marginal likelihood"
        penalty = ", with a penalty for each feature" if self.column_penalties.any() else ""
        limit = f" of at most {pluralize(settings.max_features, 'feature')}" if settings.max_features else ""
        notes = self.notes[1:] if self.stop_reason == StopReason.MAX_GENERATIONS else self.notes
        return [
            f"A genetic algorithm ({settings.strategy} strategy, seed {settings.seed}) ran for "
            f"{pluralize(len(self.history), 'generation')} of {settings.n} subsets{limit}, with "
            f"a {settings.init} initial population, {settings.selection_name} selection of {settings.k} "
            f"parents, {settings.crossover_name.replace('_', '-')} crossover, mutation probability "
            f"{settings.q:g} and bit-flip probability {settings.p:g}.",
            f"It scored {pluralize(self.history[-1].subsets_scored, 'distinct subset')} by {score} "
            f"(model: {get_model_label(self.model)}){penalty}, and selected "
            f"{pluralize(len(self.columns), 'feature')}.",
            *notes,
        ]

    def find_inconsistency(self) -> str | None:
        return find_first_violation(_iter_invariants(self))

    @cached_property
    def best_by_size(self) -> dict[int, tuple[Subset, float]]:
        """The subset with the best score, and that score, at each size, smallest first."""
        best: dict[int, tuple[Subset, float]] = {}
        for generation in self.history:
            for subset, score in zip(generation.population, generation.scores, strict=True):
                size = subset.bit_count()
                if not isnan(score) and (size not in best or self.metric.sign * (score - best[size][1]) > 0):
                    best[size] = (subset, score)
        return dict(sorted(best.items()))


def _iter_invariants(result: GeneticResult) -> Iterator[Invariant]:
    history = result.history
    yield "the feature penalties", len(result.column_penalties) == len(result.names)
    yield (
        "the pool",
        bool(result.pool) and is_in_range([*result.pool, *result.feature_order], len(result.names)),
    )
    yield "the forced features", is_in_range(result.forced, len(result.names))
    yield "the genetic algorithm's stop reason", result.stop_reason in STOP_MESSAGES
    yield (
        "the generations",
        is_consecutive_from_one([step.number for step in history], result.settings.generations),
    )
    for step, following in zip(history, [*history[1:], None], strict=True):
        yield f"generation {step.number}", _is_valid_generation(step, len(result.names))
        if following:
            expected = (
                *(step.population[index] for index in step.survivors),
                *(c.subset for c in step.children),
            )
            yield f"generation {following.number}", following.population == expected


def _is_valid_generation(step: Generation, n_columns: int) -> bool:
    size, children = len(step.population), step.children
    masks = [mask for c in children for mask in (c.subset, c.from_second, c.flipped, c.adjusted)]
    return (
        0 < size == len(step.scores) == len(step.fitness)
        and len(step.selection_probabilities) in (0, size)
        and is_in_range([*step.survivors, *(parent for child in children for parent in child.parents)], size)
        and is_in_range([child.cut or 0 for child in children], n_columns + 1)
        and is_in_range([*step.population, step.chosen, *masks], 1 << n_columns)
    )
