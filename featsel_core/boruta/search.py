"""The Boruta trial loop."""

from collections.abc import Generator

import numpy as np

from featsel_core.boruta.comparisons import ShadowComparison
from featsel_core.boruta.records import BorutaResult, Trial
from featsel_core.boruta.settings import BorutaSettings
from featsel_core.boruta.shadows import sample_shadow_sources
from featsel_core.boruta.thresholds import DISCARD, KEEP, MAYBE, compute_hit_thresholds
from featsel_core.dataset import EncodedDataset
from featsel_core.dataset.drift import center_drifting_series
from featsel_core.errors import InputError
from featsel_core.models.importance.row_sampler import RowSampler
from featsel_core.selection.search import Search, StopReason
from featsel_core.workers import Workers


class BorutaSearch(Search[Trial, BorutaResult]):
    def __init__(self, dataset: EncodedDataset, settings: BorutaSettings) -> None:
        super().__init__(settings.trials)
        if dataset.groups is not None and np.ptp(dataset.groups) == 0:
            raise InputError(
                "groups must have at least 2 distinct values, got 1. Use no group column.", "groups"
            )
        self.dataset, self.settings = dataset, settings
        self._used_row_count = dataset.n_rows
        self._screened_features: tuple[int, ...] = ()

    def _iter_steps(self, workers: Workers) -> Generator[Trial, None, StopReason]:
        dataset, settings = center_drifting_series(self.dataset), self.settings
        rng = np.random.default_rng(settings.seed)
        thresholds = compute_hit_thresholds(dataset.n_features, settings)
        sampler = RowSampler(dataset, settings.forest)
        comparison = ShadowComparison(dataset, settings, workers)
        self._used_row_count = sampler.n_rows
        hits = np.zeros(dataset.n_features, dtype=np.intp)
        active, n_kept = np.arange(dataset.n_features), 0
        for number in range(1, settings.trials + 1):
            workers.raise_if_stopped()
            sources = sample_shadow_sources(settings.shadow_pool, dataset.n_features, active, n_kept, rng)
            seed = int(rng.integers(2**32))
            real, shadow = comparison.compute_importances(active, sources, sampler.draw_sample(seed), number)
            self._screened_features = comparison.screened_features
            trial = Trial(number, active.astype(np.int32), real, sources.astype(np.int32), shadow, seed)
            hits[active] += trial.is_hit
            yield trial
            decisions = thresholds.classify_hits(hits, number)
            # A screened feature may owe its hits to a residual comparison, so it does not shrink the pool.
            n_kept = int((np.delete(decisions, self._screened_features) == KEEP).sum())
            if not settings.runs_every_trial:
                active = np.flatnonzero(decisions != DISCARD)
                if not (decisions == MAYBE).any() and number < settings.trials:
                    return StopReason.DECIDED
        return StopReason.MAX_TRIALS

    def _build_result(
        self, history: tuple[Trial, ...], stop_reason: StopReason, seconds: float
    ) -> BorutaResult:
        return BorutaResult(
            settings=self.settings,
            names=self.dataset.names,
            forced=self.dataset.forced,
            screened_features=self._screened_features,
            is_adjusted=bool(self.dataset.forced),
            history=history,
            stop_reason=stop_reason,
            row_count=self.dataset.n_rows,
            used_row_count=self._used_row_count,
            seconds=seconds,
        )
