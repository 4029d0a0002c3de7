"""Score feature subsets for the search: in closed form, or on folds that are fixed for the run."""

import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral

import numpy as np

from featsel_core.arrays import Bools, Floats, Ints
from featsel_core.dataset import EncodedDataset
from featsel_core.dataset.encoded import DependenceKind
from featsel_core.dataset.splits import Split, make_splits, resolve_row_limit, subsample_dataset
from featsel_core.dataset.subsets import Subset, unpack_masks
from featsel_core.genetic.settings import GeneticSettings
from featsel_core.metrics.registry import Metric, get_smooth_metric, get_textbook_metric, resolve_metric
from featsel_core.models.blend import BlendFolds
from featsel_core.models.preprocessing.design import make_full_fold
from featsel_core.models.registry import MODELS, SURROGATE, ModelSpec, resolve_model
from featsel_core.models.scorer import FoldScorer, score_with_metric, should_balance_classes
from featsel_core.models.surrogate import SurrogateModel
from featsel_core.workers import Workers

SECONDS_PER_TASK = 0.002


def resolve_fitness_metric(dataset: EncodedDataset, settings: GeneticSettings) -> Metric:
    if settings.scoring is not None:
        return resolve_metric(settings.scoring, dataset.target)
    return (get_smooth_metric if settings.is_elitist else get_textbook_metric)(dataset.target)


def resolve_fitness_model(settings: GeneticSettings) -> ModelSpec:
    if settings.model != "auto":
        return resolve_model(settings.model)
    return SURROGATE if settings.is_elitist else MODELS["linear"]


def has_closed_form(dataset: EncodedDataset, settings: GeneticSettings) -> bool:
    """Return whether the marginal likelihood can replace cross-validation. It assumes independent rows."""
    has_groups = dataset.groups is not None and (
        dataset.has_explicit_groups or dataset.dependence != DependenceKind.DUPLICATES
    )
    return (
        resolve_fitness_model(settings) is SURROGATE
        and resolve_fitness_metric(dataset, settings).is_explained_variation
        and isinstance(settings.cv, Integral)
        and settings.class_weight != "balanced"
        and not has_groups
        and dataset.times is None
    )


def sample_and_split(
    dataset: EncodedDataset, settings: GeneticSettings
) -> tuple[EncodedDataset, list[Split]]:
    """Return the rows that a search uses, and its folds. Rows are not subsampled under a custom `cv`."""
    if isinstance(settings.cv, Integral):
        limit = resolve_row_limit(dataset, resolve_fitness_model(settings).max_rows, settings.max_rows)
        dataset = subsample_dataset(dataset, limit, settings.seed)
    return dataset, make_splits(dataset, settings.cv, settings.seed)


def create_scorer(
    dataset: EncodedDataset,
    settings: GeneticSettings,
    workers: Workers,
    splits: list[Split] | None = None,
    pool: Ints | None = None,
) -> "SubsetScorer":
    """Create the scorer for `settings`. The surrogate model sees only the features of `pool`."""
    dataset, splits = sample_and_split(dataset, settings) if splits is None else (dataset, splits)
    model = resolve_fitness_model(settings)
    scorer_class: type[SubsetScorer] = PooledScorer if model.is_blend else MeanScorer
    if has_closed_form(dataset, settings):
        scorer_class = ClosedFormScorer
    return scorer_class(dataset, settings, workers, splits, pool if model is SURROGATE else None)


class SubsetScorer(ABC):
    """Prepares the data once. A score depends neither on earlier calls nor on the thread."""

    def __init__(
        self,
        dataset: EncodedDataset,
        settings: GeneticSettings,
        workers: Workers,
        splits: list[Split],
        pool: Ints | None,
    ) -> None:
        self.dataset, self._workers, self._pool = dataset, workers, pool
        self.metric, self.model = resolve_fitness_metric(dataset, settings), resolve_fitness_model(settings)
        self._prepare_data(dataset if pool is None else dataset.take_columns(pool), settings, splits)

    def score(self, subsets: Sequence[Subset]) -> Floats:
        return self.score_masks(unpack_masks(subsets, self.dataset.n_features))

    def score_masks(self, masks: Bools) -> Floats:
        """Return scores in the metric's units, and NaN where the model failed."""
        return self._compute_scores(masks if self._pool is None else masks[:, self._pool])

    @property
    def failure(self) -> Exception | None:
        """An exception of the estimator, to explain a run in which most subsets failed."""
        return None

    @abstractmethod
    def _prepare_data(
        self, dataset: EncodedDataset, settings: GeneticSettings, splits: list[Split]
    ) -> None: ...

    @abstractmethod
    def _compute_scores(self, masks: Bools) -> Floats: ...


class ClosedFormScorer(SubsetScorer):
    """The surrogate model's adjusted R². A set of duplicate rows counts as one row."""

    def _prepare_data(self, dataset: EncodedDataset, settings: GeneticSettings, splits: list[Split]) -> None:
        if dataset.groups is not None:
            dataset = replace(dataset, weights=dataset.weights / np.bincount(dataset.groups)[dataset.groups])
        self._surrogate = SurrogateModel(make_full_fold(dataset, False, settings.seed), self._workers)

    def _compute_scores(self, masks: Bools) -> Floats:
        return self._surrogate.compute_adjusted_r2(masks)


class MeanScorer(SubsetScorer):
    """The mean of the folds' scores."""

    def _prepare_data(self, dataset: EncodedDataset, settings: GeneticSettings, splits: list[Split]) -> None:
        def create_fold_scorer(split: Split) -> FoldScorer:
            return FoldScorer(
                dataset,
                split,
                self.model,
                self.metric,
                class_weight=settings.class_weight,
                seed=settings.seed,
                workers=self._workers,
            )

        self._scorers = self._workers.map(create_fold_scorer, splits)
        self._subsets_per_task = 1

    def _compute_scores(self, masks: Bools) -> Floats:
        scores, step = np.empty((len(masks), len(self._scorers))), self._subsets_per_task

        def score_task(task: tuple[int, int]) -> None:
            fold, first = task
            scores[first : first + step, fold] = self._scorers[fold].score(masks[first : first + step])

        start_time = time.perf_counter()
        tasks = [(fold, first) for fold in range(len(self._scorers)) for first in range(0, len(masks), step)]
        self._workers.map(score_task, tasks)
        if len(masks) > 1:
            # Timing only sizes the next tasks: long enough to amortize their overhead, short enough to stop.
            seconds_each = (time.perf_counter() - start_time) / scores.size
            self._subsets_per_task = int(np.clip(SECONDS_PER_TASK / (seconds_each + 1e-9), 1, 64))
        return scores.mean(axis=1)

    @property
    def failure(self) -> Exception | None:
        return next((scorer.last_error for scorer in self._scorers if scorer.last_error), None)


class PooledScorer(SubsetScorer):
    """The score of the blend's out-of-fold predictions, over all folds together."""

    def _prepare_data(self, dataset: EncodedDataset, settings: GeneticSettings, splits: list[Split]) -> None:
        balance = should_balance_classes(dataset, self.metric, self.model, settings.class_weight)
        self._folds = BlendFolds(dataset, splits, balance, settings.seed, self._workers)

    def _compute_scores(self, masks: Bools) -> Floats:
        return np.array(self._workers.map(self._score_mask, list(masks)))

    def _score_mask(self, mask: Bools) -> float:
        predictions, test_data = self._folds.predict(mask)[0][None], self._folds.test_dataset
        return float(score_with_metric(self.metric, predictions, test_data.target, test_data.weights)[0])
