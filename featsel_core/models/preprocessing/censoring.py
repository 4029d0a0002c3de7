"""Impute censored times, so that a search does not select predictors of censoring.

High-risk rows leave the risk set first. So, conditional on the true predictors, a feature that only sets
the length of follow-up appears to change the risk. Imputing the censored times removes that association.
"""

from dataclasses import replace

import numpy as np

from featsel_core.arrays import Floats, Ints
from featsel_core.dataset import EncodedDataset
from featsel_core.dataset.splits import sample_row_indices
from featsel_core.dataset.survival import estimate_cumulative_hazard
from featsel_core.models.importance.score_tests import ScoreTests
from featsel_core.models.preprocessing.design import encode_fold, make_fold
from featsel_core.workers import Workers

MAX_FEATURES, EVENTS_PER_FEATURE, MAX_FIT_ROWS = 15, 10, 20_000
KNOTS, MAX_Z_SCORE = (-1.0, 0.0, 1.0), 4.0
LINEAR_PENALTY, HINGE_PENALTY = 1.0, 4.0
# A time t is transformed to exp(-DECAY × Λ(t)). Near 0 this approaches the heavier-tailed log-rank score.
DECAY = 0.5


def impute_censored_times(dataset: EncodedDataset, seed: int, workers: Workers) -> EncodedDataset:
    """Return `dataset` with censored times imputed, or unchanged if it has none to impute.

    Each value becomes exp(-a Λ(T)), where Λ is the cumulative baseline hazard of a Cox model on significant
    features. A row with hazard ratio θ, censored at c, gets its expectation, exp(-a Λ(c)) θ ÷ (θ + a).
    """
    if dataset.target.exposures is None:
        return dataset
    target, weights = dataset.target, dataset.weights / dataset.target.weights
    dataset = replace(dataset, target=replace(target, exposures=None), weights=weights / weights.mean())
    risks = _estimate_hazard_ratios(dataset, seed, workers)
    values = np.exp(-DECAY * _compute_baseline_hazard(dataset, risks)) * np.where(
        target.strata, 1, risks / (risks + DECAY)
    )
    return replace(dataset, target=replace(dataset.target, values=values))


def _estimate_hazard_ratios(dataset: EncodedDataset, seed: int, workers: Workers) -> Floats:
    """Estimate hazard ratios by forward selection, with score tests on martingale residuals.

    The model is kept small, since each of its features leaks into the imputed times and will appear relevant.
    """
    features, events = np.arange(dataset.n_features), dataset.target.strata
    tests, selected = ScoreTests(dataset, features, seed), np.array(dataset.forced, dtype=np.intp)
    risks = _predict_hazard_ratios(dataset, selected, seed)
    for _ in range(min(MAX_FEATURES, 1 + events.sum() // EVENTS_PER_FEATURE)):
        workers.raise_if_stopped()
        residuals = dataset.weights * (events - risks * _compute_baseline_hazard(dataset, risks))
        significant = tests.screen_features(residuals[None], np.setdiff1d(features, selected))[:1]
        if not len(significant):
            break
        selected = np.concatenate([selected, significant])
        risks = _predict_hazard_ratios(dataset, selected, seed)
    return risks


def _compute_baseline_hazard(dataset: EncodedDataset, risks: Floats) -> Floats:
    durations, events = dataset.target.durations, dataset.target.events
    assert durations is not None and events is not None
    return estimate_cumulative_hazard(durations, dataset.weights * events, dataset.weights * risks)


def _predict_hazard_ratios(dataset: EncodedDataset, features: Ints, seed: int) -> Floats:
    """Return each row's hazard ratio to the average row, from a ridge Cox model on `features`."""
    if not len(features):
        return np.ones(dataset.n_rows)
    rows = sample_row_indices(dataset.target, MAX_FIT_ROWS, seed)
    fold = make_fold(dataset.take_columns(features), rows, np.arange(dataset.n_rows), False, seed)
    linear_terms, source_features = encode_fold(fold, "scaled")
    linear_terms = linear_terms.clip(-MAX_Z_SCORE, MAX_Z_SCORE)
    numeric_terms = linear_terms[dataset.category_counts[features][source_features] == 0]
    design = np.concatenate([linear_terms, *(np.maximum(numeric_terms - knot, 0) for knot in KNOTS)])
    penalties = np.where(np.arange(len(design)) < len(linear_terms), LINEAR_PENALTY, HINGE_PENALTY)
    coefficients = _fit_cox(design[:, : len(rows)].astype(np.float64), penalties, dataset.take_rows(rows))
    margins = np.einsum("c,cr->r", coefficients, design[:, len(rows) :])
    return np.exp(np.clip(margins - margins.mean(), -30, 30))


def _fit_cox(design: Floats, penalties: Floats, dataset: EncodedDataset) -> Floats:
    """Maximize the penalized partial likelihood, with Breslow's approximation for ties."""
    # Only survival targets need scipy.optimize, which is slow to import.
    from scipy.optimize import minimize

    assert dataset.target.durations is not None
    time_indices = np.unique(dataset.target.durations, return_inverse=True)[1]
    events = dataset.weights * dataset.target.strata
    event_counts = np.bincount(time_indices, events)

    def compute_loss_and_gradient(coefficients: Floats) -> tuple[float, Floats]:
        margins = np.einsum("c,cr->r", coefficients, design)
        margins = np.maximum(margins - margins.max(), -300)
        risks = dataset.weights * np.exp(margins)
        at_risk = np.bincount(time_indices, risks)[::-1].cumsum()[::-1]
        residuals = events - risks * (event_counts / at_risk).cumsum()[time_indices]
        loss = (
            (event_counts * np.log(at_risk)).sum()
            - (events * margins).sum()
            + penalties @ coefficients**2 / 2
        )
        return loss, penalties * coefficients - np.einsum("cr,r->c", design, residuals)

    return minimize(compute_loss_and_gradient, np.zeros(len(design)), jac=True, method="L-BFGS-B", tol=1e-7).x
