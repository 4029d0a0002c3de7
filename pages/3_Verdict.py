"""Verdict page: the recommended features, the evidence for them, and the exports."""

import streamlit as st

from featsel_core.analysis import METHODS
from featsel_core.analysis.backtest import can_backtest
from featsel_core.reporting.summary import TITLES
from pages.ui.choices import render_refit_progress
from pages.ui.runs import load_link, render_empty_state, render_run_all_button, resolve_displayed_run
from pages.ui.shell import initialize_page, render_heading
from pages.ui.text import render_error
from pages.ui.verdict.backtest import render_backtest_tab
from pages.ui.verdict.card import render_recommendation_card
from pages.ui.verdict.downloads import render_downloads_tab
from pages.ui.verdict.effects import render_effects_tab
from pages.ui.verdict.features import render_features_tab
from pages.ui.verdict.history import render_history_tab
from pages.ui.verdict.merging import merge_other_method
from pages.ui.verdict.prediction import render_prediction_tab
from pages.ui.verdict.run_files import render_run_file_uploader, request_source_table
from pages.ui.verdict.size_curve import render_size_curve_tab

STEPS = {
    "Search": "Boruta finds the all-relevant set. The genetic algorithm finds a minimal set that predicts.",
    "Validate": "Nested cross-validation reruns each method on part of the rows, and scores it on the rest.",
    "Decide": "The smallest set that scores near the best wins. Each feature gets a reason and a q-value.",
}

session = initialize_page("verdict")
load_link(session, *METHODS)

with render_heading("Verdict", "Which features to use, and why."):
    render_run_file_uploader(session)
    render_run_all_button(session)
render_error()

if not (base_job := resolve_displayed_run(session)):
    render_empty_state(session, STEPS)
    st.stop()

is_finished = base_job.is_finished
with st.container():
    request_source_table(session, base_job)
    job = merge_other_method(session, base_job)
    render_refit_progress(session, job)
render_recommendation_card(session, job, is_finished)
if is_finished:
    # Render only the open tab, so that a checkbox click does not wait for the charts.
    recommendation = job.get_result().verdict
    candidate_views = {
        TITLES["size_curve"]: (render_size_curve_tab, recommendation and recommendation.ladder),
        "Feature importance": (
            render_effects_tab,
            recommendation and any(row.trend for row in recommendation.columns),
        ),
        "Over time": (render_backtest_tab, can_backtest(job.get_result())),
        TITLES["features"]: (render_features_tab, recommendation),
        "Score a new file": (render_prediction_tab, recommendation and recommendation.selected),
        "Downloads": (render_downloads_tab, recommendation),
        "Earlier runs": (render_history_tab, True),
    }
    views = {name: view for name, (view, is_available) in candidate_views.items() if is_available}
    # Keep the open tab selected when a change of selection adds or removes another tab.
    key, open_tab = f"verdict_view_{len(views)}", st.session_state.get("open_tab")
    if key not in st.session_state and open_tab in views:
        st.session_state[key] = open_tab
    tabs = st.tabs(list(views), key=key, on_change="rerun")
    for tab, (name, view) in zip(tabs, views.items(), strict=True):
        if tab.open:
            st.session_state["open_tab"] = name
            with tab:
                view(session, job)
