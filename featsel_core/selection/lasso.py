"""Rank features by the order in which they enter the lasso path."""

import numpy as np

from featsel_core.arrays import Floats, Ints
from featsel_core.selection.rankings import LinearRanker, compute_inner_products

# The path is computed on this many design columns, those with the highest univariate scores.
MAX_PATH_COLUMNS = 1_000
MAX_PATH_CLASSES, MAX_STEPS = 10, 200
# A small ridge penalty keeps the path defined when columns are collinear.
RIDGE_PENALTY = 1e-4


def rank_by_lasso(ranker: LinearRanker, size: int) -> Ints:
    """Rank features by a least-squares lasso path for each response, up to `size` active features."""
    univariate_scores = ranker.compute_univariate_scores()
    screened = np.argsort(-univariate_scores, kind="stable")[:MAX_PATH_COLUMNS]
    screened = screened[univariate_scores[screened] > 0]
    scores = 1e-9 * univariate_scores.astype(np.float64) / (univariate_scores.max() + 1e-30)
    design = ranker.design[screened]
    for response in ranker.responses[: MAX_PATH_CLASSES if len(screened) else 0]:
        penalties = compute_entry_penalties(design, response, ranker.source_features[screened], size)
        scores[screened] = np.maximum(scores[screened], penalties)
    return ranker.rank_features(scores)


def compute_entry_penalties(design: Floats, response: Floats, source_features: Ints, size: int) -> Floats:
    """Return the penalty at which each row of `design` first enters the lasso path, or 0.

    This is least angle regression (Efron et al., 2004). scikit-learn's sums depend on the processor, and
    it takes longer to import than a search takes to run.
    """
    correlations = compute_inner_products(design, response[None])[:, 0].astype(np.float64)
    coefficients, entry_penalties = np.zeros(len(design)), np.zeros(len(design))
    gram: dict[int, Floats] = {}
    active = [int(np.abs(correlations).argmax())]
    penalty = abs(correlations[active[0]])
    for _ in range(MAX_STEPS):
        for row in set(active) - gram.keys():
            entry_penalties[row], gram[row] = (
                penalty,
                compute_inner_products(design, design[row][None])[:, 0].astype(np.float64),
            )
            gram[row][row] *= 1 + RIDGE_PENALTY
        if len(set(source_features[list(gram)].tolist())) >= size:
            break
        active_gram = np.array([gram[row] for row in active])
        direction = np.linalg.solve(active_gram[:, active], np.sign(correlations[active]))
        slopes = np.einsum("a,ac->c", direction, active_gram)
        # The decrease in penalty until each row ties with the active set, or an active coefficient crosses 0.
        with np.errstate(divide="ignore", invalid="ignore"):
            step_sizes = np.array(
                [(penalty - correlations) / (1 - slopes), (penalty + correlations) / (1 + slopes)]
            )
            step_sizes[:, active] = -coefficients[active] / direction
        step_sizes = np.where(step_sizes > 1e-12 * penalty, step_sizes, np.inf).min(axis=0)
        row = int(step_sizes.argmin())
        if step_sizes[row] >= penalty * (1 - 1e-6):
            break
        coefficients[active] += step_sizes[row] * direction
        correlations -= step_sizes[row] * slopes
        penalty -= step_sizes[row]
        active = [other for other in active if other != row] if row in active else [*active, row]
    return entry_penalties
