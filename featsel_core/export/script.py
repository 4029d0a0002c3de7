"""Generate a Python script that reproduces a run. User text appears in it only as literals."""

from typing import Any

from featsel_core.analysis.run import Run, get_recommendation
from featsel_core.export.literals import format_keywords, format_literal
from featsel_core.export.serializable import require_serializable_settings
from featsel_core.recommendation.records import Choice
from featsel_core.reporting.environment import TEMPLATES, collect_versions


def python_script(run: Run, path: str | None = None, second_path: str | None = None) -> str:
    """Generate a script that reproduces `run` with only the documented API.

    The search of a run from an earlier version cannot be repeated, so its script scores the saved selection.

    Parameters
    ----------
    run : Run
    path, second_path : str, optional
        Where the script should look for the table, and for a file that was joined to it. The default
        is the bare name.

    Returns
    -------
    str

    Examples
    --------
    >>> from featsel_core import select_columns
    >>> from featsel_core.folders import DATA_FOLDER
    >>> run = select_columns(DATA_FOLDER / "wine.csv", "cultivar", genetic=None, check=False)
    >>> "FILE = 'wine.csv'" in python_script(run)
    True
    """
    recommendation, source, plan = get_recommendation(run), run.source, run.source.plan
    require_serializable_settings(run)
    second = source.second
    return TEMPLATES.get_template("script.py.jinja").render(
        literal=format_literal,
        keywords=format_keywords,
        given=_get_non_null_fields,
        path=path or source.name,
        second_path=second_path or (second and second.name),
        source=source,
        roles={
            name: role for name, role in plan.roles.items() if role != "candidate" or name in plan.calendar
        },
        plan={name: value for name, value in vars(plan).items() if name not in ("roles", "findings")},
        searches=run.searches,
        stop_after={
            key: len(result.history) for key, result in run.searches.items() if not result.is_finished
        },
        is_checked=bool(run.checks),
        is_migrated=run.is_migrated,
        choice=Choice(columns=recommendation.selected) if run.is_migrated else recommendation.choice,
        selected=list(recommendation.selected),
        fields_of=vars,
        versions=collect_versions(run),
    )


def _get_non_null_fields(record: Any) -> dict[str, Any]:
    return {name: value for name, value in vars(record).items() if value is not None}
