"""Brute-force nearest neighbor search."""

import numpy as np

from featsel_core.arrays import Bools, Floats, Ints
from featsel_core.kernels.compilation import compile_inline, compile_kernel
from featsel_core.kernels.linalg import add_combination, find_nonzero

N_NEIGHBORS = 5
_VECTOR_WIDTH = 64


@compile_kernel
def find_nearest(design: Floats, mask: Bools, n_train: int, first_row: int, last_row: int) -> Ints:
    """Return training rows indexed [rank, test row], ranked by |b|² − 2 a·b instead of |a − b|²."""
    columns = find_nonzero(mask)
    padded_length = (n_train + _VECTOR_WIDTH - 1) // _VECTOR_WIDTH * _VECTOR_WIDTH
    squared_norms, distances = np.empty(padded_length, np.float32), np.empty(padded_length, np.float32)
    factors, lane_minima = np.empty(len(columns)), np.empty(_VECTOR_WIDTH, np.float32)
    count = min(N_NEIGHBORS, n_train)
    nearest = np.empty((count, last_row - first_row), np.int64)
    for row in range(padded_length):
        squared_norms[row] = 0 if row < n_train else np.inf
    for column in columns:
        for row in range(n_train):
            squared_norms[row] += design[column, row] * design[column, row]
    for test_row in range(first_row, last_row):
        for row in range(padded_length):
            distances[row] = squared_norms[row]
        for index in range(len(columns)):
            factors[index] = -2 * design[columns[index], test_row]
        add_combination(design, columns, factors, np.int64(0), distances[:n_train])
        _select_smallest(distances, lane_minima, nearest[:, test_row - first_row])
    return nearest


@compile_inline
def _select_smallest(distances: Floats, lane_minima: Floats, nearest: Ints) -> None:
    """Fill `nearest` with the smallest distances' indices, scanning only the lowest SIMD lanes."""
    for lane in range(len(lane_minima)):
        lane_minima[lane] = distances[lane]
    for start in range(_VECTOR_WIDTH, len(distances), _VECTOR_WIDTH):
        chunk = distances[start:]
        for lane in range(len(lane_minima)):
            lane_minima[lane] = min(lane_minima[lane], chunk[lane])
    for rank in range(len(nearest)):
        best_lane, smallest = 0, lane_minima[0]
        for lane in range(_VECTOR_WIDTH):
            if lane_minima[lane] < smallest:
                best_lane, smallest = lane, lane_minima[lane]
        best_row, next_smallest = best_lane, np.float32(np.inf)
        for row in range(len(distances) - _VECTOR_WIDTH + best_lane, -1, -_VECTOR_WIDTH):
            if distances[np.uint64(row)] == smallest:
                best_row = row
        distances[best_row] = np.inf
        for row in range(best_lane, len(distances), _VECTOR_WIDTH):
            next_smallest = min(next_smallest, distances[np.uint64(row)])
        nearest[rank], lane_minima[best_lane] = best_row, next_smallest
