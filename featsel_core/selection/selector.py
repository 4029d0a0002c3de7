"""The base class of the scikit-learn selectors."""

from abc import abstractmethod
from dataclasses import fields
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from featsel_core.arrays import Bools
from featsel_core.dataset import EncodedDataset
from featsel_core.dataset.building import build_dataset
from featsel_core.dataset.frames import is_frame, take_columns, to_pandas, warn_if_misaligned
from featsel_core.metrics.scorer_names import infer_scoring_task
from featsel_core.models.sklearn_adapter.estimators import infer_estimator_task
from featsel_core.notebooks import render_notebook_html
from featsel_core.selection.method import SearchMethod
from featsel_core.selection.search import SearchResult


class BaseSelector(SelectorMixin, BaseEstimator):
    """A selector that accepts arrays or unencoded data frames, and reports on the original columns."""

    estimator: Any
    task: Any
    always: Any
    related_rows: Any
    n_jobs: int | None

    @abstractmethod
    def build_method(self) -> SearchMethod:
        """Return the method with validated settings and a resolved seed."""

    def build_dataset(
        self,
        X: Any,
        y: Any,
        groups: Any = None,
        sample_weight: Any = None,
        times: Any = None,
        scoring: Any = None,
        evaluator: Any = None,
    ) -> EncodedDataset:
        """Encode `X` and `y` as `fit` does."""
        warn_if_misaligned(X, y=y, groups=groups, sample_weight=sample_weight, times=times)
        return build_dataset(
            to_pandas(X),
            y,
            groups=groups,
            sample_weight=sample_weight,
            times=times,
            task=self.task
            or infer_estimator_task(self.estimator)
            or infer_estimator_task(evaluator)
            or infer_scoring_task(scoring or getattr(self, "scoring", None)),
            positive=getattr(self, "positive_class", None),
            forced=self.always,
            related_rows=getattr(self, "related_rows", "auto"),
        )

    def transform(self, X: Any) -> Any:
        """Reduce `X` to the selected features. A data frame keeps its library and dtypes."""
        check_is_fitted(self)
        if not is_frame(X):
            X = validate_data(self, X, dtype=None, accept_sparse="csr", ensure_all_finite=False, reset=False)
            return X[:, self.support_]
        validate_data(
            self, to_pandas(X.head(0) if hasattr(X, "head") else X[:0]), skip_check_array=True, reset=False
        )
        return take_columns(X, np.flatnonzero(self.support_).tolist())

    def _get_settings_params(self, settings_class: type) -> dict[str, Any]:
        names = {field.name for field in fields(settings_class)}
        return {name: value for name, value in self.get_params(deep=False).items() if name in names}

    def _set_fitted_attributes(self, X: Any, dataset: EncodedDataset, result: SearchResult) -> None:
        validate_data(self, to_pandas(X) if is_frame(X) else X, skip_check_array=True)
        self.n_features_in_ = dataset.n_features
        order = result.ranking[np.argsort(~np.isin(result.ranking, result.columns), kind="stable")]
        self.ranking_ = np.maximum(np.argsort(order) - len(result.columns) + 2, 1)
        self.support_ = self.ranking_ == 1
        self.feature_importances_ = result.importances / (result.importances.sum() or 1)
        self.result_, self.history_, self.stop_reason_ = result, result.history, result.stop_reason
        self.task_, self.n_blank_targets_ = dataset.target.task, dataset.missing_target_count
        self.dependence_ = dataset.dependence_report

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self)
        return self.support_

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        mime_data = super()._repr_mimebundle_(**options)
        if hasattr(self, "result_"):
            mime_data["text/html"] = mime_data.get("text/html", "") + render_notebook_html(self.result_)
        return mime_data

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
