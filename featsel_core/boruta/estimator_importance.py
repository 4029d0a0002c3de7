"""Feature importances for one trial, from a scikit-learn compatible estimator."""

from typing import Any

import numpy as np

from featsel_core.arrays import Floats, Ints
from featsel_core.boruta.permutation import HeldOutRows, compute_permutation_importances, select_test_rows
from featsel_core.boruta.settings import BorutaSettings
from featsel_core.dataset import EncodedDataset
from featsel_core.dataset.permutations import RowSample
from featsel_core.errors import InputError
from featsel_core.models.preprocessing.design import make_full_fold
from featsel_core.models.registry import get_final_estimator, resolve_model
from featsel_core.models.sklearn_adapter.estimators import (
    clone_with_parameters,
    encode_labels,
    extract_importances,
    fit_clone,
    is_from_library,
)
from featsel_core.models.sklearn_adapter.feature_parameters import FeatureParameters
from featsel_core.models.sklearn_adapter.frame_pipeline import build_estimator_design
from featsel_core.models.sklearn_adapter.thread_limits import limit_native_threads
from featsel_core.workers import Workers

IMPORTANCE_ATTRIBUTES = ("feature_importances_", "coef_")


class EstimatorImportance:
    """Sums a categorical feature's importance over its encoded columns, permuted jointly."""

    def __init__(self, dataset: EncodedDataset, settings: BorutaSettings, workers: Workers) -> None:
        self._settings, self._workers = settings, workers
        model = resolve_model(settings.model)
        self._fold = make_full_fold(
            dataset, model.is_registered and dataset.target.is_imbalanced, settings.seed
        )
        estimator = _apply_size_settings(model.create(dataset.target.task), settings)
        design, source_indices, adapted = build_estimator_design(self._fold, estimator)
        if settings.importance and adapted is not estimator:
            raise InputError(
                "importance must be None for a Pipeline that does its own encoding, which is measured by "
                f"permutation importance, got {settings.importance!r}.",
                "importance",
            )
        self._parameters = FeatureParameters(adapted, dataset, source_indices)
        self._design_columns = np.split(
            np.argsort(source_indices, kind="stable"), np.bincount(source_indices).cumsum()[:-1]
        )
        self._feature_blocks = [design[columns] for columns in self._design_columns]
        self._y = encode_labels(estimator, dataset.target)
        self._uses_permutation = False

    @limit_native_threads()
    def measure(self, columns: Ints, sources: Ints, draw: RowSample, trial: int) -> Floats:
        permutations = draw.generate_permutations(draw.generate_seeds(len(sources)))
        blocks = [self._feature_blocks[column][:, draw.rows] for column in columns]
        blocks += [
            self._feature_blocks[source][:, draw.rows[permutation]]
            for source, permutation in zip(sources, permutations, strict=True)
        ]
        X, y, weights = np.concatenate(blocks).T, self._y[draw.rows], self._fold.weights[draw.rows]
        source_indices = np.repeat(np.arange(len(blocks)), [len(block) for block in blocks])
        # A shadow feature has the constraints of its source.
        estimator = self._parameters.build_estimator(
            np.concatenate([self._design_columns[feature] for feature in (*columns, *sources)])
        )
        if not self._uses_permutation:
            model = self._fit(estimator, X, y, weights, draw.seed)
            # The importance attributes exist only after fitting.
            if self._settings.importance or any(
                hasattr(get_final_estimator(model), name) for name in IMPORTANCE_ATTRIBUTES
            ):
                return np.bincount(
                    source_indices, extract_importances(model, X, y, self._settings.importance)
                ).astype(float)
            self._uses_permutation = True
        test_mask = select_test_rows(draw, self._fold.dataset.target.strata[draw.rows])
        model = self._fit(estimator, X[~test_mask], y[~test_mask], weights[~test_mask], draw.seed)
        rows = HeldOutRows(
            X[test_mask], y[test_mask], weights[test_mask], self._fold.dataset.target.is_classification
        )
        return compute_permutation_importances(model, rows, source_indices, draw.seed, self._workers)

    def _fit(self, estimator: Any, X: Floats, y: Any, weights: Floats, seed: int) -> Any:
        try:
            return fit_clone(estimator, X, y, weights, seed)
        except InputError:
            raise
        except ValueError as error:
            raise InputError(f"The model could not be fitted to this table: {error}") from error


def _apply_size_settings(estimator: Any, settings: BorutaSettings) -> Any:
    sizes = {"n_estimators": settings.n_trees, "max_depth": settings.max_depth}
    if settings.max_depth is None and is_from_library(estimator, "xgboost"):
        # In XGBoost, None selects the default depth of 6, and 0 means no limit.
        sizes["max_depth"] = 0
    return clone_with_parameters(estimator, {name: value for name, value in sizes.items() if value != "auto"})
