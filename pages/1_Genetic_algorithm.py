"""Genetic algorithm page: hyperparameters, live progress and what the search found."""

from pages.ui.method_result import render_genetic_charts, render_result_card
from pages.ui.runs import load_link, render_empty_state, render_run_controls, resolve_displayed_run
from pages.ui.settings_forms import render_genetic_form
from pages.ui.shell import initialize_page, render_heading
from pages.ui.text import render_error

STEPS = {
    "Fitness": "Start with a population of feature subsets, and score a model on each.",
    "Crossover and mutation": "Selection favors the fitter subsets as parents. Pairs mix their features into "
    "children, which mutate with probability q.",
    "Generations": "Repeat, and keep the best subset seen. Run again with other settings to compare curves.",
}

session = initialize_page("genetic")
load_link(session, "genetic")

with render_heading("Genetic algorithm", "Evolves feature subsets to find a minimal set that predicts well."):
    render_run_controls(session, "genetic", render_genetic_form)
render_error()

if job := resolve_displayed_run(session, "genetic"):
    render_result_card(session, job, "genetic")
else:
    render_empty_state(session, STEPS)
render_genetic_charts(session, job)
