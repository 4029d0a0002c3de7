"""Describe the marginal association of each feature with the target. It does not imply causation."""

from dataclasses import replace
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtri

from featsel_core.arrays import Floats, Ints
from featsel_core.dataset import EncodedDataset
from featsel_core.dataset.splits import subsample_dataset
from featsel_core.recommendation.records import Direction, Trend

MAX_ROWS = 50_000
MAX_BINS, ROWS_PER_BIN = 8, 15
OTHER_LEVELS_LABEL = "all others"
# Rarer levels of a category are pooled before the test, because their means are far from normal.
MIN_LEVEL_ROWS = 5
SIGNIFICANCE_LEVEL = 0.01
# A pair is an interaction if it explains this many times as much as its two features do separately.
MIN_INTERACTION_RATIO, INTERACTION_BINS = 3, 4


class _BinStatistics(NamedTuple):
    """`chi_square` is Σ weight × (average − overall mean)² / variance, which is χ² under no association."""

    averages: Floats
    weights: Floats
    chi_square: float


def compute_trends(dataset: EncodedDataset, frame: pd.DataFrame) -> dict[str, Trend]:
    """Return the trend of each column of `frame`, which holds unencoded values for all table rows."""
    sample = subsample_dataset(dataset, MAX_ROWS, seed=0)
    frame, weights = frame.iloc[sample.rows], sample.weights / sample.weights.mean()
    outcomes = _build_outcomes(sample)
    trends = {name: _compute_trend(column, outcomes, weights) for name, column in frame.items()}
    coarse_bins = {name: _bin_column(column, INTERACTION_BINS)[0] for name, column in frame.items()}
    for first, second in _find_interactions(coarse_bins, list(outcomes.values()), weights):
        for name, partner in ((first, second), (second, first)):
            trends[name] = replace(trends[name], interacts_with=trends[name].interacts_with or partner)
    return (
        {name: _to_relative_risks(trend) for name, trend in trends.items()}
        if dataset.target.is_survival
        else trends
    )


def _to_relative_risks(trend: Trend) -> Trend:
    """Convert each average θ / (1 + θ) to θ, the ratio of observed to expected events."""
    return replace(trend, averages=tuple(average / max(1 - average, 1e-9) for average in trend.averages))


def _build_outcomes(dataset: EncodedDataset) -> dict[str | None, Floats]:
    target = dataset.target
    if not target.is_classification:
        return {None: target.values}
    class_indices = (
        np.argsort(-target.class_counts, kind="stable")[:10]
        if target.is_multiclass
        else [target.positive_index]
    )
    return {
        str(target.classes[label]): (target.values == label).astype(np.float64) for label in class_indices
    }


def _compute_bin_statistics(codes: Ints, outcome: Floats, weights: Floats) -> _BinStatistics:
    totals, overall_mean = np.bincount(codes, weights), np.average(outcome, weights=weights)
    averages = np.bincount(codes, weights * outcome) / np.where(totals > 0, totals, 1)
    variance = np.mean(np.square(weights * (outcome - overall_mean))) or 1.0
    return _BinStatistics(
        averages, totals / variance, float((totals * np.square(averages - overall_mean)).sum() / variance)
    )


def _compute_trend(column: pd.Series, outcomes: dict[str | None, Floats], weights: Floats) -> Trend:
    """Return the trend of `column`. For a multiclass target, use the most strongly associated class."""
    max_bins = int(np.clip(len(column) // ROWS_PER_BIN, 2, MAX_BINS))
    codes, names, is_ordered = _bin_column(column, max_bins, is_detailed=True)
    by_outcome = {
        label: _compute_bin_statistics(codes, outcome, weights) for label, outcome in outcomes.items()
    }
    target_class, statistics = max(by_outcome.items(), key=lambda item: item[1].chi_square)
    outcome, n_non_missing_bins = outcomes[target_class], len(names) - ("" in names)
    is_flat, direction = not _is_significant(statistics.chi_square, len(names) - 1), None
    if is_ordered:
        precisions = _compute_precisions(codes, outcome - statistics.averages[codes], weights)
        direction = _classify_direction(
            *(values[:n_non_missing_bins] for values in (statistics.averages, statistics.weights, precisions))
        )
        is_flat &= direction == Direction.MIXED
    elif n_non_missing_bins > max_bins:
        codes, names = _pool_typical_levels(codes, names, statistics, max_bins)
        statistics = _compute_bin_statistics(codes, outcome, weights)
    order = np.arange(len(names)) if is_ordered else np.argsort(-statistics.averages, kind="stable")
    averages, row_counts = statistics.averages[order].tolist(), np.bincount(codes)[order].tolist()
    return Trend(
        tuple(names[index] for index in order),
        tuple(averages),
        tuple(row_counts),
        target_class,
        direction,
        is_flat,
    )


def _is_significant(chi_square: float, degrees_of_freedom: int) -> bool:
    return degrees_of_freedom > 0 and bool(chi_square > chdtri(degrees_of_freedom, SIGNIFICANCE_LEVEL))


def _compute_precisions(codes: Ints, residuals: Floats, weights: Floats) -> Floats:
    """Return 1 / (standard error)² of each bin's mean, from the larger of its own and the pooled variance."""
    squares, counts = np.square(weights * residuals), np.bincount(codes)
    pooled_variance = squares.sum() / max(1, len(codes) - len(counts))
    variances = np.maximum(np.bincount(codes, squares), counts * pooled_variance)
    return np.maximum(np.square(np.bincount(codes, weights)), 1e-12) / np.maximum(variances, 1e-100)


def _pool_typical_levels(
    codes: Ints, names: list[str], statistics: _BinStatistics, max_bins: int
) -> tuple[Ints, list[str]]:
    """Keep the highest and lowest levels, then those most standard errors from the mean. Pool the others."""
    averages = statistics.averages
    priorities = statistics.weights * np.square(averages - np.average(averages, weights=statistics.weights))
    levels = np.flatnonzero([name not in ("", OTHER_LEVELS_LABEL) for name in names])
    priorities[levels[[averages[levels].argmax(), averages[levels].argmin()]]] = np.inf
    kept = levels[np.argsort(-priorities[levels], kind="stable")[: max(2, max_bins - 1)]].tolist()
    kept += [len(names) - 1] if names[-1] == "" else []
    bin_indices = np.full(len(names), len(kept))
    bin_indices[kept] = np.arange(len(kept))
    return bin_indices[codes], [*(names[index] for index in kept), OTHER_LEVELS_LABEL]


def fit_isotonic(values: Floats, weights: Floats) -> Floats:
    """Return the non-decreasing least-squares fit, without the slow import of scipy.optimize."""
    fitted = np.full(len(values), -np.inf)
    for start in range(len(values)):
        means = (weights * values)[start:].cumsum() / weights[start:].cumsum()
        fitted[start:] = np.maximum(fitted[start:], np.minimum.accumulate(means[::-1])[::-1])
    return fitted


def _classify_direction(averages: Floats, null_precisions: Floats, precisions: Floats) -> Direction:
    """Return UP or DOWN if `averages` differ significantly and an isotonic fit has no significant residual.

    `null_precisions` are their inverse variances under no association, and `precisions` those within bins.
    """
    if len(averages) < 2:
        return Direction.MIXED
    deviations = averages - np.average(averages, weights=null_precisions)
    positions = np.arange(len(averages), dtype=np.float64)
    positions -= np.average(positions, weights=null_precisions)
    covariance = (null_precisions * positions * deviations).sum()
    has_association = _is_significant(
        covariance**2 / (null_precisions * np.square(positions)).sum(), 1
    ) or _is_significant((null_precisions * np.square(deviations)).sum(), len(averages) - 1)
    # The cap keeps rounding errors from being significant where the outcome is constant within bins.
    precisions = np.minimum(precisions, 1e6 * null_precisions)
    increasing = np.sign(covariance) * deviations
    fitted = fit_isotonic(increasing, precisions)
    # Each pair of adjacent bins that the fit pools adds one degree of freedom to the residual.
    pooled_count = np.count_nonzero((np.diff(fitted) <= 0) & (np.diff(increasing) != 0))
    has_reversal = _is_significant((precisions * np.square(increasing - fitted)).sum(), int(pooled_count))
    if has_reversal or not has_association or covariance == 0:
        return Direction.MIXED
    return Direction.UP if covariance > 0 else Direction.DOWN


def _bin_column(column: pd.Series, max_bins: int, is_detailed: bool = False) -> tuple[Ints, list[str], bool]:
    """Return each row's bin index, the bin labels, and whether bins are ordered. Missing values are last.

    With `is_detailed`, a point mass at the minimum and each level of `MIN_LEVEL_ROWS` rows has its own bin.
    """
    is_ordered = column.dtype.kind in "iufMmb"
    codes, values = pd.factorize(column, sort=is_ordered)
    counts = np.bincount(codes[codes >= 0], minlength=len(values))
    if is_detailed and not is_ordered:
        max_bins = max(max_bins, 1 + int(np.count_nonzero(counts >= MIN_LEVEL_ROWS)))
    if len(values) <= max_bins:
        bin_indices, names = np.arange(len(values)), [_format_value(value) for value in values]
    elif is_ordered:
        has_point_mass = counts[0] >= MIN_LEVEL_ROWS and (values[0] == 0 or counts[0] > 3 * counts[1])
        start = int(is_detailed and has_point_mass)
        quantiles = (counts[start:].cumsum() - counts[start:] / 2) / counts[start:].sum()
        _, bin_starts, bin_indices = np.unique(
            np.append(np.full(start, -1), (quantiles * (max_bins - start)).astype(np.intp)),
            return_index=True,
            return_inverse=True,
        )
        bounds = zip(values[bin_starts], values[np.append(bin_starts[1:], len(values)) - 1], strict=True)
        names = [" to ".join(dict.fromkeys(map(_format_value, pair))) for pair in bounds]
    else:
        most_frequent = np.argsort(-counts, kind="stable")[: max_bins - 1]
        bin_indices = np.full(len(values), max_bins - 1)
        bin_indices[most_frequent] = np.arange(max_bins - 1)
        names = [*map(_format_value, values[most_frequent]), OTHER_LEVELS_LABEL]
    labels = [*names, ""] if (codes < 0).any() else names
    return np.append(bin_indices, len(names))[codes], labels, is_ordered


def _format_value(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, pd.Timestamp):
        return value.isoformat(" ", "minutes").removesuffix(" 00:00")
    if isinstance(value, float | np.floating):
        return f"{value:,.0f}" if 10_000 <= abs(float(value)) < 1e15 else f"{value:.4g}"
    return str(value)


def _find_interactions(
    codes: dict[str, Ints], outcomes: list[Floats], weights: Floats
) -> list[tuple[str, str]]:
    """Return the pairs with a joint effect much larger than their marginal effects, strongest first."""

    def compute_excess_chi_square(bin_codes: Ints, outcome: Floats) -> float:
        statistics = _compute_bin_statistics(bin_codes, outcome, weights)
        return max(0.0, statistics.chi_square - np.count_nonzero(statistics.weights) + 1)

    strengths, critical_value = {}, chdtri((INTERACTION_BINS + 1) ** 2, 0.001 / max(1, len(codes) ** 2))
    for outcome in outcomes[:3]:
        marginal = {name: compute_excess_chi_square(bin_codes, outcome) for name, bin_codes in codes.items()}
        weak_features = [
            name for name, chi_square in marginal.items() if MIN_INTERACTION_RATIO * chi_square < len(outcome)
        ]
        for first, second in combinations(weak_features, 2):
            joint = compute_excess_chi_square(codes[first] * (INTERACTION_BINS + 1) + codes[second], outcome)
            if joint > max(critical_value, MIN_INTERACTION_RATIO * (marginal[first] + marginal[second])):
                strengths[first, second] = joint
    return sorted(strengths, key=strengths.__getitem__, reverse=True)
