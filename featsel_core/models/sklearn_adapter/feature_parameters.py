"""Align an estimator's per-feature parameters, such as monotone constraints, with a subset's columns."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from featsel_core.arrays import Ints
from featsel_core.dataset import EncodedDataset
from featsel_core.errors import InputError

MONOTONE_PARAMETERS = ("monotonic_cst", "monotone_constraints", "monotone_constraint", "mc")
# These name columns by index, or have no meaning for a one-hot column or a missing indicator.
UNSUPPORTED_PARAMETERS = (
    "categorical_features",
    "categorical_feature",
    "cat_features",
    "interaction_cst",
    "interaction_constraints",
    "feature_types",
    "feature_weights",
    "feature_contri",
    "max_bin_by_feature",
    "cegb_penalty_feature_lazy",
    "cegb_penalty_feature_coupled",
)


class FeatureParameters:
    """Holds each monotone constraint by design column. `source_features` is each column's feature."""

    def __init__(self, estimator: Any, dataset: EncodedDataset, source_features: Ints) -> None:
        self._estimator = estimator
        self._constraints: dict[str, Ints] = {}
        if not hasattr(estimator, "get_params") or not _preserves_columns(estimator):
            return
        # A numeric feature's first column holds its values. Its missing indicator is unconstrained.
        features, value_columns = np.unique(source_features, return_index=True)
        for key, value in estimator.get_params().items():
            name = key.rpartition("__")[2]
            if name not in MONOTONE_PARAMETERS + UNSUPPORTED_PARAMETERS or not _is_per_feature(value):
                continue
            if name in UNSUPPORTED_PARAMETERS:
                raise InputError(
                    f"The estimator's {key}={value!r} refers to the columns of X, which differ in each "
                    "subset. Leave it unset. Text and Categorical columns are encoded automatically."
                )
            self._constraints[key] = np.zeros(len(source_features), np.intp)
            self._constraints[key][value_columns] = _parse_constraints(key, value, dataset)[features]

    def build_estimator(self, design_columns: Ints) -> Any:
        """Return the estimator for a matrix of `design_columns`, which may repeat."""
        if not self._constraints:
            return self._estimator
        return clone(self._estimator).set_params(
            **{key: tuple(values[design_columns].tolist()) for key, values in self._constraints.items()}
        )


def _preserves_columns(estimator: Any) -> bool:
    """Return False if a step may change the columns, so that later parameters refer to its output."""
    if not isinstance(estimator, Pipeline):
        return not hasattr(estimator, "shared_frame")
    return all(
        step in (None, "passthrough") or type(step).__name__.endswith(("Scaler", "Imputer"))
        for _, step in estimator.steps[:-1]
    )


def _is_per_feature(value: Any) -> bool:
    """XGBoost and LightGBM also accept a list as text, such as "(1,0)". Other text is a keyword."""
    if isinstance(value, str):
        return bool(re.search(r"\d", value))
    return hasattr(value, "__len__") and len(value) > 0


def _parse_constraints(key: str, value: Any, dataset: EncodedDataset) -> Ints:
    """Return one constraint per feature of `dataset`, from a sequence, its text, or a dict by name."""
    source, names = dataset.source, list(dataset.names)
    if isinstance(source, pd.DataFrame):
        names = list(map(str, source.columns))
    elif source is not None:
        names = [f"x{index}" for index in range(source.shape[1])]
    if not isinstance(value, Mapping):
        values = list(map(int, re.findall(r"-?\d+", value))) if isinstance(value, str) else list(value)
        if len(values) != len(names):
            raise InputError(
                f"The estimator's {key} must have one value for each of the {len(names):,} candidate "
                f"columns, got {len(values):,}. Complete it, or pass a dict by column name."
            )
        value = dict(zip(names, values, strict=True))
    if unknown := [name for name in value if name not in names]:
        raise InputError(f"The estimator's {key} names {unknown[0]!r}, which is not a candidate column.")
    constraints = np.array([value.get(name, 0) for name in dataset.names])
    if (is_invalid := (constraints != 0) & (dataset.category_counts > 0)).any():
        raise InputError(
            f"The estimator's {key} constrains the categorical column "
            f"'{dataset.names[is_invalid.argmax()]}', which has no order. Set its constraint to 0."
        )
    return constraints
