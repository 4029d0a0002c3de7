"""One tree's permutation losses for all columns, from one traversal per out-of-bag row.

Substituting a donor row's value changes a prediction only at nodes on the row's path that split on that
column and send the donor the other way. A second cursor forks at just those nodes.
"""

from typing import NamedTuple

import numpy as np

from featsel_core.arrays import Floats, Ints
from featsel_core.kernels.binning import N_BINS
from featsel_core.kernels.compilation import compile_inline, compile_subroutine
from featsel_core.kernels.traversal import (
    BATCH_SIZE,
    advance_to_leaves,
    find_leaves,
    pack_cursor,
    unpack_column,
    unpack_node,
    unpack_position,
)
from featsel_core.kernels.tree import TrainingTargets, Tree


class SiblingBranches(NamedTuple):
    """For each node, the branch from its parent to its sibling.

    A donor takes it if its bin is among the `bin_counts` bins from `first_bins`. Otherwise it follows the
    row, or has diverged at an earlier split on the same column. `forks` are cursors at the siblings.
    """

    parents: Ints
    first_bins: Ints
    bin_counts: Ints
    forks: Ints


class PermutationBuffers(NamedTuple):
    branches: SiblingBranches
    cursors: Ints
    scratch: Ints
    leaves: Ints
    leaf_squares: Floats
    column_loss: Floats


@compile_subroutine
def allocate_buffers(test_rows: int, n_nodes: int, n_columns: int) -> PermutationBuffers:
    column_loss = np.empty(n_columns)
    for column in range(n_columns):
        column_loss[column] = 0.0
    node_arrays, cursors = np.empty((3, n_nodes), np.uint32), np.empty((3, BATCH_SIZE + n_nodes), np.int64)
    branches = SiblingBranches(node_arrays[0], node_arrays[1], node_arrays[2], cursors[2])
    return PermutationBuffers(
        branches, cursors[0], cursors[1], np.empty(test_rows, np.uint32), np.empty(n_nodes), column_loss
    )


@compile_inline
def add_permutation_losses(
    tree: Tree,
    n_nodes: int,
    bins: Ints,
    rows: Ints,
    donors: Ints,
    targets: TrainingTargets,
    buffers: PermutationBuffers,
    moments: Floats,
) -> None:
    """Add each column's mean increase in squared error, and its square, to `moments`."""
    if n_nodes == 1:
        return
    find_leaves(tree, bins, rows, buffers.cursors, buffers.scratch, buffers.leaves)
    _fill_sibling_branches(tree, n_nodes, buffers.branches)
    for node in range(n_nodes):
        buffers.leaf_squares[node] = 0.0
        for output in range(targets.n_outputs):
            buffers.leaf_squares[node] += tree.outputs[node, output] ** 2
    first = np.int64(0)
    while first < len(rows):
        leaves = buffers.leaves[first : len(rows)]
        n_rows, n_forks = _collect_forks(bins, donors[first:], leaves, buffers.branches, buffers.cursors)
        forks = buffers.cursors[:n_forks]
        advance_to_leaves(tree, bins, rows[first:], donors[first:], forks, buffers.scratch)
        _add_loss_increases(tree, forks, rows[first:], leaves, targets, buffers)
        first += n_rows
    weight = 0.0
    for position in range(len(rows)):
        weight += targets.weights[rows[position]]
    for node in range(n_nodes):
        if tree.child_offset[node] and weight > 0:
            column = tree.column[node]
            moments[0, column] += buffers.column_loss[column] / weight
            moments[1, column] += (buffers.column_loss[column] / weight) ** 2
            buffers.column_loss[column] = 0.0


@compile_inline
def _fill_sibling_branches(tree: Tree, n_nodes: int, branches: SiblingBranches) -> None:
    parents, first_bins, bin_counts, forks = branches
    for node in range(n_nodes):
        if tree.child_offset[node] == 0:
            continue
        column = np.int64(tree.column[node])
        left = node + tree.child_offset[node]
        first_right_bin = tree.threshold[node] + 1
        low, end, ancestor = 0, N_BINS, np.uint64(node)
        while ancestor and tree.column[parents[ancestor]] != column:
            ancestor = np.uint64(parents[ancestor])
        if ancestor:
            # The bins that reach a node are those stored for its sibling's branch.
            sibling = unpack_node(forks[ancestor])
            low, end = first_bins[sibling], first_bins[sibling] + bin_counts[sibling]
        parents[left] = parents[left + 1] = node
        first_bins[left] = first_right_bin
        bin_counts[left] = end - first_right_bin
        forks[left] = pack_cursor(left + 1, np.int64(0), column)
        first_bins[left + 1], bin_counts[left + 1] = low, first_right_bin - low
        forks[left + 1] = pack_cursor(left, np.int64(0), column)


@compile_inline
def _collect_forks(
    bins: Ints, donors: Ints, leaves: Ints, branches: SiblingBranches, cursors: Ints
) -> tuple[int, int]:
    """Collect forks on the paths from a batch of leaves to the root. Return the row and fork counts."""
    position = count = 0
    while position < len(leaves) and count < BATCH_SIZE:
        node, donor = leaves[position], donors[position]
        position_bits = pack_cursor(np.int64(0), position, np.int64(-1))
        while node:
            fork = branches.forks[node]
            bin_offset = np.int64(bins[np.uint64(unpack_column(fork)), donor]) - branches.first_bins[node]
            diverges = np.uint64(bin_offset) < branches.bin_counts[node]
            cursors[np.uint64(count)] = (fork | position_bits) & -np.int64(diverges)
            node = branches.parents[node]
            count += 1
        position += 1
    n_forks = 0
    for index in range(count):
        fork = cursors[index]
        cursors[np.uint64(n_forks)] = fork
        n_forks += fork != 0
    return position, n_forks


@compile_inline
def _add_loss_increases(
    tree: Tree, forks: Ints, rows: Ints, leaves: Ints, targets: TrainingTargets, buffers: PermutationBuffers
) -> None:
    """Add the increase in squared error (Brier score, for classes) from a row's leaf to its fork's."""
    for index in range(len(forks)):
        fork = forks[index]
        row, leaf, fork_leaf = rows[unpack_position(fork)], leaves[unpack_position(fork)], unpack_node(fork)
        shift = (
            tree.outputs[fork_leaf, targets.output_indexes[row]]
            - tree.outputs[leaf, targets.output_indexes[row]]
        )
        increase = (
            buffers.leaf_squares[fork_leaf] - buffers.leaf_squares[leaf] - 2 * targets.values[row] * shift
        )
        buffers.column_loss[np.uint64(unpack_column(fork))] += targets.weights[row] * increase
