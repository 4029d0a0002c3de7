"""The Downloads tab. A file is built only when its button is clicked."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from featsel_core import export
from featsel_core.analysis.planned_table import PlannedTable
from featsel_core.analysis.predicting import fit_model
from featsel_core.analysis.run import Run
from featsel_core.errors import InputError
from featsel_core.jobs.run_job import RunJob
from featsel_core.sessions.tab import TabSession
from pages.ui.results import build_file_name
from pages.ui.text import render_caption, render_notice, render_subheading

FORMAT_NAMES = {"csv": "CSV", "xlsx": "Excel", "parquet": "Parquet"}
ERROR_POLL_SECONDS = 1


def render_downloads_tab(session: TabSession, job: RunJob) -> None:
    run, buttons = job.get_result(), DownloadButtons(job.id, build_file_name(job.get_result(), ""))
    with st.container(key="downloads"):
        with _create_card(
            "Reduced table", "Your own rows, with the selected features, the target and any ids."
        ):
            if dataset := _require_selection(session, job):
                buttons.render_format_buttons(
                    "reduced", partial(export.reduced_table, dataset.table, dataset.plan, run.selected)
                )
        with _create_card("Feature table", "Each feature's statistics and reason."):
            buttons.render_format_buttons("verdicts", lambda format: export.verdict_table(run, format))
        with _create_card("Report", "One page with the charts, the audit and the methods. It opens offline."):
            buttons.render_button("HTML report", "report.html", lambda: export.html_report(run))
        script_description = (
            "Scores the saved selection again. This version cannot repeat an earlier version's search."
            if run.is_migrated
            else "Makes the same selection again from your original file."
        )
        with _create_card("Script", script_description):
            buttons.render_button("Python script", "selection.py", lambda: export.python_script(run))
        with _create_card("Model file", "Scores new rows on the Predict screen, or with featsel predict."):
            if dataset := _require_selection(session, job):
                buttons.render_button("Save model", "model.json", partial(_serialize_model, run, dataset))
        with _create_card(
            "Pipeline", "The selected features in a scikit-learn script that needs no featsel."
        ):
            if dataset := _require_selection(session, job):
                build_script = partial(export.pipeline_script, run, dataset.table)
                buttons.render_button("scikit-learn pipeline", "pipeline.py", build_script)
        with _create_card(
            "Run file", "Reopens here, with its charts and replay. It holds none of your rows."
        ):
            buttons.render_button("Save run file", "run.json", lambda: export.save_run(run))
    buttons.render_errors()


class DownloadButtons:
    """Download buttons that display build errors, which Streamlit's deferred downloads would hide."""

    def __init__(self, key: str, file_name_prefix: str) -> None:
        self._prefix = file_name_prefix
        self._errors: list[str] = st.session_state.setdefault(f"download_errors_{key}", [])

    def render_button(self, label: str, suffix: str, build: Callable[[], bytes | str]) -> None:
        def build_content() -> bytes | str:
            self._errors.clear()
            try:
                return build()
            except InputError as error:
                self._errors.append(str(error))
                # Streamlit logs this exception, and the original message may contain the user's column names.
                raise InputError("The download was refused.") from None

        st.download_button(
            label,
            build_content,
            self._prefix + suffix,
            key=suffix,
            on_click="ignore",
            icon=":material/download:",
            size="small",
        )

    def render_format_buttons(self, kind: str, build: Callable[[str], bytes]) -> None:
        with st.container(horizontal=True, gap="xsmall"):
            for format in export.FORMATS:
                self.render_button(FORMAT_NAMES[format], f"{kind}.{format}", partial(build, format))

    def render_errors(self) -> None:
        @st.fragment(run_every=ERROR_POLL_SECONDS)
        def poll_errors() -> None:
            for message in self._errors:
                render_notice(message, "error")

        poll_errors()


def _create_card(title: str, description: str) -> st.delta_generator.DeltaGenerator:
    card = st.container(border=True, height="stretch", vertical_alignment="distribute")
    with card:
        render_subheading(title, description)
    return card


def _serialize_model(run: Run, dataset: PlannedTable) -> bytes:
    return fit_model(run, dataset.table, dataset=dataset.encoded).to_bytes()


def _require_selection(session: TabSession, job: RunJob) -> PlannedTable | None:
    """Return the run's table if it is open and a feature is selected. Otherwise render the reason."""
    if (dataset := session.resolve_dataset(job)) is None:
        render_caption("It waits for this run's table.")
    elif not job.get_result().selected:
        render_caption("No feature is selected. Tick some under Features.")
        return None
    return dataset
