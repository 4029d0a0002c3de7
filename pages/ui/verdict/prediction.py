"""Predict the rows of a new file from the selected features."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import streamlit as st

from featsel_core.analysis import Predictions, get_recommendation, predict
from featsel_core.analysis.planned_table import PlannedTable
from featsel_core.errors import InputError
from featsel_core.jobs.run_job import RunJob
from featsel_core.prediction.reading import read_with_reference
from featsel_core.sessions.tab import TabSession
from featsel_core.table import Table
from featsel_core.workers import Workers
from pages.ui.progress import render_progress
from pages.ui.results import build_file_name
from pages.ui.source import render_file_uploader
from pages.ui.text import (
    render_caption,
    render_chips,
    render_notice,
    render_subheading,
    try_action,
)
from pages.ui.verdict.prediction_card import render_predictions

TASK_NAME = "new file"


@dataclass(frozen=True)
class PredictionState:
    """A new table and its predictions. The table is kept, to predict again if the selection changes."""

    run_id: str
    columns: tuple[str, ...]
    table: Table
    predictions: Predictions | None = None
    error: str = ""


def render_prediction_tab(session: TabSession, job: RunJob) -> None:
    recommendation, dataset = get_recommendation(job.get_result()), session.resolve_dataset(job)
    if dataset is None:
        render_caption(
            "The model learns from this run's own rows. Open its table, above, to score a new file."
        )
        return
    result, form = st.container(), st.container(border=True, key="new_file")
    with form:
        with st.container(gap="xsmall"):
            render_subheading(
                "Get a prediction for each row of a new file",
                f"It needs these columns, in any order. If it also holds “{dataset.plan.target}”, "
                "you see its test score beside the cross-validated one.",
            )
            render_chips(dataset.plan.list_source_columns(recommendation.by_worth))
        render_file_uploader("A file of new rows", partial(_handle_upload, session, job, dataset), "new_rows")
    if (task := session.tasks.get(TASK_NAME)) is None or (state := task.get_result()).run_id != job.id:
        return
    if state.columns != recommendation.selected:
        try_action(_start_prediction, session, job, dataset, state.table)
        task = session.tasks[TASK_NAME]
    with result:
        render_progress(task)
        if (state := task.get_result()).error:
            render_notice(state.error, "error")
        elif state.predictions and state.columns == recommendation.selected:
            render_predictions(state.predictions, job.id, build_file_name(job.get_result(), ""))


def _handle_upload(
    session: TabSession, job: RunJob, dataset: PlannedTable, name: str, content: bytes
) -> None:
    try:
        table = read_with_reference(content, dataset.table, name=name)
    except InputError as error:
        raise InputError(f"{name} was not read. {error}") from error
    _start_prediction(session, job, dataset, table)


def _start_prediction(session: TabSession, job: RunJob, dataset: PlannedTable, table: Table) -> None:
    run = job.get_result()
    make_state = partial(PredictionState, job.id, get_recommendation(run).selected, table)
    states = [make_state()]

    def run_prediction(workers: Workers) -> Iterator[None]:
        try:
            states.append(
                make_state(predict(run, dataset.table, table, dataset=dataset.encoded, workers=workers))
            )
        except InputError as error:
            states.append(make_state(error=str(error)))
        yield

    session.start_task(TASK_NAME, run_prediction, lambda: states[-1])
