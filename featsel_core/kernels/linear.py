"""Linear fits on many subsets, each from one shared warm start."""

import numpy as np

from featsel_core.arrays import Bools, Floats, Ints
from featsel_core.kernels.compilation import compile_inline, compile_kernel
from featsel_core.kernels.linalg import find_nonzero
from featsel_core.kernels.losses import TrainingData, fill_fitted, fill_gradient, fill_hessian, get_penalty
from featsel_core.kernels.simd import compute_dot
from featsel_core.kernels.solver import WarmStart, fill_margins, fit_linear


@compile_kernel
def build_warm_start(
    training: TrainingData, columns: Ints, coefficients: Floats, scratch: Floats
) -> WarmStart:
    """Return the second-order Taylor expansion of the unpenalized loss at `coefficients`."""
    size = len(coefficients)
    hessian, linear_term = np.empty((size, size)), np.empty(size)
    margins = np.empty(training.targets.shape, np.float32)
    fitted = np.empty(training.targets.shape, np.float32)
    fill_margins(training.design, columns, coefficients, np.int64(0), margins)
    fill_fitted(margins, training.is_ridge, fitted, np.empty(scratch.shape, np.float32))
    fill_gradient(training, columns, coefficients, fitted, scratch[0], linear_term)
    fill_hessian(training, columns, fitted, scratch, hessian)
    for row in range(size):
        for column in range(row):
            hessian[column, row] = hessian[row, column]
    for row in range(size):
        penalty_gradient = get_penalty(training, row % len(columns), len(columns)) * coefficients[row]
        linear_term[row] = compute_dot(hessian[row], coefficients) - (linear_term[row] - penalty_gradient)
    return WarmStart(hessian, linear_term)


@compile_kernel
def predict_subsets(training: TrainingData, masks: Bools, warm_start: WarmStart) -> Floats:
    n_outputs, n_train = training.targets.shape
    n_test = training.design.shape[1] - n_train
    predictions = np.empty((len(masks), n_outputs, n_test))
    margins = np.empty((n_outputs, n_test), np.float32)
    for subset in range(len(masks)):
        columns = find_nonzero(masks[subset])
        coefficients = fit_linear(training, columns, warm_start).reshape(n_outputs * len(columns))
        fill_margins(training.design, columns, coefficients, n_train, margins)
        _fill_predictions(margins, training.is_ridge, predictions[subset])
    return predictions


@compile_inline
def _fill_predictions(margins: Floats, is_ridge: bool, predictions: Floats) -> None:
    """Apply the inverse link in float64, so that probabilities near 0 or 1 keep their order."""
    n_outputs, n_rows = margins.shape
    for row in range(n_rows):
        max_margin = float(np.float64(margins[0, row]))
        if n_outputs == 1:
            predictions[0, row] = max_margin if is_ridge else 1 / (1 + np.exp(-max_margin))
            continue
        total = 0.0
        for output in range(n_outputs):
            max_margin = max(max_margin, margins[output, row])
        for output in range(n_outputs):
            predictions[output, row] = np.exp(margins[output, row] - max_margin)
            total += predictions[output, row]
        for output in range(n_outputs):
            predictions[output, row] /= total
