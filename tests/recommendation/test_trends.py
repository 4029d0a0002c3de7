import re
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from featsel_core.dataset.building import build_dataset
from featsel_core.recommendation.feature_messages import describe_trend
from featsel_core.recommendation.records import FeatureReport
from featsel_core.recommendation.trends import compute_trends

SEEDS = range(10)


def compute_trend(values, target):
    frame = pd.DataFrame({"x": values})
    return compute_trends(build_dataset(frame, target), frame)["x"]


def build_sentence(trend):
    return describe_trend(
        FeatureReport("x", True, trend=trend), SimpleNamespace(task="regression", target="y")
    )


@pytest.mark.parametrize("level_count", [10, 40])
def test_rare_extreme_levels_are_named(level_count):
    rng = np.random.default_rng(0)
    codes = np.repeat(np.arange(level_count), [12, 12] + [40] * (level_count - 2))
    target = rng.normal(size=len(codes)) + 4 * (codes == 0) - 4 * (codes == 1)
    trend = compute_trend([f"level {code}" for code in codes], target)
    assert (trend.bin_labels[0], trend.bin_labels[-1], trend.is_flat) == ("level 0", "level 1", False)
    assert len(trend.bin_labels) <= 8 and sum(trend.row_counts) == len(codes)
    assert np.average(trend.averages, weights=trend.row_counts) == pytest.approx(target.mean())


@pytest.mark.parametrize("vertex", [0.3, 0.7])
def test_off_center_parabola_has_a_turning_point(vertex):
    for rng in map(np.random.default_rng, SEEDS):
        values = rng.random(600)
        trend = compute_trend(values, (values - vertex) ** 2 + rng.normal(0, 0.05, 600))
        assert trend.direction == "mixed" and "lowest" in build_sentence(trend)


@pytest.mark.parametrize("zero_fraction", [0.03, 0.3, 0.8])
def test_jump_at_zero_is_not_monotonic(zero_fraction):
    rng = np.random.default_rng(0)
    counts = rng.integers(1, 30, 900) * (rng.random(900) > zero_fraction)
    trend = compute_trend(counts, np.where(counts > 0, 10 - counts / 4, 0) + rng.normal(size=900))
    assert (trend.direction, trend.bin_labels[0]) == ("mixed", "0") and "highest" in build_sentence(trend)


@pytest.mark.parametrize("transform", [np.positive, np.exp, np.floor, lambda values: np.maximum(values, 0)])
@pytest.mark.parametrize("noise", [0, 1])
def test_monotonic_effects_keep_their_direction(transform, noise):
    for rng in map(np.random.default_rng, SEEDS):
        values = rng.normal(size=400)
        assert compute_trend(values, rng.normal(0, noise, 400) - 1.1 * transform(values)).direction == "down"


def test_noise_is_flat():
    rng = np.random.default_rng(0)
    columns = [rng.normal(size=300) for _ in range(50)] + [
        rng.choice(list("abcdefghijklmnop"), 300) for _ in range(50)
    ]
    assert sum(not compute_trend(values, rng.normal(size=300)).is_flat for values in columns) <= 4


@pytest.mark.parametrize(("offset", "scale"), [(100, 0.01), (1e6, 0.1), (0.003, 1e-7)])
def test_different_means_have_different_texts(offset, scale):
    values = np.linspace(0, 1, 200)
    sentence = build_sentence(compute_trend(values, offset + scale * values))
    start, end = (
        float(text.replace(",", "")) for text in re.search(r"from (\S+) to (\S+)", sentence).groups()
    )
    assert offset <= start < end <= offset + 1.01 * scale
