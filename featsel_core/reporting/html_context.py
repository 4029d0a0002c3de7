"""The template context that the HTML report and the notebook display share."""

from typing import Any

from plotly.offline import get_plotlyjs

from featsel_core.analysis.run import Run, get_recommendation
from featsel_core.charts.figure import CONFIG
from featsel_core.charts.recommendation import plot_feature_importance
from featsel_core.charts.size_curve import plot_size_curve
from featsel_core.reporting.summary import RunSummary

MAX_SUMMARY_TRENDS, MAX_SUMMARY_CHIPS, MAX_SUMMARY_IMPORTANCES = 4, 24, 10


def build_summary_context(run: Run) -> dict[str, Any]:
    """Return the context of summary.html."""
    recommendation = get_recommendation(run)
    figures = [
        plot_size_curve(recommendation),
        plot_feature_importance(recommendation, MAX_SUMMARY_IMPORTANCES),
    ]
    return build_chart_context() | {
        "summary": RunSummary(run),
        "leading_figures": list(filter(None, figures)),
        "max_chips": MAX_SUMMARY_CHIPS,
        "max_trends": MAX_SUMMARY_TRENDS,
    }


def build_chart_context() -> dict[str, Any]:
    return {"config": CONFIG, "plotly": get_plotlyjs()}
