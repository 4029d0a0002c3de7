"""Weighted least squares projection of many features onto the forced features."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from featsel_core.arrays import Floats, Ints
from featsel_core.dataset import EncodedDataset
from featsel_core.dataset.encoded import MAX_ONE_HOT_CATEGORIES

# A numeric feature gets a linear spline with knots at up to MAX_KNOTS quantiles.
MAX_KNOTS, ROWS_PER_KNOT = 5, 20
# A small ridge penalty keeps the system solvable when columns are collinear.
RIDGE_PENALTY = 1e-9
IMPUTATION_ITERATIONS = 8


class Projection:
    """The design matrix is sparse, so a forced feature may have a category per pair of rows."""

    def __init__(self, dataset: EncodedDataset) -> None:
        self._dataset = dataset
        n_knots = min(MAX_KNOTS, dataset.n_rows // (ROWS_PER_KNOT * max(1, len(dataset.forced))))
        parts = [sparse.csr_array(np.ones((1, dataset.n_rows)))]
        for column in dataset.forced:
            values = dataset.get_columns(np.array([column]))[0]
            parts.append(
                _encode_one_hot(values)
                if dataset.category_counts[column]
                else _build_spline_basis(values, n_knots)
            )
        self._design = sparse.vstack(parts, format="csr")
        self._weighted = self._design.multiply(dataset.weights).tocsr()
        gram = self._weighted @ self._design.T
        self._solver = splu((gram + sparse.diags_array(RIDGE_PENALTY * gram.diagonal() + 1e-12)).tocsc())

    def project(self, values: Floats) -> Floats:
        """Return the least squares fit of `values`, indexed [series, row], on the forced features."""
        mean = np.average(values, axis=-1, weights=self._dataset.weights, keepdims=True)
        return mean + (self._design.T @ self._solver.solve(self._weighted @ (values - mean).T)).T

    def residualize_features(
        self, rng: np.random.Generator, include_categorical: bool
    ) -> tuple[Floats, Ints]:
        """Return X and the category counts, with the other features residualized on the forced ones."""
        dataset = self._dataset
        residualized = np.empty((dataset.n_features, dataset.n_rows))
        category_counts = dataset.category_counts.copy()
        is_free = ~np.isin(np.arange(dataset.n_features), dataset.forced)
        for columns in dataset.iter_column_blocks(np.arange(dataset.n_features)):
            values = dataset.get_columns(columns)
            is_numeric = is_free[columns] & (category_counts[columns] == 0)
            if is_numeric.any():
                values[is_numeric] = self._residualize_numeric(values[is_numeric], rng)
            residualized[columns] = values
        for column in np.flatnonzero(
            include_categorical
            & is_free
            & (category_counts > 0)
            & (category_counts <= MAX_ONE_HOT_CATEGORIES)
        ):
            residualized[column] = self._residualize_categorical(residualized[column], rng)
            category_counts[column] = 0
        return residualized.T, category_counts

    def _residualize_categorical(self, codes: Floats, rng: np.random.Generator) -> Floats:
        """Return randomized quantile residuals (Dunn and Smyth 1996), uniform within every batch."""
        cdf = self.project((codes < np.arange(codes.max() + 2)[:, None]).astype(np.float64))
        low, high = (cdf[codes.astype(np.intp) + step, np.arange(len(codes))] for step in (0, 1))
        return low + rng.random(len(codes)) * (high - low)

    def _residualize_numeric(self, values: Floats, rng: np.random.Generator) -> Floats:
        """Return the residuals, with the fitted component replaced by projected noise.

        Plain residuals have fewer degrees of freedom than their permutations, so their null correlation with
        the target has a larger variance: twice as large in matched pairs.
        """
        missing = np.isnan(values)
        values = np.where(missing, 0, values)
        values /= np.maximum(np.abs(values).max(axis=1, keepdims=True), 1e-300)
        fit = values.sum(axis=1, keepdims=True) / np.maximum((~missing).sum(axis=1, keepdims=True), 1)
        for _ in range(IMPUTATION_ITERATIONS if missing.any() else 1):
            fit = self.project(np.where(missing, fit, values))
        residuals = np.where(missing, 0, values - fit)
        noise = rng.standard_normal(values.shape)
        projected_noise = self.project(noise)
        residual_norm, noise_norm = (
            np.linalg.norm(part, axis=1) for part in (residuals, noise - projected_noise)
        )
        residualized = residuals + projected_noise * (residual_norm / np.maximum(noise_norm, 1e-3))[:, None]
        # A fully explained feature leaves only rounding error, which still follows the forced features.
        residualized[residual_norm < 1e-6 * np.sqrt(values.shape[1]) * values.std(axis=1) + 1e-13] = 0
        return np.where(missing, np.nan, residualized)


def _encode_one_hot(codes: Floats) -> sparse.csr_array:
    categories = np.unique(codes, return_inverse=True)[1]
    return sparse.csr_array((np.ones(len(codes)), (categories, np.arange(len(codes)))))


def _build_spline_basis(values: Floats, n_knots: int) -> sparse.csr_array:
    """Return a missing indicator and a linear spline basis, with a knot at the minimum too.

    A feature with few distinct values, such as a batch number, is one-hot encoded instead.
    """
    missing = np.isnan(values)
    if len(np.unique(values)) <= 2 * n_knots + 2:
        return _encode_one_hot(values)
    knots = np.unique(np.quantile(values[~missing], np.arange(n_knots + 1) / (n_knots + 1)))
    basis = np.fmax(values - knots[:, None], 0) / np.ptp(values[~missing])
    return sparse.csr_array(np.vstack([missing, basis]))
