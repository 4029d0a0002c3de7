"""The surrogate model: Bayesian ridge regression on each feature's curve and the strongest interactions.

One Gram matrix serves every subset, so a fit is one small Cholesky factorization at any row count. Classes
are fitted as 0/1 indicators.
"""

import numpy as np

from featsel_core.arrays import Bools, Floats, Ints
from featsel_core.dataset.encoded import compute_effective_size
from featsel_core.kernels.gram import NormalEquations, fit_ridge_subsets, multiply_rows
from featsel_core.models.preprocessing.design import Fold, encode_fold
from featsel_core.workers import Workers

# A ridge penalty is the noise variance divided by the prior variance of a standardized term's coefficient.
LINEAR_RIDGE, LEVEL_RIDGE, INTERACTION_RIDGE = 8.0, 5.0, 100.0
# Nearly collinear features, such as a spectrum's channels, need large coefficients and so a smaller ridge.
LINEAR_RIDGE_SCALES = (1, 1e-2, 1e-4)
CURVE_RIDGES = (20.0, 40.0, 80.0, 80.0)
MAX_Z_SCORE, MAX_FACTOR_Z_SCORE = 5.0, 1.5
MAX_INTERACTIONS, MIN_INTERACTION_CHI_SQUARE = 60, 6.0
# With more classes, the outputs are projected onto this many principal directions of their moments.
MAX_OUTPUTS = 24
MIN_PROBABILITY = 0.005
# The weight of the Occam factor. The full marginal likelihood (1) selects too few features to predict best.
COMPLEXITY = 0.5


class SurrogateModel:
    def __init__(self, fold: Fold, workers: Workers) -> None:
        self._n_train, self._prior = fold.n_train, fold.compute_prior()[:, None]
        self._is_classification = fold.train_target.is_classification
        # Weights sum to Kish's effective sample size, which is the row count in the likelihood.
        self._effective_size = compute_effective_size(fold.weights)
        self._weights = fold.weights * self._effective_size / fold.weights.sum()
        targets = (fold.train_target.outputs - self._prior) * np.sqrt(self._weights)
        self._scale = float(np.sqrt(np.square(targets).sum() / self._effective_size)) or 1.0
        self._targets = (targets / self._scale).astype(np.float32)

        terms, sources, ridges = _build_main_effects(fold)
        workers.raise_if_stopped()
        factors = self._build_interaction_factors(terms, sources, fold.dataset.category_counts)
        pairs = self._select_interactions(factors, self._compute_residuals(terms, sources, ridges))
        products = _standardize_terms(factors[pairs[:, 0]] * factors[pairs[:, 1]], fold.n_train)
        terms = self._center_terms(np.concatenate([terms, products]))
        equations = self._build_equations(
            terms,
            np.concatenate([np.column_stack([sources, sources]), pairs]),
            np.concatenate([ridges, np.full(len(pairs), INTERACTION_RIDGE)]),
        )
        self._test_terms = np.ascontiguousarray(terms[:, fold.n_train :])
        self._directions = np.eye(len(targets))
        if len(targets) > MAX_OUTPUTS:
            self._directions = np.linalg.svd(equations.moments, full_matrices=False)[0][:, :MAX_OUTPUTS]
        moments = np.einsum("od,ot->dt", self._directions, equations.moments, order="C")
        self._equations = self._tune_linear_ridge(equations._replace(moments=moments))

    def predict(self, masks: Bools) -> Floats:
        offsets = fit_ridge_subsets(self._equations, np.ascontiguousarray(masks), self._test_terms)[2]
        if len(self._prior) > MAX_OUTPUTS:
            offsets = np.einsum("od,sdr->sor", self._directions, offsets)
        predictions = self._prior + np.float64(self._scale) * offsets
        if not self._is_classification:
            return predictions
        predictions = predictions.clip(MIN_PROBABILITY / len(self._prior), 1 - MIN_PROBABILITY)
        return predictions / predictions.sum(axis=1, keepdims=True) if len(self._prior) > 1 else predictions

    def compute_adjusted_r2(self, masks: Bools) -> Floats:
        """Return each subset's R² on the training rows, adjusted for complexity by the marginal likelihood.

        The adjustment is the Occam factor (MacKay 1992), so no rows need to be held out.
        """
        explained, log_determinants, _ = fit_ridge_subsets(
            self._equations, np.ascontiguousarray(masks), self._test_terms
        )
        unexplained = np.maximum(1 - explained / self._effective_size, 0)
        return 1 - unexplained * np.exp(COMPLEXITY * log_determinants / self._effective_size)

    def _tune_linear_ridge(self, equations: NormalEquations) -> NormalEquations:
        """Return `equations` with the linear terms' ridge that has the highest marginal likelihood."""
        mask, is_linear = (
            np.ones((1, equations.sources.max() + 1), np.bool_),
            equations.ridges == LINEAR_RIDGE,
        )
        candidates, losses = [], []
        for scale in LINEAR_RIDGE_SCALES:
            ridges = np.where(is_linear, scale, 1) * equations.ridges
            candidates.append(
                equations._replace(gram=equations.gram + np.diag(ridges - equations.ridges), ridges=ridges)
            )
            explained, log_determinant, _ = fit_ridge_subsets(candidates[-1], mask, self._test_terms)
            unexplained = max(1 - explained[0] / self._effective_size, 1e-9)
            losses.append(self._effective_size * np.log(unexplained) + log_determinant[0])
        return candidates[int(np.argmin(losses))]

    def _center_terms(self, terms: Floats) -> Floats:
        means = np.einsum("tr,r->t", terms[:, : self._n_train], self._weights) / self._effective_size
        return terms - means[:, None].astype(np.float32)

    def _weight_terms(self, terms: Floats) -> Floats:
        """Return the training rows of `terms`, times the square root of their weights."""
        return np.ascontiguousarray(terms[:, : self._n_train] * np.sqrt(self._weights).astype(np.float32))

    def _build_equations(self, terms: Floats, sources: Ints, ridges: Floats) -> NormalEquations:
        weighted = self._weight_terms(terms)
        gram = multiply_rows(weighted, weighted, True) + np.diag(ridges)
        return NormalEquations(gram, multiply_rows(self._targets, weighted, False), ridges, sources)

    def _compute_residuals(self, terms: Floats, sources: Ints, ridges: Floats) -> Floats:
        """Return the weighted residuals of a strongly regularized fit of all main effects."""
        terms = self._center_terms(terms)
        ridges = ridges + 0.3 * self._effective_size
        equations = self._build_equations(terms, np.column_stack([sources, sources]), ridges)
        equations = equations._replace(moments=equations.moments[:MAX_OUTPUTS])
        mask = np.ones((1, sources.max() + 1), np.bool_)
        return (
            self._targets[:MAX_OUTPUTS] - fit_ridge_subsets(equations, mask, self._weight_terms(terms))[2][0]
        )

    def _build_interaction_factors(self, terms: Floats, sources: Ints, category_counts: Ints) -> Floats:
        """Return one bounded factor per feature: its value, or for a category its level's mean target."""
        factors = terms[np.unique(sources, return_index=True)[1]]
        for feature in np.flatnonzero(category_counts > 3):
            levels = terms[sources == feature]
            weighted = self._weight_terms(levels)
            moments = multiply_rows(self._targets[:1], weighted, False)[0]
            factors[feature] = np.einsum(
                "t,tr->r", moments / (np.square(weighted).sum(axis=1) + LEVEL_RIDGE), levels
            )
        clipped = _standardize_terms(factors, self._n_train).clip(-MAX_FACTOR_Z_SCORE, MAX_FACTOR_Z_SCORE)
        return _standardize_terms(clipped, self._n_train)

    def _select_interactions(self, factors: Floats, residuals: Floats) -> Ints:
        """Return the feature pairs whose products have the largest score statistics against `residuals`."""
        training, weighted = np.ascontiguousarray(factors[:, : self._n_train]), self._weight_terms(factors)
        covariances = sum(np.square(multiply_rows(training * row, weighted, True)) for row in residuals)
        variances = multiply_rows(np.square(training), np.square(weighted), True)
        noise = np.square(residuals).sum() / self._effective_size
        chi_squares = np.tril(covariances / (variances * noise + 1e-9), -1).ravel()
        strongest = np.argsort(-chi_squares, kind="stable")[:MAX_INTERACTIONS]
        return np.column_stack(
            np.divmod(strongest[chi_squares[strongest] > MIN_INTERACTION_CHI_SQUARE], len(factors))
        )


def _build_main_effects(fold: Fold) -> tuple[Floats, Ints, Floats]:
    """Return the terms indexed [term, row], the feature of each, and its ridge penalty.

    A number gets a linear term, a cubic in its rank and a square, orthogonalized by Gram-Schmidt.
    """
    design, sources = encode_fold(fold, "scaled")
    design, n_train = design.clip(-MAX_Z_SCORE, MAX_Z_SCORE), fold.n_train
    ridges = np.where(fold.dataset.category_counts[sources] > 0, LEVEL_RIDGE, LINEAR_RIDGE)
    training = design[:, :n_train]
    is_interior = (training > training.min(axis=1)[:, None]) & (training < training.max(axis=1)[:, None])
    numeric = np.flatnonzero(is_interior.any(axis=1))
    ranks = np.empty((len(numeric), design.shape[1]), np.float32)
    for row, values in enumerate(design[numeric]):
        levels, counts = np.unique(values[:n_train], return_counts=True)
        ranks[row] = np.interp(values, levels, (2 * counts.cumsum() - counts) / n_train - 1)
    basis = [_standardize_terms(design[numeric], n_train)]
    for curve in (ranks, ranks * ranks, ranks * ranks * ranks, np.square(basis[0])):
        term = _standardize_terms(curve, n_train)
        for previous in basis:
            term -= previous * (previous * term)[:, :n_train].mean(axis=1, keepdims=True)
        basis.append(_standardize_terms(term, n_train))
    terms = np.concatenate([design, *basis[1:]])
    sources = np.concatenate([sources, np.tile(sources[numeric], len(CURVE_RIDGES))])
    ridges = np.concatenate([ridges, np.repeat(CURVE_RIDGES, len(numeric))])
    is_kept = terms[:, :n_train].any(axis=1) | (np.arange(len(terms)) < len(design))
    return terms[is_kept], sources[is_kept], ridges[is_kept]


def _standardize_terms(terms: Floats, n_train: int) -> Floats:
    """Scale each term to mean 0 and variance 1 on the training rows. A constant term becomes 0."""
    terms = terms - terms[:, :n_train].mean(axis=1, keepdims=True)
    deviations = np.sqrt(np.square(terms[:, :n_train]).mean(axis=1, keepdims=True))
    return terms / np.where(deviations > 1e-3, deviations, np.float32(np.inf))
