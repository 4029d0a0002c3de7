"""Detect duplicate rows, so that they stay on the same side of every split."""

import numpy as np
import pandas as pd
from scipy.special import pdtrc

from featsel_core.arrays import Floats, Ints
from featsel_core.dataset.dependence.clusters import MIN_CLUSTERS
from featsel_core.dataset.encoded import EncodedDataset

# Equal rows are duplicates if independent features would give fewer matches than this.
MAX_EXPECTED_MATCHES = 0.05
# A larger group of equal rows may be a frequent pattern, which new data will contain too.
MAX_GROUP_FRACTION = 0.05
# A table is oversampled if this fraction of its rows have more matches than expected,
MIN_OVERSAMPLED_FRACTION = 0.2
# and the targets of equal rows differ at most this much, relative to those of random pairs.
MAX_DISAGREEMENT_RATIO = 0.25


def find_duplicates(dataset: EncodedDataset) -> Ints | None:
    """Return a group code for each row, or None. Coincidental matches are not grouped."""
    repeated_rows, patterns = _find_equal_rows(dataset)
    if repeated_rows.size == 0:
        return None
    counts = np.bincount(patterns)
    sizes, expected = counts[patterns], _estimate_match_counts(dataset, repeated_rows)
    is_small = sizes <= max(10, MAX_GROUP_FRACTION * dataset.n_rows)
    is_duplicate = is_small & (expected < MAX_EXPECTED_MATCHES)
    # Some collisions are expected when rows have few possible values.
    if is_duplicate.any() and is_duplicate.sum() <= 3 * dataset.n_rows * np.median(expected[is_duplicate]):
        is_duplicate[:] = False
    # A large group that far exceeds all others is the modal row, such as all zeros.
    is_mode = ~is_small & (sizes > 3 * np.sort(np.r_[1, counts])[-2])
    has_excess_matches = ~is_mode & (pdtrc(sizes - 2, expected) < 0.2)
    if _is_replicated(dataset, repeated_rows, patterns) or (
        has_excess_matches.sum() >= MIN_OVERSAMPLED_FRACTION * dataset.n_rows
        and (sizes[~is_mode] - 1).sum() >= 1.5 * expected[~is_mode].sum()
        and dataset.n_rows - len(repeated_rows) + len(counts) >= MIN_CLUSTERS
        and _has_consistent_targets(dataset, repeated_rows[has_excess_matches], patterns[has_excess_matches])
    ):
        is_duplicate = ~is_mode
    if not is_duplicate.any():
        return None
    codes = np.arange(dataset.n_rows)
    codes[repeated_rows[is_duplicate]] = dataset.n_rows + patterns[is_duplicate]
    return pd.factorize(codes)[0]


def _find_equal_rows(dataset: EncodedDataset) -> tuple[Ints, Ints]:
    """Return the indices of the rows that equal another row, and the pattern code of each."""
    repeated_rows = np.arange(dataset.n_rows)
    patterns = np.zeros(dataset.n_rows, dtype=np.intp)
    for column in dataset.X.T:
        codes, values = pd.factorize(column[dataset.rows[repeated_rows]], use_na_sentinel=False)
        patterns = pd.factorize(patterns * len(values) + codes)[0]
        is_repeated = np.bincount(patterns)[patterns] > 1
        repeated_rows, patterns = repeated_rows[is_repeated], patterns[is_repeated]
        if repeated_rows.size == 0:
            break
    return repeated_rows, pd.factorize(patterns)[0]


def _estimate_match_counts(dataset: EncodedDataset, repeated_rows: Ints) -> Floats:
    """Return the expected match count of each of `repeated_rows` under independent features."""
    expected = np.full(len(repeated_rows), float(dataset.n_rows))
    for column in dataset.X.T:
        codes = pd.factorize(column[dataset.rows], use_na_sentinel=False)[0]
        expected *= np.bincount(codes)[codes[repeated_rows]] / dataset.n_rows
        if expected.max() * dataset.n_rows < MAX_EXPECTED_MATCHES:
            break
    return expected


def _is_replicated(dataset: EncodedDataset, repeated_rows: Ints, patterns: Ints) -> bool:
    """Test whether the counts of all distinct (row, target) pairs have a common divisor above 1."""
    if len(repeated_rows) < dataset.n_rows or patterns.max() < 2 * MIN_CLUSTERS:
        return False
    labels = pd.factorize(dataset.target.values)[0]
    return bool(np.gcd.reduce(np.bincount(pd.factorize(patterns * len(labels) + labels)[0])) > 1)


def _has_consistent_targets(dataset: EncodedDataset, rows: Ints, patterns: Ints) -> bool:
    target = dataset.target
    # Shuffle within each pattern, because a table sorted by its target would pair equal targets.
    order = np.lexsort((np.random.default_rng(0).random(len(rows)), patterns))
    values, is_pair = target.values[rows[order]], np.diff(patterns[order]) == 0
    if target.is_classification:
        null_disagreement = 1 - ((target.class_counts / dataset.n_rows) ** 2).sum()
        return bool((np.diff(values)[is_pair] != 0).mean() <= MAX_DISAGREEMENT_RATIO * null_disagreement)
    return bool((np.diff(values)[is_pair] ** 2).mean() <= MAX_DISAGREEMENT_RATIO * 2 * target.values.var())
