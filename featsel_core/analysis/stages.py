"""Execute a run: the searches, then nested cross-validation, then the recommendation."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from featsel_core.analysis.methods import METHODS
from featsel_core.analysis.recommending import (
    add_full_recommendation,
    add_preliminary_recommendation,
    build_validation_settings,
)
from featsel_core.analysis.run import Provenance, Run
from featsel_core.dataset import EncodedDataset
from featsel_core.dataset.subsets import pack_indices
from featsel_core.errors import InputError, StoppedError, TooFewRowsError
from featsel_core.metrics.registry import get_default_metric
from featsel_core.recommendation.building import compute_max_supported_limit
from featsel_core.recommendation.records import Choice, Recommendation
from featsel_core.selection.method import SearchMethod
from featsel_core.selection.q_values import compute_q_values
from featsel_core.selection.search import Search
from featsel_core.table import Plan, Table, build_problem
from featsel_core.validation.nested_cv import NestedCV
from featsel_core.workers import Workers


class Stage(StrEnum):
    """The stages after the searches. A search's stage is its method's key."""

    VALIDATION = "check"
    RECOMMENDATION = "verdict"


STAGE_LABELS = {key: method.progress_label for key, method in METHODS.items()} | {
    Stage.VALIDATION: "Nested cross-validation",
    Stage.RECOMMENDATION: "Measuring feature importance",
}
VALIDATION_PENDING_MESSAGE = "Nested cross-validation is still running, and may change this."
VALIDATION_STOPPED_MESSAGE = "Nested cross-validation was stopped."


def validate_method_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Check the key and type of each method's settings, and return those that are not None."""
    if unknown := settings.keys() - METHODS.keys():
        raise InputError(f"There is no method '{min(unknown)}'. Choose from {', '.join(METHODS)}.")
    enabled = {key: settings[key] for key in METHODS if settings.get(key)}
    for key, value in enabled.items():
        if not isinstance(value, expected := METHODS[key].settings_class):
            raise InputError(f"{key} must be a {expected.__name__} or None, got {value!r}.", key)
    return enabled


@dataclass(frozen=True)
class Progress:
    stage: str
    label: str
    done: int
    total: int


class Analysis:
    """Run and validate each method that has settings. The constructor rejects invalid input.

    Parameters
    ----------
    table : Table
    plan : Plan
    check : bool
        Whether to run nested cross-validation.
    choice : Choice, optional
        How to choose the subset size.
    stop_after : {method: int}, optional
        Stop a search after this many generations or trials, as pressing Stop did.
    **settings
        `genetic=GeneticSettings()`, `boruta=BorutaSettings()`, or both.

    Examples
    --------
    >>> from featsel_core.boruta.settings import BorutaSettings
    >>> from featsel_core.table import load_example, propose_plan
    >>> table = load_example("wine")
    >>> analysis = Analysis(table, propose_plan(table, "cultivar"), boruta=BorutaSettings(), check=False)
    >>> list(analysis.run(Workers()))[-1].stage == "verdict", "proline" in analysis.result().selected
    (True, True)
    """

    def __init__(
        self,
        table: Table,
        plan: Plan,
        *,
        check: bool = True,
        choice: Choice | None = None,
        stop_after: Mapping[str, int] | None = None,
        dataset: EncodedDataset | None = None,
        **settings: Any,
    ) -> None:
        settings = validate_method_settings(settings)
        self._table, self._choice, self._stop_after = table, choice or Choice(), stop_after or {}
        self.dataset = dataset = dataset or build_problem(table, plan)
        self._source = Provenance(
            table.name,
            table.digest,
            table.options,
            plan,
            dataset.n_rows,
            dataset.missing_target_count,
            table.second,
        )
        # A non-default metric is always explicit. `RunRequest` sets an explicit default metric in `settings`.
        metric = None if plan.metric == get_default_metric(dataset.target).key else plan.metric
        methods = [METHODS[key](value).apply_default_metric(metric) for key, value in settings.items()]
        self._validation_skip_reason = "" if check else "Nested cross-validation was disabled."
        self._searches = self._create_searches(methods)
        self._nested_cv: NestedCV | None = None
        self._recommendation: Recommendation | None = None
        self._q_values: tuple[float, ...] | None = None
        if not self._validation_skip_reason:
            try:
                self._nested_cv = NestedCV(dataset, methods, build_validation_settings(methods, plan))
            except InputError as error:
                self._validation_skip_reason = str(error)

    def _create_searches(self, methods: list[SearchMethod]) -> dict[str, Search[Any, Any]]:
        """Create a search for each method that has enough rows. Raise `InputError` if none has."""
        searches, last_error = {}, InputError("Choose at least one method to run.")
        for method in methods:
            try:
                searches[method.key] = method.create_search(self.dataset)
            except TooFewRowsError as error:
                last_error, name = error, method.name[0].upper() + method.name[1:]
                self._validation_skip_reason = f"{name} did not run either. {error}"
        if not searches:
            raise last_error
        return searches

    @property
    def stages(self) -> tuple[str, ...]:
        validation = [Stage.VALIDATION] if self._nested_cv else []
        return (*self._searches, *validation, Stage.RECOMMENDATION)

    def run(self, workers: Workers) -> Iterator[Progress]:
        """Run every stage and yield progress. After a stop, completed work still gets a recommendation."""
        for key, search in self._searches.items():
            yield from _run_stage(key, search, workers, self._stop_after.get(key))
        if not (searches := self.result().searches):
            return
        # This is fast, so it ignores a stop request.
        seed = next(iter(searches.values())).settings.seed
        self._q_values = tuple(compute_q_values(self.dataset, seed, Workers(workers.n_jobs)).tolist())
        run = self.result()
        if self._nested_cv and not workers.stop.is_set():
            self._recommendation = add_preliminary_recommendation(
                run, self.dataset, self._choice, VALIDATION_PENDING_MESSAGE
            ).verdict
            self._plan_size_curve(self._nested_cv, run)
            try:
                yield from _run_stage(Stage.VALIDATION, self._nested_cv, workers)
            except InputError as error:
                self._validation_skip_reason = str(error)
        validation_skip_reason = self._validation_skip_reason or VALIDATION_STOPPED_MESSAGE
        self._recommendation = add_preliminary_recommendation(
            self.result(), self.dataset, self._choice, validation_skip_reason
        ).verdict
        yield Progress(Stage.RECOMMENDATION, STAGE_LABELS[Stage.RECOMMENDATION], 0, 1)
        # Without validation results the last stage is fast, so it ignores a stop request.
        run, final_workers = self.result(), workers if self.result().checks else Workers(workers.n_jobs)
        with suppress(StoppedError):
            self._recommendation = add_full_recommendation(
                run, self._table, self.dataset, self._choice, validation_skip_reason, final_workers
            ).verdict
        yield Progress(Stage.RECOMMENDATION, STAGE_LABELS[Stage.RECOMMENDATION], 1, 1)

    def _plan_size_curve(self, nested_cv: NestedCV, run: Run) -> None:
        """Add the sizes that the recommendation may need, and the baselines at all supported sizes."""
        constraints, first = self.dataset.constraints, next(iter(run.searches.values()))
        min_size = max(method.min_features or 0 for method in run.methods)
        subsets = [pack_indices(first.columns)]
        for size in filter(None, (min_size, self._choice.size)):
            subsets.append(pack_indices([*self.dataset.forced, *first.ranking[:size]]))
        limits = [constraints.compute_cost(subset) for subset in subsets]
        if constraints.costs is None:
            limits[1:] = filter(None, (min_size, self._choice.size))
        nested_cv.add_size_limits(limits)
        nested_cv.add_baseline_curves(max(compute_max_supported_limit(first, constraints), *limits))

    def result(self) -> Run:
        """Return the run so far. Its recommendation is preliminary until validation ends."""
        recommendation = self._recommendation
        searches = {key: result for key, search in self._searches.items() if (result := search.get_result())}
        checks = (self._nested_cv and self._nested_cv.get_result()) or {}
        return Run(self._source, searches, checks, recommendation, self._q_values)


def _run_stage(
    stage: str, search: Search[Any, Any], workers: Workers, max_steps: int | None = None
) -> Iterator[Progress]:
    if workers.stop.is_set() or max_steps == 0:
        return
    yield Progress(stage, STAGE_LABELS[stage], 0, search.total_steps)
    for done, _ in enumerate(search.run(workers, max_steps), 1):
        yield Progress(stage, STAGE_LABELS[stage], done, search.total_steps)
