"""Gradient-boosted trees on binned columns (Friedman, 2001).

Each tree is grown on the residuals of one output, and its leaves take a Newton step for every output.
"""

from typing import NamedTuple

import numpy as np

from featsel_core.arrays import Bools, Floats, Ints
from featsel_core.kernels.compilation import compile_inline, compile_kernel
from featsel_core.kernels.losses import fill_fitted
from featsel_core.kernels.packing import TOTAL_WEIGHT, pack_sum
from featsel_core.kernels.rng import draw_without_replacement, hash_counter
from featsel_core.kernels.tree import TrainingTargets, Tree, TreeParameters, allocate_tree, grow_tree


class BoostingParameters(NamedTuple):
    """`leaf_penalty` is an L2 penalty, added to each leaf's sum of second derivatives."""

    n_trees: int
    learning_rate: float
    leaf_penalty: float
    tree: TreeParameters


class BoostingData(NamedTuple):
    """`bins[column, row]` has the training rows first. `targets` is indexed [output, training row].

    `initial_margins` has one value per output. A fit returns early when another thread sets `stop[0]`.
    """

    bins: Ints
    targets: Floats
    weights: Floats
    initial_margins: Floats
    is_regression: bool
    stop: Bools


class RecordedTrees(NamedTuple):
    """The fields of each `Tree`, indexed [tree, node], and its margin `steps`, indexed [output, tree, node].

    A fit records as many trees as the arrays hold, which can be none.
    """

    column: Ints
    threshold: Ints
    child_offset: Ints
    steps: Floats


@compile_kernel
def fit_boosted_trees(
    data: BoostingData, columns: Ints, boosting: BoostingParameters, seed: int, recorded: RecordedTrees
) -> tuple[Floats, Floats]:
    """Return predictions indexed [output, test row], and each column's total split gain."""
    (n_outputs, n_train), n_rows = data.targets.shape, data.bins.shape[1]
    parameters = boosting.tree
    tree, buffers = allocate_tree(parameters.bag_rows, np.int64(1))
    margins, fitted = np.empty((n_outputs, n_rows), np.float32), np.empty((n_outputs, n_rows), np.float32)
    scratch, leaves = np.empty((2, n_rows), np.float32), np.empty(n_rows, np.uint32)
    row_pool, bag = np.empty(n_train, np.uint32), np.empty(parameters.bag_rows, np.uint32)
    sums, gains = np.empty((2, 2 << parameters.max_depth), np.float32), np.zeros(len(data.bins))
    residuals = TrainingTargets(
        np.zeros(n_train, np.uint32),
        np.empty(n_train),
        data.weights,
        np.empty(n_train, np.int64),
        np.empty(0, np.int64),
        1,
        1.0,
    )
    for row in range(n_train):
        row_pool[row] = row
    for output in range(n_outputs):
        for row in range(n_rows):
            margins[output, row] = data.initial_margins[output]
    for tree_index in range(boosting.n_trees):
        if data.stop[0]:
            break
        fill_fitted(margins, data.is_regression, fitted, scratch)
        for position in range(len(bag)):
            bag[position] = (
                draw_without_replacement(row_pool, position, hash_counter(seed, 2 * tree_index))
                if len(bag) < n_train
                else position
            )
        scale = _pack_residuals(data, fitted, tree_index % n_outputs, bag, residuals)
        n_nodes = grow_tree(
            tree,
            buffers,
            data.bins,
            columns,
            bag,
            residuals,
            parameters,
            tree_index,
            hash_counter(seed, 2 * tree_index + 1),
        )
        _add_gains(tree, n_nodes, buffers.spans, scale, gains)
        _fill_leaves(tree, data.bins, parameters.max_depth, leaves)
        for output in range(n_outputs):
            _take_newton_step(data, output, fitted[output], leaves, boosting, sums, margins[output])
            if tree_index < len(recorded.column):
                _record_tree(tree, n_nodes, sums[0], tree_index, output, recorded)
    fill_fitted(margins, data.is_regression, fitted, scratch)
    return fitted[:, n_train:], gains


@compile_inline
def _record_tree(
    tree: Tree, n_nodes: int, steps: Floats, tree_index: int, output: int, recorded: RecordedTrees
) -> None:
    for node in range(n_nodes):
        recorded.column[tree_index, node] = tree.column[node]
        recorded.threshold[tree_index, node] = tree.threshold[node]
        recorded.child_offset[tree_index, node] = tree.child_offset[node]
        recorded.steps[output, tree_index, node] = steps[node]


@compile_inline
def _pack_residuals(
    data: BoostingData, fitted: Floats, output: int, bag: Ints, residuals: TrainingTargets
) -> float:
    """Pack the bag's residuals, scaled to a weighted mean magnitude of 1, and return the divisor."""
    total_weight, total_magnitude = 0.0, 1e-30
    for position in range(len(bag)):
        row = bag[position]
        residuals.values[row] = data.targets[output, row] - fitted[output, row]
        total_weight += data.weights[row]
        total_magnitude += data.weights[row] * abs(residuals.values[row])
    weight_scale, residual_scale = TOTAL_WEIGHT / total_weight, TOTAL_WEIGHT / total_magnitude
    for position in range(len(bag)):
        row = bag[position]
        residuals.values[row] *= residual_scale / weight_scale
        weighted = np.int64(residuals.values[row] * data.weights[row] * weight_scale)
        residuals.packed[row] = pack_sum(weighted, 1 + np.int64(data.weights[row] * weight_scale))
    return total_magnitude / total_weight


@compile_inline
def _add_gains(tree: Tree, n_nodes: int, spans: Ints, scale: float, gains: Floats) -> None:
    """Add Friedman's improvement to `gains`: n_left × n_right ÷ n × (mean_left − mean_right)²."""
    for node in range(n_nodes):
        if tree.child_offset[node]:
            left = node + np.int64(tree.child_offset[node])
            n_left, n_right = spans[left, 1] - spans[left, 0], spans[left + 1, 1] - spans[left + 1, 0]
            difference = scale * (tree.outputs[left, 0] - tree.outputs[left + 1, 0])
            gains[tree.column[node]] += n_left * n_right / (n_left + n_right) * difference * difference


@compile_inline
def _fill_leaves(tree: Tree, bins: Ints, depth: int, leaves: Ints) -> None:
    """Fill `leaves` by advancing every row `depth` levels. A step from a leaf is a no-op."""
    root_bins, child_offset, threshold = bins[tree.column[0]], tree.child_offset[0], tree.threshold[0]
    for row in range(len(leaves)):
        leaves[row] = child_offset + np.uint32(root_bins[row] > threshold)
    for _ in range(depth - 1):
        for row in range(len(leaves)):
            node = leaves[row]
            leaves[row] = (
                node
                + tree.child_offset[node]
                + np.uint32(bins[tree.column[node], row] > tree.threshold[node])
            )


@compile_inline
def _take_newton_step(
    data: BoostingData,
    output: int,
    fitted: Floats,
    leaves: Ints,
    boosting: BoostingParameters,
    sums: Floats,
    margins: Floats,
) -> None:
    """Add learning rate × Σ residual ÷ (Σ second derivative + penalty) to each leaf's margins."""
    steps, curvatures = sums[0], sums[1]
    for node in range(len(steps)):
        steps[node], curvatures[node] = 0, boosting.leaf_penalty
    for row in range(len(data.weights)):
        weight = np.float32(data.weights[row])
        steps[leaves[row]] += weight * (data.targets[output, row] - fitted[row])
        curvatures[leaves[row]] += (
            weight if data.is_regression else weight * fitted[row] * (np.float32(1) - fitted[row])
        )
    for node in range(len(steps)):
        steps[node] *= boosting.learning_rate / curvatures[node]
    for row in range(len(margins)):
        margins[row] += steps[leaves[row]]
