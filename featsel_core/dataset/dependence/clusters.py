"""Detect clusters of similar rows with a common target, such as repeated measures of a subject."""

import numpy as np
import pandas as pd

from featsel_core.arrays import Floats, Ints
from featsel_core.dataset.dependence.neighbors import (
    GRID_SIZE,
    MIN_SCORE_LOSS,
    MIN_Z_SCORE,
    Neighbors,
    compute_target_agreement,
    find_nearest_neighbors,
    sample_probe_rows,
    score_neighbors,
)
from featsel_core.dataset.dependence_report import DependenceKind, DependenceReport
from featsel_core.dataset.encoded import MAX_BLOCK_CELLS
from featsel_core.dataset.target import Target

# Fewer clusters than this are subpopulations, which new data will contain too.
MIN_CLUSTERS, MIN_CLUSTERS_PER_CLASS = 10, 4
# With fewer clusters than this, the data cannot tell subjects from subpopulations.
MIN_CERTAIN_CLUSTERS = 25
# Ward's tree needs a quadratic neighbor search, so it is built on a sample of this many rows.
MAX_TREE_ROWS = 6_000
# The scores that decide have a standard error of about 0.02 on this many rows, and 0.06 on the probe rows.
SCORED_ROW_COUNT = 2_000
# The mean distance gap at some neighbor rank must be this many times the gap expected without clusters.
MIN_GAP_RATIO = 1.7
# Clusters of mixed sizes show instead as a fraction of rows with one gap this many times the median.
OUTLIER_GAP_RATIO, MIN_OUTLIER_GAP_FRACTION = 30, 0.15
# Overlapping clusters have no gap, but target agreement decays quickly beyond the nearest neighbor.
MAX_FAR_AGREEMENT_RATIO = 0.2
# On fewer rows real signal decays as quickly, because each class has few neighbors.
MIN_ROWS_FOR_OVERLAP = 150
MAX_NULL_DISTANCE_RATIO = 0.85
# A difference in the target adds this fraction of the squared distance to the farthest neighbor.
TARGET_DISTANCE_WEIGHT = 0.3
# A cut of the tree is eligible if at most this fraction of the avoidable leakage remains.
MAX_REMAINING_LEAKAGE = 0.6


def detect_clusters(points: Floats, target: Target, probe_neighbors: Neighbors) -> DependenceReport | None:
    """Report clusters if the nearest-neighbor score does not survive holding them out, or return None.

    `probe_neighbors` holds the nearest neighbors of the rows from `sample_probe_rows`.
    """
    probe_rows = sample_probe_rows(len(points))
    agreement = compute_target_agreement(target, probe_rows, probe_neighbors.rows[:, :1])
    random_score = float(agreement.mean())
    if random_score < max(MIN_SCORE_LOSS, MIN_Z_SCORE * agreement.std() / np.sqrt(len(probe_rows))):
        return None
    # A cluster that is larger than a row's neighborhood shows only in a smaller sample.
    rows: Ints = np.arange(len(points))
    while not _has_cluster_structure(points[rows], target.take_rows(rows), probe_neighbors):
        if len(rows) < 2 * MIN_ROWS_FOR_OVERLAP:
            return None
        rows = _sample_rows(len(points), len(rows) // 3)
        probe_neighbors = find_nearest_neighbors(points[rows], sample_probe_rows(len(rows)))
    clusters = _cluster_sample(points, target, min(len(rows), MAX_TREE_ROWS))
    cluster_count = int(clusters.max()) + 1
    scored_rows = _sample_rows(len(points), SCORED_ROW_COUNT)
    random_score = score_neighbors(points, target, scored_rows)
    held_out_score = score_neighbors(points, target, scored_rows, clusters)
    if (
        cluster_count < MIN_CLUSTERS_PER_CLASS * len(target.classes)
        or random_score - held_out_score < MIN_SCORE_LOSS
    ):
        return None
    # Overlapping clusters cannot be told from a local signal, so they count only if no score survives.
    is_separated = _has_distance_gaps(probe_neighbors)
    if not is_separated and held_out_score > MAX_FAR_AGREEMENT_RATIO * random_score:
        return None
    return DependenceReport(
        DependenceKind.CLUSTERS,
        is_certain=is_separated and cluster_count >= MIN_CERTAIN_CLUSTERS,
        groups=clusters,
        random_score=random_score,
        held_out_score=held_out_score,
    )


def _sample_rows(n_rows: int, size: int) -> Ints:
    return np.sort(np.random.default_rng(0).permutation(n_rows)[:size])


def _has_cluster_structure(points: Floats, target: Target, probe_neighbors: Neighbors) -> bool:
    """Test for separated or overlapping clusters. Without them, any local signal would look like leakage."""
    if np.ptp(target.values) == 0:
        return False
    if _has_distance_gaps(probe_neighbors):
        return True
    agreement = compute_target_agreement(target, sample_probe_rows(len(points)), probe_neighbors.rows).mean(
        axis=0
    )
    near, far = agreement[0], agreement[-len(agreement) // 4 :].mean()
    is_local = near >= MIN_SCORE_LOSS and far <= MAX_FAR_AGREEMENT_RATIO * near
    return len(points) >= MIN_ROWS_FOR_OVERLAP and is_local and _is_denser_than_null(points, probe_neighbors)


def _cluster_sample(points: Floats, target: Target, sample_size: int) -> Ints:
    """Cluster a sample, and assign every other row to the cluster of its nearest sampled row."""
    rows = _sample_rows(len(points), sample_size)
    sample = points[rows]
    # Fine clusters of a truncated sample would split the real ones once the other rows are assigned.
    max_cluster_count = len(rows) * (0.25 if len(rows) == MAX_TREE_ROWS else 0.9)
    labels = _cluster_by_ward(sample, target.take_rows(rows), max_cluster_count)
    if len(rows) == len(points):
        return labels
    half_norms = (sample**2).sum(axis=1) / 2
    blocks = np.array_split(points, 1 + len(points) * len(rows) // MAX_BLOCK_CELLS)
    nearest = np.concatenate([(block @ sample.T - half_norms).argmax(axis=1) for block in blocks])
    return pd.factorize(labels[nearest])[0]


def _has_distance_gaps(probe_neighbors: Neighbors) -> bool:
    """Test for a gap between consecutive neighbor distances, which marks a cluster boundary.

    Without clusters, k·log(d[k+1] ÷ d[k]) has the same mean for every neighbor rank k.
    """
    gaps = np.diff(np.log1p(probe_neighbors.squared_distances), axis=1)
    gaps *= np.arange(1, gaps.shape[1] + 1)
    outlier_threshold = OUTLIER_GAP_RATIO * np.median(gaps)
    mean_by_rank = np.minimum(gaps, outlier_threshold).mean(axis=0)
    peak_gap = (mean_by_rank[:-2] + mean_by_rank[1:-1] + mean_by_rank[2:]).max() / 3
    return bool(
        peak_gap > MIN_GAP_RATIO * mean_by_rank[len(mean_by_rank) // 2 :].mean()
        or (gaps.max(axis=1) > outlier_threshold).mean() >= MIN_OUTLIER_GAP_FRACTION
    )


def _is_denser_than_null(points: Floats, probe_neighbors: Neighbors) -> bool:
    """Test whether nearest neighbors are closer than after each principal component is permuted.

    If they are not, local target agreement comes from a nonlinear signal rather than from clusters.
    """
    centered, rng = points - points.mean(axis=0), np.random.default_rng(0)
    components = np.rint(centered @ np.linalg.eigh(centered.T @ centered)[1])
    null_neighbors = find_nearest_neighbors(
        rng.permuted(components, axis=0), sample_probe_rows(len(points)), 1
    )
    null_distance = np.median(null_neighbors.squared_distances)
    return bool(np.median(probe_neighbors.squared_distances[:, 0]) < MAX_NULL_DISTANCE_RATIO * null_distance)


def _cluster_by_ward(points: Floats, target: Target, max_cluster_count: float) -> Ints:
    """Cut Ward's tree where the merge cost rises fastest, among the cuts with little leakage."""
    # A local import, because most audits do not need it.
    from scipy.cluster.hierarchy import fcluster, ward

    n_rows, all_rows = len(points), np.arange(len(points))
    neighbors, squared_distances = find_nearest_neighbors(points, all_rows)
    far_squared_distance = np.median(squared_distances[:, -1])
    outputs = target.outputs if target.is_classification else pd.Series(target.values).rank().to_numpy()[None]
    outputs = outputs * np.sqrt(
        TARGET_DISTANCE_WEIGHT * far_squared_distance / (2 * outputs.var(axis=1).sum())
    )
    tree = ward(np.c_[points, outputs.T] / GRID_SIZE)

    def assign_labels(cluster_count: int) -> Ints:
        return pd.factorize(fcluster(tree, cluster_count, "maxclust"))[0]

    agreement = compute_target_agreement(target, all_rows, neighbors)

    def measure_leakage(cluster_count: int) -> float:
        clusters = assign_labels(cluster_count)
        is_other_cluster = clusters[neighbors] != clusters[:, None]
        return float(
            (agreement[all_rows, is_other_cluster.argmax(axis=1)] * is_other_cluster.any(axis=1)).mean()
        )

    cluster_counts = np.unique(np.geomspace(MIN_CLUSTERS, max_cluster_count, 80).astype(int))
    leakages = np.array([measure_leakage(cluster_count) for cluster_count in cluster_counts])
    min_leakage = max(0.0, leakages.min())
    cluster_counts = cluster_counts[
        leakages <= min_leakage + MAX_REMAINING_LEAKAGE * max(0.0, agreement[:, 0].mean() - min_leakage)
    ]
    log_costs = np.log(tree[::-1, 2] + 1 / GRID_SIZE)
    lower = (cluster_counts / 1.1).astype(int)
    upper = np.ceil(cluster_counts * 1.1).astype(int).clip(max=n_rows - 1)
    slopes = (log_costs[lower - 1] - log_costs[upper - 1]) / np.log(upper / lower)
    best = int(slopes.argmax())
    # Cut at the dominant step of the steepest window. Without one, fewer clusters is the conservative choice.
    steps = -np.diff(log_costs[lower[best] - 1 : upper[best]])
    offset = 1 + steps.argmax() if steps.max() > steps.sum() / 3 else 0
    return assign_labels(lower[best] + offset)
