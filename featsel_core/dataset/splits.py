"""Stratified, grouped and time-series cross-validation splits, and stratified subsampling."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from featsel_core.arrays import Ints
from featsel_core.dataset.encoded import EncodedDataset
from featsel_core.dataset.target import Target
from featsel_core.errors import InputError, TooFewRowsError
from featsel_core.text import pluralize

Split = tuple[Ints, Ints]
# With max_rows="auto", a wide table is sampled down to this many cells.
MAX_AUTO_CELLS = 10_000_000
MIN_SAMPLED_ROWS = 2_000
# A sample keeps at least this many rows of each class, where the class has them.
MIN_SAMPLED_CLASS_ROWS = 100


def make_splits(dataset: EncodedDataset, cv: Any, seed: int) -> list[Split]:
    """Return (train, test) row indices for a fold count, a scikit-learn splitter or a list of splits."""
    if not isinstance(cv, Integral):
        return _make_custom_splits(dataset, cv)
    n_folds = int(cv)
    validate_fold_count(dataset, n_folds)
    if dataset.times is not None:
        splits = make_forward_splits(dataset, n_folds)
        if dataset.dependence_report.times is None:
            return _require_two_splits(splits, "Too few time blocks have a varying target", "no time column")
        # The order was detected rather than given, so it must not prevent validation.
        if len(splits) < 2:
            splits = _drop_degenerate_splits(dataset, _make_stratified_block_splits(dataset, n_folds))
        if len(splits) >= 2:
            return splits
    if dataset.groups is not None:
        fold_indices = _assign_group_folds(dataset, dataset.groups, n_folds, np.random.default_rng(seed))
        splits = _drop_degenerate_splits(dataset, _to_splits(fold_indices, n_folds))
        return _require_two_splits(
            splits, "The classes occur in too few groups", _describe_group_fix(dataset)
        )
    strata = dataset.target.strata
    is_stratified = dataset.target.is_classification or (
        strata.any() and np.bincount(strata).min() >= n_folds
    )
    return _to_splits(
        _assign_shuffled_folds(dataset.n_rows, strata if is_stratified else None, n_folds, seed), n_folds
    )


def _assign_shuffled_folds(n_rows: int, strata: Ints | None, n_folds: int, seed: int) -> Ints:
    """Return each row's fold index, as scikit-learn's KFold or StratifiedKFold would.

    Importing scikit-learn takes longer than a whole search, and nothing else in a default run needs it.
    """
    rng, fold_indices = np.random.RandomState(seed), np.empty(n_rows, np.intp)
    round_robin = np.arange(n_rows) % n_folds
    if strata is None:
        fold_indices[rng.permutation(n_rows)] = np.sort(round_robin)
        return fold_indices
    codes = pd.factorize(strata)[0]
    for code, class_folds in enumerate(np.split(round_robin, np.bincount(codes).cumsum()[:-1])):
        fold_indices[codes == code] = rng.permutation(np.sort(class_folds))
    return fold_indices


def make_inner_splits(dataset: EncodedDataset, n_folds: int, seed: int) -> list[Split]:
    """Return up to `n_folds` splits for hyperparameter tuning, or none if two are not possible."""
    try:
        return make_splits(dataset, max(2, min(n_folds, compute_max_folds(dataset))), seed)
    except InputError:
        return []


def compute_max_folds(dataset: EncodedDataset) -> int:
    target = dataset.target
    limits = [dataset.n_rows // 2]
    if target.is_classification:
        limits.append(int(target.class_counts[target.class_counts > 0].min()))
    if dataset.groups is not None and dataset.series is None:
        limits.append(len(np.unique(dataset.groups)))
    return min(limits)


def validate_fold_count(dataset: EncodedDataset, n_folds: int) -> None:
    max_folds = compute_max_folds(dataset)
    if n_folds <= max_folds:
        return
    fold_hint = f", or use {max_folds} folds" if max_folds >= 2 else ""
    if dataset.n_rows < 2 * n_folds:
        raise TooFewRowsError(
            f"{dataset.n_rows} rows are too few for {n_folds} folds, which need at least {2 * n_folds}. "
            "Use a table with more rows. Boruta needs no folds."
        )
    counts = dataset.target.class_counts if dataset.target.is_classification else np.zeros(0, dtype=np.intp)
    if max_folds in counts:
        label = dataset.target.classes[int(np.flatnonzero(counts == max_folds)[0])]
        single_feature_hint = ""
        if dataset.n_features == 1:
            single_feature_hint = " With only 1 feature(s) to test, Boruta can do so without folds."
        raise InputError(
            f"The class '{label}' has only {pluralize(max_folds, 'row')}, too few for {n_folds} folds. "
            f"Add rows of that class, merge it with another or remove it{fold_hint}.{single_feature_hint}"
        )
    raise InputError(
        f"The rows form only {pluralize(max_folds, 'group')}, too few for {n_folds} folds. "
        f"Use {_describe_group_fix(dataset)}{fold_hint}."
    )


def resolve_row_limit(dataset: EncodedDataset, model_max_rows: int, max_rows: int | str | None) -> int:
    """Return the number of rows to subsample for a model that is fitted many times."""
    if not isinstance(max_rows, str):
        return max_rows or dataset.n_rows
    return max(MIN_SAMPLED_ROWS, min(model_max_rows, MAX_AUTO_CELLS // dataset.encoded_width))


def subsample_dataset(dataset: EncodedDataset, limit: int, seed: int) -> EncodedDataset:
    if dataset.n_rows <= limit:
        return dataset
    return dataset.take_rows(sample_row_indices(dataset.target, limit, seed))


def sample_row_indices(target: Target, limit: int, seed: int) -> Ints:
    """Return about `limit` random row indices, stratified by class with a minimum for each class."""
    n_rows = len(target.values)
    if n_rows <= limit:
        return np.arange(n_rows)
    shuffled = np.random.default_rng(seed).permutation(n_rows)
    if not target.is_classification:
        return np.sort(shuffled[:limit])
    codes, counts = target.codes[shuffled], target.class_counts
    quotas = np.maximum(counts * limit // n_rows, max(10, min(MIN_SAMPLED_CLASS_ROWS, limit // len(counts))))
    return np.sort(np.concatenate([shuffled[codes == label][:quota] for label, quota in enumerate(quotas)]))


def _assign_group_folds(
    dataset: EncodedDataset, groups: Ints, n_folds: int, rng: np.random.Generator
) -> Ints:
    """Assign shuffled groups to folds round-robin, one stratum at a time.

    A group's stratum is its rarest class. scikit-learn's StratifiedGroupKFold loops over groups in
    Python, which is too slow when most groups are single rows.
    """
    groups = np.unique(groups, return_inverse=True)[1]
    sizes = np.bincount(groups)
    strata, row_strata = np.zeros(len(sizes), dtype=np.intp), dataset.target.strata
    for stratum in np.argsort(-np.bincount(row_strata), kind="stable"):
        strata[groups[row_strata == stratum]] = stratum
    # Within a stratum, large groups are assigned first, so that the small ones balance the fold sizes.
    order = np.lexsort((rng.random(len(sizes)), -np.log2(sizes).astype(int), strata))
    group_folds = np.empty(len(sizes), dtype=np.intp)
    group_folds[order] = np.arange(len(sizes)) % n_folds
    return group_folds[groups]


def make_forward_splits(dataset: EncodedDataset, n_folds: int) -> list[Split]:
    """Return expanding-window splits. Rows with equal times stay in the same time block."""
    assert dataset.times is not None
    unique_times = np.unique(dataset.times)
    if len(unique_times) <= n_folds + 1:
        starts = unique_times[1:]
    else:
        starts = np.unique(
            np.quantile(dataset.times, np.arange(1, n_folds + 1) / (n_folds + 1), method="higher")
        )
    time_blocks = np.searchsorted(starts, dataset.times, side="right")
    test_blocks = range(1, len(starts) + 1)
    splits: list[Split] = [
        (np.flatnonzero(time_blocks < test_block), np.flatnonzero(time_blocks == test_block))
        for test_block in test_blocks
    ]
    # The series of a panel continue from the training rows into the test rows.
    if dataset.groups is not None and not (dataset.has_explicit_groups and dataset.series is not None):
        splits = [
            _split_spanning_groups(dataset.groups, *split, split_index)
            for split_index, split in enumerate(splits)
        ]
    return _drop_degenerate_splits(dataset, splits)


def _make_stratified_block_splits(dataset: EncodedDataset, n_folds: int) -> list[Split]:
    """Split each class into contiguous time blocks, for when early rows lack a class."""
    assert dataset.times is not None
    order, fold_indices = np.argsort(dataset.times, kind="stable"), np.empty(dataset.n_rows, dtype=np.intp)
    strata = dataset.target.strata[order]
    for stratum in np.unique(strata):
        rows = order[strata == stratum]
        fold_indices[rows] = np.arange(len(rows)) * n_folds // len(rows)
    return _to_splits(fold_indices, n_folds)


def _to_splits(fold_indices: Ints, n_folds: int) -> list[Split]:
    return [
        (np.flatnonzero(fold_indices != fold), np.flatnonzero(fold_indices == fold))
        for fold in range(n_folds)
    ]


def _split_spanning_groups(groups: Ints, train: Ints, test: Ints, split_index: int) -> Split:
    """Assign each group that spans the boundary to one side. A rotating third goes to `test`."""
    spanning = np.intersect1d(groups[train], groups[test])
    test_groups = spanning[split_index % 3 :: 3]
    train_groups = np.setdiff1d(spanning, test_groups)
    return train[~np.isin(groups[train], test_groups)], test[~np.isin(groups[test], train_groups)]


def _drop_degenerate_splits(dataset: EncodedDataset, splits: Sequence[Split]) -> list[Split]:
    """Drop the splits whose train or test rows have a constant target."""
    values = dataset.target.values
    return [split for split in splits if all(len(side) > 1 and np.ptp(values[side]) > 0 for side in split)]


def _require_two_splits(splits: list[Split], cause: str, fix: str) -> list[Split]:
    if len(splits) < 2:
        raise InputError(
            f"{cause} to make two folds that can be scored. Add rows, or use fewer folds or {fix}."
        )
    return splits


def _describe_group_fix(dataset: EncodedDataset) -> str:
    """Describe how to disable grouping, for groups that were either given or detected."""
    return "no group column" if dataset.has_explicit_groups else "no detection of related rows"


def _make_custom_splits(dataset: EncodedDataset, cv: Any) -> list[Split]:
    try:
        if not is_predefined_split(cv):
            target = dataset.target
            is_custom = not type(cv).__module__.startswith("sklearn")
            uses_groups = is_custom or "Group" in type(cv).__name__
            y = target.decode_values() if is_custom or target.task == "regression" else target.strata
            splits = list(cv.split(_get_source_rows(dataset), y, dataset.groups if uses_groups else None))
        else:
            # Predefined splits index the original table, from which rows may have been dropped.
            if len(getattr(cv, "test_fold", dataset.X)) != len(dataset.X):
                raise ValueError(f"test_fold has {len(cv.test_fold):,} rows, expected {len(dataset.X):,}.")
            row_indices = np.full(len(dataset.X), -1)
            row_indices[dataset.rows] = np.arange(dataset.n_rows)
            predefined_splits = cv.split() if hasattr(cv, "split") else cv
            splits = [(row_indices[train], row_indices[test]) for train, test in predefined_splits]
            splits = [(train[train >= 0], test[test >= 0]) for train, test in splits]
    except (ValueError, TypeError, LookupError) as error:
        raise InputError(f"cv could not split these rows: {error}", "cv") from error
    if not splits or any(len(side) == 0 for split in splits for side in split):
        raise InputError("cv must yield at least one split, and no empty train or test set.", "cv")
    return splits


def _get_source_rows(dataset: EncodedDataset) -> Any:
    """Return the dataset's rows unencoded, for a splitter that reads a column or the index."""
    if isinstance(dataset.source, pd.DataFrame):
        return dataset.source.iloc[dataset.source_rows]
    return dataset.X[dataset.rows] if dataset.source is None else dataset.source[dataset.source_rows]


def is_predefined_split(cv: Any) -> bool:
    """Test whether `cv` indexes the original table, so that it cannot be reused inside a fold."""
    return not isinstance(cv, Integral) and (not hasattr(cv, "split") or hasattr(cv, "test_fold"))
