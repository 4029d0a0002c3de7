"""The genetic algorithm's generation loop."""

from collections.abc import Generator
from math import inf, isfinite, nan

import numpy as np

from featsel_core.arrays import Floats
from featsel_core.dataset import EncodedDataset
from featsel_core.dataset.building import resolve_feature_indices
from featsel_core.dataset.subsets import pack_indices
from featsel_core.errors import InputError
from featsel_core.genetic.breeding import Breeder
from featsel_core.genetic.cache import FitnessCache
from featsel_core.genetic.fitness import (
    SubsetScorer,
    create_scorer,
    has_closed_form,
    resolve_fitness_metric,
    resolve_fitness_model,
    sample_and_split,
)
from featsel_core.genetic.ordering import order_features
from featsel_core.genetic.records import Generation, GeneticResult
from featsel_core.genetic.screening import TRUSTED_SIZE, compute_penalties, screen_pool
from featsel_core.genetic.search_space import SearchSpace
from featsel_core.genetic.settings import GeneticSettings
from featsel_core.models.preprocessing.censoring import impute_censored_times
from featsel_core.models.preprocessing.residualization import residualize_on_forced
from featsel_core.models.registry import SURROGATE
from featsel_core.selection.consensus import ConsensusRanking, build_consensus_ranking
from featsel_core.selection.search import Search, StopReason
from featsel_core.workers import Workers


class GeneticSearch(Search[Generation, GeneticResult]):
    def __init__(self, dataset: EncodedDataset, settings: GeneticSettings) -> None:
        super().__init__(settings.generations)
        self.dataset, self.settings = dataset, settings
        self._metric = resolve_fitness_metric(dataset, settings)
        self._space = SearchSpace(dataset, settings)
        self._start = (
            None
            if settings.start is None
            else pack_indices(resolve_feature_indices(settings.start, dataset.names))
        )
        start_size = 0 if self._start is None else (self._start | self._space.forced).bit_count()
        if start_size > self._space.max_size:
            raise InputError(
                f"start must have at most {settings.max_features} features, including forced ones, got "
                f"{start_size}. Shorten it, or raise max_features.",
                "start",
            )
        self._sample, self._splits = sample_and_split(dataset, settings)
        self._all_columns_score, self._failures = nan, 0
        self._column_penalties: Floats = np.zeros(dataset.n_features)
        self._feature_order: tuple[int, ...] = ()

    def _iter_steps(self, workers: Workers) -> Generator[Generation, None, StopReason]:
        cache, ranking = self._prepare_search(workers)
        breeder, sign = Breeder(self._space, self.settings), self._metric.sign
        population = breeder.initialize_population(self._start, ranking)
        best_fitness, improved_at, number, stop_reason = -inf, 0, 0, None
        while stop_reason is None:
            workers.raise_if_stopped()
            number += 1
            _, scores, fitness = zip(*cache.evaluate_population(population), strict=True)
            self._failures, best = cache.failures, cache.best
            assert best
            if best.fitness > best_fitness:
                best_fitness, improved_at = best.fitness, number
            stop_reason = self._get_stop_reason(len(cache.individuals), number, improved_at)
            survivors, probabilities = ([], []) if stop_reason else breeder.select_survivors(fitness)
            children = [] if stop_reason else breeder.create_offspring(population, survivors)
            yield Generation(
                number=number,
                population=tuple(population),
                scores=scores,
                fitness=tuple([sign * value if value > -inf else nan for value in fitness]),
                survivors=tuple(survivors),
                selection_probabilities=tuple(probabilities),
                children=tuple(children),
                best_so_far=sign * best.fitness,
                chosen=best.subset,
                chosen_score=best.score,
                subsets_scored=len(cache.individuals),
            )
            population = [population[index] for index in survivors] + [child.subset for child in children]
        cache.require_valid_majority()
        if cache.best:
            is_slow = resolve_fitness_model(self.settings) is not SURROGATE
            self._feature_order = order_features(cache.best.subset, self._space, cache, workers, is_slow)
        return stop_reason

    def _prepare_search(self, workers: Workers) -> tuple[FitnessCache, list[int]]:
        """Screen the features, and return the fitness cache and the pool's features, best first."""
        settings, consensus = self.settings, None
        self._sample = impute_censored_times(self._sample, settings.seed, workers)
        if settings.is_elitist or settings.init == "ranked":
            adjusted = residualize_on_forced(self._sample, settings.seed, workers)
            consensus = build_consensus_ranking(adjusted, settings.seed, workers)
        if consensus and settings.is_elitist:
            self._space = SearchSpace(
                self.dataset, settings, screen_pool(self._space, consensus, self._start)
            )
        scorer = create_scorer(self._sample, settings, workers, self._splits, np.array(self._space.pool))
        self._all_columns_score = float(scorer.score([(1 << self.dataset.n_features) - 1])[0])
        pool = self._space.pool
        ranking = consensus.ranking[np.isin(consensus.ranking, pool)].tolist() if consensus else pool
        if consensus and settings.is_elitist:
            self._column_penalties = self._compute_penalties(scorer, consensus, ranking)
        return FitnessCache(scorer, self._column_penalties, self._space.capacity), ranking

    def _compute_penalties(
        self, scorer: SubsetScorer, consensus: ConsensusRanking, ranking: list[int]
    ) -> Floats:
        """Return the size penalties, scaled by the score of the top-ranked features."""
        model, metric = scorer.model, self._metric
        score = float(scorer.score([self._space.take_top_features(ranking, TRUSTED_SIZE)])[0])
        is_smooth = (model.is_linear or model.is_blend) and (
            metric.task != "classification" or metric.uses_probabilities
        )
        reference_score = score if isfinite(score) else 0.5
        return compute_penalties(self._sample, self._space, consensus, metric, reference_score, is_smooth)

    def _get_stop_reason(self, subsets_scored: int, number: int, improved_at: int) -> StopReason | None:
        if number == self.settings.generations:
            return StopReason.MAX_GENERATIONS
        if self.settings.is_elitist and subsets_scored >= self._space.size:
            return StopReason.EXHAUSTED
        return StopReason.NO_IMPROVEMENT if number - improved_at == self.settings.patience else None

    def _build_result(
        self, history: tuple[Generation, ...], stop_reason: StopReason, seconds: float
    ) -> GeneticResult:
        return GeneticResult(
            settings=self.settings,
            names=self.dataset.names,
            metric=self._metric,
            model=resolve_fitness_model(self.settings).key,
            forced=self.dataset.forced,
            column_penalties=self._column_penalties,
            pool=tuple(self._space.pool),
            feature_order=self._feature_order,
            is_cross_validated=not has_closed_form(self._sample, self.settings),
            all_columns_score=self._all_columns_score,
            history=history,
            stop_reason=stop_reason,
            row_count=self.dataset.n_rows,
            used_row_count=self._sample.n_rows,
            failures=self._failures,
            seconds=seconds,
        )
