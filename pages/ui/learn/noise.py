"""Lesson 4: selection bias on pure noise."""

from typing import Any

from featsel_core.lessons.charts import plot_false_positives, plot_overfitting
from featsel_core.lessons.noise import NoiseExperimentResult, run_noise_experiment
from featsel_core.sessions.tab import TabSession
from pages.ui.charts import render_chart
from pages.ui.learn.lesson import Lesson, render_chart_row, render_slider


def _render_inputs() -> dict[str, Any]:
    return {
        "rows": render_slider("Rows", "noise_rows", 40, 400, 100, 20),
        "features": render_slider("Noise features", "noise_columns", 20, 500, 200, 20),
    }


def _render_result(_session: TabSession, result: NoiseExperimentResult) -> None:
    render_chart(plot_overfitting(result), "overfitting")
    render_chart_row(
        {
            "active": plot_false_positives(result.active, "the usual shadow pool"),
            "adaptive": plot_false_positives(result.adaptive, "the adaptive pool"),
        }
    )


LESSON = Lesson(
    title="Overfitting",
    question="What if there is nothing to find?",
    intro="We generate a table of random numbers, and ask both methods to predict a coin flip from it. No "
    "feature can help, so any gain is <b>overfitting</b>. <b>Nested cross-validation</b> detects it, by "
    "scoring the selection on held-out rows, which the search never saw.",
    exercise="Raise the rows to 400, then the features to 500. Which increases the overfitting?",
    render_inputs=_render_inputs,
    experiment=run_noise_experiment,
    render_result=_render_result,
)
