"""Build one fold's design matrix. All preprocessing is fitted on the training rows only."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest
from typing import Literal

import numpy as np

from featsel_core.arrays import Floats, Ints
from featsel_core.dataset import EncodedDataset
from featsel_core.dataset.encoded import MAX_ONE_HOT_CATEGORIES
from featsel_core.dataset.target import Target
from featsel_core.models.fitted.columns import DesignColumn, LookupColumn, RawColumn, ScaledColumn
from featsel_core.models.preprocessing.target_encoding import (
    MAX_ORDINAL_CATEGORIES,
    assign_inner_folds,
    encode_by_target,
)

Encoding = Literal["scaled", "raw", "trees"]
MAX_ENCODED_CLASSES = 10


@dataclass(frozen=True, eq=False)
class Fold:
    """A dataset whose first `n_train` rows are training rows. Their `weights` include class weights."""

    dataset: EncodedDataset
    n_train: int
    weights: Floats
    seed: int

    @cached_property
    def train_target(self) -> Target:
        return self.dataset.target.take_rows(np.arange(self.n_train))

    @property
    def n_test(self) -> int:
        return self.dataset.n_rows - self.n_train

    def get_training_dataset(self) -> EncodedDataset:
        return replace(self.dataset.take_rows(np.arange(self.n_train)), weights=self.weights)

    def compute_prior(self) -> Floats:
        """Return the weighted mean of each output over the training rows."""
        return np.average(self.train_target.outputs, axis=1, weights=self.weights)

    def compute_mean_and_std(self) -> tuple[float, float]:
        """Return the mean and standard deviation of a numeric target over the training rows."""
        values = self.train_target.values
        return float(np.average(values, weights=self.weights)), float(values.std()) or 1.0


def make_fold(dataset: EncodedDataset, train: Ints, test: Ints, balance: bool, seed: int) -> Fold:
    weights = dataset.weights[train]
    if balance:
        weights = dataset.target.take_rows(train).balance_weights(weights)
    return Fold(dataset.take_rows(np.concatenate([train, test])), len(train), weights, seed)


def make_full_fold(dataset: EncodedDataset, balance: bool, seed: int) -> Fold:
    """Return a fold that trains on every row and has no test rows."""
    rows = np.arange(dataset.n_rows)
    return make_fold(dataset, rows, rows[:0], balance, seed)


def encode_fold(fold: Fold, encoding: Encoding) -> tuple[Floats, Ints]:
    """Return a design matrix indexed [design column, row], and each column's source feature.

    "scaled" and "raw" impute the mean, add a missing indicator and one-hot encode categorical features.
    "trees" keeps NaN and ordinal codes. All three target-encode high-cardinality categorical features.
    """
    dataset = fold.dataset
    dtype = np.float32 if encoding == "scaled" else np.float64
    parts: list[Floats] = []
    source_features: list[Ints] = []
    for columns in dataset.iter_column_blocks(np.flatnonzero(dataset.category_counts == 0)):
        values = dataset.get_columns(columns)
        if encoding != "trees":
            values, columns = _impute_missing(values, columns, fold.n_train)
        if encoding == "scaled":
            _standardize_columns(values, fold.n_train)
        parts.append(values.astype(dtype, copy=False))
        source_features.append(columns)
    for column in np.flatnonzero(dataset.category_counts):
        codes = dataset.get_columns(np.array([column]))[0].astype(np.intp)
        parts.append(_encode_categorical(codes, fold, encoding).astype(dtype))
        source_features.append(np.full(len(parts[-1]), column))
    return np.concatenate(parts), np.concatenate(source_features)


def fit_design_columns(fold: Fold, encoding: Literal["scaled", "trees"]) -> tuple[DesignColumn, ...]:
    """Return the transform of each design column of `encode_fold`, in the same order."""
    dataset, n_train = fold.dataset, fold.n_train
    fitted: list[DesignColumn] = []
    for columns in dataset.iter_column_blocks(np.flatnonzero(dataset.category_counts == 0)):
        if encoding == "trees":
            fitted += map(RawColumn, columns.tolist())
            continue
        values = dataset.get_columns(columns)
        means = _compute_observed_means(values[:, :n_train]).tolist()
        values, sources = _impute_missing(values, columns, n_train)
        statistics = np.hstack(_standardize_columns(values, n_train)).tolist()
        fitted += [
            ScaledColumn(feature, fill_value, *row)
            for feature, fill_value, row in zip_longest(sources.tolist(), means, statistics)
        ]
    for column in np.flatnonzero(dataset.category_counts).tolist():
        codes = dataset.get_columns(np.array([column]))[0, :n_train].astype(np.intp)
        # Every code, and one unused code, is encoded as a test row.
        all_codes = np.arange(codes.max() + 2)
        tables = _encode_categorical(np.append(codes, all_codes), fold, encoding)[:, n_train:]
        if encoding == "scaled":
            # The columns are centered, so 0 is the average effect.
            tables[:, ~np.isin(all_codes, codes)] = 0
        fitted += [LookupColumn(column, table.copy()) for table in tables]
    return tuple(fitted)


def _compute_observed_means(values: Floats) -> Floats:
    return np.nansum(values, axis=1) / np.maximum((~np.isnan(values)).sum(axis=1), 1)


def _impute_missing(values: Floats, columns: Ints, n_train: int) -> tuple[Floats, Ints]:
    missing = np.isnan(values)
    if not missing.any():
        return values, columns
    means, has_missing = _compute_observed_means(values[:, :n_train]), missing[:, :n_train].any(axis=1)
    imputed = np.where(missing, means[:, None], values)
    return np.concatenate([imputed, missing[has_missing]]), np.concatenate([columns, columns[has_missing]])


def _standardize_columns(values: Floats, n_train: int) -> tuple[Floats, Floats, Floats]:
    """Standardize `values` in place, and return the first divisor, the mean and the second divisor."""
    max_abs = np.abs(values[:, :n_train]).max(axis=1, keepdims=True)
    max_abs = np.where(max_abs > 0, max_abs, 1)
    values /= max_abs
    mean = values[:, :n_train].mean(axis=1, keepdims=True)
    values -= mean
    std = np.sqrt(np.square(values[:, :n_train]).mean(axis=1, keepdims=True))
    # A column that is constant in the training rows becomes 0, in the test rows too.
    std = np.where(std > 1e-14, std, np.inf)
    values /= std
    np.clip(values, -1e12, 1e12, out=values)
    return max_abs, mean, std


def _encode_categorical(codes: Ints, fold: Fold, encoding: Encoding) -> Floats:
    categories = np.flatnonzero(np.bincount(codes[: fold.n_train]))
    if len(categories) > (MAX_ORDINAL_CATEGORIES if encoding == "trees" else MAX_ONE_HOT_CATEGORIES):
        folds = assign_inner_folds(fold.dataset.groups, fold.n_train, np.random.default_rng(fold.seed))
        encoded = np.array(
            [
                encode_by_target(codes, values, fold.weights, folds)
                for values in _list_encoding_targets(fold.train_target)
            ]
        )
        if encoding == "scaled":
            _standardize_columns(encoded, fold.n_train)
        return encoded
    if encoding == "trees":
        return codes[None].astype(np.float64)
    one_hot = (codes == (categories[1:] if len(categories) == 2 else categories)[:, None]).astype(np.float64)
    return (
        one_hot - one_hot[:, : fold.n_train].mean(axis=1, keepdims=True) if encoding == "scaled" else one_hot
    )


def _list_encoding_targets(target: Target) -> list[Floats]:
    if not target.is_multiclass:
        return [target.values]
    most_frequent = np.argsort(-target.class_counts, kind="stable")[:MAX_ENCODED_CLASSES]
    return [(target.values == label).astype(np.float64) for label in most_frequent]
