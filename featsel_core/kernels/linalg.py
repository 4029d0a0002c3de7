"""Linear algebra on selected columns of a design matrix, without copying them.

BLAS is avoided: these operations are small, and its threads would compete with ours and reorder the sums.
"""

import numpy as np

from featsel_core.arrays import Bools, Floats, Ints
from featsel_core.kernels.compilation import compile_inline, compile_subroutine
from featsel_core.kernels.simd import compute_dot

CACHE_BLOCK_VALUES = 65_536


@compile_subroutine
def find_nonzero(mask: Bools) -> Ints:
    positions = np.empty(len(mask), np.int64)
    count = 0
    for position in range(len(mask)):
        positions[count] = position
        count += mask[position]
    return positions[:count]


@compile_inline
def choose_block_rows(n_columns: int) -> int:
    """Return the rows per cache block. A multiclass fit reads each value once per class."""
    return max(256, CACHE_BLOCK_VALUES // n_columns // 32 * 32)


@compile_inline
def add_combination(design: Floats, columns: Ints, factors: Floats, first_row: int, total: Floats) -> None:
    """total += Σ factors[i] × design[columns[i], first_row:]."""
    n_unrolled = len(columns) - len(columns) % 4
    for index in range(0, n_unrolled, 4):
        a, b = design[columns[index], first_row:], design[columns[index + 1], first_row:]
        c, d = design[columns[index + 2], first_row:], design[columns[index + 3], first_row:]
        a_factor, b_factor = np.float32(factors[index]), np.float32(factors[index + 1])
        c_factor, d_factor = np.float32(factors[index + 2]), np.float32(factors[index + 3])
        for row in range(len(total)):
            total[row] += a_factor * a[row] + b_factor * b[row] + c_factor * c[row] + d_factor * d[row]
    for index in range(n_unrolled, len(columns)):
        a, a_factor = design[columns[index], first_row:], np.float32(factors[index])
        for row in range(len(total)):
            total[row] += a_factor * a[row]


@compile_inline
def add_products(design: Floats, columns: Ints, vector: Floats, first_row: int, products: Floats) -> None:
    """products[i] += design[columns[i], first_row:] · vector, summed in the vector's precision."""
    for index in range(len(columns)):
        products[index] += compute_dot(vector, design[columns[index], first_row:])


@compile_inline
def add_scaled(total: Floats, factor: float, vector: Floats) -> None:
    for index in range(len(total)):
        total[index] += factor * vector[index]


@compile_inline
def factorize_cholesky(matrix: Floats) -> None:
    """Replace the lower triangle with its Cholesky factor, whose diagonal is stored inverted."""
    for row in range(len(matrix)):
        for column in range(row):
            partial_sum = compute_dot(matrix[row, :column], matrix[column])
            matrix[row, column] = (matrix[row, column] - partial_sum) * matrix[column, column]
        pivot = matrix[row, row] - compute_dot(matrix[row, :row], matrix[row])
        matrix[row, row] = 1 / np.sqrt(max(pivot, 1e-7 * matrix[row, row]))


@compile_inline
def solve_cholesky(factor: Floats, vector: Floats) -> None:
    """Solve in place with a Cholesky factor. A longer `vector` is solved block by block."""
    for first in range(0, len(vector), len(factor) or len(vector)):
        part = vector[first:]
        for row in range(len(factor)):
            part[row] = (part[row] - compute_dot(factor[row, :row], part)) * factor[row, row]
        for row in range(len(factor) - 1, -1, -1):
            part[row] *= factor[row, row]
            add_scaled(part[:row], -part[row], factor[row])
