"""Choose the importance source for a trial: the built-in forest or the user's estimator."""

from typing import Protocol

from featsel_core.arrays import Floats, Ints
from featsel_core.boruta.settings import BorutaSettings
from featsel_core.dataset import EncodedDataset
from featsel_core.dataset.permutations import RowSample
from featsel_core.models.importance.permutation import ForestImportance
from featsel_core.models.registry import resolve_model
from featsel_core.workers import Workers


class Importance(Protocol):
    def measure(self, columns: Ints, sources: Ints, draw: RowSample, trial: int) -> Floats:
        """Return the importances of `columns`, followed by those of the shadows of `sources`."""


def create_importance(dataset: EncodedDataset, settings: BorutaSettings, workers: Workers) -> Importance:
    if settings.forest is not None:
        return ForestImportance(dataset, settings.forest, workers)
    # Imported lazily, so that the built-in forest does not pay scikit-learn's import time.
    from featsel_core.boruta.estimator_importance import EstimatorImportance

    return EstimatorImportance(dataset, settings, workers)


def can_use_sample_weights(dataset: EncodedDataset, settings: BorutaSettings) -> bool:
    if settings.forest is not None:
        return True
    from featsel_core.models.sklearn_adapter.estimators import has_sample_weight

    return has_sample_weight(resolve_model(settings.model).create(dataset.target.task))
