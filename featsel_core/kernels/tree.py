"""Grow one decision tree on binned columns."""

from typing import NamedTuple

import numpy as np

from featsel_core.arrays import Floats, Ints
from featsel_core.kernels.binning import N_BINS
from featsel_core.kernels.compilation import compile_inline, compile_subroutine
from featsel_core.kernels.packing import unpack_sum, unpack_weight
from featsel_core.kernels.rng import draw_without_replacement, hash_counter
from featsel_core.kernels.splitting import (
    SPLIT_LANES,
    NodeBuffers,
    allocate_node,
    find_exact_split,
    find_random_split,
)

# A node draws up to this multiple of max_features while all the drawn columns are constant.
MAX_DRAW_FACTOR = 4
# A node this small often has a perfect split, which ends its search early.
SMALL_NODE_ROWS = 12


class TrainingTargets(NamedTuple):
    """The targets of a tree. A row adds its entry of `values` to its output in `output_indexes`.

    Regression and binary targets have one output. Multiclass has one per class, with values of 1. Rows are
    sorted by cluster (a group, or a single row), and a cluster is entirely in or out of each tree's bag.
    """

    output_indexes: Ints
    values: Floats
    weights: Floats
    packed: Ints
    cluster_starts: Ints
    n_outputs: int
    value_scale: float


class TreeParameters(NamedTuple):
    """`max_features` columns are drawn at each node that has at least `min_samples_split` rows.

    One tree in `exact_every` tries every threshold, and the others one random threshold per column.
    """

    max_features: int
    max_depth: int
    min_samples_split: int
    bag_rows: int
    test_rows: int
    exact_every: int


class Tree(NamedTuple):
    """The left child is at node + `child_offset` and the right child follows it. A leaf's offset is 0."""

    column: Ints
    threshold: Ints
    child_offset: Ints
    outputs: Floats


class GrowthBuffers(NamedTuple):
    """`spans` holds each node's first row, last row and depth."""

    spans: Ints
    scratch: Ints
    node: NodeBuffers


@compile_subroutine
def allocate_tree(bag_rows: int, n_outputs: int) -> tuple[Tree, GrowthBuffers]:
    max_nodes = 2 * bag_rows + 1
    tree = Tree(
        np.empty(max_nodes, np.uint32),
        np.empty(max_nodes, np.uint32),
        np.empty(max_nodes, np.uint32),
        np.empty((max_nodes, n_outputs)),
    )
    return tree, GrowthBuffers(
        np.empty((max_nodes, 3), np.int64), np.empty(bag_rows, np.uint32), allocate_node(bag_rows, n_outputs)
    )


@compile_inline
def grow_tree(
    tree: Tree,
    buffers: GrowthBuffers,
    bins: Ints,
    columns: Ints,
    bag: Ints,
    targets: TrainingTargets,
    parameters: TreeParameters,
    tree_index: int,
    seed: int,
) -> int:
    """Fill `tree` breadth first from the rows in `bag`, and return its node count."""
    spans, is_exact = buffers.spans, tree_index % parameters.exact_every == 0
    spans[0, 0], spans[0, 1], spans[0, 2] = 0, len(bag), 0
    node, n_nodes = 0, 1
    while node < n_nodes:
        start, end, depth = spans[node, 0], spans[node, 1], spans[node, 2]
        rows = bag[start:end]
        weight, is_impure = _summarize_node(rows, targets, buffers.node, tree.outputs[node])
        tree.column[node], tree.threshold[node], tree.child_offset[node] = 0, N_BINS, 0
        if is_impure and depth < parameters.max_depth and len(rows) >= parameters.min_samples_split:
            column, threshold = _find_best_split(
                bins,
                columns,
                rows,
                buffers.node,
                weight,
                parameters.max_features,
                is_exact,
                hash_counter(seed, node),
            )
            if column >= 0:
                middle = start + _partition_rows(rows, bins[column], threshold, buffers.scratch)
                tree.column[node] = column
                tree.threshold[node] = threshold
                tree.child_offset[node] = n_nodes - node
                spans[n_nodes, 0], spans[n_nodes, 1], spans[n_nodes, 2] = start, middle, depth + 1
                spans[n_nodes + 1, 0], spans[n_nodes + 1, 1], spans[n_nodes + 1, 2] = middle, end, depth + 1
                n_nodes += 2
        node += 1
    return n_nodes


@compile_inline
def _summarize_node(
    rows: Ints, targets: TrainingTargets, node: NodeBuffers, outputs: Floats
) -> tuple[int, bool]:
    """Gather a node's rows and set its outputs. Return its weight, and whether it is impure."""
    total = 0
    for position in range(len(rows)):
        packed = targets.packed[rows[position]]
        node.packed[position] = packed
        total += packed
    node.totals[0], weight = total, unpack_weight(total)
    if len(outputs) > 1:
        for output in range(len(outputs)):
            node.totals[output] = 0
        for position in range(len(rows)):
            node.output_indexes[position] = targets.output_indexes[rows[position]]
        for position in range(len(rows)):
            node.totals[node.output_indexes[position]] += node.packed[position]
    for output in range(len(outputs)):
        outputs[output] = unpack_sum(node.totals[output]) / weight * targets.value_scale
    output, value = targets.output_indexes[rows[0]], targets.values[rows[0]]
    for position in range(len(rows)):
        if (targets.values[rows[position]] != value) | (targets.output_indexes[rows[position]] != output):
            return weight, True
    outputs[output] = value
    return weight, False


@compile_inline
def _find_best_split(
    bins: Ints,
    columns: Ints,
    rows: Ints,
    node: NodeBuffers,
    weight: int,
    max_features: int,
    is_exact: bool,
    seed: int,
) -> tuple[int, int]:
    """Return the best column and threshold. The random column order breaks ties without bias."""
    best_gain, best_column, best_threshold = 0.0, -1, 0
    perfect_gain = _compute_squared_error(node, len(rows), weight) if len(rows) <= SMALL_NODE_ROWS else np.inf
    n_drawn = 0
    while n_drawn < min(len(columns), max_features if best_column >= 0 else MAX_DRAW_FACTOR * max_features):
        batch = columns[
            n_drawn : min(n_drawn + SPLIT_LANES, max_features if n_drawn < max_features else len(columns))
        ]
        for _ in range(len(batch)):
            draw_without_replacement(columns, n_drawn, seed)
            n_drawn += 1
        if is_exact:
            gain, lane, threshold = find_exact_split(bins, batch, rows, node, weight)
        else:
            gain, lane, threshold = find_random_split(
                bins, batch, rows, node, weight, hash_counter(seed, -n_drawn)
            )
        if gain > best_gain:
            best_gain, best_column, best_threshold = gain, int(np.int64(batch[lane])), threshold
            if gain > 0.9999 * perfect_gain:
                break
    return best_column, best_threshold


@compile_inline
def _compute_squared_error(node: NodeBuffers, size: int, weight: int) -> float:
    error = 0.0
    for position in range(size):
        error += float(unpack_sum(node.packed[position])) ** 2 / unpack_weight(node.packed[position])
    for total in node.totals:
        error -= float(unpack_sum(total)) ** 2 / weight
    return error


@compile_inline
def _partition_rows(rows: Ints, bins: Ints, threshold: int, scratch: Ints) -> int:
    """Move the left child's rows to the front of `rows` without branching, and return their count."""
    for position in range(len(rows)):
        # tagged = row × 2 + goes right
        scratch[position] = rows[position] << 1 | (bins[rows[position]] > threshold)
    n_left = n_right = 0
    for position in range(len(rows)):
        tagged = int(np.int64(scratch[position]))
        rows[np.uint64(n_left)] = scratch[np.uint64(n_right)] = tagged >> 1
        n_left += 1 - (tagged & 1)
        n_right += tagged & 1
    for position in range(n_right):
        rows[np.uint64(n_left + position)] = scratch[position]
    return n_left
