"""The interfaces of a selection method. Nested cross-validation needs only `Method` and `Selection`."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Protocol, Self

from featsel_core.dataset import EncodedDataset
from featsel_core.dataset.costs import CostConstraints
from featsel_core.dataset.subsets import Subset
from featsel_core.metrics.registry import Metric
from featsel_core.selection.search import Search, SearchResult
from featsel_core.workers import Workers


class Selection(Protocol):
    @property
    def columns(self) -> tuple[int, ...]:
        """The indices of the selected features in ascending order, including forced features."""

    @property
    def path(self) -> tuple[Subset, ...]:
        """The selected subset after each step, for an iterative method."""

    @property
    def path_metric(self) -> Metric | None:
        """The metric that the steps of `path` optimized."""

    def select_within_budget(self, limit: float, constraints: CostConstraints) -> Subset:
        """Return the best subset that costs at most `limit`: a feature count if there are no costs."""


class Method(Protocol):
    @property
    def key(self) -> str: ...

    @property
    def max_features(self) -> int | None:
        """The maximum number of features to select, or None."""

    def select(self, dataset: EncodedDataset, seed: int, workers: Workers) -> Selection:
        """Select features using only the rows of `dataset`. The result is determined by `seed`."""


@dataclass(frozen=True)
class SearchMethod(ABC):
    """A built-in method with its settings, whose search can be displayed, saved and linked to.

    Attributes
    ----------
    key : the identifier in options, links, JSON and run files
    title, name : the display names for a heading and for a sentence
    progress_label : the text of the progress bar
    finds_all_relevant : whether it selects the all-relevant set rather than a minimal set
    settings_class : a frozen dataclass with a `model` and a `seed`, whose defaults are the method's
    """

    key: ClassVar[str]
    title: ClassVar[str]
    name: ClassVar[str]
    progress_label: ClassVar[str]
    finds_all_relevant: ClassVar[bool]
    settings_class: ClassVar[type]
    result_class: ClassVar[type[SearchResult]]

    settings: Any

    @abstractmethod
    def create_search(self, dataset: EncodedDataset) -> Search[Any, Any]:
        """Create the search. Raise InputError if the settings are invalid for `dataset`."""

    @abstractmethod
    def validate_server_limits(self, n_features: int) -> None:
        """Raise InputError if the search history would be too large for a shared server."""

    @abstractmethod
    def format_settings(self) -> str:
        """Format the settings as one line."""

    @property
    def max_features(self) -> int | None:
        return None

    @property
    def min_features(self) -> int | None:
        return getattr(self.settings, "min_features", None)

    def get_validation_options(self) -> dict[str, Any]:
        """Return the keyword arguments that `ValidationSettings` inherits from this method."""
        return {"seed": self.settings.seed}

    def apply_default_metric(self, metric: str | None) -> Self:
        """Return the method with `metric`, if it scores subsets and has no metric set."""
        return self

    def select(self, dataset: EncodedDataset, seed: int, workers: Workers) -> SearchResult:
        method = replace(self, settings=replace(self._get_fold_settings(dataset), seed=seed))
        return method.create_search(dataset).run_to_completion(workers)

    def _get_fold_settings(self, dataset: EncodedDataset) -> Any:
        return self.settings
