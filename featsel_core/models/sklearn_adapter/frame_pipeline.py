"""Pass the raw data frame columns to a Pipeline that does its own encoding.

The searches select, copy and shuffle the columns of a numeric design matrix. So each entry of this design is
a flat index into the frame, column × rows + row, and `FramePipeline` looks the values up again.
"""

from collections import Counter
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.compose import ColumnTransformer
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.metaestimators import available_if

from featsel_core.arrays import Floats, Ints
from featsel_core.models.preprocessing.design import Fold, encode_fold
from featsel_core.models.registry import get_final_estimator
from featsel_core.models.sklearn_adapter.estimators import encode_labels, fit_clone, infer_estimator_task


@dataclass(frozen=True, eq=False)
class SharedFrame:
    frame: pd.DataFrame

    def __sklearn_clone__(self) -> Self:
        """Return `self`, so that all clones of an estimator share one frame."""
        return self


def build_estimator_design(fold: Fold, estimator: Any) -> tuple[Floats, Ints, Any]:
    """Return a design matrix, its source features, and the estimator that accepts that design."""
    dataset, frame = fold.dataset, fold.dataset.source
    if not (isinstance(frame, pd.DataFrame) and _has_own_encoding(estimator, frame, fold)):
        return *encode_fold(fold, "raw"), estimator
    columns = frame.columns.map(str).get_indexer(dataset.names)
    flat_indices = (columns[:, None] * len(frame) + dataset.source_rows).astype(np.float64)
    return flat_indices, np.arange(dataset.n_features), FramePipeline(estimator, SharedFrame(frame))


def _has_own_encoding(estimator: Any, frame: pd.DataFrame, fold: Fold) -> bool:
    """Detect an encoding step: by type for scikit-learn's steps, otherwise by a trial fit."""
    if not isinstance(estimator, Pipeline):
        return False
    steps = [step for step in estimator[:-1].get_params().values() if hasattr(step, "transform")]
    if any(isinstance(step, ColumnTransformer) or type(step).__name__.endswith("Encoder") for step in steps):
        return True
    if all(
        type(step).__module__.startswith("sklearn.") and type(step) is not FunctionTransformer
        for step in steps
    ):
        return False
    dataset = fold.dataset
    try:
        labels = encode_labels(estimator, dataset.target)
        fit_clone(estimator, frame.iloc[dataset.source_rows], labels, np.ones(dataset.n_rows), fold.seed)
    except Exception:
        return False
    return True


def _require_pipeline_method(method: str) -> Any:
    return available_if(lambda model: hasattr(getattr(model, "fitted_", model.pipeline), method))


class FramePipeline(BaseEstimator):
    """Wraps a pipeline to accept a design of flat indices. A repeated column is a shadow feature."""

    def __init__(self, pipeline: Pipeline, shared_frame: SharedFrame) -> None:
        self.pipeline, self.shared_frame = pipeline, shared_frame

    def fit(self, X: Floats, y: Any, sample_weight: Floats | None = None) -> Self:
        source, copy_counts = self.shared_frame.frame, Counter[Any]()
        self.source_names_: dict[Any, Any] = {}
        for name in source.columns[X[0].astype(np.intp) // len(source)]:
            self.source_names_[_make_copy_name(name, copy_counts[name])] = name
            copy_counts[name] += 1
        model = _filter_transformers(clone(self.pipeline), source, self.source_names_)
        if model is None:
            is_classification = infer_estimator_task(get_final_estimator(self.pipeline)) == "classification"
            model = DummyClassifier() if is_classification else DummyRegressor()
        weights = np.ones(len(X)) if sample_weight is None else sample_weight
        self.fitted_ = fit_clone(model, self._build_frame(X), y, weights, seed=0)
        return self

    @property
    def classes_(self) -> Any:
        return self.fitted_.classes_

    def predict(self, X: Floats) -> Any:
        return self.fitted_.predict(self._build_frame(X))

    @_require_pipeline_method("predict_proba")
    def predict_proba(self, X: Floats) -> Any:
        return self.fitted_.predict_proba(self._build_frame(X))

    @_require_pipeline_method("decision_function")
    def decision_function(self, X: Floats) -> Any:
        return self.fitted_.decision_function(self._build_frame(X))

    def _build_frame(self, X: Floats) -> pd.DataFrame:
        source = self.shared_frame.frame
        rows = X.T.astype(np.intp) % len(source)
        pairs = zip(self.source_names_.items(), rows, strict=True)
        return pd.DataFrame(
            {
                copy: source[name].iloc[row_indices].reset_index(drop=True)
                for (copy, name), row_indices in pairs
            }
        )


def _make_copy_name(name: Any, copy_index: int) -> Any:
    """Name a copy of a column. scikit-learn rejects a mix of string and non-string names."""
    if not copy_index:
        return name
    return f"{name} (shadow {copy_index})" if isinstance(name, str) else (name, copy_index)


def _filter_transformers(
    pipeline: Pipeline, source: pd.DataFrame, source_names: dict[Any, Any]
) -> Pipeline | None:
    """Restrict a leading ColumnTransformer to the present columns. Return None if it uses none."""
    first = pipeline
    while isinstance(first, Pipeline):
        first = first[0]
    if not isinstance(first, ColumnTransformer):
        return pipeline
    indices_by_name = {
        name: [index for index, matching in enumerate(source_names.values()) if matching == name]
        for name in set(source_names.values())
    }
    transformers: list[tuple[str, Any, Any]] = []
    listed: set[int] = set()
    for label, step, columns in first.transformers:
        names = _resolve_column_names(source, columns(source) if callable(columns) else columns)
        matching = [index for name in names for index in indices_by_name.get(name, [])]
        listed.update(matching)
        if isinstance(columns, str | int):
            # A scalar selector passes its step a 1-D column, as a text vectorizer requires.
            transformers += [(f"{label} {index}", step, index) for index in matching]
        elif matching:
            transformers.append((label, step, matching))
    first.transformers = transformers
    uses_remainder = first.remainder != "drop" and len(listed) < len(source_names)
    return pipeline if uses_remainder or any(step != "drop" for _, step, _ in transformers) else None


def _resolve_column_names(source: pd.DataFrame, columns: Any) -> list[Any]:
    """Return the column names for any of ColumnTransformer's selector types."""
    if isinstance(columns, slice):
        by_name = isinstance(columns.start, str) or isinstance(columns.stop, str)
        return list(
            source.columns[source.columns.slice_indexer(columns.start, columns.stop) if by_name else columns]
        )
    selectors = np.atleast_1d(columns)
    return list(source.columns[selectors]) if selectors.dtype.kind in "iub" else selectors.tolist()
