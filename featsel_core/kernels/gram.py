"""Ridge regression on many subsets of one set of terms, from their Gram matrix."""

from typing import NamedTuple

import numpy as np

from featsel_core.arrays import Bools, Floats, Ints
from featsel_core.kernels.compilation import compile_kernel
from featsel_core.kernels.linalg import add_combination, factorize_cholesky, solve_cholesky
from featsel_core.kernels.simd import compute_dot

_BLOCK_ROWS = 512


class NormalEquations(NamedTuple):
    """`gram` includes `ridges` on its diagonal. `moments` is indexed [output, term].

    `sources[term]` holds the two features that a term needs. They are equal for a main effect.
    """

    gram: Floats
    moments: Floats
    ridges: Floats
    sources: Ints


@compile_kernel
def multiply_rows(first: Floats, second: Floats, is_lower_only: bool) -> Floats:
    """Return first · secondᵀ for float32 matrices, or only its lower triangle, in a fixed summation order."""
    products = np.zeros((len(first), len(second)))
    for start in range(0, first.shape[1], _BLOCK_ROWS):
        for row in range(len(first)):
            block = first[row, start : start + _BLOCK_ROWS]
            for column in range(row + 1 if is_lower_only else len(second)):
                products[row, column] += compute_dot(block, second[column, start:])
    return products


@compile_kernel
def fit_ridge_subsets(
    equations: NormalEquations, masks: Bools, test_terms: Floats
) -> tuple[Floats, Floats, Floats]:
    """Fit the terms of each feature mask. Only the lower triangle of `equations.gram` is read.

    Return the explained sums of squares, log det(I + gram ÷ ridges), and the predictions for `test_terms`,
    indexed [subset, output, row].
    """
    gram, moments, ridges, sources = equations
    explained, log_determinants = np.zeros(len(masks)), np.zeros(len(masks))
    predictions = np.zeros((len(masks), len(moments), test_terms.shape[1]), np.float32)
    active = np.empty(len(gram), np.int64)
    for subset in range(len(masks)):
        count = 0
        for term in range(len(gram)):
            active[count] = term
            count += masks[subset, sources[term, 0]] & masks[subset, sources[term, 1]]
        factor, coefficients = np.empty((count, count)), np.empty(count)
        for row in range(count):
            for column in range(row + 1):
                factor[row, column] = gram[active[row], active[column]]
        factorize_cholesky(factor)
        for row in range(count):
            log_determinants[subset] -= np.log(factor[row, row] ** 2 * ridges[active[row]])
        for output in range(len(moments) if count else 0):
            for row in range(count):
                coefficients[row] = moments[output, active[row]]
            solve_cholesky(factor, coefficients)
            for row in range(count):
                explained[subset] += coefficients[row] * moments[output, active[row]]
            add_combination(test_terms, active[:count], coefficients, 0, predictions[subset, output])
    return explained, log_determinants, predictions
