"""The one-standard-error rule, on size curves with known fold scores."""

from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.model_selection import KFold

from featsel_core.metrics.registry import METRICS
from featsel_core.recommendation.size_rule import SizeCurve
from featsel_core.validation.records import Estimate, SizeCurvePoint

SPLITS = list(KFold(5).split(np.arange(100)))


def make_curve(fold_scores, supported_count=99, dummy_score=0.0):
    points = [
        SizeCurvePoint(
            size,
            Estimate(np.mean(scores), 0, 0, 1),
            np.mean(scores),
            fold_scores=tuple(scores),
            fold_explained=tuple(scores),
            is_supported=size <= supported_count,
        )
        for size, scores in enumerate(fold_scores, 1)
    ]
    return SizeCurve(points, SimpleNamespace(metric=METRICS["r2"], dummy_score=dummy_score), [SPLITS])


@pytest.mark.parametrize(
    ("means", "options", "expected"),
    [
        ((0.3, 0.5, 0.598, 0.6, 0.6), {}, 2),
        ((0.3, 0.5, 0.7, 0.6, 0.4), {}, 2),
        ((0.3, 0.5, 0.5, 0.6), {"supported_count": 3}, 1),
        ((-0.01, -0.02, -0.005), {}, None),
        ((-0.3, -0.1), {"dummy_score": -0.5}, None),
    ],
    ids=["plateau", "peak", "unsupported best", "below the dummy", "negative R² above the dummy"],
)
def test_rule_selects_leftmost_point_at_threshold(means, options, expected):
    assert (
        make_curve(np.repeat(means, 5).reshape(-1, 5), **options).apply_rule().recommended_index == expected
    )


def test_margin_is_corrected_standard_error_of_paired_differences():
    differences = np.array([0.03, -0.01, 0.02, 0.0, 0.01])
    best = np.array([0.5, 0.9, 0.6, 0.8, 0.7])
    rule = make_curve([best - differences, best]).apply_rule()
    expected = np.sqrt((1 / 5 + 1 / 4) * differences.var(ddof=1))
    assert rule.threshold == pytest.approx(0.7 - expected) and rule.recommended_index == 0


def test_procedure_score_is_unbiased_where_chosen_point_is_not():
    rng, naive, procedure = np.random.default_rng(0), [], []
    for _ in range(200):
        curve = make_curve(rng.normal(0.5, 0.1, (10, 5)))
        rule = curve.apply_rule()
        naive.append(rule.scores[rule.recommended_index])
        procedure.append(curve.estimate_procedure_score(rule).score)
    assert np.mean(naive) > 0.55 and np.mean(procedure) == pytest.approx(0.5, abs=0.012)
