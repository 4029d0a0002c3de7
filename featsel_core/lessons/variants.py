"""Lesson 2: tune the textbook genetic algorithm, then change one setting at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

import numpy as np

from featsel_core.arrays import Floats
from featsel_core.dataset import EncodedDataset
from featsel_core.genetic.records import Generation, GeneticResult
from featsel_core.genetic.search import GeneticSearch
from featsel_core.genetic.settings import GeneticSettings
from featsel_core.lessons.experiment import (
    TUNED_SETTINGS,
    Conclusion,
    Progress,
    count_wins,
    freeze_folds,
    run_searches,
)
from featsel_core.workers import Workers

SEED_COUNT = 5
TEXTBOOK, TUNED = "Textbook", "Tuned"
WEAK_SELECTION, NO_MUTATION, HIGH_MUTATION = "Weak selection", "No mutation", "Too much mutation"
SMALL_POPULATION, ELITIST = "Small population", "Elitist"
# Overrides of TUNED_SETTINGS. The names are also the values of the `changes` query parameter.
VARIANTS: dict[str, dict[str, Any]] = {
    WEAK_SELECTION: {"selection": "roulette"},
    NO_MUTATION: {"q": 0.0},
    HIGH_MUTATION: {"q": 1.0, "p": 0.5},
    SMALL_POPULATION: {"n": 4, "k": 2},
    ELITIST: {"strategy": "elitist"},
}


@dataclass(frozen=True)
class VariantExperimentResult:
    """The results of each variant, one for each seed, all on the same folds.

    Variants are compared by score, because only the elitist strategy's fitness has a size penalty.
    """

    runs: dict[str, tuple[GeneticResult, ...]]

    @property
    def example(self) -> GeneticResult:
        """The run that the page animates."""
        return self.runs[TEXTBOOK][0]

    def get_final_scores(self, name: str) -> list[float]:
        return [run.chosen_score for run in self.runs[name]]

    def compute_mean_curve(self, name: str, get_value: Callable[[Generation], float]) -> Floats:
        """Return `get_value` of each generation, averaged over the seeds."""
        return np.array([list(map(get_value, run.history)) for run in self.runs[name]]).mean(axis=0)

    @property
    def conclusion(self) -> Conclusion:
        textbook, tuned = (self.compute_mean_curve(name, get_chosen_score) for name in (TEXTBOOK, TUNED))
        wins, losses = count_wins(self.get_final_scores(TUNED), self.get_final_scores(TEXTBOOK))
        return Conclusion(
            f"Averaged over {len(self.runs[TUNED])} seeds, the best score started at {tuned[0]:.4f}. "
            f"The textbook ended at {textbook[-1]:.4f} and the tuned version at {tuned[-1]:.4f}, "
            f"which won {wins} and lost {losses}.",
            (
                *(self._describe_variant(name) for name in VARIANTS if name in self.runs),
                *self._describe_random_baseline(),
            ),
        )

    def _describe_random_baseline(self) -> list[str]:
        if HIGH_MUTATION not in self.runs:
            return []
        if fmean(self.get_final_scores(HIGH_MUTATION)) < fmean(self.get_final_scores(TEXTBOOK)):
            return []
        return ["The textbook did not beat too much mutation: its roulette selection is too weak here."]

    def _describe_variant(self, name: str) -> str:
        scores = self.get_final_scores(name)
        wins, losses = count_wins(scores, self.get_final_scores(TUNED))
        return (
            f"{name}: {fmean(scores):.4f} (won {wins}, lost {losses} against tuned). "
            f"{self._describe_effect(name)}"
        )

    def _describe_effect(self, name: str) -> str:
        """Compare the statistic that variant `name` affects most with that of the tuned runs."""

        def compare_means(get_value: Callable[[GeneticResult], float], spec: str) -> str:
            variant, tuned = (fmean(map(get_value, self.runs[key])) for key in (name, TUNED))
            return f"{variant:{spec}} (tuned: {tuned:{spec}})"

        diversity = compare_means(lambda run: run.history[-1].diversity, ".1f")
        mean_score = compare_means(lambda run: compute_mean_score(run.history[-1]), ".4f")
        subset_count = compare_means(lambda run: run.history[-1].subsets_scored, ",.0f")
        feature_count = compare_means(lambda run: len(run.columns), ".1f")
        return {
            WEAK_SELECTION: "Roulette hardly favours the better subsets when scores are close. "
            f"The population’s mean score ended at {mean_score}.",
            NO_MUTATION: "Crossover cannot bring back a feature that every parent has lost. "
            f"Diversity ended at {diversity}, and the distinct subsets tried came to {subset_count}.",
            HIGH_MUTATION: "Children are random and inherit nothing, so this is random search. "
            f"Diversity ended at {diversity}, and the population’s mean score at {mean_score}.",
            SMALL_POPULATION: "It breeds fewer children from fewer parents. "
            f"The distinct subsets tried came to {subset_count}.",
            ELITIST: "Its fitness has a penalty for each feature, so it can trade score for size. "
            f"The number of features selected was {feature_count}.",
        }[name]


def get_chosen_score(generation: Generation) -> float:
    return generation.chosen_score


def compute_mean_score(generation: Generation) -> float:
    return float(np.nanmean(generation.scores))


def run_variant_experiment(
    dataset: EncodedDataset, workers: Workers, *, changes: Sequence[str], generations: int, seed: int
) -> Iterator[Progress | VariantExperimentResult]:
    tuned = freeze_folds(dataset, replace(TUNED_SETTINGS, generations=generations, seed=seed))
    variants = {TEXTBOOK: replace(tuned, selection=None, q=GeneticSettings.q), TUNED: tuned}
    variants |= {name: replace(tuned, **overrides) for name, overrides in VARIANTS.items() if name in changes}
    searches = [
        GeneticSearch(dataset, replace(settings, seed=seed + repeat))
        for settings in variants.values()
        for repeat in range(SEED_COUNT)
    ]
    results = yield from run_searches(searches, "Runs finished", workers)
    yield VariantExperimentResult(
        {name: results[index * SEED_COUNT :][:SEED_COUNT] for index, name in enumerate(variants)}
    )
