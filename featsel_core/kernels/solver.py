"""Fit a linear model on a column subset by L-BFGS, preconditioned by the Hessian if it is small enough.

The warm start minimizes a quadratic approximation of the loss around the fit on all columns. That is exact
for ridge and close for logistic regression. No fit depends on an earlier subset.
"""

from typing import NamedTuple

import numpy as np

from featsel_core.arrays import Floats, Ints
from featsel_core.kernels.compilation import compile_inline, compile_kernel, compile_subroutine
from featsel_core.kernels.linalg import (
    add_combination,
    add_scaled,
    choose_block_rows,
    factorize_cholesky,
    solve_cholesky,
)
from featsel_core.kernels.losses import (
    TrainingData,
    add_penalty,
    fill_fitted,
    fill_gradient,
    fill_hessian,
    get_penalty,
)
from featsel_core.kernels.simd import compute_dot

MAX_ITERATIONS = 500
HISTORY_SIZE = 12
# A Hessian with more entries than this per training row costs more than the iterations that it saves.
MAX_HESSIAN_ENTRIES_PER_ROW = 150
# A fit has converged when a step changes the training margins by less than this (root mean square).
TOLERANCE = 2e-4


class WarmStart(NamedTuple):
    """The unpenalized loss as ½ wᵀ·hessian·w − linear_term·w. Both are empty if too large."""

    hessian: Floats
    linear_term: Floats


class RowBuffers(NamedTuple):
    """Float32 arrays indexed [output, training row]."""

    margins: Floats
    margin_direction: Floats
    fitted: Floats
    scratch: Floats


class History(NamedTuple):
    """The latest L-BFGS steps, and the change in the gradient over each."""

    steps: Floats
    gradient_changes: Floats
    curvatures: Floats
    alphas: Floats
    scratch: Floats


@compile_subroutine
def _allocate_row_buffers(n_outputs: int, n_rows: int) -> RowBuffers:
    per_output = np.empty((3, n_outputs, n_rows), np.float32)
    return RowBuffers(per_output[0], per_output[1], per_output[2], np.empty((2, n_rows), np.float32))


@compile_subroutine
def _allocate_history(size: int) -> History:
    vectors, scalars = np.empty((2, HISTORY_SIZE, size)), np.empty((2, HISTORY_SIZE))
    return History(vectors[0], vectors[1], scalars[0], scalars[1], np.empty(size))


@compile_kernel
def fit_linear(training: TrainingData, columns: Ints, warm_start: WarmStart) -> Floats:
    """Return coefficients indexed [output, column]. The last of `columns` is the intercept."""
    (n_outputs, n_rows), n_columns = training.targets.shape, len(columns)
    size = n_outputs * n_columns
    factor_size = size if size * size < MAX_HESSIAN_ENTRIES_PER_ROW * n_rows else 0
    factor, vectors = np.empty((factor_size, factor_size)), np.zeros((3, size))
    coefficients, gradient, direction = vectors[0], vectors[1], vectors[2]
    is_warm = factor_size > 0 and len(warm_start.linear_term) > 0
    if is_warm:
        _minimize_quadratic(warm_start, training, columns, factor, coefficients)
        if training.is_ridge:
            return coefficients.reshape(n_outputs, n_columns)
    rows, history = _allocate_row_buffers(n_outputs, n_rows), _allocate_history(size)
    fill_margins(training.design, columns, coefficients, np.int64(0), rows.margins)
    fill_fitted(rows.margins, training.is_ridge, rows.fitted, rows.scratch)
    fill_gradient(training, columns, coefficients, rows.fitted, rows.scratch[0], gradient)
    # The Hessian is refreshed when the iterations since the last refresh have cost about as much as one.
    steps_per_hessian, n_updates = 3 + size // 4, 0
    # Without a warm start, the first output's Hessian preconditions all outputs, for correlated columns.
    is_tall = 4 * n_columns < n_rows and n_columns * n_columns < MAX_HESSIAN_ENTRIES_PER_ROW * n_rows
    block_size = n_columns if not is_warm and (factor_size or is_tall) else 0
    preconditioner = factor if is_warm or block_size == size else np.empty((block_size, block_size))
    for step in range(MAX_ITERATIONS):
        should_refresh = factor_size > 0 and n_updates >= steps_per_hessian
        if should_refresh or (step == 0 and block_size > 0):
            preconditioner, n_updates = factor if should_refresh else preconditioner, 0
            fill_hessian(
                training,
                columns,
                rows.fitted[: len(preconditioner) // n_columns],
                rows.scratch,
                preconditioner,
            )
            add_penalty(training, n_columns, preconditioner)
            factorize_cholesky(preconditioner)
        _fill_direction(gradient, preconditioner, history, n_updates, 1 / (n_rows + size), direction)
        slope = compute_dot(gradient, direction)
        if not slope < 0 or training.stop[0]:
            break
        fill_margins(training.design, columns, direction, np.int64(0), rows.margin_direction)
        length, margin_change = _search_step_length(training, coefficients, direction, slope, rows)
        add_scaled(coefficients, length, direction)
        if margin_change < TOLERANCE * (1.0 if len(preconditioner) == size else 0.05):
            break
        slot = n_updates % HISTORY_SIZE
        for index in range(size):
            history.steps[slot, index] = length * direction[index]
            history.gradient_changes[slot, index] = -gradient[index]
        fill_gradient(training, columns, coefficients, rows.fitted, rows.scratch[0], gradient)
        add_scaled(history.gradient_changes[slot], 1.0, gradient)
        history.curvatures[slot] = compute_dot(history.steps[slot], history.gradient_changes[slot])
        if not history.curvatures[slot] > 0:
            break
        n_updates += 1
    return coefficients.reshape(n_outputs, n_columns)


@compile_inline
def fill_margins(
    design: Floats, columns: Ints, coefficients: Floats, first_row: int, margins: Floats
) -> None:
    n_outputs, n_rows = margins.shape
    block = choose_block_rows(len(columns)) if n_outputs > 1 else max(1, n_rows)
    for first in range(0, n_rows, block):
        for output in range(n_outputs):
            part = margins[output, first : first + block]
            for row in range(len(part)):
                part[row] = 0
            add_combination(design, columns, coefficients[output * len(columns) :], first_row + first, part)


@compile_inline
def _minimize_quadratic(
    warm_start: WarmStart, training: TrainingData, columns: Ints, factor: Floats, coefficients: Floats
) -> None:
    n_columns, n_design_columns = len(columns), len(training.design)
    for row in range(len(factor)):
        full_row = row // n_columns * n_design_columns + columns[row % n_columns]
        coefficients[row] = warm_start.linear_term[full_row]
        for output in range(row // n_columns + 1):
            for index in range(min(n_columns, row + 1 - output * n_columns)):
                factor[row, output * n_columns + index] = warm_start.hessian[
                    full_row, output * n_design_columns + columns[index]
                ]
    add_penalty(training, n_columns, factor)
    factorize_cholesky(factor)
    solve_cholesky(factor, coefficients)


@compile_inline
def _fill_direction(
    gradient: Floats, factor: Floats, history: History, n_updates: int, first_scale: float, direction: Floats
) -> None:
    """Fill `direction` by the L-BFGS two-loop recursion, preconditioned by `factor` if non-empty."""
    oldest = max(0, n_updates - HISTORY_SIZE)
    for index in range(len(direction)):
        direction[index] = -gradient[index]
    for update in range(n_updates - 1, oldest - 1, -1):
        slot = update % HISTORY_SIZE
        history.alphas[slot] = compute_dot(history.steps[slot], direction) / history.curvatures[slot]
        add_scaled(direction, -history.alphas[slot], history.gradient_changes[slot])
    solve_cholesky(factor, direction)
    scale = 1.0 if len(factor) else first_scale
    if n_updates:
        slot = (n_updates - 1) % HISTORY_SIZE
        for index in range(len(direction)):
            history.scratch[index] = history.gradient_changes[slot, index]
        solve_cholesky(factor, history.scratch)
        scale = history.curvatures[slot] / compute_dot(history.gradient_changes[slot], history.scratch)
    for index in range(len(direction)):
        direction[index] *= scale
    for update in range(oldest, n_updates):
        slot = update % HISTORY_SIZE
        correction = (
            history.alphas[slot]
            - compute_dot(history.gradient_changes[slot], direction) / history.curvatures[slot]
        )
        add_scaled(direction, correction, history.steps[slot])


@compile_inline
def _search_step_length(
    training: TrainingData, coefficients: Floats, direction: Floats, first_slope: float, rows: RowBuffers
) -> tuple[float, float]:
    """Run a line search that updates the margins. Return the step length and their RMS change.

    The loss is convex, so the curvature condition on its slope is enough, and no logarithm is needed.
    """
    (n_outputs, n_rows), n_columns = rows.margins.shape, len(direction) // len(rows.margins)
    penalty_slope = penalty_curvature = 0.0
    for output in range(n_outputs):
        for index in range(n_columns):
            change = direction[output * n_columns + index]
            penalty_slope += (
                get_penalty(training, index, n_columns) * change * coefficients[output * n_columns + index]
            )
            penalty_curvature += get_penalty(training, index, n_columns) * change * change
    low, low_slope, high, high_slope = 0.0, first_slope, np.inf, 0.0
    length, applied_length, squares, residuals = 1.0, 0.0, 0.0, rows.scratch[0]
    for _ in range(30):
        increment, applied_length = np.float32(length - applied_length), length
        for output in range(n_outputs):
            for row in range(n_rows):
                rows.margins[output, row] += increment * rows.margin_direction[output, row]
        fill_fitted(rows.margins, training.is_ridge, rows.fitted, rows.scratch)
        loss_slope = squares = 0.0
        for output in range(n_outputs):
            for row in range(n_rows):
                residuals[row] = training.weights[row] * (
                    rows.fitted[output, row] - training.targets[output, row]
                )
            loss_slope += compute_dot(residuals, rows.margin_direction[output])
            squares += compute_dot(rows.margin_direction[output], rows.margin_direction[output])
        slope = loss_slope + penalty_slope + length * penalty_curvature
        if 0.7 * first_slope <= slope <= -0.4 * first_slope or squares < 1e-12 * n_rows:
            break
        if slope < 0:
            low, low_slope = length, slope
        else:
            high, high_slope = length, slope
        if high == np.inf:
            length *= first_slope / min(first_slope - slope, 0.1 * first_slope)
        else:
            length = low + (high - low) * min(0.9, max(0.1, low_slope / (low_slope - high_slope)))
    return applied_length, applied_length * np.sqrt(squares / (n_outputs * n_rows))
