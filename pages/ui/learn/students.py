"""Lesson 3: Boruta's shadow features, on the five-student example."""

from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from featsel_core.analysis.planned_table import load_planned_example
from featsel_core.boruta.records import BorutaResult
from featsel_core.charts.animations import Animation, animate_boruta_overview, animate_trials
from featsel_core.charts.shadows import plot_shadows
from featsel_core.lessons.charts import plot_hits_by_seed
from featsel_core.lessons.stability import REPEATS, StabilityExperimentResult, run_stability_experiment
from featsel_core.sessions.tab import TabSession
from pages.ui.charts import render_chart
from pages.ui.learn.lesson import Lesson, render_choice, render_slider, render_step_player, select_step

FORESTS = {"forest": "Built-in (quick)", "sklearn_forest": "Textbook (slow)"}
STEPS = {
    "Shadows": "Copy each feature and shuffle the copy. This <b>shadow</b> holds the same numbers, but in "
    "the wrong rows, so any link to the score is chance. Step forward for a new shuffle.",
    "One trial": "A random forest predicts the score from features and shadows alike. <b>Importance</b> is "
    "how much it relied on each. A feature that beats the best shadow gets a <b>hit</b>.",
    "Many trials": "One hit may be chance, so shuffle and try again. Press play, and watch the hits add up.",
    "Binomial test": "If hits were coin flips, their count would follow this binomial curve. Far more hits "
    "than that means <b>keep</b>, far fewer means <b>discard</b>, and the rest is <b>maybe</b>. Press play "
    "to see the bands open.",
}
PANELS = {"Shadows": ["cells"], "One trial": ["importances"], "Many trials": ["importances", "paths"]}


def _render_inputs() -> dict[str, Any]:
    forest_help = (
        "The built-in forest scores a feature on students that a tree did not see, and is run "
        f"{REPEATS['forest']} times. The textbook’s scores it on those that it did see, and is run "
        f"{REPEATS['sklearn_forest']} times."
    )
    return {
        "trials": render_slider(
            "Trials", "trials", 5, 60, 30, 5, "Each trial shuffles afresh and grows a new forest."
        ),
        "model": render_choice("Forest", "forest", FORESTS, forest_help),
    }


def _render_walkthrough(result: StabilityExperimentResult, run_id: str) -> None:
    st.header("One run, one step at a time")
    step = select_step(STEPS, "students_step")
    render_step_player(
        lambda: _build_animation(result.runs[0], step),
        run_id,
        at_end=step in ("Many trials", "Binomial test"),
    )
    st.header("Now repeat it")


def _render_result(_session: TabSession, result: StabilityExperimentResult) -> None:
    render_chart(plot_hits_by_seed(result), "hits_by_seed")


def _build_animation(result: BorutaResult, step: str) -> Animation:
    if step not in PANELS:
        return animate_boruta_overview(result)
    students = load_planned_example("students")
    plot_table = partial(
        plot_shadows, students.table.frame, students.plan.target, students.encoded, result.settings
    )
    return replace(animate_trials(result, plot_shadow_table=plot_table), view=step, rows=[PANELS[step]])


LESSON = Lesson(
    title="Boruta",
    question="How does Boruta tell a relevant feature from noise?",
    intro="Five made-up students have study hours, a height, a weight and an exam score. Which features "
    "bear on the score? <b>Boruta</b> makes each one compete, again and again, with shuffled copies that can "
    "only be useless.",
    exercise="Use only 10 trials, or the textbook’s forest. Which decisions change?",
    render_inputs=_render_inputs,
    experiment=lambda workers, **parameters: run_stability_experiment(
        load_planned_example("students").encoded, workers, **parameters
    ),
    render_result=_render_result,
    render_walkthrough=_render_walkthrough,
)
