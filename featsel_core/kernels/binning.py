"""Quantize each column to one byte per value, for histogram-based trees."""

import numpy as np

from featsel_core.arrays import Floats, Ints
from featsel_core.kernels.compilation import compile_inline, compile_kernel

# More bins cost time at every node, and did not improve feature recall.
# Bin 0 holds missing values, so that a split can isolate them.
BIN_BITS = 5
N_BINS = 2**BIN_BITS
MAX_QUANTILE_ROWS = 100_000


def bin_columns(values: Floats, n_train: int) -> Ints:
    """Return the bins of `values[column, row]`, with edges fitted on the first `n_train` rows."""
    return fit_bins(values, n_train)[0]


def fit_bins(values: Floats, n_train: int) -> tuple[Ints, Floats]:
    """Return the bins, and their edges indexed [column, edge] and padded with infinity."""
    values = np.ascontiguousarray(values, dtype=np.float64)
    if n_train > MAX_QUANTILE_ROWS:
        sample = values[
            :, np.sort(np.random.default_rng(0).choice(n_train, MAX_QUANTILE_ROWS, replace=False))
        ]
    else:
        sample = values[:, :n_train]
    bins, edges = np.empty(values.shape, np.uint8), np.empty((len(values), N_BINS))
    _assign_bins(values, np.ascontiguousarray(np.sort(sample, axis=1)), bins, edges)
    return bins, edges


@compile_kernel
def _assign_bins(values: Floats, sorted_values: Floats, bins: Ints, column_edges: Floats) -> None:
    value_ends = np.empty(sorted_values.shape[1], np.int64)
    # Sine-spaced quantiles give the tails narrow bins, so that rare extreme values stay separable.
    quantiles = np.empty(N_BINS - 2)
    for edge in range(N_BINS - 2):
        uniform = (edge + 1) / (N_BINS - 1)
        quantiles[edge] = 0.1 * uniform + 0.9 * np.sin(uniform * np.pi / 2) ** 2
    for column in range(len(values)):
        edges = column_edges[column]
        _find_edges(sorted_values[column], quantiles, value_ends, edges)
        for row in range(values.shape[1]):
            value = values[column, row]
            edges_below = np.uint64(0)
            for bit in range(BIN_BITS):
                step = np.uint64(N_BINS >> (bit + 1))
                edges_below += step * np.uint64(value > edges[edges_below + step - np.uint64(1)])
            bins[column, row] = np.int64(edges_below) + 1 if value == value else 0


@compile_inline
def _find_edges(sorted_values: Floats, quantiles: Floats, value_ends: Ints, edges: Floats) -> None:
    n_values = 0
    for row in range(len(sorted_values)):
        if sorted_values[row] == sorted_values[row] and (
            row + 1 == len(sorted_values) or sorted_values[row + 1] != sorted_values[row]
        ):
            value_ends[n_values] = row + 1
            n_values += 1
    # A frequent value's count is capped at one bin's size, which leaves the other bins for other values.
    max_count = max(1, value_ends[n_values - 1] // (N_BINS - 1)) if n_values else 1
    total = 0
    for value in range(n_values):
        total += min(max_count, value_ends[value] - (value_ends[value - 1] if value else 0))
    edges[:] = np.inf
    n_edges = cumulative = quantile = 0
    for value in range(n_values - 1):
        end = value_ends[value]
        cumulative += min(max_count, end - (value_ends[value - 1] if value else 0))
        previous_quantile = quantile
        while quantile < len(quantiles) and cumulative >= quantiles[quantile] * total:
            quantile += 1
        next_is_frequent = value_ends[value + 1] - end > 2 * max_count
        if n_edges < N_BINS - 2 and (n_values < N_BINS or quantile > previous_quantile or next_is_frequent):
            edges[n_edges] = sorted_values[end - 1] / 2 + sorted_values[end] / 2
            n_edges += 1
