"""Baselines for time-ordered rows that repeat an earlier actual value of the same series."""

import numpy as np
import pandas as pd

from featsel_core.arrays import Floats, Ints
from featsel_core.dataset import EncodedDataset
from featsel_core.metrics.registry import Metric
from featsel_core.models.scorer import score_with_metric
from featsel_core.validation.records import NaiveScores

DAY_SECONDS = 86_400
CALENDAR_SEASONS = {"1 day": DAY_SECONDS, "1 week": 7 * DAY_SECONDS, "1 year": 365.25 * DAY_SECONDS}
# The usual season lengths, for times that are not Unix seconds.
STEP_SEASONS = (4, 7, 12, 24, 52)


def score_naive_forecasts(
    dataset: EncodedDataset, test_rows_by_fold: list[Ints], metric: Metric
) -> NaiveScores | None:
    """Return the mean scores over forward folds, or None if `metric` cannot score a repeated value.

    The season is the one with the least squared error before the first test row.
    """
    times, target = dataset.times, dataset.target
    if times is None or target.is_survival or metric.key == "log_loss":
        return None
    # Series that were inferred at distinct times are phases of one seasonal series.
    inferred_series = None if pd.Index(times).is_unique else dataset.series
    series = dataset.groups if dataset.has_explicit_groups else inferred_series
    rows = pd.DataFrame({"time": times, "series": 0 if series is None else series})
    history = pd.DataFrame(target.outputs.T).groupby([rows["time"], rows["series"]]).mean()
    is_training = times < min(times[test_rows].min() for test_rows in test_rows_by_fold)
    training_mean = target.outputs[:, is_training].mean(axis=1, keepdims=True)
    last_values = _look_up_earlier_values(history, rows, 0, training_mean)

    def score_forecast(forecast: Floats) -> float:
        scores = [
            score_with_metric(
                metric, forecast[None][..., test], target.take_rows(test), dataset.weights[test]
            )
            for test in test_rows_by_fold
        ]
        return float(np.mean(scores))

    forecasts = {
        season: _look_up_earlier_values(history, rows, lag, last_values)
        for season, lag in _list_seasonal_lags(times).items()
    }
    errors = {
        season: np.square(forecast - target.outputs)[:, is_training].sum()
        for season, forecast in forecasts.items()
    }
    season = min(errors, key=errors.__getitem__, default="")
    seasonal_score = score_forecast(forecasts[season]) if season else None
    return NaiveScores(score_forecast(last_values), seasonal_score, season, rows["series"].nunique() > 1)


def _list_seasonal_lags(times: Floats) -> dict[str, float]:
    """Return the seasons that fit twice in `times`, each less half a step to allow for uneven steps."""
    step, span = float(np.median(np.diff(np.unique(times)))), np.ptp(times)
    step_seasons = {f"{count} steps": count * step for count in STEP_SEASONS}
    seasons = CALENDAR_SEASONS if span >= 2 * DAY_SECONDS else step_seasons
    return {name: length - step / 2 for name, length in seasons.items() if 1.5 * step < length <= span / 2}


def _look_up_earlier_values(history: pd.DataFrame, rows: pd.DataFrame, lag: float, default: Floats) -> Floats:
    """Return the latest outputs in each row's series from more than `lag` earlier, or else `default`."""
    queries = rows.assign(time=rows["time"] - lag).sort_values("time")
    matches = pd.merge_asof(queries, history.reset_index(), on="time", by="series", allow_exact_matches=False)
    values = matches[history.columns].set_axis(queries.index).sort_index().to_numpy().T
    return np.where(np.isnan(values), default, values)
