"""Predicted against actual values over time, computed from the open table."""

import streamlit as st

from featsel_core.analysis.backtest import compute_backtest
from featsel_core.charts.backtest import plot_backtest
from featsel_core.jobs.run_job import RunJob
from featsel_core.sessions.tab import TabSession
from featsel_core.workers import Workers
from pages.ui.charts import render_chart
from pages.ui.text import render_caption


def render_backtest_tab(session: TabSession, job: RunJob) -> None:
    run, dataset = job.get_result(), session.resolve_dataset(job)
    if dataset is None:
        render_caption("This chart shows the run's own rows. Open its table, above, to see it.")
        return
    if dataset.encoded.times is None:
        render_caption("This version does not read the table as time-ordered. Run it again to see the chart.")
        return
    cache_key, figure = st.session_state.get("backtest_figure", (None, None))
    if cache_key != (job.id, run.selected):
        with st.spinner("Predicting each fold"):
            figure = plot_backtest(compute_backtest(run, dataset, Workers(1)), run.source.plan)
        st.session_state["backtest_figure"] = (job.id, run.selected), figure
    with st.container(border=True):
        render_chart(figure, "backtest")
