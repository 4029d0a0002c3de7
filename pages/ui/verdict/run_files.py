"""Load a saved run, and attach the table that it was computed from."""

from dataclasses import replace
from functools import partial
from hashlib import sha256

import streamlit as st

from featsel_core.analysis.planned_table import PlannedTable, load_planned_example
from featsel_core.errors import InputError
from featsel_core.export import load_run
from featsel_core.jobs.run_job import RunJob
from featsel_core.sessions.tab import TabSession
from featsel_core.table import EXAMPLES, Table, read_table
from featsel_core.table.join import join_tables
from pages.ui.source import render_file_uploader
from pages.ui.text import render_notice


def render_run_file_uploader(session: TabSession) -> None:
    # A new key closes the popover once a run has been loaded.
    latest = session.get_latest_run()
    with st.popover("Open a run file", icon=":material/folder_open:", key=f"opener_{latest and latest.id}"):
        render_file_uploader(
            "A run file (.json) saved from Downloads", partial(_open_run, session), "run_file"
        )


def _open_run(session: TabSession, _name: str, content: bytes) -> None:
    job = session.add_run(load_run(content))
    st.query_params.from_dict({"run": job.id})
    source = job.get_result().source
    key = source.name.removesuffix(".csv")
    if key in EXAMPLES and load_planned_example(key).has_same_table(source):
        job.dataset = replace(load_planned_example(key), plan=source.plan)


def request_source_table(session: TabSession, job: RunJob) -> None:
    if session.resolve_dataset(job):
        return
    source, loaded_tables = job.get_result().source, st.session_state.setdefault(f"files_of_{job.id}", {})
    missing_file = next(file for file in (source, source.second) if file and file.digest not in loaded_tables)
    with st.container(horizontal=True, vertical_alignment="center"):
        render_notice(
            f"A run file holds no rows. Open {missing_file.name} to choose features, score a new file "
            "and download the reduced table."
        )
        with st.popover("Open its table", icon=":material/upload:"):
            render_file_uploader(
                "A file that this run was made from", partial(_attach_table, job, loaded_tables), "run_table"
            )


def _attach_table(job: RunJob, loaded_tables: dict[str, Table], name: str, content: bytes) -> None:
    """Read a source file with the run's options, without changing the Table page's table."""
    source = job.get_result().source
    files = {file.digest: file for file in (source, source.second) if file}
    if (digest := sha256(content).hexdigest()) not in files:
        names = " and ".join(file.name for file in files.values())
        raise InputError(
            f"{name} is not the file that this run was made from. Choose {names} as it was then: "
            "any change to it counts."
        )
    loaded_tables[digest] = read_table(content, name=name, **files[digest].options.to_dict())
    if loaded_tables.keys() == files.keys():
        table, second = loaded_tables[source.digest], source.second
        job.dataset = PlannedTable(
            join_tables(table, loaded_tables[second.digest], second.key) if second else table, source.plan
        )
        loaded_tables.clear()
