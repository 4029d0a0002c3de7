"""Shared parts of a result card: provenance, stale-result warnings, the score and the download."""

import re
import zlib
from collections.abc import Sequence
from typing import Any

import streamlit as st

from featsel_core.analysis import METHODS, Run
from featsel_core.analysis.planned_table import PlannedTable
from featsel_core.analysis.run import Provenance
from featsel_core.errors import InputError
from featsel_core.export import reduced_table
from featsel_core.jobs.run_job import RunJob
from featsel_core.recommendation.records import Outcome
from featsel_core.reporting.summary import describe_source, format_table_name
from featsel_core.sessions.tab import TabSession
from featsel_core.validation.records import ValidationResult
from pages.ui.score_panel import render_score_panel
from pages.ui.text import render_caption, render_headline, render_notice


def render_provenance(source: Provenance, *details: str) -> None:
    """Render the table name, row count and target of a result."""
    render_caption(" · ".join([describe_source(source), *details]))


def format_job_settings(job: RunJob, method: str) -> str:
    return METHODS[method](job.settings[method]).format_settings()


def strip_extensions(name: str) -> str:
    """
    >>> strip_extensions("colon.csv.gz"), strip_extensions("v1.2.xlsx")
    ('colon', 'v1.2')
    """
    return re.sub(r"(\.[A-Za-z][A-Za-z0-9]{0,7})?(\.(gz|bz2|xz|zst|zip))?$", "", name, count=1)


def build_file_name(run: Run, suffix: str) -> str:
    """Return a download's file name. It encodes a manual selection, so that names do not collide."""
    recommendation, stem = run.verdict, strip_extensions(run.source.name)
    if recommendation and recommendation.outcome == Outcome.MANUAL:
        checksum = zlib.crc32(repr(recommendation.selected).encode()) >> 16
        stem += f"_my_{len(recommendation.selected)}_{checksum:04x}"
    elif recommendation and recommendation.choice.tolerance is not None:
        stem += f"_within_{recommendation.choice.tolerance:g}"
    return f"{stem}_{suffix}"


def render_stale_warning(session: TabSession, job: RunJob, method: str) -> None:
    """Warn if the table or the settings have changed since `job` ran."""
    source, dataset = job.get_result().source, session.dataset
    if dataset is None:
        return
    if (
        session.stashed_state
        and job.id in session.stashed_state.run_ids
        and not dataset.has_same_table(source)
    ):
        render_notice(
            f"This is a run on {source.name}. The settings and Run are for {dataset.table.name}.", "warning"
        )
    elif not dataset.has_same_table(source):
        render_notice(
            f"This result is from an earlier table, {format_table_name(source)}. "
            "Press Run for the present one.",
            "warning",
        )
    elif not dataset.is_source_of(source) or get_valid_settings(session, method) != job.settings[method]:
        render_notice("This result is from earlier settings. Press Run to use the present ones.", "warning")


def get_valid_settings(session: TabSession, method: str) -> Any:
    try:
        return session.get_settings(method)
    except InputError:
        return None


def render_validation(job: RunJob, validation: ValidationResult | None) -> None:
    """Render the cross-validated score, or the reason why there is none."""
    if validation:
        render_score_panel(
            validation, "This method", len(job.get_result().source.plan.get_columns("always in"))
        )
    elif not job.is_finished:
        render_caption(
            "Nested cross-validation follows the search. It scores the method on rows that it never saw."
        )
    elif not job.error:
        render_headline("Not validated")
        recommendation = job.get_result().verdict
        if recommendation and recommendation.check is None and not job.is_stopping:
            render_caption(" ".join(recommendation.explanation))
        else:
            render_caption(
                "Nested cross-validation did not finish, so these features may fit only these rows."
            )


def render_no_signal() -> None:
    render_headline("No signal found")
    render_caption(
        "On rows that it had not seen, the selection did no better than chance. "
        "No features are recommended: whatever the search picked is likely overfitting."
    )


def render_reduced_download(
    dataset: PlannedTable | None, selected: Sequence[str], name: str, label: str = "Download these features"
) -> None:
    """Render a download button that builds the reduced table when it is clicked."""
    if dataset is None or not selected:
        return
    st.download_button(
        label,
        lambda: reduced_table(dataset.table, dataset.plan, selected),
        name,
        "text/csv",
        on_click="ignore",
        icon=":material/download:",
        size="small",
        help="A CSV file of your own rows, with these features, the target and any ids.",
    )
