"""Add what takes model fits to a recommendation: importances, gains, and the score of its own list."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from featsel_core.arrays import Ints
from featsel_core.dataset import EncodedDataset
from featsel_core.dataset.splits import Split
from featsel_core.dataset.subsets import pack_indices, unpack_indices
from featsel_core.recommendation.ablation import AblationPlan, AblationResult, run_ablation
from featsel_core.recommendation.records import Outcome, Recommendation
from featsel_core.recommendation.redundancy import RedundancyAnalysis
from featsel_core.validation.settings import ValidationSettings
from featsel_core.workers import Workers

# The limits on measured importances and gains. Each costs one fit per fold.
MAX_DROPPED_FEATURES, MAX_ADDED_FEATURES = 40, 12


def measure_features(
    recommendation: Recommendation,
    dataset: EncodedDataset,
    ranking: Ints,
    settings: ValidationSettings,
    repeats: list[list[Split]],
    suspected_leaks: Collection[str],
    workers: Workers,
) -> Recommendation:
    """Add the redundant groups and, if `recommendation` is validated, the feature importances."""
    rows, names = list(recommendation.columns), dataset.names
    selected = [column for column in ranking.tolist() if rows[column].recommended]
    ranking = ranking[np.argsort([not rows[column].is_relevant for column in ranking], kind="stable")]
    redundancy = RedundancyAnalysis(dataset, tuple(selected), ranking)
    for column, substitute in redundancy.find_substitutes().items():
        rows[column] = replace(rows[column], redundant_with=names[substitute])
    groups = [
        group
        for group in redundancy.find_groups()
        if any(rows[index].recommended or rows[index].is_relevant for index in group)
    ]
    recommendation = replace(
        recommendation,
        columns=tuple(rows),
        redundant_groups=tuple(tuple(names[column] for column in group) for group in groups),
        suspected_leaks=tuple(name for name in recommendation.selected if name in suspected_leaks),
    )
    if recommendation.check is None or recommendation.outcome not in (Outcome.RECOMMENDED, Outcome.MANUAL):
        return recommendation
    dropped = selected[:MAX_DROPPED_FEATURES]
    dropped_groups = [group for group in redundancy.find_groups(only_selected=True) if {*group} & {*dropped}]
    added = [
        index
        for index in ranking.tolist()
        if rows[index].is_relevant and not (rows[index].recommended or rows[index].redundant_with)
    ]
    non_leaking = pack_indices(column for column, name in enumerate(names) if name not in suspected_leaks)
    point = recommendation.selected_point
    plan = AblationPlan(
        pack_indices(selected),
        point.fold_subsets if point else (),
        [*(1 << column for column in dropped), *map(pack_indices, dropped_groups)],
        [1 << column for column in added[:MAX_ADDED_FEATURES]],
        [non_leaking] if recommendation.suspected_leaks else [],
    )
    return _apply_ablation(recommendation, plan, run_ablation(dataset, settings, repeats, plan, workers))


def _apply_ablation(
    recommendation: Recommendation, plan: AblationPlan, result: AblationResult
) -> Recommendation:
    assert recommendation.check
    rows, validation = list(recommendation.columns), recommendation.check
    for subset, importance in zip(plan.removals, result.importances, strict=True):
        for column in (group := unpack_indices(subset).tolist()):
            if others := tuple(rows[other].name for other in group if other != column):
                rows[column] = replace(rows[column], group_worth=importance, dropped_with=others)
            else:
                rows[column] = replace(rows[column], worth=importance)
    for subset, gain in zip(plan.additions, result.gains, strict=True):
        rows[subset.bit_length() - 1] = replace(rows[subset.bit_length() - 1], gain=gain)
    if not recommendation.is_held_out:
        validation = replace(validation, held_out=result.estimate, labels=result.labels)
    return replace(
        recommendation,
        check=validation,
        columns=tuple(rows),
        list_score=result.estimate.score,
        score_without_leaks=next(iter(result.extra_scores), None),
    )
