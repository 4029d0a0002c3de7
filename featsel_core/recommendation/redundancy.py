"""Find redundant features: those that explain most of each other's variation."""

from dataclasses import replace

import numpy as np
import pandas as pd

from featsel_core.arrays import Floats, Ints
from featsel_core.dataset import EncodedDataset
from featsel_core.dataset.encoded import MAX_ONE_HOT_CATEGORIES
from featsel_core.dataset.splits import subsample_dataset
from featsel_core.models.preprocessing.design import encode_fold, make_full_fold

# A feature makes another redundant if it explains this fraction of it: a rank correlation of 0.84.
MIN_REDUNDANT_R2 = 0.7
MAX_COMPARED_ROWS, MAX_COMPARED_FEATURES = 3_000, 300


def compute_pairwise_r2(dataset: EncodedDataset, columns: Ints) -> Floats:
    """Return a matrix whose [i, j] is the adjusted R² of feature j on feature i.

    Numeric features are rank-transformed, and categorical features are one-hot encoded. A numeric feature's
    missing indicator is a predictor only, so shared missing rows do not make two features redundant.
    """
    sample = subsample_dataset(dataset, MAX_COMPARED_ROWS, seed=0).take_columns(columns)
    ranks = np.where(sample.category_counts == 0, pd.DataFrame(sample.X).rank(), sample.X)
    for column in np.flatnonzero(sample.category_counts > MAX_ONE_HOT_CATEGORIES).tolist():
        # Pool rare levels, or the category would be target-encoded.
        codes = ranks[:, column].astype(np.intp)
        frequency_ranks = 1 + np.argsort(np.argsort(-np.bincount(codes), kind="stable"))
        ranks[:, column] = np.minimum(frequency_ranks[codes], MAX_ONE_HOT_CATEGORIES)
    design, source_features = encode_fold(make_full_fold(replace(sample, X=ranks), False, seed=0), "scaled")
    responses, response_features = _drop_missing_indicators(design, source_features, sample.category_counts)
    sums_of_squares = np.bincount(response_features, np.square(responses).sum(axis=1)) + 1e-12
    r2 = np.zeros((len(columns), len(columns)))
    for column in range(len(columns)):
        _, singular_values, singular_vectors = np.linalg.svd(
            design[source_features == column], full_matrices=False
        )
        basis = singular_vectors[singular_values > 1e-3]
        explained_squares = np.square(responses @ basis.T).sum(axis=1)
        explained = np.bincount(response_features, explained_squares) / sums_of_squares
        r2[column] = 1 - (1 - explained) * (sample.n_rows - 1) / max(1e-9, sample.n_rows - 1 - len(basis))
        r2[column] *= len(basis) < sample.n_rows - 1
    # A numeric feature determines its binned version, but not linearly, so use the reverse direction.
    number_to_category = np.outer(sample.category_counts == 0, sample.category_counts > 0)
    return np.where(number_to_category, r2.T, r2).round(4)


def _drop_missing_indicators(
    design: Floats, source_features: Ints, category_counts: Ints
) -> tuple[Floats, Ints]:
    """Drop each numeric feature's missing indicator, unless its observed values are constant."""
    value_indices = np.unique(source_features, return_index=True)[1][source_features]
    is_indicator = (category_counts[source_features] == 0) & (value_indices != np.arange(len(design)))
    is_kept = ~(is_indicator & (np.count_nonzero(design, axis=1)[value_indices] > 0))
    return design[is_kept], source_features[is_kept]


def cluster_redundant_features(r2: Floats) -> list[list[int]]:
    """Return complete-linkage groups of mutually redundant features, largest first."""
    if len(r2) < 2:
        return []
    # scipy.cluster takes far longer to import than this takes for `MAX_COMPARED_FEATURES`.
    similarities, labels = np.minimum(r2, r2.T), np.arange(len(r2))
    np.fill_diagonal(similarities, -np.inf)
    while similarities.max() >= MIN_REDUNDANT_R2:
        kept, merged = divmod(int(similarities.argmax()), len(r2))
        similarities[kept] = similarities[:, kept] = np.minimum(similarities[kept], similarities[merged])
        similarities[merged] = similarities[:, merged] = -np.inf
        labels[labels == merged] = kept
    groups = [np.flatnonzero(labels == label).tolist() for label in np.unique(labels)]
    return sorted((group for group in groups if len(group) > 1), key=lambda group: (-len(group), group))


class RedundancyAnalysis:
    """Pairwise redundancy among the `selected` features and the next in `ranking`, up to a limit."""

    def __init__(self, dataset: EncodedDataset, selected: tuple[int, ...], ranking: Ints) -> None:
        self._columns = np.array(
            sorted(list(dict.fromkeys([*selected, *ranking.tolist()]))[:MAX_COMPARED_FEATURES])
        )
        self._r2, self._is_selected = (
            compute_pairwise_r2(dataset, self._columns),
            np.isin(self._columns, selected),
        )

    def find_substitutes(self) -> dict[int, int]:
        """Map each redundant unselected feature to the selected feature that explains it best."""
        r2_from_selected = self._r2 * self._is_selected[:, None]
        is_redundant = ~self._is_selected & (r2_from_selected.max(axis=0) >= MIN_REDUNDANT_R2)
        return {
            int(self._columns[index]): int(self._columns[r2_from_selected[:, index].argmax()])
            for index in np.flatnonzero(is_redundant)
        }

    def find_groups(self, only_selected: bool = False) -> list[list[int]]:
        indices = np.flatnonzero(self._is_selected | (not only_selected))
        return [
            self._columns[indices[group]].tolist()
            for group in cluster_redundant_features(self._r2[np.ix_(indices, indices)])
        ]
