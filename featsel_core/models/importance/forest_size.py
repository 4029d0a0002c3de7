"""Resolve the "auto" hyperparameters of the importance forest."""

from math import ceil, log2, sqrt

from featsel_core.kernels.forest import BAG_FRACTION, UNLIMITED_DEPTH
from featsel_core.kernels.splitting import SPLIT_LANES
from featsel_core.kernels.tree import TreeParameters
from featsel_core.models.registry import ForestSettings

# Trees and max_features both scale with sqrt(features), so each feature is drawn equally often.
TREES_PER_SQRT_FEATURES = 21
MIN_TREES, MAX_TREES = 30, 2_000
# A larger bag lowers each tree's variance, so above this size the tree count falls as bag size ** -1.1.
REFERENCE_BAG_ROWS = 320
BAG_ROWS_PER_SQRT_ROWS = 28
# Rejections are final and mostly early, so early trials double a reduced tree count, up to this fraction.
EARLY_TRIALS, EARLY_TREE_FRACTION = 15, 0.6
# Random thresholds detect weak, smooth effects best. Exact splits detect effects of rare values.
EXACT_EVERY = {"mixed": 4, "exact": 1}


def resolve_tree_rows(n_rows: int, settings: ForestSettings) -> int:
    """Return the maximum number of rows in one tree's bag."""
    if isinstance(settings.tree_rows, str):
        return min(n_rows, round(BAG_ROWS_PER_SQRT_ROWS * sqrt(n_rows)))
    return min(n_rows, int(settings.tree_rows or n_rows))


def choose_forest_size(
    trial: int, n_features: int, trial_rows: int, table_rows: int, settings: ForestSettings
) -> tuple[int, TreeParameters]:
    """Return the tree count and tree parameters. `n_features` includes the shadow features."""
    max_rows = min(trial_rows, resolve_tree_rows(table_rows, settings))
    bag_rows = max(1.0, min(max_rows, BAG_FRACTION * trial_rows))
    if isinstance(settings.n_trees, str):
        fraction = min(1.0, REFERENCE_BAG_ROWS / bag_rows) ** 1.1
        fraction = max(0.12, fraction, min(EARLY_TREE_FRACTION, 2 * fraction) if trial <= EARLY_TRIALS else 0)
        n_trees = min(
            MAX_TREES, max(MIN_TREES, round(TREES_PER_SQRT_FEATURES * sqrt(max(n_features, 25)) * fraction))
        )
    else:
        n_trees = int(settings.n_trees)
    max_features = max(1, round(sqrt(n_features)))
    if isinstance(settings.max_depth, str):
        depth = max(7, round(log2(bag_rows)) - 2)
        min_samples_split = max(2, round(min(32, bag_rows / 8)), round(min(100, bag_rows / 25)))
        if bag_rows > REFERENCE_BAG_ROWS:
            # With fewer trees and many features, interacting features would rarely occur in the same branch.
            max_features = max(max_features, min(2 * max_features, n_features // 16))
        # Features are evaluated four at a time, so rounding up costs nothing.
        max_features = (
            SPLIT_LANES * ceil(max_features / SPLIT_LANES) if max_features > SPLIT_LANES else max_features
        )
    else:
        depth, min_samples_split = int(settings.max_depth or UNLIMITED_DEPTH), 2
    return n_trees, TreeParameters(
        max_features, depth, min_samples_split, max_rows, max_rows, EXACT_EVERY[settings.thresholds]
    )
