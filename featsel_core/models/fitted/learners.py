"""The fitted base learners. `values` are indexed [feature, row], and predictions [output, row]."""

from collections.abc import Callable
from functools import partial

import numpy as np

from featsel_core.arrays import Floats, Ints
from featsel_core.models.fitted.columns import DesignColumn, FittedRecord, is_finite_array, is_valid_column

Predictor = Callable[[Floats], Floats]
# A tree's leaves are the bits of one uint64.
LEAF_COUNTS = (2, 4, 8, 16, 32, 64)
MAX_BIN_EDGES = 254
# The leaf bitmasks of a block of this many (row, tree) pairs fit in the CPU cache.
BLOCK_CELLS = 40_000


class FittedLearner(FittedRecord):
    """`target_scale` holds the mean and standard deviation of a numeric target, or None for classes."""

    columns: tuple[DesignColumn, ...]
    intercepts: Floats
    target_scale: tuple[float, float] | None

    def apply_inverse_link(self, margins: Floats) -> Floats:
        margins = margins + self.intercepts[:, None]
        if self.target_scale is not None:
            return margins * self.target_scale[1] + self.target_scale[0]
        if len(margins) == 1:
            return 1 / (1 + np.exp(-margins.clip(-700, 700)))
        odds = np.exp(margins - margins.max(axis=0))
        return odds / odds.sum(axis=0)

    def is_valid(self, feature_count: int, output_count: int) -> bool:
        return (
            len(self.columns) > 0
            and all(is_valid_column(column, feature_count) for column in self.columns)
            and is_finite_array(self.intercepts, output_count)
            and bool(np.isfinite(self.target_scale or 0).all())
        )


class FittedLinear(FittedLearner):
    """`coefficients[output]` has one value per column. Design values are clipped to ±`max_z_score`."""

    coefficients: tuple[Floats, ...]
    max_z_score: float

    def predict(self, values: Floats) -> Floats:
        margins = np.zeros((len(self.intercepts), values.shape[1]))
        for column, coefficients in zip(self.columns, np.array(self.coefficients).T, strict=True):
            with np.errstate(over="ignore"):
                design_values = column.transform(values).clip(-self.max_z_score, self.max_z_score)
            margins += coefficients[:, None] * design_values
        return self.apply_inverse_link(margins)

    def is_valid(self, feature_count: int, output_count: int) -> bool:
        return (
            super().is_valid(feature_count, output_count)
            and len(self.coefficients) == output_count
            and all(is_finite_array(row, len(self.columns)) for row in self.coefficients)
            and self.max_z_score > 0
        )


class FittedTrees(FittedLearner):
    """Perfect binary trees in heap order: node i has the children 2i + 1 and 2i + 2.

    Attributes
    ----------
    bin_edges : indexed [column, edge]. A value's bin is 1 + the number of edges below it, or 0 for NaN.
    split_columns, split_bins : indexed [tree, node]. A row goes right if its bin exceeds the split's.
    leaf_values : for each output, the margins indexed [tree, leaf]
    """

    bin_edges: Floats
    split_columns: Ints
    split_bins: Ints
    leaf_values: tuple[Floats, ...]

    def build_predictor(self) -> Predictor:
        """Return a predictor that uses QuickScorer (Lucchese et al. 2015), with a table for each column.

        A bitmask marks the leaves of a tree that a row can reach. Every split that sends the row right
        clears its left subtree's bits, and the row's leaf is the lowest bit that remains.
        """
        tree_count, node_count = self.split_columns.shape
        used_columns, table_indices = np.unique(self.split_columns, return_inverse=True)
        bin_count, all_leaves = self.bin_edges.shape[1] + 2, 2**64 - 1
        tables = np.full((len(used_columns), bin_count + 1, tree_count), all_leaves, np.uint64)
        for node in range(node_count):
            level_size = 1 << ((node + 1).bit_length() - 1)
            width = (node_count + 1) // level_size
            left_leaves = ((1 << width // 2) - 1) << (node + 1 - level_size) * width
            first_right_bins = np.minimum(self.split_bins[:, node].astype(np.intp) + 1, bin_count)
            indices = table_indices.reshape(tree_count, -1)[:, node], first_right_bins, np.arange(tree_count)
            tables[indices] &= np.uint64(all_leaves ^ left_leaves)
        np.bitwise_and.accumulate(tables, axis=1, out=tables)
        return partial(self._predict, used_columns, tables)

    def _predict(self, used_columns: Ints, tables: Ints, values: Floats) -> Floats:
        bins = [self._assign_bins(column, values) for column in used_columns]
        tree_count, leaf_count = self.leaf_values[0].shape
        offsets, block_rows = np.arange(tree_count) * leaf_count - 1, 1 + BLOCK_CELLS // tree_count
        margins = np.empty((len(self.leaf_values), values.shape[1]))
        for start in range(0, values.shape[1], block_rows):
            rows = slice(start, start + block_rows)
            reachable = tables[0].take(bins[0][rows], axis=0)
            for table, column_bins in zip(tables[1:], bins[1:], strict=True):
                reachable &= table.take(column_bins[rows], axis=0)
            reachable ^= reachable - np.uint64(1)
            leaves = np.bitwise_count(reachable) + offsets
            for output, leaf_values in enumerate(self.leaf_values):
                margins[output, rows] = leaf_values.take(leaves).sum(axis=1)
        return self.apply_inverse_link(margins)

    def _assign_bins(self, column: int, values: Floats) -> Ints:
        design_values, edges = self.columns[column].transform(values), self.bin_edges[column]
        bins = (~np.isnan(design_values)).astype(np.uint8)
        # With so few edges, vectorized comparisons are faster than a binary search.
        for edge in edges[edges < np.inf]:
            bins += (design_values > edge).view(np.uint8)
        return bins

    def is_valid(self, feature_count: int, output_count: int) -> bool:
        if not super().is_valid(feature_count, output_count):
            return False
        if not self.split_columns.ndim == self.bin_edges.ndim == 2:
            return False
        tree_count, node_count = self.split_columns.shape
        return (
            tree_count > 0
            and node_count + 1 in LEAF_COUNTS
            and self.split_bins.shape == self.split_columns.shape
            and self.split_bins.dtype.kind == self.split_columns.dtype.kind == "i"
            and bool(0 <= self.split_columns.min() <= self.split_columns.max() < len(self.columns))
            and bool(0 <= self.split_bins.min() <= self.split_bins.max() <= MAX_BIN_EDGES)
            and len(self.bin_edges) == len(self.columns)
            and self.bin_edges.shape[1] <= MAX_BIN_EDGES
            and bool((self.bin_edges[:, :-1] <= self.bin_edges[:, 1:]).all())
            and len(self.leaf_values) == output_count
            and all(is_finite_array(values, tree_count, node_count + 1) for values in self.leaf_values)
        )
