"""The built-in random forest: bagging, prediction and out-of-bag permutation importance."""

import numpy as np

from featsel_core.arrays import Floats, Ints
from featsel_core.kernels.compilation import compile_inline, compile_kernel
from featsel_core.kernels.packing import TOTAL_WEIGHT, pack_sums
from featsel_core.kernels.permutation import add_permutation_losses, allocate_buffers
from featsel_core.kernels.rng import draw_integer, draw_without_replacement, hash_counter
from featsel_core.kernels.traversal import BATCH_SIZE, find_leaves
from featsel_core.kernels.tree import TrainingTargets, TreeParameters, allocate_tree, grow_tree

# The fraction of distinct rows in a bootstrap sample. Sampling it without replacement is cheaper.
BAG_FRACTION = 0.632
UNLIMITED_DEPTH = 10**6


def pack_targets(values: Floats, n_classes: int, weights: Floats, cluster_starts: Ints) -> TrainingTargets:
    """Pack each row into one integer, so that a histogram update is a single addition."""
    integer_weights = np.maximum(1, np.rint(weights * (TOTAL_WEIGHT / weights.sum()))).astype(np.int64)
    weights, cluster_starts = np.array(weights, dtype=np.float64), cluster_starts.astype(np.int64)
    if n_classes > 2:
        output_indexes, values, n_outputs = values.astype(np.uint32), np.ones(len(values)), n_classes
    else:
        output_indexes = np.zeros(len(values), np.uint32)
        values = np.array(values, dtype=np.float64)
        n_outputs = 1
    value_scale = 1.0 if n_classes else float((np.abs(values) * integer_weights).sum()) / TOTAL_WEIGHT or 1.0
    packed = pack_sums(np.rint(values * integer_weights / value_scale).astype(np.int64), integer_weights)
    return TrainingTargets(output_indexes, values, weights, packed, cluster_starts, n_outputs, value_scale)


@compile_inline
def _sample_clusters(
    pool: Ints, first: int, last: int, cluster_starts: Ints, seed: int, rows: Ints
) -> tuple[int, int]:
    """Fill `rows` from random clusters in `pool[first:last]`. Return the row count and next position."""
    n_rows, position = 0, first
    while position < last and n_rows < len(rows):
        cluster = draw_without_replacement(pool, position, seed)
        for row in range(
            cluster_starts[cluster],
            min(cluster_starts[cluster + 1], cluster_starts[cluster] + len(rows) - n_rows),
        ):
            rows[np.uint64(n_rows)] = row
            n_rows += 1
        position += 1
    return n_rows, position


@compile_inline
def _fill_range(pool: Ints) -> None:
    for index in range(len(pool)):
        pool[index] = index


@compile_inline
def _count_bag_clusters(n_clusters: int) -> int:
    return max(1, min(n_clusters - 1, int(BAG_FRACTION * n_clusters + 0.5)))


@compile_kernel
def compute_loss_moments(
    bins: Ints,
    targets: TrainingTargets,
    parameters: TreeParameters,
    seed: int,
    first_tree: int,
    last_tree: int,
) -> Floats:
    """Return the sum and sum of squares of each column's permutation loss over a range of trees."""
    tree, buffers = allocate_tree(parameters.bag_rows, targets.n_outputs)
    scratch = allocate_buffers(parameters.test_rows, len(tree.column), len(bins))
    pool, columns = np.empty(len(targets.cluster_starts) - 1, np.uint32), np.empty(len(bins), np.uint32)
    bag, test = np.empty(parameters.bag_rows, np.uint32), np.empty(parameters.test_rows, np.uint32)
    donors = np.empty(parameters.test_rows, np.uint32)
    moments = np.zeros((2, len(bins)))
    _fill_range(pool)
    _fill_range(columns)
    for tree_index in range(first_tree, last_tree):
        bag_seed = hash_counter(seed, 3 * tree_index)
        donor_seed = hash_counter(seed, 3 * tree_index + 1)
        split_seed = hash_counter(seed, 3 * tree_index + 2)
        n_bag, n_sampled = _sample_clusters(
            pool, np.int64(0), _count_bag_clusters(len(pool)), targets.cluster_starts, bag_seed, bag
        )
        n_test, _ = _sample_clusters(pool, n_sampled, len(pool), targets.cluster_starts, bag_seed, test)
        for position in range(n_test):
            donors[position] = draw_integer(bins.shape[1], donor_seed, position)
        n_nodes = grow_tree(
            tree, buffers, bins, columns, bag[:n_bag], targets, parameters, tree_index, split_seed
        )
        add_permutation_losses(tree, n_nodes, bins, test[:n_test], donors, targets, scratch, moments)
    return moments


@compile_kernel
def sum_tree_predictions(
    bins: Ints,
    columns: Ints,
    targets: TrainingTargets,
    parameters: TreeParameters,
    seed: int,
    first_tree: int,
    last_tree: int,
) -> Floats:
    """Sum the predictions of a range of trees, for the rows of `bins` after the training rows."""
    n_train = len(targets.packed)
    test = np.empty(bins.shape[1] - n_train, np.uint32)
    for position in range(len(test)):
        test[position] = n_train + position
    tree, buffers = allocate_tree(parameters.bag_rows, targets.n_outputs)
    cursors, leaves = np.empty((2, BATCH_SIZE), np.int64), np.empty(len(test), np.uint32)
    pool, bag = np.empty(len(targets.cluster_starts) - 1, np.uint32), np.empty(parameters.bag_rows, np.uint32)
    sums = np.zeros((len(test), targets.n_outputs))
    _fill_range(pool)
    for tree_index in range(first_tree, last_tree):
        n_bag, _ = _sample_clusters(
            pool,
            np.int64(0),
            _count_bag_clusters(len(pool)),
            targets.cluster_starts,
            hash_counter(seed, 2 * tree_index),
            bag,
        )
        grow_tree(
            tree,
            buffers,
            bins,
            columns,
            bag[:n_bag],
            targets,
            parameters,
            tree_index,
            hash_counter(seed, 2 * tree_index + 1),
        )
        find_leaves(tree, bins, test, cursors[0], cursors[1], leaves)
        for position in range(len(test)):
            for output in range(targets.n_outputs):
                sums[position, output] += tree.outputs[leaves[position], output]
    return sums
