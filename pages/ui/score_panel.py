"""A result's cross-validated score, with its interval and the baseline scores."""

import math
from dataclasses import replace
from html import escape

import streamlit as st

from featsel_core.reporting.scores import ValidationSummary, summarize_validation
from featsel_core.validation.records import ValidationResult
from pages.ui.text import render_caption


def render_score_panel(
    validation: ValidationResult, title: str, n_forced: int, is_held_out: bool = True
) -> None:
    """Render the scores of a validation result that is not a run's recommendation."""
    summary = summarize_validation(validation, title, n_forced > 0, is_held_out)
    render_scores(summary)
    render_caption(summary.subject_note)


def render_scores(validation: ValidationSummary) -> None:
    """Render the score and its interval, above a bar for it and for each baseline."""
    metric = validation.metric
    kind = "held-out " if validation.is_held_out else ""
    direction = "" if metric.higher_is_better else ", lower is better"
    st.html(
        f'<div class="fs-score" title="{escape(metric.description)}"><b>{validation.score.text}</b>'
        f"<span>{kind}{escape(metric.label)}{direction}</span>"
        f'<span class="fs-note">95% interval {validation.interval_text}</span></div>'
        f'<div class="fs-score-bars">{_build_bars_html(validation)}</div>'
    )


def _build_bars_html(validation: ValidationSummary) -> str:
    baselines = [row for row in validation.baselines if not math.isnan(row.value)]
    rows = [replace(validation.score, label=validation.title), *baselines]
    bounds = list(filter(math.isfinite, (0, *validation.interval, *(row.value for row in rows))))
    left, width = min(bounds), max(bounds) - min(bounds) or 1

    def build_bar(start: float, end: float, kind: str = "") -> str:
        if not math.isfinite(start + end):
            return ""
        style = f"left:{(min(start, end) - left) / width:.1%};width:{abs(end - start) / width:.1%}"
        return f'<i class="{kind}" style="{style}"></i>'

    tracks = [
        build_bar(0, validation.score.value, "fs-ours") + build_bar(*validation.interval, "fs-interval")
    ]
    tracks += [build_bar(0, row.value) for row in baselines]
    return "".join(
        f'<span title="{row.caption}">{row.label}</span><span class="fs-track">{track}</span>'
        f"<span>{row.text}</span>"
        for row, track in zip(rows, tracks, strict=True)
    )
