"""The record of one run: its provenance and its results."""

from dataclasses import dataclass, field
from typing import Any, cast

from featsel_core.analysis.methods import METHODS
from featsel_core.boruta.records import BorutaResult
from featsel_core.errors import InputError
from featsel_core.genetic.records import GeneticResult
from featsel_core.notebooks import render_notebook_html
from featsel_core.recommendation.records import Recommendation
from featsel_core.selection.method import SearchMethod
from featsel_core.selection.search import SearchResult
from featsel_core.table import Plan, ReadOptions
from featsel_core.table.table import SecondFile
from featsel_core.validation.records import ValidationResult


@dataclass(frozen=True)
class Provenance:
    """The file and the plan behind a run, without any of the table's rows."""

    name: str
    digest: str
    options: ReadOptions
    plan: Plan
    rows: int
    blank_targets: int
    second: SecondFile | None = None


@dataclass(frozen=True, repr=False)
class Run:
    """The results of a run, by method. A search appears after its first step, a validation when complete.

    `q_values` has one value per feature, NaN if forced. `is_migrated` marks a run from an earlier file
    format, whose search the present code may not repeat.
    """

    source: Provenance
    searches: dict[str, SearchResult] = field(default_factory=dict)
    checks: dict[str, ValidationResult] = field(default_factory=dict)
    verdict: Recommendation | None = None
    q_values: tuple[float, ...] | None = None
    is_migrated: bool = False

    @property
    def methods(self) -> list[SearchMethod]:
        return [METHODS[key](result.settings) for key, result in self.searches.items()]

    @property
    def genetic(self) -> GeneticResult | None:
        return cast(GeneticResult | None, self.searches.get("genetic"))

    @property
    def boruta(self) -> BorutaResult | None:
        return cast(BorutaResult | None, self.searches.get("boruta"))

    @property
    def selected(self) -> list[str]:
        """The recommended columns, in the table's order."""
        return list(get_recommendation(self).selected)

    def __repr__(self) -> str:
        return f"<Run on {self.source.name}: {self.verdict.headline if self.verdict else 'no verdict yet'}>"

    def _repr_html_(self) -> Any:
        return render_notebook_html(self)


def get_recommendation(run: Run) -> Recommendation:
    """Return `run.verdict`, or raise `InputError` if the run has none yet."""
    if run.verdict is None:
        raise InputError("This run has no verdict yet. Let it finish, or stop it after its first step.")
    return run.verdict
