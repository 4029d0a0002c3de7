"""Drop-column importance inside the outer folds, and the cross-validated score of a fixed list."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from featsel_core.arrays import Floats
from featsel_core.dataset import EncodedDataset
from featsel_core.dataset.splits import Split
from featsel_core.dataset.subsets import Subset, pack_indices, unpack_indices
from featsel_core.metrics.registry import resolve_metric
from featsel_core.recommendation.redundancy import MIN_REDUNDANT_R2, compute_pairwise_r2
from featsel_core.validation.evaluator import (
    FoldEvaluation,
    FoldEvaluator,
    average_label_scores,
    subsample_split,
)
from featsel_core.validation.records import Estimate, LabelScores
from featsel_core.validation.settings import ValidationSettings
from featsel_core.validation.statistics import estimate_mean, estimate_score
from featsel_core.workers import Workers

MAX_PAIRED_FOLDS = 10


@dataclass(frozen=True)
class AblationPlan:
    """What to measure. `selected` and `extra_subsets` are scored as they are.

    `removals` and `additions` are measured against each fold's own subset in `fold_subsets`, which was
    chosen without that fold's test rows. If there are none, they are measured against `selected`.
    """

    selected: Subset
    fold_subsets: Sequence[Subset]
    removals: list[Subset]
    additions: list[Subset]
    extra_subsets: list[Subset]


@dataclass(frozen=True)
class AblationResult:
    """Results in the plan's order. `estimate` and `labels` are those of the fixed list."""

    estimate: Estimate
    labels: LabelScores | None
    importances: list[Estimate]
    gains: list[Estimate]
    extra_scores: list[float]


def run_ablation(
    dataset: EncodedDataset,
    settings: ValidationSettings,
    repeats: list[list[Split]],
    plan: AblationPlan,
    workers: Workers,
) -> AblationResult:
    """Evaluate `plan` on the outer folds. Paired differences have low variance, so they use fewer folds.

    A feature that a fold did not select has no importance in that fold, unless the fold selected a
    redundant feature, which it then replaces.
    """
    metric = resolve_metric(settings.scoring, dataset.target)
    splits = [split for repeat in repeats for split in repeat]
    paired_count = min(len(splits), max(MAX_PAIRED_FOLDS, len(repeats[0])))
    bases = [plan.selected] * paired_count
    if plan.fold_subsets:
        bases = _substitute_features(dataset, plan.fold_subsets[:paired_count], plan.selected)

    def evaluate_fold(index: int) -> tuple[FoldEvaluation, list[float], Floats]:
        seed, pairs = settings.derive_fold_seed(index), []
        if index < paired_count:
            base = bases[index]
            pairs = [(base, base & ~group) for group in plan.removals]
            pairs += [(base | group, base & ~group) for group in plan.additions]
        subsets = [plan.selected, *plan.extra_subsets, *(subset for pair in pairs for subset in pair)]
        # Preprocess only the required features, so that the cost does not grow with the table's width.
        required = np.unique(np.concatenate([[0], *map(unpack_indices, subsets)]))
        train, test = subsample_split(dataset, splits[index], settings, seed)
        reduced = dataset.take_rows(np.concatenate([train, test])).take_columns(required)
        split = (np.arange(len(train)), len(train) + np.arange(len(test)))
        evaluator = FoldEvaluator(reduced, split, settings, metric, seed, workers)
        selected, *others = (pack_indices(np.searchsorted(required, unpack_indices(s))) for s in subsets)
        scores, extra_count = evaluator.score_subsets(others), len(plan.extra_subsets)
        with_scores, without_scores = np.reshape(scores[extra_count:], (-1, 2)).T
        differences = metric.sign * (with_scores - without_scores)
        return evaluator.evaluate_subset(selected), scores[:extra_count], differences

    evaluations, extras, differences = zip(*workers.map(evaluate_fold, range(len(splits))), strict=True)
    estimates = [estimate_mean(values, splits) for values in np.array(differences[:paired_count]).T]
    return AblationResult(
        estimate_score([evaluation.score for evaluation in evaluations], splits, metric),
        average_label_scores(list(evaluations)),
        estimates[: len(plan.removals)],
        estimates[len(plan.removals) :],
        np.mean(extras, axis=0).tolist(),
    )


def _substitute_features(
    dataset: EncodedDataset, subsets: Sequence[Subset], selected: Subset
) -> list[Subset]:
    """In each of `subsets`, replace redundant features by those of `selected`, the closest pair first."""
    columns = np.unique(np.concatenate([unpack_indices(subset) for subset in (selected, *subsets)]))
    if not any(selected & ~subset for subset in subsets):
        return list(subsets)
    r2, substituted = compute_pairwise_r2(dataset, columns), []
    for subset in subsets:
        missing, spare = unpack_indices(selected & ~subset), unpack_indices(subset & ~selected)
        similarity = r2[np.ix_(np.searchsorted(columns, missing), np.searchsorted(columns, spare))]
        while similarity.max(initial=0) >= MIN_REDUNDANT_R2:
            row, column = np.unravel_index(similarity.argmax(), similarity.shape)
            subset ^= pack_indices([missing[row], spare[column]])
            similarity[row], similarity[:, column] = 0, 0
        substituted.append(subset)
    return substituted
