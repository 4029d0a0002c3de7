"""The selected features' predictions on the forward folds, beside the actual values."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from featsel_core.analysis.planned_table import PlannedTable
from featsel_core.analysis.recommending import build_validation_settings
from featsel_core.analysis.run import Run
from featsel_core.dataset.subsets import pack_indices
from featsel_core.table import prepare_column
from featsel_core.validation.evaluator import FoldEvaluator, get_positive_probabilities, subsample_split
from featsel_core.workers import Workers


@dataclass(frozen=True, eq=False)
class Backtest:
    """The test rows' mean values at each time. For a binary target they are positive class rates."""

    actual: pd.Series
    predicted: pd.Series
    is_averaged: bool


def can_backtest(run: Run) -> bool:
    """Return whether `run` has features, forward folds, and a numeric or binary target."""
    recommendation, plan = run.verdict, run.source.plan
    if not (recommendation and recommendation.selected and recommendation.check):
        return False
    is_binary = plan.task == "classification" and plan.positive is not None
    return recommendation.check.is_forward and (plan.task == "regression" or is_binary)


def compute_backtest(run: Run, planned: PlannedTable, workers: Workers) -> Backtest:
    """Refit the evaluation model on each outer fold of `run`, because a run stores no predictions."""
    dataset, plan = planned.encoded, run.source.plan
    assert run.verdict and run.verdict.check and dataset.times is not None
    settings, metric = build_validation_settings(run.methods, plan), run.verdict.check.metric
    subset = pack_indices(np.flatnonzero(np.isin(dataset.names, run.selected)))
    fold_rows, fold_predictions = [], []
    for index, split in enumerate(settings.build_repeated_splits(dataset)[0]):
        seed = settings.derive_fold_seed(index)
        split = subsample_split(dataset, split, settings, seed)
        evaluator = FoldEvaluator(dataset, split, settings, metric, seed, workers)
        fold_rows.append(evaluator.test_rows)
        fold_predictions.append(evaluator.evaluate_subset(subset).predictions[0])
    rows, target = np.concatenate(fold_rows), dataset.target
    values = np.array([target.values[rows], np.concatenate(fold_predictions)])
    if target.is_classification:
        values = get_positive_probabilities(target, values)
    if name := plan.get_column("time"):
        times = prepare_column(planned.table, plan, name).iloc[dataset.source_rows[rows]]
    else:
        times = pd.Series(dataset.times[rows], name="Time order")
    means = pd.DataFrame(values.T).groupby(pd.Index(times)).mean()
    return Backtest(means[0], means[1], len(means) < len(rows))
