"""The `SearchMethod` implementation for the genetic algorithm."""

from dataclasses import replace
from numbers import Integral
from typing import Any, Self

from featsel_core.dataset import EncodedDataset
from featsel_core.dataset.splits import compute_max_folds, is_predefined_split
from featsel_core.errors import InputError
from featsel_core.genetic.records import GeneticResult
from featsel_core.genetic.search import GeneticSearch
from featsel_core.genetic.settings import GeneticSettings
from featsel_core.models.registry import resolve_model
from featsel_core.selection.method import SearchMethod
from featsel_core.text import pluralize

# A run stores every individual for replay. These limits keep that within a few hundred MB.
MAX_INDIVIDUALS = 200_000
MAX_TOTAL_BITS = 10**9


class Genetic(SearchMethod):
    key = "genetic"
    title = "Genetic algorithm"
    name = "the genetic algorithm"
    progress_label = "Evolving subsets"
    finds_all_relevant = False
    settings_class = GeneticSettings
    result_class = GeneticResult

    settings: GeneticSettings

    def create_search(self, dataset: EncodedDataset) -> GeneticSearch:
        return GeneticSearch(dataset, self.settings)

    def validate_server_limits(self, n_features: int) -> None:
        individual_count = self.settings.n * self.settings.generations
        if individual_count > (limit := min(MAX_INDIVIDUALS, MAX_TOTAL_BITS // max(1, n_features))):
            raise InputError(
                f"Population size n × generations is {individual_count:,}, and the dashboard's limit "
                f"for this table is {limit:,}. Lower one of them."
            )

    def format_settings(self) -> str:
        settings = self.settings
        parts = [settings.strategy, *(f"{name} {getattr(settings, name):g}" for name in "nkpq")]
        parts += [pluralize(settings.generations, "generation")]
        if settings.cv != GeneticSettings.cv:
            parts.append(f"{settings.cv} folds")
        if settings.init != GeneticSettings.init:
            parts.append(f"{settings.init} initial population")
        for operator in ("selection", "crossover"):
            if name := getattr(settings, operator):
                parts.append(f"{name.replace('_', '-')} {operator}")
        if settings.min_features:
            parts.append(f"at least {pluralize(settings.min_features, 'feature')}")
        if settings.max_features:
            parts.append(f"at most {pluralize(settings.max_features, 'feature')}")
        if isinstance(settings.patience, int):
            parts.append(f"patience {settings.patience}")
        if settings.start:
            parts.append(f"starting from {pluralize(len(settings.start), 'feature')}")
        if settings.model != "auto":
            parts.append(resolve_model(settings.model).label)
        return ", ".join([*parts, f"seed {settings.seed}"])

    @property
    def max_features(self) -> int | None:
        return self.settings.max_features

    def get_validation_options(self) -> dict[str, Any]:
        shared = ("seed", "cv", "scoring", "class_weight", "max_rows")
        return {name: getattr(self.settings, name) for name in shared}

    def apply_default_metric(self, metric: str | None) -> Self:
        return replace(self, settings=replace(self.settings, scoring=self.settings.scoring or metric))

    def _get_fold_settings(self, dataset: EncodedDataset) -> GeneticSettings:
        cv = GeneticSettings.cv if is_predefined_split(self.settings.cv) else self.settings.cv
        if isinstance(cv, Integral):
            # The held-out rows may have taken a small class below the number of folds.
            cv = max(2, min(int(cv), compute_max_folds(dataset)))
        return replace(self.settings, cv=cv)
