"""Detect dependent samples, so that a model cannot score well by memorizing a related training row."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from featsel_core.arrays import Floats, Ints
from featsel_core.dataset.dependence.clusters import detect_clusters
from featsel_core.dataset.dependence.duplicates import find_duplicates
from featsel_core.dataset.dependence.neighbors import (
    build_rank_embedding,
    find_nearest_neighbors,
    sample_probe_rows,
    select_compared_features,
)
from featsel_core.dataset.dependence.serial_correlation import (
    find_drifting_series,
    is_autocorrelated_across_groups,
    is_target_autocorrelated,
)
from featsel_core.dataset.dependence.synthetic_samples import find_synthetic_rows
from featsel_core.dataset.dependence_report import DependenceKind, DependenceReport
from featsel_core.dataset.encoded import EncodedDataset

RelatedRows = Literal["auto"] | None
# Below these sizes only serial correlation and duplicates are detected.
MIN_COMPARED_ROWS, MIN_COMPARED_FEATURES = 40, 3
# A larger table is searched whole for clusters and synthetic rows only if this many of its rows show some.
MAX_SCREENED_ROWS = 25_000


def detect_dependence(dataset: EncodedDataset, date_columns: Sequence[int] = ()) -> DependenceReport:
    """Return a report of the dependent rows of `dataset`, which is not changed.

    Groups or times from the user define the dependence, so no clusters or file order are added to them.
    """
    duplicates = _detect_duplicates(dataset)
    if dataset.times is not None:
        return replace(_detect_time_order(dataset, dataset.times, duplicates) or duplicates, times=None)
    grouped = duplicates if dataset.has_explicit_groups else _detect_neighbor_dependence(dataset, duplicates)
    if grouped.synthetic_rows is not None:
        return grouped
    for column in date_columns:
        report = _detect_time_order(dataset, dataset.get_columns(np.array([column]))[0], duplicates)
        if report and (report.series is not None or not dataset.has_explicit_groups):
            return _choose_order_or_groups(
                dataset, replace(report, time_column=dataset.names[column]), grouped
            )
    if dataset.has_explicit_groups or (series := find_drifting_series(dataset)) is None:
        return grouped
    times = pd.Series(series).groupby(series).cumcount().to_numpy(np.float64)
    report = replace(duplicates, kind=DependenceKind.SERIAL_CORRELATION, times=times, series=series)
    return _choose_order_or_groups(dataset, report, grouped)


def apply_dependence(dataset: EncodedDataset, report: DependenceReport) -> EncodedDataset:
    """Return `dataset` with the groups, times and series of `report`, and without its synthetic rows."""
    dataset = replace(
        dataset,
        groups=dataset.groups if report.groups is None else report.groups,
        times=dataset.times if report.times is None else report.times,
        series=report.series,
        dependence_report=report,
    )
    if report.synthetic_rows is None:
        return dataset
    kept = dataset.take_rows(np.delete(np.arange(dataset.n_rows), report.synthetic_rows))
    groups = None if kept.groups is None else pd.factorize(kept.groups)[0]
    return replace(kept, groups=groups, weights=kept.weights / kept.weights.mean())


def select_group_representatives(dataset: EncodedDataset) -> Ints:
    """Return the index of the first row of each group."""
    if dataset.groups is None:
        return np.arange(dataset.n_rows)
    return np.sort(np.unique(dataset.groups, return_index=True)[1])


def _detect_duplicates(dataset: EncodedDataset) -> DependenceReport:
    if (groups := find_duplicates(dataset)) is None:
        return DependenceReport()
    if dataset.groups is not None:
        groups = _merge_groups(dataset.groups, groups)
        if groups.max() == dataset.groups.max():
            return DependenceReport()
    return DependenceReport(DependenceKind.DUPLICATES, groups=groups)


def _detect_time_order(
    dataset: EncodedDataset, times: Floats, duplicates: DependenceReport
) -> DependenceReport | None:
    """Report `times` if the features drift along it, or if the time alone lets a model recall the target."""
    series = find_drifting_series(dataset, times)
    if series is None and not is_target_autocorrelated(dataset, times):
        return None
    return replace(duplicates, kind=DependenceKind.SERIAL_CORRELATION, times=times, series=series)


def _choose_order_or_groups(
    dataset: EncodedDataset, ordered: DependenceReport, grouped: DependenceReport
) -> DependenceReport:
    """Return `grouped` if the order only lists one group after another, and otherwise `ordered`."""
    is_panel = ordered.series is not None and ordered.series.any()
    if grouped.groups is None or ordered.times is None or dataset.has_explicit_groups or is_panel:
        return ordered
    order = np.argsort(ordered.times, kind="stable")
    is_drifting = is_autocorrelated_across_groups(dataset.take_rows(order), grouped.groups[order])
    return ordered if is_drifting else grouped


def _detect_neighbor_dependence(dataset: EncodedDataset, duplicates: DependenceReport) -> DependenceReport:
    """Add synthetic rows or clusters to `duplicates`. Each group of duplicates counts as one row."""
    distinct = dataset.take_rows(select_group_representatives(replace(dataset, groups=duplicates.groups)))
    if (
        distinct.n_rows < MIN_COMPARED_ROWS
        or dataset.n_features < MIN_COMPARED_FEATURES
        or np.ptp(distinct.target.values) == 0
    ):
        return duplicates
    if distinct.n_rows > MAX_SCREENED_ROWS:
        screened = _detect_neighbor_dependence(_take_slab(distinct), DependenceReport())
        if screened.groups is None and screened.synthetic_rows is None:
            return duplicates
    distinct_indices = np.arange(dataset.n_rows) if duplicates.groups is None else duplicates.groups
    points = build_rank_embedding(distinct)
    probe_neighbors = find_nearest_neighbors(points, sample_probe_rows(distinct.n_rows))
    if (is_synthetic := find_synthetic_rows(distinct, points, probe_neighbors)[distinct_indices]).any():
        return replace(duplicates, synthetic_rows=np.flatnonzero(is_synthetic))
    report = detect_clusters(points, distinct.target, probe_neighbors)
    if report is None or report.groups is None:
        return duplicates
    return replace(report, groups=report.groups[distinct_indices])


def _take_slab(dataset: EncodedDataset) -> EncodedDataset:
    """Return the MAX_SCREENED_ROWS rows around the median of the feature with the most distinct values.

    A random sample would separate the members of small clusters, but a slab keeps close neighbors together.
    """
    columns = select_compared_features(dataset)
    probe_values = dataset.take_rows(sample_probe_rows(dataset.n_rows)).get_columns(columns)
    column = columns[[np.argmax([len(np.unique(values)) for values in probe_values])]]
    start = (dataset.n_rows - MAX_SCREENED_ROWS) // 2
    order = np.argsort(dataset.get_columns(column)[0], kind="stable")
    return replace(dataset.take_rows(np.sort(order[start : start + MAX_SCREENED_ROWS])), groups=None)


def _merge_groups(groups: Ints, other_groups: Ints) -> Ints:
    """Return the connected components of rows that have the same code in either grouping."""
    n_rows = len(groups)
    links = sparse.coo_array(
        (np.ones(n_rows), (groups, n_rows + other_groups)), shape=(2 * n_rows, 2 * n_rows)
    )
    return pd.factorize(connected_components(links, directed=False)[1][groups])[0]
