"""Score by number of features, with controls to select a size, a baseline's list or a tolerance."""

from collections.abc import Callable, Sequence
from html import escape

import streamlit as st

from featsel_core.analysis import METHODS, Choice, get_recommendation
from featsel_core.charts.size_curve import get_clicked_point, plot_size_curve
from featsel_core.jobs.run_job import RunJob
from featsel_core.recommendation.records import Recommendation
from featsel_core.reporting.size_curve import BaselineRow, SizeCurveRow, SizeCurveSummary
from featsel_core.reporting.summary import CAPTIONS, TITLES
from featsel_core.sessions.tab import TabSession
from featsel_core.text import pluralize
from featsel_core.validation.records import ValidationResult
from pages.ui.charts import render_chart
from pages.ui.choices import request_choice
from pages.ui.text import render_caption, render_subheading

MAX_NAMES_PER_POINT, LARGER_ROWS_SHOWN = 6, 2
TOLERANCES = (0, 0.002, 0.005, 0.01, 0.02, 0.03, 0.05, 0.1, 0.2)
SelectFeatures = Callable[[Sequence[str]], None]


def render_size_curve_tab(session: TabSession, job: RunJob) -> None:
    recommendation = get_recommendation(job.get_result())
    can_select = session.resolve_dataset(job) is not None
    figure = plot_size_curve(recommendation, "Click a point to use its features." if can_select else "")
    assert figure and recommendation.check

    def select_features(features: Sequence[str]) -> None:
        request_choice(session, job, Choice(columns=tuple(features)))

    def select_point(point_id: object) -> None:
        if (point := get_clicked_point(recommendation, str(point_id))) and point.columns:
            select_features(recommendation.names_of(point))

    with st.container(border=True):
        render_chart(figure, "verdict_sizes", select_point if can_select else None)
        if can_select:
            _render_tolerance_slider(session, job, recommendation, recommendation.check)
    curve = SizeCurveSummary(recommendation, MAX_NAMES_PER_POINT)
    on_select = select_features if can_select else None
    render_caption(
        f"The sets were found by {METHODS[recommendation.method].name}. "
        f"A larger one need not hold a smaller one. {curve.caption}"
    )
    rows = [(row, [row.size, *row.scores, row.status or _describe_loss(row)]) for row in curve.rows]
    marked = [index for index, row in enumerate(curve.rows) if row.is_selected or row.status == "recommended"]
    visible_count = max(marked, default=0) + 1 + LARGER_ROWS_SHOWN
    headings = ["Size", *curve.score_labels, "Status"]
    _render_table("size", headings, rows[:visible_count], on_select)
    if larger_rows := rows[visible_count:]:
        with st.expander(pluralize(len(larger_rows), "larger set"), type="compact"):
            _render_table("larger", headings, larger_rows, on_select)
    if curve.baselines:
        render_subheading(TITLES["baselines"], CAPTIONS["baselines"])
        baselines = [(row, [row.label, row.size, *row.scores, row.comparison]) for row in curve.baselines]
        _render_table("baseline", ["Method", "Size", *curve.score_labels, "Comparison"], baselines, on_select)


def _describe_loss(row: SizeCurveRow) -> str:
    return f"{row.loss} {'as' if row.loss == 'the same' else 'than'} all"


def _render_table(
    key: str,
    headings: list[str],
    rows: Sequence[tuple[SizeCurveRow | BaselineRow, list[str]]],
    on_select: SelectFeatures | None,
) -> None:
    """Render each row's cells and features, with a button that selects those features."""
    with st.container(border=True, key=f"sets_{key}", gap=None):
        st.html(_build_row_html(headings, "Features", "fs-heading"))
        for index, (row, cells) in enumerate(rows):
            with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                st.html(_build_row_html(cells, row.description, "fs-chosen" if row.is_selected else ""))
                st.button(
                    "In use" if row.is_selected else "Use",
                    key=f"{key}_{index}",
                    size="small",
                    width=76,
                    disabled=row.is_selected or not (on_select and row.features),
                    on_click=on_select,
                    args=(row.features,),
                )


def _render_tolerance_slider(
    session: TabSession, job: RunJob, recommendation: Recommendation, validation: ValidationResult
) -> None:
    """Render the slider. An error metric is in target units, so its steps scale with its value."""
    scale = 1 if validation.metric.higher_is_better else validation.all_columns_score
    current = recommendation.choice.tolerance
    steps = sorted(
        {*(float(f"{step * scale:.2g}") for step in TOLERANCES), *([] if current is None else [current])}
    )
    names = {"Automatic": None} | {f"{step:g}": step for step in steps}
    if not session.history.has_refit(job):
        st.session_state["tolerance"] = "Automatic" if current is None else f"{current:g}"
    st.select_slider(
        f"How much {validation.metric.label} may be lost, against all features?",
        list(names),
        key="tolerance",
        on_change=lambda: request_choice(
            session, job, Choice(tolerance=names[st.session_state["tolerance"]])
        ),
        help="The smallest set within this is recommended. Automatic sets the threshold "
        "from the best score and its standard error.",
    )


def _build_row_html(cells: list[str], description: str, style: str) -> str:
    name, *scores, status = map(escape, cells)
    score_cells = "".join(f"<b>{score}</b>" for score in scores)
    return (
        f'<div class="fs-size-row {style}"><b>{name}</b>{score_cells}'
        f'<span>{status}</span><span class="fs-note">{escape(description)}</span></div>'
    )
