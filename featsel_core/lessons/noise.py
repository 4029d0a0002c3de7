"""Lesson 4: run both methods on pure noise to demonstrate overfitting."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from featsel_core.boruta.records import BorutaResult
from featsel_core.boruta.search import BorutaSearch
from featsel_core.boruta.settings import BorutaSettings
from featsel_core.dataset import EncodedDataset
from featsel_core.dataset.building import build_dataset
from featsel_core.genetic.method import Genetic
from featsel_core.genetic.records import GeneticResult
from featsel_core.genetic.search import GeneticSearch
from featsel_core.genetic.settings import GeneticSettings
from featsel_core.lessons.experiment import Conclusion, Progress, run_search
from featsel_core.text import pluralize
from featsel_core.validation.nested_cv import NestedCV
from featsel_core.validation.records import ValidationResult
from featsel_core.validation.settings import ValidationSettings
from featsel_core.workers import Workers

GENERATIONS = 40
CV_REPEATS = 2
BASELINE_ACCURACY = 0.5
# A search score this far above BASELINE_ACCURACY could be mistaken for signal.
OVERFITTING_MARGIN = 0.05


@dataclass(frozen=True)
class NoiseExperimentResult:
    """`active` and `adaptive` are the Boruta results with those values of `shadow_pool`."""

    genetic: GeneticResult
    validation: ValidationResult
    active: BorutaResult
    adaptive: BorutaResult

    @property
    def conclusion(self) -> Conclusion:
        score = self.genetic.chosen_score
        opening = "Overfitting" if score >= BASELINE_ACCURACY + OVERFITTING_MARGIN else "Little overfitting"
        return Conclusion(
            f"{opening}: the search scored {score:.0%} on coin flips. On rows that it never saw, "
            f"it scored {self.validation.score:.0%}.",
            (self._describe_search(), self._describe_validation(), self._describe_boruta()),
        )

    def _describe_search(self) -> str:
        search = self.genetic
        return (
            f"Guessing scores {BASELINE_ACCURACY:.0%}, and all features together scored "
            f"{search.all_columns_score:.0%}. The search screened {len(search.pool)} of the "
            f"{len(search.names)} features, and kept the fittest of {search.history[-1].subsets_scored:,} "
            "subsets of them: try enough, and some fit by chance."
        )

    def _describe_validation(self) -> str:
        if self.validation.has_signal:
            return (
                "This time nested cross-validation reported signal too: a false positive. Its test allows "
                "that in about 1 table of 20. Try another seed."
            )
        low, high = self.validation.interval
        return (
            "Nested cross-validation, which scores the search on held-out rows, puts the true score between "
            f"{low:.0%} and {high:.0%}, and reports “no signal found”."
        )

    def _describe_boruta(self) -> str:
        active, adaptive = len(self.active.columns), len(self.adaptive.columns)
        if not active and not adaptive:
            return "Boruta kept no noise with either pool this time. Try more features."
        summary = (
            f"Boruta’s usual shadow pool kept {pluralize(active, 'noise feature')}, "
            f"and the adaptive pool used here kept {adaptive or 'none'}."
        )
        if adaptive < active:
            return (
                f"{summary} A feature must beat shuffled copies, and the usual pool makes fewer of them as "
                "features are discarded. So a chance correlation has few shadows to beat."
            )
        return f"{summary} The adaptive pool did no better this time: noise can beat many shadows too."


def build_noise_dataset(rows: int, features: int, seed: int) -> EncodedDataset:
    """Build standard normal features and an independent, balanced binary target."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, features))).rename(columns=lambda index: f"noise {index + 1}")
    return build_dataset(frame, np.where(rng.permutation(rows) % 2, "heads", "tails"))


def run_noise_experiment(
    workers: Workers, *, rows: int, features: int, seed: int
) -> Iterator[Progress | NoiseExperimentResult]:
    dataset = build_noise_dataset(rows, features, seed)
    settings = GeneticSettings(generations=GENERATIONS, scoring="accuracy", model="linear", seed=seed)
    active, adaptive = (BorutaSettings(shadow_pool=pool, seed=seed) for pool in ("active", "adaptive"))
    nested_cv = NestedCV(
        dataset, [Genetic(settings)], ValidationSettings("accuracy", repeats=CV_REPEATS, seed=seed)
    )
    yield NoiseExperimentResult(
        (yield from run_search(GeneticSearch(dataset, settings), "Running the genetic algorithm", workers)),
        (yield from run_search(nested_cv, "Nested cross-validation", workers))[Genetic.key],
        (yield from run_search(BorutaSearch(dataset, active), "Boruta with the usual pool", workers)),
        (yield from run_search(BorutaSearch(dataset, adaptive), "Boruta with the adaptive pool", workers)),
    )
