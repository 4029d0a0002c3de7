"""Batched, branchless tree traversal, one level at a time, so that steps do not depend on each other.

A cursor is one integer. From its low bits up, it holds its node, its row's position in the batch, and one
more than the permuted column, in which it reads the donor row's value instead of its own:

    cursor = node + position × 2²⁷ + (column + 1) × 2³⁸
"""

import numpy as np

from featsel_core.arrays import Integer, Ints
from featsel_core.kernels.compilation import compile_inline
from featsel_core.kernels.tree import Tree

NODE_BITS, POSITION_BITS = 27, 11
BATCH_SIZE = 2**POSITION_BITS


@compile_inline
def pack_cursor(node: int, position: int, permuted_column: int) -> Integer:
    return (
        np.int64(node)
        | (np.int64(position) << NODE_BITS)
        | (np.int64(permuted_column + 1) << NODE_BITS + POSITION_BITS)
    )


@compile_inline
def unpack_node(cursor: int) -> np.uint64:
    return np.uint64(cursor & (2**NODE_BITS - 1))


@compile_inline
def unpack_position(cursor: int) -> np.uint64:
    return np.uint64((cursor >> NODE_BITS) & (BATCH_SIZE - 1))


@compile_inline
def unpack_column(cursor: int) -> int:
    return (cursor >> NODE_BITS + POSITION_BITS) - 1


@compile_inline
def find_leaves(tree: Tree, bins: Ints, rows: Ints, cursors: Ints, scratch: Ints, leaves: Ints) -> None:
    """Fill `leaves` with each row's leaf. `cursors` and `scratch` need `BATCH_SIZE` elements."""
    for first in range(0, len(rows), BATCH_SIZE):
        batch, batch_leaves = rows[first : first + BATCH_SIZE], leaves[first:]
        for position in range(len(batch)):
            cursors[position] = pack_cursor(np.int64(0), position, np.int64(-1))
        advance_to_leaves(tree, bins, batch, batch, cursors[: len(batch)], scratch)
        for index in range(len(batch)):
            batch_leaves[unpack_position(cursors[index])] = unpack_node(cursors[index])


@compile_inline
def advance_to_leaves(tree: Tree, bins: Ints, rows: Ints, donors: Ints, cursors: Ints, scratch: Ints) -> None:
    """Advance every cursor to its leaf. This reorders `cursors`."""
    count = len(cursors)
    while count:
        n_moved = 0
        for index in range(count):
            cursor = cursors[index]
            node, position = unpack_node(cursor), unpack_position(cursor)
            column = tree.column[node]
            offset = np.int64(tree.child_offset[node])
            original_row = np.int64(rows[position])
            row = original_row + (np.int64(donors[position]) - original_row) * np.int64(
                column == unpack_column(cursor)
            )
            cursors[index] = cursor + offset + np.int64(bins[column, np.uint64(row)] > tree.threshold[node])
            n_moved += offset != 0
        # A step from a leaf is a no-op, and costs less than removing the cursor.
        if 3 * n_moved <= 2 * count:
            count = _partition_active(tree, cursors[:count], scratch) if n_moved else 0


@compile_inline
def _partition_active(tree: Tree, cursors: Ints, scratch: Ints) -> int:
    """Move the cursors that are not at a leaf to the front, and return their count."""
    for index in range(len(cursors)):
        # tagged = cursor × 2 + is active
        scratch[index] = cursors[index] << 1 | np.int64(tree.child_offset[unpack_node(cursors[index])] != 0)
    n_active, last = 0, len(cursors) - 1
    for index in range(len(cursors)):
        tagged = scratch[index]
        cursors[np.uint64(n_active)] = cursors[np.uint64(last - index + n_active)] = tagged >> 1
        n_active += tagged & 1
    return n_active
