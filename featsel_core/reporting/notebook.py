"""Render a run or a fitted selector's search result for display in a notebook."""

from html import escape

from featsel_core.analysis.methods import METHODS
from featsel_core.analysis.run import Run
from featsel_core.charts.method_views import METHOD_VIEWS
from featsel_core.reporting.environment import TEMPLATES
from featsel_core.reporting.html_context import build_chart_context, build_summary_context
from featsel_core.selection.search import SearchResult


def render_notebook_html(result: Run | SearchResult) -> str:
    """Render `result` in an iframe, which isolates its CSS and Plotly from the notebook."""
    if isinstance(result, Run):
        if result.verdict is None:
            return escape(repr(result))
        context = build_summary_context(result) | {"result": None}
        height = 1_300 if result.verdict.ladder else 520
    else:
        key = next(
            key for key, method_class in METHODS.items() if isinstance(result, method_class.result_class)
        )
        context = build_chart_context() | {
            "result": result,
            "figures": METHOD_VIEWS[key].overview(result, None)[:2],
        }
        height = 760
    page = TEMPLATES.get_template("notebook.html").render(context)
    style = f"width:100%;height:{height}px;border:0;resize:vertical"
    return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{escape(page)}"></iframe>'
