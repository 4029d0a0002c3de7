"""The `SearchMethod` implementation for Boruta."""

from dataclasses import replace

from featsel_core.boruta.records import BorutaResult, TruncatedBorutaResult
from featsel_core.boruta.search import BorutaSearch
from featsel_core.boruta.settings import BorutaSettings
from featsel_core.dataset import EncodedDataset
from featsel_core.errors import InputError
from featsel_core.models.registry import resolve_model
from featsel_core.selection.method import SearchMethod
from featsel_core.text import pluralize
from featsel_core.workers import Workers

# A run stores every importance for replay. This limit keeps that within a few hundred MB.
MAX_IMPORTANCES = 10**7
# An outer fold runs this fraction of the trials. The rest would decide only a few borderline features.
FOLD_TRIAL_FRACTION, MIN_FOLD_TRIALS = 0.2, 20


class Boruta(SearchMethod):
    key = "boruta"
    title = name = "Boruta"
    progress_label = "Running Boruta’s trials"
    finds_all_relevant = True
    settings_class = BorutaSettings
    result_class = BorutaResult

    settings: BorutaSettings

    def create_search(self, dataset: EncodedDataset) -> BorutaSearch:
        return BorutaSearch(dataset, self.settings)

    def select(self, dataset: EncodedDataset, seed: int, workers: Workers) -> BorutaResult:
        search = BorutaSearch(dataset, replace(self.settings, seed=seed))
        if self.settings.runs_every_trial:
            return search.run_to_completion(workers)
        max_trials = max(MIN_FOLD_TRIALS, round(FOLD_TRIAL_FRACTION * self.settings.trials))
        for _ in search.run(workers, max_trials):
            pass
        workers.raise_if_stopped()
        return TruncatedBorutaResult(**vars(search.get_result()))

    def validate_server_limits(self, n_features: int) -> None:
        if self.settings.trials * n_features > MAX_IMPORTANCES:
            raise InputError(
                f"trials must be at most {MAX_IMPORTANCES // n_features:,} for {n_features:,} features, "
                f"which is the dashboard's limit, got {self.settings.trials:,}.",
                "trials",
            )

    def format_settings(self) -> str:
        settings = self.settings
        parts = [pluralize(settings.trials, "trial"), f"{settings.shadow_pool} shadows"]
        if settings.cut_points:
            parts.append(f"cut points {settings.cut_points[0]} and {settings.cut_points[1]}")
        else:
            parts.append(f"alpha {settings.alpha:g}")
        limits = {"{} trees": settings.n_trees, "depth {}": settings.max_depth}
        parts += [text.format(value) for text, value in limits.items() if isinstance(value, int)]
        return ", ".join([*parts, resolve_model(settings.model).label, f"seed {settings.seed}"])
