"""Split one tree node, evaluating four binned columns at once.

The four share each row's loads and have interleaved histograms, so a few branchless vector loops evaluate
every threshold of every column.
"""

from typing import NamedTuple

import numpy as np

from featsel_core.arrays import Floats, Integer, Ints
from featsel_core.kernels.binning import N_BINS
from featsel_core.kernels.compilation import compile_inline, compile_subroutine
from featsel_core.kernels.packing import unpack_sum, unpack_weight

SPLIT_LANES = 4
HISTOGRAM_SIZE = N_BINS * SPLIT_LANES
_LEFT_MASKS = np.repeat(np.array([-1, 0], np.int64), N_BINS)


class NodeBuffers(NamedTuple):
    """The node being split. `packed` and `output_indexes` are per row, and `totals` is per output.

    See `packing` for the packed integers. `histogram_pairs` views the histograms as (weight, sum) pairs of
    int32, so that a vector holds twice as many. A histogram index is bin × SPLIT_LANES + lane.
    """

    packed: Ints
    output_indexes: Ints
    totals: Ints
    histograms: Ints
    histogram_pairs: Ints
    left_weights: Ints
    squared_deviations: Floats


@compile_subroutine
def allocate_node(bag_rows: int, n_outputs: int) -> NodeBuffers:
    histograms = np.empty((n_outputs, HISTOGRAM_SIZE), np.int64)
    return NodeBuffers(
        np.empty(bag_rows, np.int64),
        np.empty(bag_rows, np.uint32),
        np.empty(n_outputs, np.int64),
        histograms,
        histograms.view(np.int32),
        np.empty(HISTOGRAM_SIZE, np.int32),
        np.empty(HISTOGRAM_SIZE, np.float32),
    )


@compile_inline
def find_exact_split(
    bins: Ints, columns: Ints, rows: Ints, node: NodeBuffers, weight: int
) -> tuple[float, Integer, Integer]:
    """Return the best impurity decrease, its index in `columns` (at most four), and the last left bin."""
    _fill_histograms(bins, columns, rows, node)
    left_weights = node.left_weights
    best = np.int32(0)
    if len(node.totals) == 1:
        cumulative, mean = node.histogram_pairs[0], np.float32(unpack_sum(node.totals[0]) / weight)
        _accumulate_histogram(node.histograms[0])
        for index in range(HISTOGRAM_SIZE):
            left = cumulative[2 * index]
            left_weights[index] = left
            best = max(
                best,
                _pack_gain(
                    _compute_deviation(cumulative[2 * index + 1], left, mean) ** 2, left, weight, index
                ),
            )
    else:
        _sum_over_outputs(node, weight)
        for index in range(HISTOGRAM_SIZE):
            best = max(best, _pack_gain(node.squared_deviations[index], left_weights[index], weight, index))
    index = last_tied = np.int64(best) & (HISTOGRAM_SIZE - 1)
    while index >= SPLIT_LANES and left_weights[index - SPLIT_LANES] == left_weights[index]:
        index -= SPLIT_LANES
    midpoint = (index // SPLIT_LANES + last_tied // SPLIT_LANES) // 2
    return _unpack_gain(best, weight), min(index % SPLIT_LANES, len(columns) - 1), midpoint


@compile_inline
def find_random_split(
    bins: Ints, columns: Ints, rows: Ints, node: NodeBuffers, weight: int, seed: int
) -> tuple[float, Integer, Integer]:
    """Like `find_exact_split`, with one threshold per column, next to a random row's bin.

    This needs no histogram. As in extremely randomized trees, it also averages over thresholds, which
    detects a weak, smooth effect better than an exact search does.
    """
    a, b, c, d = _get_four_columns(bins, columns)
    thresholds = (
        _draw_threshold(a, rows, seed, 0),
        _draw_threshold(b, rows, seed, 1),
        _draw_threshold(c, rows, seed, 2),
        _draw_threshold(d, rows, seed, 3),
    )
    left = node.histograms
    if len(node.totals) == 1:
        a_sum = b_sum = c_sum = d_sum = 0
        for position in range(len(rows)):
            row, packed = rows[position], node.packed[position]
            a_sum += _mask_if_left(a[row], thresholds[0], packed)
            b_sum += _mask_if_left(b[row], thresholds[1], packed)
            c_sum += _mask_if_left(c[row], thresholds[2], packed)
            d_sum += _mask_if_left(d[row], thresholds[3], packed)
        left[0, 0], left[0, 1], left[0, 2], left[0, 3] = a_sum, b_sum, c_sum, d_sum
    else:
        for output in range(len(left)):
            left[output, 0] = left[output, 1] = left[output, 2] = left[output, 3] = 0
        for position in range(len(rows)):
            row, packed, sums = rows[position], node.packed[position], left[node.output_indexes[position]]
            sums[0] += packed & _get_left_mask(a[row], thresholds[0])
            sums[1] += packed & _get_left_mask(b[row], thresholds[1])
            sums[2] += packed & _get_left_mask(c[row], thresholds[2])
            sums[3] += packed & _get_left_mask(d[row], thresholds[3])
    best, inverse_weight = np.int32(0), 1 / weight
    for lane in range(SPLIT_LANES):
        left_weight, squared_deviation = 0, np.float32(0)
        for output in range(len(left)):
            left_weight += unpack_weight(left[output, lane])
        for output in range(len(left)):
            mean = np.float32(unpack_sum(node.totals[output]) * inverse_weight)
            squared_deviation += _compute_deviation(unpack_sum(left[output, lane]), left_weight, mean) ** 2
        best = max(best, _pack_gain(squared_deviation, left_weight, weight, lane))
    best_lane = int(np.int64(best)) & (SPLIT_LANES - 1)
    return _unpack_gain(best, weight), min(best_lane, len(columns) - 1), thresholds[best_lane]


@compile_inline
def _get_four_columns(bins: Ints, columns: Ints) -> tuple[Ints, Ints, Ints, Ints]:
    """Return the bins of four columns, repeating the last one to fill unused lanes."""
    last = len(columns) - 1
    return (
        bins[columns[0]],
        bins[columns[min(1, last)]],
        bins[columns[min(2, last)]],
        bins[columns[min(3, last)]],
    )


@compile_inline
def _draw_threshold(column: Ints, rows: Ints, seed: int, lane: int) -> Integer:
    """Draw a threshold from this lane's 15 bits of `seed`: a row, and a side of that row's bin."""
    bits = (seed >> (15 * lane)) & 0x7FFF
    return np.int64(column[rows[np.uint64((bits * len(rows)) >> 15)]]) - (bits & 1)


@compile_inline
def _mask_if_left(bin_index: int, threshold: int, packed: int) -> Integer:
    """Return `packed` if bin_index ≤ threshold, else 0. The shift extends the sign bit into a mask."""
    return packed & ((np.int64(bin_index) - (threshold + 1)) >> 63)


@compile_inline
def _get_left_mask(bin_index: int, threshold: int) -> Integer:
    """Look up the mask. In a scalar loop, `_mask_if_left` would compile to a mispredicted branch."""
    return _LEFT_MASKS[np.uint64(N_BINS - 1 - threshold + bin_index)]


@compile_inline
def _unpack_gain(packed_gain: int, weight: int) -> np.float32:
    """Return the decrease in squared error, weight × gain, from the result of `_pack_gain`."""
    return np.int32(packed_gain & -HISTOGRAM_SIZE).view(np.float32) * weight


@compile_inline
def _fill_histograms(bins: Ints, columns: Ints, rows: Ints, node: NodeBuffers) -> None:
    for output in range(len(node.totals)):
        if node.totals[output]:
            histogram = node.histograms[output]
            for index in range(HISTOGRAM_SIZE):
                histogram[index] = 0
    a, b, c, d = _get_four_columns(bins, columns)
    row, last = rows[0], len(rows) - 1
    prefetched, slot_mask = (a[row], b[row], c[row], d[row]), -np.int64(len(node.totals) > 1)
    for position in range(len(rows)):
        # Bins are prefetched one row ahead, so that no addition stalls on its address.
        row = rows[np.uint64(min(position + 1, last))]
        row_bins, prefetched = prefetched, (a[row], b[row], c[row], d[row])
        packed = node.packed[position]
        histogram = node.histograms[np.uint64(node.output_indexes[position] & slot_mask)]
        histogram[np.int64(row_bins[0]) * SPLIT_LANES] += packed
        histogram[np.int64(row_bins[1]) * SPLIT_LANES + 1] += packed
        histogram[np.int64(row_bins[2]) * SPLIT_LANES + 2] += packed
        histogram[np.int64(row_bins[3]) * SPLIT_LANES + 3] += packed


@compile_inline
def _accumulate_histogram(histogram: Ints) -> None:
    a = b = c = d = 0
    for index in range(0, HISTOGRAM_SIZE, SPLIT_LANES):
        a = a + histogram[index]
        b = b + histogram[index + 1]
        c = c + histogram[index + 2]
        d = d + histogram[index + 3]
        histogram[index], histogram[index + 1], histogram[index + 2], histogram[index + 3] = a, b, c, d


@compile_inline
def _sum_over_outputs(node: NodeBuffers, weight: int) -> None:
    left_weights, squared_deviations = node.left_weights, node.squared_deviations
    for index in range(HISTOGRAM_SIZE):
        left_weights[index], squared_deviations[index] = 0, 0
    for output in range(len(node.totals)):
        if node.totals[output]:
            cumulative = node.histogram_pairs[output]
            _accumulate_histogram(node.histograms[output])
            for index in range(HISTOGRAM_SIZE):
                left_weights[index] += cumulative[2 * index]
    for output in range(len(node.totals)):
        if node.totals[output]:
            cumulative = node.histogram_pairs[output]
            mean = np.float32(unpack_sum(node.totals[output]) / weight)
            for index in range(HISTOGRAM_SIZE):
                squared_deviations[index] += (
                    _compute_deviation(cumulative[2 * index + 1], left_weights[index], mean) ** 2
                )


@compile_inline
def _compute_deviation(left_sum: int, left_weight: int, mean: float) -> np.float32:
    """Return the left child's sum minus its expected sum under the node's mean."""
    return np.float32(np.int32(left_sum)) - mean * np.float32(left_weight)


@compile_inline
def _pack_gain(squared_deviation: float, left_weight: int, weight: int, index: int) -> np.int32:
    """Return deviation² ÷ (left weight × right weight), with `index` in its lowest bits.

    A positive float's bits sort like an integer, so one maximum finds both the gain and its index.
    """
    weight_product = np.float32(left_weight) * np.float32(np.int32(weight - left_weight))
    gain = np.float32(squared_deviation * np.float32(weight_product > 0) / max(weight_product, np.float32(1)))
    return np.int32((gain.view(np.int32) & -HISTOGRAM_SIZE) | index)
