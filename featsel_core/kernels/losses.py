"""The penalized logistic, softmax and squared losses: residuals, gradients and Hessians."""

from typing import NamedTuple

import numpy as np

from featsel_core.arrays import Bools, Floats, Ints
from featsel_core.kernels.compilation import compile_inline
from featsel_core.kernels.linalg import add_products, choose_block_rows

# Too small to move a score, but it keeps the intercept of a class with no rows finite.
INTERCEPT_PENALTY = 1e-6


class TrainingData(NamedTuple):
    """`design[column, row]` has the training rows first, and a last column of ones.

    `targets` is indexed [output, training row]. A fit returns early when another thread sets `stop[0]`.
    """

    design: Floats
    targets: Floats
    weights: Floats
    is_ridge: bool
    penalty: float
    stop: Bools


@compile_inline
def get_penalty(training: TrainingData, index: int, n_columns: int) -> float:
    """Return the L2 penalty of one coefficient: scikit-learn's alpha, or 1 ÷ C, except the intercept."""
    return INTERCEPT_PENALTY if index == n_columns - 1 else training.penalty


@compile_inline
def compute_exp_nonpositive(exponent: float) -> float:
    """Return a float32 exp(`exponent`) for `exponent` ≤ 0, in a form that the compiler vectorizes."""
    base2_exponent = np.maximum(exponent, np.float32(-40)) * np.float32(1.4426950408889634)
    integer_part = np.rint(base2_exponent)
    reduced = (base2_exponent - integer_part) * np.float32(0.6931471805599453)
    series = np.float32(1 / 24) + reduced * (np.float32(1 / 120) + reduced * np.float32(1 / 720))
    series = np.float32(1) + reduced * (np.float32(0.5) + reduced * (np.float32(1 / 6) + reduced * series))
    return (np.float32(1) + reduced * series) * np.int32((np.int32(integer_part) + 127) << 23).view(
        np.float32
    )


@compile_inline
def fill_fitted(margins: Floats, is_ridge: bool, fitted: Floats, scratch: Floats) -> None:
    """Fill `fitted` with the inverse link of `margins`: identity, logistic or softmax."""
    n_outputs, n_rows = margins.shape
    if is_ridge:
        for row in range(n_rows):
            fitted[0, row] = margins[0, row]
    elif n_outputs == 1:
        for row in range(n_rows):
            odds = compute_exp_nonpositive(-abs(margins[0, row]))
            fitted[0, row] = (np.float32(1) if margins[0, row] >= 0 else odds) / (np.float32(1) + odds)
    else:
        max_margins, total = scratch[0], scratch[1]
        for row in range(n_rows):
            max_margins[row], total[row] = margins[0, row], 0
        for output in range(1, n_outputs):
            for row in range(n_rows):
                max_margins[row] = max(max_margins[row], margins[output, row])
        for output in range(n_outputs):
            for row in range(n_rows):
                fitted[output, row] = compute_exp_nonpositive(margins[output, row] - max_margins[row])
                total[row] += fitted[output, row]
        for output in range(n_outputs):
            for row in range(n_rows):
                fitted[output, row] /= total[row]


@compile_inline
def fill_gradient(
    training: TrainingData,
    columns: Ints,
    coefficients: Floats,
    fitted: Floats,
    residuals: Floats,
    gradient: Floats,
) -> None:
    """Fill `gradient`. It and `coefficients` are flattened from [output, column]."""
    n_columns, n_rows = len(columns), len(residuals)
    for output in range(len(fitted)):
        for index in range(n_columns):
            gradient[output * n_columns + index] = (
                get_penalty(training, index, n_columns) * coefficients[output * n_columns + index]
            )
    block = choose_block_rows(n_columns) if len(fitted) > 1 else n_rows
    for first in range(0, n_rows, block):
        part, weights = residuals[: min(block, n_rows - first)], training.weights[first:]
        for output in range(len(fitted)):
            predicted, targets = fitted[output, first:], training.targets[output, first:]
            for row in range(len(part)):
                part[row] = weights[row] * (predicted[row] - targets[row])
            add_products(training.design, columns, part, first, gradient[output * n_columns :])


@compile_inline
def fill_hessian(
    training: TrainingData, columns: Ints, fitted: Floats, scratch: Floats, hessian: Floats
) -> None:
    """Fill the lower triangle of the unpenalized Hessian, in the precision of `scratch`."""
    n_columns, n_rows = len(columns), len(training.weights)
    curvature, weighted = scratch[0], scratch[1]
    for output in range(len(fitted)):
        for other in range(output + 1):
            is_diagonal = np.float32(output == other)
            for row in range(n_rows):
                second_derivative = (
                    np.float32(1)
                    if training.is_ridge
                    else fitted[output, row] * (is_diagonal - fitted[other, row])
                )
                curvature[row] = training.weights[row] * second_derivative
            top, left = output * n_columns, other * n_columns
            for index in range(n_columns):
                column = training.design[columns[index]]
                for row in range(n_rows):
                    weighted[row] = curvature[row] * column[row]
                products = hessian[top + index, left : left + index + 1]
                for earlier in range(len(products)):
                    products[earlier] = 0
                if not training.stop[0]:
                    add_products(training.design, columns[: index + 1], weighted, np.int64(0), products)
                for earlier in range(index):
                    hessian[top + earlier, left + index] = hessian[top + index, left + earlier]


@compile_inline
def add_penalty(training: TrainingData, n_columns: int, hessian: Floats) -> None:
    for index in range(len(hessian)):
        # Softmax is invariant to a common shift of the intercepts, so that direction needs damping.
        is_damped = len(hessian) > n_columns and index % n_columns == n_columns - 1
        hessian[index, index] += 1.0 if is_damped else get_penalty(training, index % n_columns, n_columns)
