"""Run one outer fold: each method selects on the training rows, and one evaluator scores the test rows."""

from dataclasses import dataclass, replace

import numpy as np

from featsel_core.arrays import Floats, Ints
from featsel_core.dataset import EncodedDataset
from featsel_core.dataset.splits import Split
from featsel_core.dataset.subsets import Subset, pack_indices
from featsel_core.metrics.registry import Metric
from featsel_core.models.preprocessing.censoring import impute_censored_times
from featsel_core.selection.baselines import BASELINES, LASSO, UNIVARIATE
from featsel_core.selection.method import Method, Selection
from featsel_core.validation.evaluator import NO_PREDICTIONS, FoldEvaluation, FoldEvaluator, subsample_split
from featsel_core.validation.settings import ValidationSettings
from featsel_core.workers import Workers


@dataclass(frozen=True, eq=False)
class MethodFoldResult:
    """One method's result on one outer fold.

    `predictions` averages the selected subset's predictions with those of the size curve, so that the
    permutation test does not depend on a choice of size. `curve` scores each step of the selection's path
    in the first repeat, and only its last step in later repeats.
    """

    subset: Subset
    evaluation: FoldEvaluation
    baseline_scores: list[float]
    size_curve: list[FoldEvaluation]
    curve: tuple[float, ...]
    predictions: Floats


@dataclass(frozen=True, eq=False)
class FoldResult:
    test_rows: Ints
    all_features: FoldEvaluation
    baseline: FoldEvaluation
    methods: list[MethodFoldResult]
    baseline_curves: dict[str, list[FoldEvaluation]]


@dataclass(frozen=True, eq=False)
class OuterFolds:
    """The inputs shared by all outer folds. `limits` is the first method's size grid.

    The first `folds_per_repeat` splits run every method. The rest run only the first method.
    """

    dataset: EncodedDataset
    methods: list[Method]
    limits: list[float]
    baseline_limits: list[float]
    settings: ValidationSettings
    metric: Metric
    splits: list[Split]
    folds_per_repeat: int

    def run(self, index: int, workers: Workers) -> FoldResult:
        dataset, seed = self.dataset, self.settings.derive_fold_seed(index)
        training = impute_censored_times(dataset.take_rows(self.splits[index][0]), seed, workers)
        is_first_repeat = index < self.folds_per_repeat
        methods = self.methods if is_first_repeat else self.methods[:1]
        selections = [method.select(training, seed, workers) for method in methods]
        split = subsample_split(dataset, self.splits[index], self.settings, seed)
        evaluator = FoldEvaluator(dataset, split, self.settings, self.metric, seed, workers)

        def evaluate_selection(selection: Selection, limits: list[float]) -> MethodFoldResult:
            selected, path = pack_indices(selection.columns), list(selection.path)
            path = path if is_first_repeat else path[-1:]
            cost = dataset.constraints.compute_cost(selected)
            baselines = [
                each.select_subsets(training, [cost], seed, workers)[0] for each in (UNIVARIATE, LASSO)
            ]
            curve_subsets = [selection.select_within_budget(limit, dataset.constraints) for limit in limits]
            evaluation, *curve_evaluations = evaluator.evaluate_subsets([selected, *curve_subsets])
            curve_predictions = np.mean(
                [point.predictions for point in curve_evaluations or [evaluation]], axis=0
            )
            return MethodFoldResult(
                selected,
                _drop_predictions(evaluation),
                evaluator.score_subsets(baselines),
                [_drop_predictions(point) for point in curve_evaluations],
                tuple(evaluator.score_subsets(path, selection.path_metric)),
                (evaluation.predictions + curve_predictions) / 2,
            )

        all_features, baseline = evaluator.evaluate_subsets(
            [(1 << dataset.n_features) - 1, pack_indices(dataset.forced)]
        )
        method_results = [
            evaluate_selection(selection, [] if order else self.limits)
            for order, selection in enumerate(selections)
        ]
        baseline_curves = {
            key: evaluator.evaluate_without_labels(
                each.select_subsets(training, self.baseline_limits, seed, workers)
            )
            for key, each in BASELINES.items()
            if self.baseline_limits
        }
        return FoldResult(
            evaluator.test_rows, _drop_predictions(all_features), baseline, method_results, baseline_curves
        )


def _drop_predictions(evaluation: FoldEvaluation) -> FoldEvaluation:
    return replace(evaluation, predictions=NO_PREDICTIONS)
