"""Detect a panel by its key: two features that identify each row as one entity on one occasion."""

from collections.abc import Iterator
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from featsel_core.arrays import Floats, Ints
from featsel_core.dataset.dependence.neighbors import select_compared_features
from featsel_core.dataset.dependence.serial_correlation import (
    BLOCK_COUNT,
    center_within,
    is_autocorrelated,
    standardize_ranks,
)
from featsel_core.dataset.encoded import EncodedDataset

# With fewer values, an integer column is more often a factor of an experiment than an identifier.
MIN_SUBJECTS = 15
# The subjects' effects must be significant, and explain this fraction of the variance within occasions.
SIGNIFICANCE_LEVEL, MIN_SUBJECT_VARIANCE_FRACTION = 0.001, 0.3
# The rows must fill at least half of the grid of entities by occasions.
MAX_CELLS_PER_ROW = 2
# These first rows rule out most features, so that a long table is not scanned.
HEAD_ROWS = 2_000


def find_panel_entity(dataset: EncodedDataset, times: Floats) -> int | None:
    """Return a categorical feature with one row per time, in whose series the target persists, or None."""
    time_codes, unique_times = pd.factorize(times)
    if (time_codes < 0).any() or len(unique_times) <= BLOCK_COUNT:
        return None
    target = _remove_occasion_effect(dataset, time_codes)
    cell_counts = dataset.category_counts * len(unique_times)
    is_grid = (dataset.n_rows <= cell_counts) & (cell_counts <= MAX_CELLS_PER_ROW * dataset.n_rows)
    for column in np.flatnonzero(is_grid):
        entities = dataset.get_columns(np.array([column]))[0]
        if (
            _is_key(entities, time_codes)
            and is_autocorrelated(target[None, np.lexsort((times, entities))])[0]
        ):
            return int(column)
    return None


def find_numbered_subjects(dataset: EncodedDataset) -> tuple[int, int] | None:
    """Return an integer feature that numbers the subjects of repeated measures, and the occasion feature.

    A subject's rows share their target, as the rows at one dose or temperature do. But the mean target of a
    subject does not follow from that of the next number, so a model could only memorize it.
    """
    for subject, occasion, subject_codes, occasion_codes in _iter_integer_keys(dataset):
        target = _remove_occasion_effect(dataset, occasion_codes)
        residuals, subject_count = center_within(target, subject_codes), int(subject_codes.max()) + 1
        means = np.bincount(subject_codes, target) / np.bincount(subject_codes)
        degrees = dataset.n_rows - subject_count - int(occasion_codes.max())
        within = np.square(residuals).sum() / max(1, degrees) + 1e-12
        # Half the mean squared successive difference (von Neumann 1941) is a variance without smooth trend.
        between = np.square(np.diff(means)).mean() / 2
        ratio = between * dataset.n_rows / subject_count / within
        is_rough = between > MIN_SUBJECT_VARIANCE_FRACTION * np.square(target).mean()
        if is_rough and fdtrc(subject_count / 2, degrees, ratio) < SIGNIFICANCE_LEVEL:
            return subject, occasion
    return None


def _iter_integer_keys(dataset: EncodedDataset) -> Iterator[tuple[int, int, Ints, Ints]]:
    """Yield each pair of features that is a key, with their sorted codes. The first has integer values."""
    columns = select_compared_features(dataset)
    head = dataset.take_rows(np.arange(min(dataset.n_rows, HEAD_ROWS))).get_columns(columns)
    head_counts = np.array([len(pd.unique(values)) for values in head])
    is_integer = (dataset.category_counts[columns] == 0) & (head % 1 == 0).all(axis=1)

    @cache
    def factorize_feature(column: int) -> Ints:
        return pd.factorize(dataset.get_columns(np.array([column]))[0], sort=True)[0]

    for subject in columns[is_integer].tolist():
        subject_codes = factorize_feature(subject)
        subject_count = int(subject_codes.max()) + 1
        # There are no more occasions than subjects, so too few subjects cannot fill a grid.
        if subject_count < MIN_SUBJECTS or subject_count**2 < dataset.n_rows or subject_codes.min() < 0:
            continue
        min_occasions = int(np.bincount(subject_codes).max())
        max_occasions = min(subject_count, MAX_CELLS_PER_ROW * dataset.n_rows // subject_count)
        if min_occasions > max_occasions:
            continue
        for occasion in columns[head_counts <= max_occasions].tolist():
            codes = factorize_feature(occasion)
            is_grid = codes.min() >= 0 and min_occasions <= codes.max() + 1 <= max_occasions
            if is_grid and _is_key(subject_codes, codes):
                yield subject, occasion, subject_codes, codes


def _is_key(entities: Floats | Ints, occasion_codes: Ints) -> bool:
    return len(pd.unique(entities * (occasion_codes.max() + 1) + occasion_codes)) == len(entities)


def _remove_occasion_effect(dataset: EncodedDataset, occasion_codes: Ints) -> Floats:
    """Return the target's ranks less their mean on each occasion, which may be a dose or an age."""
    return center_within(standardize_ranks(dataset.target.values[None])[0], occasion_codes)
