"""Lesson 5: run both methods on synthetic data and compare the selections with the ground truth."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from featsel_core.boruta.records import BorutaResult
from featsel_core.boruta.search import BorutaSearch
from featsel_core.boruta.settings import BorutaSettings
from featsel_core.genetic.records import GeneticResult
from featsel_core.genetic.search import GeneticSearch
from featsel_core.genetic.settings import GeneticSettings
from featsel_core.lessons.experiment import Conclusion, Progress, run_search
from featsel_core.lessons.synthetic_data import TARGET, SyntheticDataConfig, build_table
from featsel_core.table import build_problem, propose_plan
from featsel_core.text import pluralize
from featsel_core.workers import Workers

GENERATIONS = 40


@dataclass(frozen=True)
class RecoveryCounts:
    """Counts of a selection's features against the ground truth.

    `covered` counts signals: an informative feature or a copy of it, or a complete XOR pair.
    `redundant` counts the features beyond the first in each redundant group.
    """

    relevant: int
    noise: int
    covered: int
    pairs: int
    redundant: int


def count_recovered(config: SyntheticDataConfig, selected: tuple[str, ...]) -> RecoveryCounts:
    chosen = set(selected)
    noise = len(chosen.intersection(config.names_by_kind["Noise"]))
    members = [len(chosen.intersection(group)) for group in config.redundant_groups]
    groups, pairs = sum(map(bool, members)), sum(map(chosen.issuperset, config.pairs))
    return RecoveryCounts(len(chosen) - noise, noise, groups + pairs, pairs, sum(members) - groups)


@dataclass(frozen=True)
class RecoveryExperimentResult:
    config: SyntheticDataConfig
    genetic: GeneticResult
    boruta: BorutaResult

    @property
    def conclusion(self) -> Conclusion:
        config = self.config
        genetic = count_recovered(config, self.genetic.selected)
        boruta = count_recovered(config, self.boruta.selected)
        sources = config.informative + config.xor_pairs
        if not sources:
            return Conclusion(
                f"Nothing here is relevant. Boruta kept {pluralize(boruta.noise, 'feature')}, "
                f"and the genetic algorithm chose {genetic.noise}.",
                ("Any selection is a false positive. Lesson 4 shows how to detect that.",),
            )
        relevant = len(self.boruta.names) - config.noise
        points = (
            "A signal is an informative feature or a copy of it, or a whole XOR pair.",
            self._describe_redundant(genetic),
            self._describe_pairs(genetic, boruta),
            self._describe_noise(genetic, boruta),
        )
        return Conclusion(
            f"Boruta kept {boruta.relevant} of {pluralize(relevant, 'relevant feature')}. "
            f"The genetic algorithm used {len(self.genetic.columns)} to cover {genetic.covered} of "
            f"{pluralize(sources, 'signal')}.",
            tuple(filter(None, points)),
        )

    def _describe_redundant(self, genetic: RecoveryCounts) -> str:
        if not (copies := self.config.names_by_kind["Redundant"]):
            return ""
        kept = len(set(copies).intersection(self.boruta.selected))
        redundancy = (
            f"{pluralize(genetic.redundant, 'feature')} more than needed"
            if genetic.redundant
            else "no duplicate"
        )
        return (
            f"A copy is relevant, but not needed. Boruta kept {kept} of {len(copies)}, "
            f"and the genetic algorithm took {redundancy}."
        )

    def _describe_pairs(self, genetic: RecoveryCounts, boruta: RecoveryCounts) -> str:
        if not (pairs := self.config.xor_pairs):
            return ""
        summary = (
            f"An XOR pair matters only together. Boruta found {boruta.pairs} of {pairs}, "
            f"and the genetic algorithm {genetic.pairs}."
        )
        if genetic.pairs < pairs and self.genetic.settings.model == "linear":
            return f"{summary} A linear model cannot use such a pair: try boosted trees."
        if min(genetic.pairs, boruta.pairs) < pairs:
            return f"{summary} More rows make a pair easier to detect."
        return summary

    def _describe_noise(self, genetic: RecoveryCounts, boruta: RecoveryCounts) -> str:
        if not self.config.noise:
            return ""
        return (
            f"Of {pluralize(self.config.noise, 'noise feature')}, Boruta kept {boruta.noise or 'none'} "
            f"and the genetic algorithm chose {genetic.noise or 'none'}."
        )


def run_recovery_experiment(
    workers: Workers, *, model: str, **config_fields: Any
) -> Iterator[Progress | RecoveryExperimentResult]:
    """Run both methods on `SyntheticDataConfig(**config_fields)`. `model` is the genetic search's."""
    config = SyntheticDataConfig(**config_fields)
    table = build_table(config)
    dataset = build_problem(table, propose_plan(table, TARGET))
    genetic = GeneticSearch(dataset, GeneticSettings(generations=GENERATIONS, model=model, seed=config.seed))
    genetic_result = yield from run_search(genetic, "Running the genetic algorithm", workers)
    boruta = BorutaSearch(dataset, BorutaSettings(seed=config.seed))
    boruta_result = yield from run_search(boruta, "Running Boruta", workers)
    yield RecoveryExperimentResult(config, genetic_result, boruta_result)
