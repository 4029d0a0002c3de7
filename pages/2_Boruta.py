"""Boruta page: hyperparameters, live progress and the selected features."""

from pages.ui.method_result import render_boruta_charts, render_result_card
from pages.ui.runs import load_link, render_empty_state, render_run_controls, resolve_displayed_run
from pages.ui.settings_forms import render_boruta_form
from pages.ui.shell import initialize_page, render_heading
from pages.ui.text import render_error

STEPS = {
    "Shadow features": "Shuffle a copy of each feature. These shadows say nothing about the target.",
    "Trials": "Fit a random forest on both. A feature more important than the best shadow scores a hit.",
    "Binomial test": "Keep features with more hits than chance explains, and discard those with fewer. "
    "The literature calls keep, maybe and discard “confirmed”, “tentative” and “rejected”.",
}

session = initialize_page("boruta")
load_link(session, "boruta")

with render_heading("Boruta", "Tests each feature against shuffled copies to find the all-relevant set."):
    render_run_controls(session, "boruta", render_boruta_form)
render_error()

if job := resolve_displayed_run(session, "boruta"):
    render_result_card(session, job, "boruta")
else:
    render_empty_state(session, STEPS)
render_boruta_charts(session, job)
