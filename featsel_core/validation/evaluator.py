"""Evaluate feature subsets on one outer fold: fit on the training rows, and score on the test rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from featsel_core.arrays import Bools, Floats, Ints
from featsel_core.dataset import EncodedDataset
from featsel_core.dataset.splits import Split, resolve_row_limit, sample_row_indices
from featsel_core.dataset.subsets import Subset, unpack_masks
from featsel_core.dataset.target import Target
from featsel_core.metrics.registry import Metric, ThresholdRule, get_smooth_metric
from featsel_core.metrics.scoring import score_predictions
from featsel_core.models.blend import FULL_ROUNDS, BlendModel
from featsel_core.models.registry import resolve_model
from featsel_core.models.scorer import FoldScorer
from featsel_core.validation.dummy_baseline import score_dummy_baseline
from featsel_core.validation.records import LabelScores
from featsel_core.validation.settings import ValidationSettings
from featsel_core.workers import Workers

# More test rows would not change a score's second decimal. The evaluator fits far less often than a search,
# so it takes a multiple of the search's training rows.
MAX_TEST_ROWS, TRAIN_ROW_FACTOR = 10_000, 2
# From this many training rows, trees dominate the cost, and half the rounds at twice the rate score the same.
MIN_ROWS_FOR_HALF_ROUNDS = 500

NO_PREDICTIONS = np.empty((0, 0))
OutputT = TypeVar("OutputT")


@dataclass(frozen=True, eq=False)
class FoldEvaluation:
    """The evaluation of one subset on one fold. `predictions` is indexed [output, test row]."""

    score: float
    explained: float
    labels: LabelScores | None
    predictions: Floats
    subset: Subset


class _Fit(NamedTuple):
    """One subset's test predictions. The blend adds its inner out-of-fold predictions."""

    predictions: Floats
    out_of_fold: Floats | None = None


def subsample_split(dataset: EncodedDataset, split: Split, settings: ValidationSettings, seed: int) -> Split:
    """Return `split` with its training and test rows subsampled to the evaluator's limits."""
    limit = resolve_row_limit(
        dataset, TRAIN_ROW_FACTOR * resolve_model(settings.model).max_rows, settings.max_rows
    )
    train, test = split
    return (
        train[sample_row_indices(dataset.target.take_rows(train), limit, seed)],
        test[sample_row_indices(dataset.target.take_rows(test), MAX_TEST_ROWS, seed)],
    )


class FoldEvaluator:
    """Fit and score the evaluation model for any subset on one split, with a cache by subset."""

    def __init__(
        self,
        dataset: EncodedDataset,
        split: Split,
        settings: ValidationSettings,
        metric: Metric,
        seed: int,
        workers: Workers,
    ) -> None:
        model, target = resolve_model(settings.model), dataset.target
        # Balanced class weights miscalibrate probabilities, so they are used only for label metrics that have
        # no tuned threshold.
        needs_balance = metric.uses_labels and (target.is_multiclass or not model.is_blend)
        class_weight = settings.class_weight if needs_balance else None
        self._scorer = FoldScorer(
            dataset, split, model, metric, class_weight=class_weight, seed=seed, workers=workers
        )
        self._metric, self._weights, self._n_features = metric, dataset.weights[split[1]], dataset.n_features
        self._fits: dict[Subset, _Fit] = {}
        self._evaluations: dict[Subset, FoldEvaluation] = {}
        self._rounds = FULL_ROUNDS if len(split[0]) < MIN_ROWS_FOR_HALF_ROUNDS else FULL_ROUNDS // 2
        self._workers = workers
        self.test_rows: Ints = split[1]

    def evaluate_subsets(self, subsets: list[Subset]) -> list[FoldEvaluation]:
        return self._map_subsets(self.evaluate_subset, subsets)

    def evaluate_subset(self, subset: Subset) -> FoldEvaluation:
        if subset not in self._evaluations:
            fit, y_true, labels = self._fit_subset(subset), self._scorer.test_target, None
            if y_true.is_classification:
                threshold = self._tune_threshold(fit)
                predicted_labels = self._apply_threshold(fit.predictions, threshold)
                f1, precision, recall = (
                    self._score_predictions(key, predicted_labels) for key in ("f1", "precision", "recall")
                )
                labels = LabelScores(f1, precision, recall, None if y_true.is_multiclass else threshold)
            explained = self._score_predictions(get_smooth_metric(y_true).key, fit.predictions)
            self._evaluations[subset] = FoldEvaluation(
                self._score_subset(subset), explained, labels, fit.predictions, subset
            )
        return self._evaluations[subset]

    def evaluate_without_labels(self, subsets: list[Subset]) -> list[FoldEvaluation]:
        """Like `evaluate_subsets`, without the label scores and their threshold tuning."""
        explained = self.score_subsets(subsets, get_smooth_metric(self._scorer.test_target))
        values = zip(self.score_subsets(subsets), explained, subsets, strict=True)
        return [FoldEvaluation(score, r2, None, NO_PREDICTIONS, subset) for score, r2, subset in values]

    def score_subsets(self, subsets: list[Subset], metric: Metric | None = None) -> list[float]:
        """Return only the scores, in the evaluator's metric or in another built-in `metric`."""
        if metric is None or metric.key == self._metric.key or metric.scorer is not None:
            return self._map_subsets(self._score_subset, subsets)
        return self._map_subsets(
            lambda subset: self._score_predictions(metric.key, self._fit_subset(subset).predictions), subsets
        )

    def _map_subsets(self, function: Callable[[Subset], OutputT], subsets: list[Subset]) -> list[OutputT]:
        """Apply `function` once to each distinct subset, in parallel, starting with the largest."""
        distinct = sorted(set(subsets), key=int.bit_count, reverse=True)
        outputs = dict(zip(distinct, self._workers.map(function, distinct), strict=True))
        return [outputs[subset] for subset in subsets]

    def _unpack_mask(self, subset: Subset) -> Bools:
        return unpack_masks([subset], self._n_features)[0]

    def _fit_subset(self, subset: Subset) -> _Fit:
        if subset not in self._fits:
            predictor, mask = self._scorer.predictor, self._unpack_mask(subset)
            if isinstance(predictor, BlendModel):
                blend_weights, out_of_fold = predictor.tune_weights(mask)
                predictions = predictor.predict_with_weights(mask, blend_weights, self._rounds)
                is_binary = len(self._scorer.test_target.classes) == 2
                self._fits[subset] = _Fit(predictions, out_of_fold if is_binary else None)
            else:
                self._fits[subset] = _Fit(self._scorer.predict_probabilities(mask))
        return self._fits[subset]

    def _score_subset(self, subset: Subset) -> float:
        scorer = self._scorer
        if subset in self._evaluations:
            return self._evaluations[subset].score
        if not subset:
            return float(score_dummy_baseline(scorer, self._metric))
        if isinstance(scorer.predictor, BlendModel):
            return float(
                scorer.score_predictions(self._select_metric_input(self._fit_subset(subset))[None])[0]
            )
        return float(scorer.score(self._unpack_mask(subset)[None])[0])

    def _tune_threshold(self, fit: _Fit) -> float:
        predictor = self._scorer.predictor
        if fit.out_of_fold is None or not isinstance(predictor, BlendModel) or predictor.inner_folds is None:
            return 0.5
        inner_test = predictor.inner_folds.test_dataset
        return tune_f1_threshold(fit.out_of_fold[0], inner_test.target, inner_test.weights)

    def _select_metric_input(self, fit: _Fit) -> Floats:
        predictions = fit.predictions
        if self._metric.threshold_rule is ThresholdRule.PRIOR and len(self._scorer.test_target.classes) == 2:
            return (predictions > self._scorer.fold.compute_prior()[0]).astype(np.float64)
        is_tuned = self._metric.uses_labels and self._metric.threshold_rule is ThresholdRule.TUNED
        return self._apply_threshold(predictions, self._tune_threshold(fit)) if is_tuned else predictions

    def _apply_threshold(self, predictions: Floats, threshold: float) -> Floats:
        """Return 0/1 labels at `threshold` for a binary target, and otherwise `predictions` unchanged."""
        y_true = self._scorer.test_target
        if len(y_true.classes) != 2:
            return predictions
        return (
            (get_positive_probabilities(y_true, predictions[0]) >= threshold) == y_true.positive_index
        ).astype(np.float64)[None]

    def _score_predictions(self, key: str, predictions: Floats) -> float:
        return float(score_predictions(key, predictions[None], self._scorer.test_target, self._weights)[0])


def get_positive_probabilities(target: Target, class_1_probabilities: Floats) -> Floats:
    return class_1_probabilities if target.positive_index else 1 - class_1_probabilities


def tune_f1_threshold(class_1_probabilities: Floats, y_true: Target, weights: Floats) -> float:
    """Return the threshold on the positive class's probability that maximizes F1."""
    probabilities = get_positive_probabilities(y_true, class_1_probabilities)
    order = np.argsort(-probabilities, kind="stable")
    sorted_probabilities = probabilities[order]
    true_positives = np.cumsum((weights * (y_true.values == y_true.positive_index))[order])
    f1 = 2 * true_positives / (np.cumsum(weights[order]) + true_positives[-1])
    next_lower = np.append(sorted_probabilities[1:], 0)
    best_index = int(np.argmax(np.where(sorted_probabilities > next_lower, f1, 0)))
    return float(sorted_probabilities[best_index] + next_lower[best_index]) / 2


def average_label_scores(evaluations: list[FoldEvaluation]) -> LabelScores | None:
    labels = [evaluation.labels for evaluation in evaluations if evaluation.labels]
    if not labels:
        return None
    f1, precision, recall, threshold = np.mean(
        [[scores.f1, scores.precision, scores.recall, scores.threshold or 0] for scores in labels], axis=0
    ).tolist()
    return LabelScores(f1, precision, recall, None if labels[0].threshold is None else threshold)
