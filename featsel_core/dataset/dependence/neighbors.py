"""Nearest-neighbor search on integer coordinates, whose sums are exact in any order."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from featsel_core.arrays import Floats, Ints
from featsel_core.dataset.encoded import MAX_BLOCK_CELLS, EncodedDataset
from featsel_core.dataset.target import Target

# Detection starts from a sample of probe rows, so that a table of independent rows is fast to check.
PROBE_ROW_COUNT, REWEIGHTING_ROW_COUNT = 300, 100
MAX_CELLS, MIN_FEATURES, MAX_FEATURES = 200_000, 24, 200
GRID_SIZE = 4096
REWEIGHTING_ITERATIONS = 2
MAX_NEIGHBORS = 48
MIN_Z_SCORE = 3.0
# Dependence matters if holding out whole clusters or time blocks lowers `score_neighbors` by this much.
MIN_SCORE_LOSS = 0.25


class Neighbors(NamedTuple):
    """Arrays indexed [query row, neighbor rank], nearest first."""

    rows: Ints
    squared_distances: Floats


def select_spaced_indices(count: int, max_count: int) -> Ints:
    """Return at most `max_count` evenly spaced indices below `count`."""
    return np.arange(min(count, max_count)) * count // min(count, max_count)


def select_compared_features(dataset: EncodedDataset) -> Ints:
    max_count = np.clip(MAX_CELLS // dataset.n_rows, MIN_FEATURES, MAX_FEATURES)
    return select_spaced_indices(dataset.n_features, int(max_count))


def find_nearest_neighbors(
    points: Floats, query_rows: Ints, count: int | None = None, groups: Ints | None = None
) -> Neighbors:
    """Return the `count` nearest neighbors of each of `query_rows`. Ties go to the lower index.

    `points` holds integer values, indexed [row, column]. With `groups`, a row's own group is excluded.
    """
    n_rows = len(points)
    count = count or min(MAX_NEIGHBORS, n_rows // 5)
    squared_norms = (points**2).sum(axis=1)
    nearest_keys = []
    for block in np.array_split(query_rows, 1 + len(query_rows) * n_rows // MAX_BLOCK_CELLS):
        # key = squared distance × n_rows + row, minus the query's squared norm, which is constant.
        keys = (points[block] * (-2 * n_rows)) @ points.T
        keys += squared_norms * n_rows + np.arange(n_rows)
        keys[np.arange(len(block)), block] = np.inf
        if groups is not None:
            keys[groups[block, None] == groups] = np.inf
        keys.partition(count - 1, axis=1)
        nearest_keys.append(np.sort(keys[:, :count], axis=1))
    distances, rows = np.divmod(np.concatenate(nearest_keys).astype(np.int64), n_rows)
    return Neighbors(rows, distances + squared_norms[query_rows, None])


def compute_target_agreement(target: Target, rows: Ints, neighbors: Ints) -> Floats:
    """Return the target agreement of `rows` with their `neighbors`: 1 if equal, 0 if independent."""
    if target.is_classification:
        differs = target.values[rows, None] != target.values[neighbors]
        return 1 - differs / (1 - ((target.class_counts / len(target.values)) ** 2).sum())
    ranks = pd.Series(target.values).rank().to_numpy()
    return 1 - (ranks[rows, None] - ranks[neighbors]) ** 2 / (2 * ranks.var())


def score_neighbors(points: Floats, target: Target, rows: Ints, groups: Ints | None = None) -> float:
    """Return the mean target agreement of `rows` with their nearest neighbor outside their own group."""
    neighbors = find_nearest_neighbors(points, rows, 1, groups).rows
    return float(compute_target_agreement(target, rows, neighbors).mean())


def sample_probe_rows(n_rows: int) -> Ints:
    return np.random.default_rng(0).permutation(n_rows)[:PROBE_ROW_COUNT]


def build_rank_embedding(dataset: EncodedDataset) -> Floats:
    """Embed the rows by rank, indexed [row, column], upweighting features on which neighbors agree.

    Ties are broken at random, so independent features of any distribution fill a hypercube uniformly.
    """
    values = dataset.get_columns(select_compared_features(dataset))
    permutations = np.random.default_rng(0).permuted(np.indices(values.shape)[1], axis=1)
    order = np.argsort(np.take_along_axis(values, permutations, axis=1), axis=1, kind="stable")
    ranks = np.empty(values.shape)
    np.put_along_axis(
        ranks,
        np.take_along_axis(permutations, order, axis=1),
        np.arange(dataset.n_rows) / dataset.n_rows,
        axis=1,
    )
    ranks = np.ascontiguousarray(ranks.T)
    probe_rows = sample_probe_rows(dataset.n_rows)[:REWEIGHTING_ROW_COUNT]
    points = np.rint(ranks * GRID_SIZE)
    for _ in range(REWEIGHTING_ITERATIONS):
        median_gaps = np.median(
            np.abs(ranks[probe_rows] - ranks[find_nearest_neighbors(points, probe_rows, 1).rows[:, 0]]),
            axis=0,
        )
        median_gaps += 0.1 * median_gaps.mean()
        points = np.rint(ranks * (GRID_SIZE * median_gaps.min() / median_gaps))
    return points
