"""Remove slow drift, which correlates independent time series."""

from dataclasses import replace

import numpy as np
import pandas as pd

from featsel_core.arrays import Floats, Ints
from featsel_core.dataset.encoded import EncodedDataset
from featsel_core.dataset.permutations import assign_clusters

# Above this lag-1 autocorrelation of the target's block means, time blocks are not independent clusters.
MAX_BLOCK_AUTOCORRELATION, MIN_BLOCK_ROWS = 0.2, 4


def remove_drift(dataset: EncodedDataset) -> tuple[EncodedDataset, Floats]:
    """Return the dataset and its outputs, centered within time blocks if the target drifts between blocks.

    Two independent random walks are correlated, but their deviations from the block means are not. The blocks
    become the groups. Categorical features and the dataset's own target are not centered.
    """
    outputs, blocks = dataset.target.outputs, assign_clusters(dataset)
    if blocks is None or blocks is dataset.groups:
        return dataset, outputs
    blocks = np.unique(blocks, return_inverse=True)[1]
    blocks //= -(-MIN_BLOCK_ROWS * (blocks.max() + 1) // dataset.n_rows)
    means = _compute_block_means(outputs.T, blocks)
    deviations = means - means.mean(axis=0)
    if (deviations[1:] * deviations[:-1]).sum() <= MAX_BLOCK_AUTOCORRELATION * np.square(deviations).sum():
        return dataset, outputs
    copy = dataset.take_columns(np.arange(dataset.n_features))
    feature_means = _compute_block_means(copy.X, blocks) * (dataset.category_counts == 0)
    centered = replace(copy, X=copy.X - feature_means[blocks], groups=blocks, times=None, series=None)
    return centered, outputs - means[blocks].T


def center_drifting_series(dataset: EncodedDataset) -> EncodedDataset:
    """Apply `remove_drift`, also to a regression target, if the series' levels are spuriously related."""
    if dataset.series is None:
        return dataset
    centered, outputs = remove_drift(dataset)
    if dataset.target.task != "regression":
        return centered
    return replace(centered, target=replace(dataset.target, values=outputs[0]))


def _compute_block_means(values: Floats, blocks: Ints) -> Floats:
    return pd.DataFrame(values).groupby(blocks).mean().to_numpy()
