"""Lesson 3: repeat Boruta on a small table to show how its decisions vary with the seed."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from featsel_core.boruta.records import BorutaResult
from featsel_core.boruta.search import BorutaSearch
from featsel_core.boruta.settings import BorutaSettings
from featsel_core.boruta.thresholds import DECISION_LABELS
from featsel_core.dataset import EncodedDataset
from featsel_core.lessons.experiment import Conclusion, Progress, run_searches
from featsel_core.text import pluralize
from featsel_core.workers import Workers

# The scikit-learn forest is a few hundred times slower, so it gets fewer repeats.
REPEATS = {"forest": 20, "sklearn_forest": 3}


@dataclass(frozen=True)
class StabilityExperimentResult:
    """Boruta results for consecutive seeds. The page animates the first."""

    runs: tuple[BorutaResult, ...]

    @property
    def conclusion(self) -> Conclusion:
        first = self.runs[0]
        decisions = ", ".join(
            f"{band} “{name}”" for name, band in zip(first.names, first.verdicts, strict=True)
        )
        changed = sum(run.verdicts != first.verdicts for run in self.runs)
        stability = (
            f"With other shuffles, {changed} of {len(self.runs) - 1} repeats ended differently."
            if changed
            else f"With other shuffles, all {len(self.runs) - 1} repeats ended the same way."
        )
        return Conclusion(
            f"After {pluralize(len(first.history), 'trial')}: {decisions}. {stability}",
            (
                *map(self._describe_feature, range(len(first.names))),
                *first.notes[1:],
                f"Every repeat reuses the same {first.row_count} rows, so a stable decision can still be "
                "a fluke of these rows.",
            ),
        )

    def _describe_feature(self, column: int) -> str:
        hits = [int(run.hits[column]) for run in self.runs]
        bands = Counter(run.verdicts[column] for run in self.runs)
        hit_range = (
            pluralize(hits[0], "hit") if min(hits) == max(hits) else f"{min(hits)} to {max(hits)} hits"
        )
        band_summary = ", ".join(
            f"{band} in {bands[band]}" for band in reversed(DECISION_LABELS) if bands[band]
        )
        return f"“{self.runs[0].names[column]}”: {hit_range}; {band_summary} of {len(hits)} runs."


def run_stability_experiment(
    dataset: EncodedDataset, workers: Workers, *, trials: int, model: str, seed: int
) -> Iterator[Progress | StabilityExperimentResult]:
    """Run textbook Boruta (a fixed shadow pool) once for each of `REPEATS[model]` seeds."""
    settings = BorutaSettings(trials=trials, shadow_pool="fixed", model=model, max_depth=5)
    searches = [
        BorutaSearch(dataset, replace(settings, seed=seed + repeat)) for repeat in range(REPEATS[model])
    ]
    yield StabilityExperimentResult((yield from run_searches(searches, "Runs finished", workers)))
