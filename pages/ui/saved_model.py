"""Open a model file, and predict the rows of a new file with it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import streamlit as st

from featsel_core.errors import InputError
from featsel_core.metrics.registry import format_score
from featsel_core.prediction.fitted_model import FittedModel, Predictions, load_model
from featsel_core.prediction.reading import read_new_rows
from featsel_core.sessions.tab import TabSession
from featsel_core.sessions.upload import Upload
from featsel_core.table import ReadOptions
from featsel_core.text import pluralize
from featsel_core.workers import Workers
from pages.ui.progress import render_progress
from pages.ui.reading.options import render_read_options, render_sheet_select
from pages.ui.results import strip_extensions
from pages.ui.source import render_file_uploader
from pages.ui.text import render_caption, render_chips, render_notice, render_subheading
from pages.ui.verdict.prediction_card import render_predictions

TASK_NAME = "saved model"


@dataclass(frozen=True)
class ModelState:
    """The open model and its latest file. It is a task's result, so it survives a page reload."""

    file_name: str
    model: FittedModel
    upload: Upload | None = None
    predictions: Predictions | None = None


def render_saved_model(session: TabSession) -> None:
    task = session.tasks.get(TASK_NAME)
    state: ModelState | None = task.get_result() if task else None
    model_column, rows_column = st.columns(2, border=True)
    with model_column:
        if state:
            render_subheading(f"1. Model: {state.file_name}", _describe_model(state.model))
        else:
            render_subheading("1. Open a model", "Save one under Verdict, Downloads, or with --save-model.")
        label = "Another model file" if state else "A model file (.json)"
        render_file_uploader(label, partial(_open_model, session), "model_file")
    with rows_column:
        if task is None or state is None:
            render_subheading("2. Score a file", "Open a model first. Its columns are then listed here.")
            return
        predict_upload = partial(_start_prediction, session, state)
        render_subheading("2. Score a file", "It needs these columns, in any order.")
        render_chips(state.model.required_columns)
        render_file_uploader(
            "A file of new rows", lambda name, content: predict_upload(Upload(name, content)), "new_rows"
        )
        render_caption(f"If it also holds “{state.model.target}”, you see its test score.")
    render_progress(task, "Predicting…")
    state = task.get_result()
    if state is None or state.upload is None or not task.is_finished:
        return
    upload, predictions = state.upload, state.predictions
    if upload.error:
        render_notice(f"Nothing was predicted. {upload.error}", "error")
    render_sheet_select(upload, predict_upload)
    with st.expander("Read options"):
        render_read_options(upload, predictions.table.options if predictions else None, predict_upload)
    if predictions:
        render_predictions(predictions, TASK_NAME, f"{strip_extensions(state.file_name)}_")


def _describe_model(model: FittedModel) -> str:
    features = pluralize(len(model.features), "feature")
    score = (
        "It was not cross-validated."
        if model.cv_score is None
        else f"Cross-validated {model.metric.label}: {format_score(model.cv_score)}."
    )
    return f"Predicts “{model.target}” from {features}. Fitted on {model.table_name}. {score}"


def _open_model(session: TabSession, name: str, content: bytes) -> None:
    state = ModelState(name, load_model(content))
    session.start_task(TASK_NAME, lambda _: iter(()), lambda: state)


def _start_prediction(session: TabSession, state: ModelState, upload: Upload) -> None:
    states = [replace(state, upload=upload, predictions=None)]

    def run_prediction(workers: Workers) -> Iterator[None]:
        # An option that the user did not set must not override the convention stored in the model.
        defaults = ReadOptions().to_dict()
        options = {key: value for key, value in upload.options.to_dict().items() if value != defaults[key]}
        read_upload, predictions = upload, None
        try:
            table = read_new_rows(upload.content, state.model.record.schema, name=upload.name, **options)
            read_upload = upload.with_table(table)
            predictions = state.model.predict(table, workers=workers)
        except InputError as error:
            read_upload = read_upload.with_error(error)
        states.append(replace(state, upload=read_upload, predictions=predictions))
        yield

    session.start_task(TASK_NAME, run_prediction, lambda: states[-1])
