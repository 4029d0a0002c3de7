"""The last-value and seasonal-naive baselines, against shifted columns."""

import numpy as np
import pandas as pd
import pytest

from featsel_core.dataset.building import build_dataset
from featsel_core.metrics.registry import METRICS
from featsel_core.validation.naive_forecasts import score_naive_forecasts


@pytest.mark.parametrize("series_count", [1, 3])
@pytest.mark.parametrize(
    ("times", "lag", "season"),
    [
        (pd.date_range("2020-01-01", periods=96, freq="h"), 24, "1 day"),
        (pd.date_range("2020-01-01", periods=96, freq="D"), 7, "1 week"),
        (pd.date_range("2020-01-01", periods=96, freq="B"), 5, "1 week"),
        (pd.date_range("2020-01-01", periods=96, freq="MS"), 12, "1 year"),
        (np.arange(96), 7, "7 steps"),
    ],
)
def test_scores_match_shifted_values_within_each_series(times, lag, season, series_count):
    rng = np.random.default_rng(0)
    step, series = np.divmod(np.arange(96 * series_count), series_count)
    y = pd.Series(rng.normal(0, 9, (lag, series_count))[step % lag, series] + rng.normal(size=len(step)))
    order = rng.permutation(len(y))
    dataset = build_dataset(
        rng.normal(size=(len(y), 2)),
        y.to_numpy()[order],
        times=times[step[order]],
        groups=series[order] if series_count > 1 else None,
    )
    scores = score_naive_forecasts(dataset, [np.flatnonzero(step[order] >= 72)], METRICS["mae"])
    expected = [(y - y.groupby(series).shift(count))[step >= 72].abs().mean() for count in (1, lag)]
    assert [scores.last_value, scores.seasonal] == pytest.approx(expected)
    assert (scores.season, scores.is_panel) == (season, series_count > 1)
