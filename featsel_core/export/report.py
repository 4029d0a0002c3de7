"""Render a run as a self-contained HTML report."""

from collections.abc import Mapping
from typing import Any

from featsel_core.analysis.run import Run
from featsel_core.charts.method_views import METHOD_VIEWS
from featsel_core.charts.recommendation import plot_trend
from featsel_core.hyperparameters import BORUTA_PARAMETERS, GENETIC_PARAMETERS
from featsel_core.models.registry import resolve_model
from featsel_core.reporting.environment import TEMPLATES, collect_versions
from featsel_core.reporting.html_context import build_summary_context
from featsel_core.reporting.methods_paragraph import build_methods_paragraph
from featsel_core.reporting.summary import describe_source
from featsel_core.table.options import SEPARATORS
from featsel_core.text import pluralize

MAX_EXPANDED_ROWS = 30
LIMIT_SETTINGS = ("max_features", "max_rows", "max_depth", "tree_rows")
SETTING_LABELS = {
    **{name: parameter.label for name, parameter in (GENETIC_PARAMETERS | BORUTA_PARAMETERS).items()},
    "decimal": "Decimal separator",
    "transpose": "Transposed",
}


def html_report(run: Run) -> str:
    """Render `run` as HTML: a one-page summary, followed by the details.

    Parameters
    ----------
    run : Run
        It must have a verdict.

    Returns
    -------
    str

    Examples
    --------
    >>> from featsel_core import select_columns
    >>> from featsel_core.folders import DATA_FOLDER
    >>> run = select_columns(DATA_FOLDER / "wine.csv", "cultivar", genetic=None, check=False)
    >>> "Which features predict “cultivar”?" in html_report(run)
    True
    """
    context = build_summary_context(run)
    summary, plan = context["summary"], run.source.plan
    rows = summary.features
    # Do not collapse ten rows or fewer.
    is_short = len(rows) <= MAX_EXPANDED_ROWS + 10
    expanded_count = len(rows) if is_short else max(MAX_EXPANDED_ROWS, len(summary.selected))
    return TEMPLATES.get_template("report.html").render(
        context,
        run=run,
        plan=plan,
        source_text=describe_source(run.source),
        leading_rows=rows[:expanded_count],
        other_rows=rows[expanded_count:],
        trend_figures=[
            plot_trend(group[0], plan, text)
            for group, text in zip(summary.trend_groups, summary.trends, strict=True)
        ],
        views=METHOD_VIEWS,
        methods_paragraph=build_methods_paragraph(run),
        settings=_build_settings_cards(run),
        pluralize=pluralize,
    )


def _build_settings_cards(run: Run) -> dict[str, dict[str, str]]:
    cards = {}
    for method in run.methods:
        values = dict(vars(method.settings))
        values["model"] = "auto" if values["model"] == "auto" else resolve_model(values["model"]).label
        values |= {name: "no limit" for name in LIMIT_SETTINGS if name in values and values[name] is None}
        cards[method.title] = _format_settings(
            {name: value for name, value in values.items() if value is not None}
        )
    options = {name: value for name, value in vars(run.source.options).items() if value is not None}
    for word, separator in SEPARATORS.items():
        options |= {name: word for name in ("separator", "decimal") if options.get(name) == separator}
    options |= {"decimal": "point"} if options.get("decimal") == "." else {}
    return cards | {"Reading the file": _format_settings(options), "Versions": collect_versions(run)}


def _format_settings(values: Mapping[str, Any]) -> dict[str, str]:
    return {
        SETTING_LABELS.get(name, name.replace("_", " ").capitalize()): _format_value(value)
        for name, value in values.items()
    }


def _format_value(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, tuple):
        return ", ".join(map(str, value))
    return str(value)
