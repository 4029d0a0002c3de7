"""Each selected feature's importance and its association with the target."""

from math import ceil

import streamlit as st

from featsel_core.analysis import get_recommendation
from featsel_core.charts.recommendation import plot_feature_importance, plot_trend
from featsel_core.jobs.run_job import RunJob
from featsel_core.reporting.summary import CAPTIONS, TITLES, RunSummary
from featsel_core.sessions.tab import TabSession
from pages.ui.charts import render_chart
from pages.ui.text import render_caption

PAGE_SIZE = 12


def render_effects_tab(session: TabSession, job: RunJob) -> None:
    run = job.get_result()
    recommendation = get_recommendation(run)
    if importance_chart := plot_feature_importance(recommendation):
        with st.container(border=True):
            render_chart(importance_chart, "worths")
    summary = RunSummary(run)
    trends = list(zip(summary.trend_groups, summary.trends, strict=True))
    render_caption(f"{TITLES['trends']}. {CAPTIONS['trends']}")
    page_count, charts = ceil(len(trends) / PAGE_SIZE), st.container(key="trends")
    page = st.pagination(page_count, key=f"trends_{job.id}_{page_count}") if page_count > 1 else 1
    with charts:
        for index, (group, text) in enumerate(trends[(page - 1) * PAGE_SIZE :][:PAGE_SIZE]):
            with st.container(border=True, height="stretch"):
                render_chart(plot_trend(group[0], run.source.plan, text), f"trend_{index}")
