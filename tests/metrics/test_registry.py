"""Each metric's declared traits match how it scores predictions."""

import numpy as np
import pytest

from featsel_core.dataset.survival import convert_structured_target
from featsel_core.dataset.target import build_target
from featsel_core.metrics.registry import METRICS, Response, ThresholdRule, list_metrics
from featsel_core.metrics.scoring import score_predictions

N_ROWS = 20_000
rng = np.random.default_rng(0)
PROBABILITIES = rng.beta(1, 3, N_ROWS)
OUTCOMES = rng.random(N_ROWS) < PROBABILITIES
SURVIVAL = np.rec.fromarrays([rng.random(N_ROWS) < 0.8, rng.exponential(1 / PROBABILITIES)])
TARGETS = {
    "classification": build_target(OUTCOMES),
    "regression": build_target(PROBABILITIES + 0.1 * rng.normal(size=N_ROWS)),
    "survival": build_target(convert_structured_target(SURVIVAL)),
}


def parametrize_metrics(metrics):
    return pytest.mark.parametrize("metric", metrics, ids=lambda metric: metric.key)


def compute_score(metric, predictions, target=None):
    target = target or TARGETS[metric.task]
    return score_predictions(metric.key, np.atleast_2d(predictions)[None], target, target.weights)[0]


@parametrize_metrics(METRICS.values())
def test_sign_and_bounds_match_scores(metric):
    target = TARGETS[metric.task]
    # For concordance, any risk that decreases with the duration is perfect.
    perfect = -target.durations if metric.key == "concordance" else target.values
    best, worst = compute_score(metric, perfect), compute_score(metric, 1 - perfect)
    low, high = metric.bounds
    assert best == pytest.approx(high if metric.higher_is_better else low, abs=1e-9)
    assert metric.sign * best > metric.sign * worst
    assert low - 1e-9 <= worst <= high


@parametrize_metrics(METRICS.values())
def test_response_matches_invariance_to_monotone_transforms(metric):
    baseline = compute_score(metric, PROBABILITIES)
    same_labels = compute_score(metric, np.where(PROBABILITIES > 0.5, 0.9, 0.1))
    same_ranks = compute_score(metric, PROBABILITIES**2)
    assert np.isclose(same_labels, baseline) == metric.uses_labels
    assert np.isclose(same_ranks, baseline) == (metric.response is Response.RANKS)


@parametrize_metrics(METRICS.values())
def test_explained_variation_is_zero_for_mean_prediction(metric):
    target = TARGETS[metric.task]
    mean = np.full(N_ROWS, np.average(target.values, weights=target.weights))
    is_zero = np.isclose(compute_score(metric, mean), 0) and not metric.uses_labels
    assert is_zero == metric.is_explained_variation


@parametrize_metrics([metric for metric in METRICS.values() if metric.threshold_rule != ThresholdRule.TUNED])
def test_fixed_threshold_is_optimal_for_calibrated_probabilities(metric):
    thresholds = [0.1, OUTCOMES.mean(), 0.5, 0.7]
    best = max(thresholds, key=lambda threshold: compute_score(metric, 1.0 * (threshold < PROBABILITIES)))
    assert best == (0.5 if metric.threshold_rule is ThresholdRule.HALF else OUTCOMES.mean())


@parametrize_metrics([metric for metric in METRICS.values() if metric.uses_labels])
def test_rewards_random_labels_matches_macro_average(metric):
    target = build_target(np.arange(N_ROWS) % 4)
    constant, random = np.zeros(N_ROWS, int), np.random.default_rng(1).integers(4, size=N_ROWS)
    gain = compute_score(metric, np.eye(4)[:, random], target) - compute_score(
        metric, np.eye(4)[:, constant], target
    )
    assert (gain > 0.05) == metric.rewards_random_labels


@parametrize_metrics([metric for metric in list_metrics("classification") if metric.is_row_average])
def test_row_average_penalizes_errors_in_both_classes_equally(metric):
    false_negative, false_positive = OUTCOMES * 1.0, OUTCOMES * 1.0
    false_negative[OUTCOMES.argmax()], false_positive[OUTCOMES.argmin()] = 0, 1
    assert compute_score(metric, false_negative) == pytest.approx(
        compute_score(metric, false_positive), abs=1e-12
    )
