"""`select_columns`: a complete feature selection run in one call."""

from typing import Any

from featsel_core.analysis.methods import METHODS
from featsel_core.analysis.planned_table import PlannedTable
from featsel_core.analysis.progress_bar import run_with_progress_bar
from featsel_core.analysis.request import RunRequest
from featsel_core.analysis.run import Run
from featsel_core.recommendation.records import Choice
from featsel_core.table.audit.plan_request import PlanRequest, build_plan
from featsel_core.table.in_memory import as_table
from featsel_core.workers import Workers


def select_columns(
    table: Any,
    target: str,
    *,
    tolerance: float | None = None,
    size: int | None = None,
    fdr: float | None = None,
    check: bool = True,
    seed: int = 0,
    n_jobs: int | None = -1,
    progress: bool = True,
    **options: Any,
) -> Run:
    """Audit a table, run both selection methods, cross-validate them and recommend features.

    Parameters
    ----------
    table : path, Table or data frame
        A pandas, Polars or Arrow table keeps its own types.
    target : str
        The column to predict.
    tolerance : float, optional
        Select the fewest features that score at most this much worse than all features.
    size : int, optional
        Select the best subset of at most this many features.
    fdr : float, optional
        Select every feature whose q-value is at most this false discovery rate, such as 0.1.
    check : bool
        Run nested cross-validation, which gives the score, the size curve and the importances.
    seed : int
        Seeds the folds and each method whose settings have the default seed, 0.
    n_jobs : int
        The number of threads, which does not affect the result.
    progress : bool
        Show a progress bar in a terminal or a notebook.
    **options
        Roles and the like, as the fields of `PlanRequest`: `group="customer"`, `always=["age"]`,
        `event="died"`, `costs={"scan": 200}`, `budget=250`. A method's own settings:
        `genetic=GeneticSettings(max_features=5)`, or `boruta=None` to leave it out.

    Returns
    -------
    Run
        `run.selected` is the answer, and `run.verdict` has everything behind it. A notebook shows it.

    Examples
    --------
    >>> from featsel_core.folders import DATA_FOLDER
    >>> run = select_columns(DATA_FOLDER / "churn.csv", "churned", size=2, progress=False)
    >>> len(run.selected), run.verdict.check.has_signal
    (2, True)
    """
    choice, workers = Choice(tolerance, size, fdr=fdr), Workers(n_jobs)
    settings = {key: options.pop(key, method.settings_class()) for key, method in METHODS.items()}
    edited = build_plan(as_table(table), target, PlanRequest.from_options(options))
    request = RunRequest.from_options(PlannedTable.from_edited_plan(edited), settings, seed, choice, check)
    analysis = request.build_analysis()
    run_with_progress_bar(analysis, workers, is_shown=progress)
    return analysis.result()
