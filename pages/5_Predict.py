"""Predict page: score new rows with a model file. It needs no run and no training table."""

from pages.ui.saved_model import render_saved_model
from pages.ui.shell import initialize_page, render_heading
from pages.ui.text import render_error

session = initialize_page("predict")
render_heading("Predict", "Score new rows with a saved model. The training table is not needed.")
render_error()
render_saved_model(session)
