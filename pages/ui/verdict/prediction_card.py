"""The predictions for a new file: the test score, the warnings, a preview and the downloads."""

from functools import partial
from html import escape
from math import isnan
from typing import Any

import pandas as pd
import streamlit as st

from featsel_core.analysis import Predictions
from featsel_core.export import predictions_table
from featsel_core.metrics.registry import format_score
from featsel_core.prediction.encoding import ObservedScore
from featsel_core.prediction.messages import compare_with_interval
from pages.ui.results import strip_extensions
from pages.ui.text import (
    render_bullets,
    render_caption,
    render_headline,
)
from pages.ui.verdict.downloads import DownloadButtons

PREVIEW_ROWS, PREVIEW_COLUMNS = 8, 5
COMPARISON_TAGS = {
    0: ("As expected", "done"),
    1: ("Better than expected", "info"),
    -1: ("Worse than expected", "warning"),
}


def render_predictions(predictions: Predictions, key: str, model_prefix: str) -> None:
    """Render the result card. `model_prefix` names the model in the file names of the downloads."""
    buttons = DownloadButtons(key, f"{strip_extensions(predictions.table.name)}_from_{model_prefix}")
    (first_line, *score_lines) = predictions.summary
    with st.container(border=True, key="predictions"):
        with st.container(horizontal=True, vertical_alignment="center", key="predictions_head"):
            with st.container(gap=None):
                render_headline(predictions.table.name)
                render_caption(first_line)
            with st.container(width="content"):
                buttons.render_format_buttons("predictions", partial(predictions_table, predictions))
        if test_score := predictions.real:
            with st.container(gap=None):
                _render_test_score(test_score)
                render_caption(score_lines[-1])
        if predictions.cautions:
            with st.container(key="cautions"):
                render_bullets(predictions.cautions)
        st.html(_build_preview_html(predictions))
        with st.expander("How the file was read", type="compact"):
            render_bullets(predictions.table.notes)
    buttons.render_errors()


def _render_test_score(test_score: ObservedScore) -> None:
    if isnan(test_score.score):
        return
    cv_text = (
        ""
        if test_score.promised is None
        else f", against a cross-validated {format_score(test_score.promised)}"
    )
    tag = ""
    if (comparison := compare_with_interval(test_score)) is not None:
        tag = '<span class="fs-tag fs-{1}">{0}</span>'.format(*COMPARISON_TAGS[comparison])
    st.html(
        f'<div class="fs-score"><b>{format_score(test_score.score)}</b>'
        f"<span>test {escape(test_score.metric.label)}{cv_text}</span>{tag}</div>"
    )


def _build_preview_html(predictions: Predictions) -> str:
    """Return the first rows as an HTML table: the predictions, then the file's first columns."""
    inputs, outputs = predictions.table.frame, predictions.frame
    preview = pd.concat([frame.iloc[:PREVIEW_ROWS, :PREVIEW_COLUMNS] for frame in (outputs, inputs)], axis=1)
    n_outputs = min(PREVIEW_COLUMNS, outputs.shape[1])

    def build_row(cells: Any, tag: str) -> str:
        texts = (
            f"{cell:.1%}" if tag == "td" and 0 < index < n_outputs else _format_cell(cell)
            for index, cell in enumerate(cells)
        )
        parts = (
            f'<{tag} class="{"fs-recommended" if index < n_outputs else ""}">{escape(text)}</{tag}>'
            for index, text in enumerate(texts)
        )
        return f"<tr>{''.join(parts)}</tr>"

    body = "".join(build_row(row, "td") for row in preview.itertuples(index=False, name=None))
    return (
        f'<div class="fs-preview" tabindex="0"><table><thead>{build_row(preview.columns, "th")}</thead>'
        f"<tbody>{body}</tbody></table></div>"
    )


def _format_cell(cell: Any) -> str:
    if pd.isna(cell):
        return ""
    return f"{cell:,.6g}" if isinstance(cell, float) else str(cell).removesuffix(" 00:00:00")[:60]
