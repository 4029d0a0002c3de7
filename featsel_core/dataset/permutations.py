"""Row permutations that keep each cluster (a group or a time block) together."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from featsel_core.arrays import Floats, Ints
from featsel_core.dataset.encoded import EncodedDataset
from featsel_core.kernels.rng import shuffle_columns

N_TIME_BLOCKS, MIN_BLOCKS_PER_SERIES = 50, 5


@dataclass(frozen=True, eq=False)
class RowSample:
    """A sample of rows, sorted by cluster. A cluster is a group, a time block or a single row."""

    rows: Ints
    cluster_starts: Ints
    seed: int

    def generate_seeds(self, count: int) -> Ints:
        return np.random.default_rng([self.seed, 1]).integers(2**62, size=count)

    def generate_permutations(self, seeds: Ints) -> Ints:
        """Return one permutation per seed: for each position in `rows`, its source position."""
        permutations = np.empty((len(seeds), len(self.rows)), np.uint32)
        positions = np.arange(len(self.rows), dtype=np.uint32)[None]
        shuffle_columns(positions, np.zeros(len(seeds), np.int64), self.cluster_starts, seeds, permutations)
        return permutations


def assign_clusters(dataset: EncodedDataset) -> Ints | None:
    """Return each row's cluster, or None if the rows are independent."""
    if dataset.times is not None and dataset.series is not None and np.ptp(dataset.series) > 0:
        return _assign_panel_blocks(dataset.series, dataset.times)
    if dataset.times is None or dataset.has_explicit_groups:
        return dataset.groups
    # Under serial correlation, an irrelevant feature with a trend would beat its row-wise permutation.
    earlier_rows = np.searchsorted(np.sort(dataset.times), dataset.times)
    time_blocks = earlier_rows * N_TIME_BLOCKS // dataset.n_rows
    return time_blocks if len(np.unique(time_blocks)) >= N_TIME_BLOCKS // 2 else dataset.groups


def _assign_panel_blocks(series: Ints, times: Floats) -> Ints:
    """Split each series into contiguous time blocks, numbered by series and then by time."""
    series = np.unique(series, return_inverse=True)[1]
    blocks_per_series = max(MIN_BLOCKS_PER_SERIES, N_TIME_BLOCKS // (int(series.max()) + 1))
    earlier_rows = pd.Series(times).groupby(series).rank(method="min").to_numpy(np.intp) - 1
    return series * blocks_per_series + earlier_rows * blocks_per_series // np.bincount(series)[series]


def sort_by_cluster(rows: Ints, clusters: Ints | None) -> tuple[Ints, Ints]:
    """Return `rows` sorted by cluster, and the start offset of each cluster."""
    if clusters is None:
        return rows, np.arange(len(rows) + 1)
    rows = rows[np.argsort(clusters[rows], kind="stable")]
    return rows, np.flatnonzero(np.diff(clusters[rows], prepend=-1, append=-1))
