"""Detect a row order along which the features and the target drift, so that their relation is spurious.

Sorting also correlates neighboring rows. But a real relation holds between the differences of neighboring
rows, and predicts a block of rows that is held out. One between independent random walks does neither.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from featsel_core.arrays import Bools, Floats, Ints
from featsel_core.dataset.dependence.neighbors import (
    GRID_SIZE,
    MIN_Z_SCORE,
    sample_probe_rows,
    score_neighbors,
    select_compared_features,
)
from featsel_core.dataset.encoded import MAX_ONE_HOT_CATEGORIES, EncodedDataset

MIN_SERIES_LENGTH, MAX_ROWS, MAX_SERIES, MAX_REGRESSORS = 30, 10_000, 200, 20
MIN_AUTOCORRELATION = 0.3
# A column is a sort key if fewer than this fraction of the steps go against its prevailing direction.
MIN_REVERSAL_FRACTION = 0.15
# A class label rarely changes between adjacent rows, so it is also differenced at this lag.
CLASS_LAG = 4
# Drift matters if holding out one of BLOCK_COUNT time blocks multiplies the neighbors' error by this.
BLOCK_COUNT, MIN_ERROR_RATIO = 5, 1.25


def find_drifting_series(dataset: EncodedDataset, times: Floats | None = None) -> Ints | None:
    """Return each row's series code if the rows drift along `times`, by default the file order, or None."""
    if dataset.n_rows < MIN_SERIES_LENGTH or (times is not None and not _is_time_axis(times)):
        return None
    order = np.arange(dataset.n_rows) if times is None else np.argsort(times, kind="stable")
    for series in _propose_series(dataset, order, times):
        rows = order[np.argsort(series[order], kind="stable")][:MAX_ROWS]
        if _has_spurious_relation(dataset.take_rows(rows), series[rows]):
            return series
    return None


def is_target_autocorrelated(dataset: EncodedDataset, times: Floats) -> bool:
    """Test whether rows at adjacent `times` share more of the target than a smooth trend explains."""
    if not _is_time_axis(times):
        return False
    shuffled = np.random.default_rng(0).permutation(dataset.n_rows)[:MAX_ROWS]
    target = standardize_ranks(dataset.target.values[None, shuffled[np.argsort(times[shuffled])]])
    trend = np.polynomial.legendre.legvander(np.linspace(-1, 1, len(shuffled)), BLOCK_COUNT).T
    return bool(is_autocorrelated(_residualize(target, trend))[0])


def is_autocorrelated_across_groups(dataset: EncodedDataset, groups: Ints) -> bool:
    """Test whether adjacent rows are also correlated across group boundaries.

    If they are not, the row order merely lists one group after another.
    """
    features = standardize_ranks(dataset.get_columns(select_compared_features(dataset)))
    steps = np.diff(features[is_autocorrelated(features)], axis=1) ** 2
    if not steps.size:
        return True
    # The expected squared difference of independent standardized values is 2.
    return bool(
        steps[:, np.diff(groups) != 0].mean() - steps.mean() < MIN_AUTOCORRELATION * (2 - steps.mean())
    )


def _is_time_axis(times: Floats) -> bool:
    return not np.isnan(times).any() and len(np.unique(times)) >= MIN_SERIES_LENGTH


def _propose_series(dataset: EncodedDataset, order: Ints, times: Floats | None) -> Iterator[Ints]:
    """Yield the plausible assignments of rows to series, from the smoothest target to the roughest.

    The series are the groups, the values of a column, rows at a fixed lag, or one series of all rows.
    """
    max_count = min(MAX_SERIES, dataset.n_rows // MIN_SERIES_LENGTH)
    if dataset.has_explicit_groups and dataset.groups is not None:
        if dataset.groups.max() < max_count:
            yield dataset.groups
        return
    single = np.zeros(dataset.n_rows, np.intp)
    if times is not None and len(np.unique(times)) == len(times):
        yield single
        return
    head = order[:MAX_ROWS]
    target = standardize_ranks(dataset.target.values[None, head])[0]

    def measure_roughness(series: Ints) -> float:
        return float(np.mean(np.diff(target[np.argsort(series[head], kind="stable")]) ** 2))

    lags = range(1, max_count + 1)
    period = min(lags, key=lambda lag: np.mean((target[lag:] - target[:-lag]) ** 2))
    columns = select_compared_features(dataset)
    # A date can repeat once for each series, so then a numeric code can name the series too.
    if times is None:
        columns = columns[dataset.category_counts[columns] > 0]
    head_counts = [len(pd.unique(values)) for values in dataset.take_rows(head).get_columns(columns)]
    columns = columns[np.less_equal(head_counts, max_count)]
    codes = (pd.factorize(values, use_na_sentinel=False)[0] for values in dataset.get_columns(columns))
    candidates = [series for series in codes if 0 < series.max() < max_count] + [np.argsort(order) % period]
    best = min(candidates, key=measure_roughness)
    # Any grouping by a predictor smooths the target a little, and so does a seasonal lag.
    if measure_roughness(best) < measure_roughness(single) / 2:
        yield best
    yield single


def _has_spurious_relation(dataset: EncodedDataset, series: Ints) -> bool:
    """Test `dataset`, whose rows are sorted by `series` and then by time."""
    target = standardize_ranks(dataset.target.values[None])
    rises, falls = _count_steps(target)
    is_sorted_by_class = rises + falls < len(dataset.target.classes)
    if is_sorted_by_class or min(rises, falls) <= MIN_REVERSAL_FRACTION * (rises + falls):
        return False
    # A target that only differs between series does not drift, and its groups must stay in one fold.
    if not is_autocorrelated(center_within(target[0], series)[None])[0]:
        return False
    columns = select_compared_features(dataset)
    values, category_counts = dataset.get_columns(columns), dataset.category_counts[columns]
    features = standardize_ranks(values[category_counts == 0])
    is_sort_key = np.minimum(*_count_steps(features)) < MIN_REVERSAL_FRACTION * dataset.n_rows
    categories = values[(category_counts > 0) & (category_counts <= MAX_ONE_HOT_CATEGORIES)]
    controls = _build_controls(features[is_sort_key], categories)
    features = features[~is_sort_key]
    # Without the target's effect, the features of a file that is sorted by the target do not drift.
    target_terms = dataset.target.outputs if dataset.target.is_classification else np.r_[target, target**2]
    is_drifting = is_autocorrelated(_residualize(features, np.r_[controls, target_terms]))
    count = min(MAX_REGRESSORS, dataset.n_rows // BLOCK_COUNT)
    regressors = features[np.argsort(~is_drifting, kind="stable")[:count]]
    residuals = _residualize(np.r_[target, regressors], controls)
    if not is_drifting.any() or not is_autocorrelated(residuals[:1])[0]:
        return False
    lags = (1, CLASS_LAG) if dataset.target.is_classification else (1,)
    is_refuted = any(_fails_in_differences(residuals, series, lag) for lag in lags)
    return is_refuted and _fails_on_held_out_blocks(dataset, features[is_drifting][:count])


def _fails_in_differences(values: Floats, series: Ints, lag: int) -> bool:
    """Test whether the regression of `values[0]` on `values[1:]` has other slopes in their differences.

    If the slopes are the same, the differences of the residuals are uncorrelated with the regressors'.
    """
    levels = np.r_[_residualize(values[:1], values[1:]), values[1:]]
    differences = (levels[:, lag:] - levels[:, :-lag])[:, series[lag:] == series[:-lag]]
    steps, regressor_steps = differences[:1], differences[1:]
    unexplained = np.square(_residualize(steps, regressor_steps)).sum()
    explained, count = np.square(steps).sum() - unexplained, len(regressor_steps)
    return bool(explained * (steps.size - count) > unexplained * (count + MIN_Z_SCORE * np.sqrt(2 * count)))


def _fails_on_held_out_blocks(dataset: EncodedDataset, features: Floats) -> bool:
    """Test whether nearest neighbors predict the target worse once each row's time block is held out."""
    points, rows = np.rint(features.T * GRID_SIZE / BLOCK_COUNT), sample_probe_rows(dataset.n_rows)
    blocks = np.arange(dataset.n_rows) * BLOCK_COUNT // dataset.n_rows
    random_score = score_neighbors(points, dataset.target, rows)
    held_out_score = score_neighbors(points, dataset.target, rows, blocks)
    return random_score > 0 and 1 - held_out_score > MIN_ERROR_RATIO * (1 - random_score)


def _build_controls(sort_keys: Floats, categories: Floats) -> Floats:
    """Return an intercept, and the terms by which sort keys and categories explain adjacent rows."""
    n_rows = sort_keys.shape[1]
    terms = [np.ones((1, n_rows)), sort_keys, sort_keys**2]
    terms += [codes == np.unique(codes)[1:, None] for codes in categories]
    return np.concatenate(terms)[: min(MAX_SERIES, n_rows // BLOCK_COUNT)]


def _count_steps(values: Floats) -> tuple[Ints, Ints]:
    """Return the number of rises and of falls in each row of `values`."""
    steps = np.diff(values, axis=1)
    return (steps > 0).sum(axis=1), (steps < 0).sum(axis=1)


def standardize_ranks(values: Floats) -> Floats:
    """Return the standardized ranks of each row of `values`. Missing values rank last."""
    ranks = pd.DataFrame(values.T).rank(na_option="bottom").to_numpy(np.float64).T
    return (ranks - ranks.mean(axis=1, keepdims=True)) / ranks.std(axis=1, keepdims=True).clip(min=1e-9)


def center_within(values: Floats, codes: Ints) -> Floats:
    return values - pd.Series(values).groupby(codes).transform("mean").to_numpy()


def _residualize(values: Floats, regressors: Floats) -> Floats:
    """Return the least-squares residuals of each row of `values`."""
    gram = regressors @ regressors.T + 1e-6 * np.eye(len(regressors))
    return values - np.linalg.solve(gram, regressors @ values.T).T @ regressors


def is_autocorrelated(values: Floats) -> Bools:
    """Test the lag-1 autocorrelation of each centered row of `values` for size and significance."""
    products = values[:, 1:] * values[:, :-1]
    # An empirical standard error, because the few occurrences of a rare value can be adjacent at random.
    standard_errors = np.sqrt(np.square(products).sum(axis=1))
    min_sums = np.maximum(MIN_Z_SCORE * standard_errors, MIN_AUTOCORRELATION * np.square(values).sum(axis=1))
    return products.sum(axis=1) > min_sums + 1e-6
