"""Nested cross-validation: repeat each selection method on the training rows of every outer fold."""

from collections.abc import Generator, Iterable, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from featsel_core.dataset import EncodedDataset
from featsel_core.dataset.encoded import DependenceKind
from featsel_core.dataset.splits import Split
from featsel_core.dataset.subsets import unpack_indices, unpack_masks
from featsel_core.errors import InputError
from featsel_core.metrics.registry import resolve_metric
from featsel_core.models.preprocessing.censoring import impute_censored_times
from featsel_core.models.registry import resolve_model
from featsel_core.selection.baselines import BASELINES
from featsel_core.selection.method import Method
from featsel_core.selection.search import Search, StopReason
from featsel_core.validation.evaluator import FoldEvaluation, average_label_scores
from featsel_core.validation.folds import FoldResult, OuterFolds
from featsel_core.validation.naive_forecasts import score_naive_forecasts
from featsel_core.validation.records import Estimate, Grouping, SizeCurvePoint, ValidationResult
from featsel_core.validation.settings import ValidationSettings
from featsel_core.validation.significance import (
    SIGNIFICANCE_LEVEL,
    FoldPredictions,
    compute_permutation_p_value,
)
from featsel_core.validation.size_grid import build_size_grid
from featsel_core.validation.statistics import compute_stability, estimate_score
from featsel_core.workers import Workers
from featsel_core.workers.backends import open_fold_runner

# Repetition stops once the interval's half-width is at most this. For an error metric it is relative.
MAX_HALF_WIDTH = 0.04


class NestedCV(Search[FoldResult, dict[str, ValidationResult]]):
    """Run the outer folds. The result, a `ValidationResult` per method, exists only after the last fold.

    Only the first of `methods`, whose size curve gives the recommendation, runs in more than one repeat.
    """

    def __init__(
        self, dataset: EncodedDataset, methods: Sequence[Method], settings: ValidationSettings
    ) -> None:
        self._dataset, self._methods, self._settings = dataset, list(methods), settings
        self._metric = resolve_metric(settings.scoring, dataset.target)
        self._splits_by_repeat = settings.build_repeated_splits(dataset)
        self._extra_limits: list[float] = []
        self._max_baseline_limit = -1.0
        self._results: dict[str, ValidationResult] | None = None
        super().__init__(
            sum(map(len, self._splits_by_repeat)) if settings.repeats else len(self._splits_by_repeat[0])
        )

    def add_size_limits(self, limits: Iterable[float]) -> None:
        """Add feature counts, or costs, to the default grid of the size curve."""
        self._extra_limits += limits

    def add_baseline_curves(self, max_limit: float) -> None:
        """Score the baseline selectors too, at every point of the size curve up to `max_limit`."""
        self._max_baseline_limit = max_limit

    def _iter_steps(self, workers: Workers) -> Generator[FoldResult, None, StopReason]:
        limits = build_size_grid(self._dataset, self._methods[0].max_features, self._extra_limits)
        splits = list(chain(*self._splits_by_repeat))
        self._folds = OuterFolds(
            self._dataset,
            self._methods,
            limits,
            [limit for limit in limits if limit <= self._max_baseline_limit],
            self._settings,
            self._metric,
            splits,
            len(self._splits_by_repeat[0]),
        )
        results: list[FoldResult] = []
        with open_fold_runner(self._folds, workers) as run_folds:
            for repeat_splits in self._splits_by_repeat:
                indices = range(len(results), len(results) + len(repeat_splits))
                self.total_steps = max(self.total_steps, indices.stop)
                for result in run_folds(indices):
                    workers.raise_if_stopped()
                    results.append(result)
                    yield result
                if self._settings.repeats is None and self._has_narrow_interval(results):
                    break
        self._results = {
            method.key: self._summarize_method(method_index, results, workers)
            for method_index, method in enumerate(self._methods)
        }
        return StopReason.FINISHED

    def _build_result(
        self, history: tuple[FoldResult, ...], stop_reason: StopReason, seconds: float
    ) -> dict[str, ValidationResult] | None:
        return self._results

    def _estimate_score(self, scores: list[float]) -> Estimate:
        return estimate_score(scores, self._folds.splits[: len(scores)], self._metric)

    def _has_narrow_interval(self, results: list[FoldResult]) -> bool:
        estimate = self._estimate_score([fold.methods[0].evaluation.score for fold in results])
        scale = 1 if self._metric.higher_is_better else estimate.score
        return estimate.high - estimate.low <= 2 * MAX_HALF_WIDTH * scale

    def _summarize_method(
        self, method_index: int, folds: list[FoldResult], workers: Workers
    ) -> ValidationResult:
        dataset = self._dataset
        metric, folds_per_repeat = self._metric, self._folds.folds_per_repeat
        folds = [fold for fold in folds if method_index < len(fold.methods)]
        results = [fold.methods[method_index] for fold in folds]
        scores = [result.evaluation.score for result in results]
        if np.isnan(scores).any():
            raise InputError(
                f"{metric.label} is undefined on at least one outer fold. Choose another metric."
            )
        selection_masks = unpack_masks([result.subset for result in results], dataset.n_features)
        fold_predictions = [
            FoldPredictions(fold.test_rows, fold.methods[method_index].predictions, fold.baseline.predictions)
            for fold in folds
        ]
        p_value = compute_permutation_p_value(dataset, fold_predictions, self._settings.seed, workers)
        top_columns_score, lasso_score = np.mean(
            [result.baseline_scores for result in results], axis=0
        ).tolist()
        is_forward = _is_forward_chaining(dataset, self._folds.splits)
        test_rows = [fold.test_rows for fold in folds]
        return ValidationResult(
            method=self._methods[method_index].key,
            names=dataset.names,
            metric=metric,
            model=resolve_model(self._settings.model).key,
            held_out=self._estimate_score(scores),
            labels=average_label_scores([result.evaluation for result in results]),
            all_columns_score=float(np.mean([fold.all_features.score for fold in folds])),
            all_columns_explained=float(np.mean([fold.all_features.explained for fold in folds])),
            dummy_score=float(np.mean([fold.baseline.score for fold in folds])),
            top_columns_score=top_columns_score,
            lasso_score=lasso_score,
            p_value=p_value,
            has_signal=p_value <= SIGNIFICANCE_LEVEL,
            frequency=selection_masks.mean(axis=0),
            stability=compute_stability(selection_masks),
            mean_size=float(selection_masks.sum(axis=1).mean()),
            fold_scores=tuple(scores),
            curve=_average_curves([result.curve for result in results], folds_per_repeat),
            by_size=self._summarize_curve([result.size_curve for result in results]),
            folds=folds_per_repeat,
            repeats=1 + int(np.searchsorted(np.cumsum([*map(len, self._splits_by_repeat)]), len(folds))),
            is_forward=is_forward,
            grouping=_get_grouping(dataset),
            baseline_curves={} if method_index else self._summarize_baselines(folds, workers),
            naive_scores=score_naive_forecasts(dataset, test_rows, metric) if is_forward else None,
        )

    def _summarize_curve(self, curves: list[list[FoldEvaluation]]) -> tuple[SizeCurvePoint, ...]:
        """Return a point for each limit that `curves`, one for each fold, reach."""
        return tuple(
            SizeCurvePoint(
                limit,
                self._estimate_score([evaluation.score for evaluation in evaluations]),
                float(np.mean([evaluation.explained for evaluation in evaluations])),
                average_label_scores(evaluations),
                fold_scores=tuple(evaluation.score for evaluation in evaluations),
                fold_explained=tuple(evaluation.explained for evaluation in evaluations),
                fold_subsets=tuple(evaluation.subset for evaluation in evaluations),
            )
            for limit, *evaluations in zip(self._folds.limits, *curves, strict=False)
        )

    def _summarize_baselines(
        self, folds: list[FoldResult], workers: Workers
    ) -> dict[str, tuple[SizeCurvePoint, ...]]:
        """Return each baseline's size curve, with the features that it selects on the whole table."""
        seed, constraints, curves = self._settings.seed, self._dataset.constraints, {}
        dataset = (
            impute_censored_times(self._dataset, seed, workers) if folds[0].baseline_curves else self._dataset
        )
        for key in folds[0].baseline_curves:
            subsets = BASELINES[key].select_subsets(dataset, self._folds.baseline_limits, seed, workers)
            points = self._summarize_curve([fold.baseline_curves[key] for fold in folds])
            curves[key] = tuple(
                replace(
                    point,
                    columns=tuple(unpack_indices(subset).tolist()),
                    cost=None if constraints.costs is None else constraints.compute_cost(subset),
                    fold_subsets=(),
                )
                for point, subset in zip(points, subsets, strict=True)
            )
        return curves


def _is_forward_chaining(dataset: EncodedDataset, splits: list[Split]) -> bool:
    times = dataset.times
    return times is not None and all(times[train].max() < times[test].min() for train, test in splits)


def _average_curves(curves: list[tuple[float, ...]], folds_per_repeat: int) -> tuple[float, ...]:
    """Return the first repeat's mean curve, shifted to end at the mean last score of all repeats.

    The first repeat thus measures each step's paired difference from the last step. A curve that stopped
    early is padded with its last score.
    """
    length = max(map(len, curves))
    if not length:
        return ()
    mean = np.mean(
        [curve + curve[-1:] * (length - len(curve)) for curve in curves[:folds_per_repeat]], axis=0
    )
    shifted = mean - mean[-1] + np.mean([curve[-1] for curve in curves])
    # The shift must not exceed a bound of the metric, such as an AUC of 1.
    return tuple(shifted.clip(min(map(min, curves)), max(map(max, curves))).tolist())


def _get_grouping(dataset: EncodedDataset) -> Grouping:
    if dataset.groups is None:
        return Grouping.NONE
    if dataset.has_explicit_groups:
        return Grouping.EXPLICIT
    return Grouping.CLUSTERS if dataset.dependence == DependenceKind.CLUSTERS else Grouping.DUPLICATES
