"""Lesson 1: compare exhaustive search, random search and the genetic algorithm."""

import time
from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from featsel_core.arrays import Floats
from featsel_core.dataset import EncodedDataset
from featsel_core.genetic.fitness import SubsetScorer, create_scorer
from featsel_core.genetic.records import GeneticResult
from featsel_core.genetic.search import GeneticSearch
from featsel_core.lessons.experiment import (
    TIE_TOLERANCE,
    TUNED_SETTINGS,
    Conclusion,
    Progress,
    count_wins,
    freeze_folds,
    run_searches,
)
from featsel_core.workers import Workers

TIMED_SUBSETS = 200
BATCH_SIZE = 128
REPEATS = 5
SECONDS_PER_UNIT = {"second": 1, "minute": 60, "hour": 3_600, "day": 86_400, "year": 31_557_600}


@dataclass(frozen=True, eq=False)
class SearchExperimentResult:
    """Genetic and random search against the exhaustive optimum on `feature_count` features.

    `seconds_per_subset` is measured on the full table, which has `total_feature_count` features.
    `random` holds the running maximum of random search for each seed, with as many evaluations as the
    genetic run of that seed.
    """

    total_feature_count: int
    seconds_per_subset: float
    feature_count: int
    optimum: float
    genetic: tuple[GeneticResult, ...]
    random: tuple[Floats, ...]

    def estimate_seconds(self, feature_count: int) -> float:
        return (2**feature_count - 1) * self.seconds_per_subset

    @property
    def conclusion(self) -> Conclusion:
        genetic, random = [run.chosen_score for run in self.genetic], [run[-1] for run in self.random]
        subset_count = 2**self.feature_count - 1
        evaluated_fraction = fmean(map(len, self.random)) / subset_count
        total = self.total_feature_count
        return Conclusion(
            f"Exhaustive search of all {2**total - 1:,} subsets of {total} features would take "
            f"{format_duration(self.estimate_seconds(total))}, "
            f"at the {1 / self.seconds_per_subset:,.0f} a second just measured.",
            (
                f"With only {self.feature_count} features, all {subset_count:,} were evaluated. "
                f"The best scores {self.optimum:.4f}.",
                f"Evaluating {evaluated_fraction:.0%} of them, the genetic algorithm "
                f"{self._describe_scores(genetic)}. "
                f"Random search of as many {self._describe_scores(random)}.",
                _describe_winner(*count_wins(genetic, random)),
            ),
        )

    def _describe_scores(self, scores: list[float]) -> str:
        optimum_count = sum(score > self.optimum - TIE_TOLERANCE for score in scores)
        return (
            f"found that best in {optimum_count or 'none'} of {len(scores)} runs (mean {fmean(scores):.4f})"
        )


def _describe_winner(wins: int, losses: int) -> str:
    if wins > losses:
        return f"The genetic algorithm won {wins} to {losses}: it builds on good subsets."
    if wins < losses:
        return (
            f"Random search won {losses} to {wins}. It does well when there are few subsets or few "
            "generations, and it cannot get stuck at a local optimum."
        )
    return "The searches tied. Random search does well when there are few subsets: try more features."


def format_duration(seconds: float) -> str:
    """Format `seconds` in the largest unit that fits.

    >>> [format_duration(seconds) for seconds in (0.5, 3_600, 500_000, 1e12)]
    ['0.5 seconds', '1 hour', '5.8 days', '31,688 years']
    """
    unit = next((unit for unit in reversed(SECONDS_PER_UNIT) if seconds >= SECONDS_PER_UNIT[unit]), "second")
    count = seconds / SECONDS_PER_UNIT[unit]
    text = f"{count:.2g}" if count < 10 else f"{count:,.0f}"
    return f"1 {unit}" if text == "1" else f"{text} {unit}s"


def run_search_experiment(
    dataset: EncodedDataset, workers: Workers, *, features: int, generations: int, seed: int
) -> Iterator[Progress | SearchExperimentResult]:
    """Compare the searches on the first `features` features of `dataset`."""
    settings = freeze_folds(dataset, replace(TUNED_SETTINGS, generations=generations, seed=seed))
    rng, reduced = np.random.default_rng(seed), dataset.take_columns(np.arange(features))
    yield Progress("Timing some subsets", 0, TIMED_SUBSETS)
    seconds_per_subset = _measure_seconds_per_subset(create_scorer(dataset, settings, workers), rng)
    scores = yield from _score_all_subsets(create_scorer(reduced, settings, workers))
    searches = [GeneticSearch(reduced, replace(settings, seed=seed + repeat)) for repeat in range(REPEATS)]
    genetic = yield from run_searches(searches, "Running the genetic algorithm", workers)
    draws = (rng.permutation(scores)[: run.history[-1].subsets_scored] for run in genetic)
    random = tuple(map(np.fmax.accumulate, draws))
    yield SearchExperimentResult(
        dataset.n_features, seconds_per_subset, features, float(np.nanmax(scores)), genetic, random
    )


def _measure_seconds_per_subset(fitness: SubsetScorer, rng: np.random.Generator) -> float:
    subsets = rng.integers(1, 2**fitness.dataset.n_features, TIMED_SUBSETS).tolist()
    # Warm up, so that loading the compiled kernels is not timed.
    fitness.score(subsets[:10])
    started = time.perf_counter()
    fitness.score(subsets)
    return (time.perf_counter() - started) / TIMED_SUBSETS


def _score_all_subsets(fitness: SubsetScorer) -> Generator[Progress, None, Floats]:
    subsets, scores = range(1, 2**fitness.dataset.n_features), []
    for start in range(0, len(subsets), BATCH_SIZE):
        yield Progress("Exhaustive search of the small table", start, len(subsets))
        scores.append(fitness.score(subsets[start : start + BATCH_SIZE]))
    return np.concatenate(scores)
