"""Lesson 2: the operators of the textbook genetic algorithm."""

from dataclasses import replace
from typing import Any

import streamlit as st

from featsel_core.analysis.planned_table import load_planned_example
from featsel_core.charts.animations import Animation, animate_generations, animate_genetic_overview
from featsel_core.charts.figure import Figure
from featsel_core.charts.generation import plot_child
from featsel_core.genetic.records import GeneticResult
from featsel_core.lessons.charts import (
    plot_variant_diversity,
    plot_variant_histories,
    plot_variant_mean_scores,
    plot_variant_scores,
)
from featsel_core.lessons.variants import VARIANTS, VariantExperimentResult, run_variant_experiment
from featsel_core.sessions.tab import TabSession
from pages.ui.learn.lesson import (
    Lesson,
    render_chart_row,
    render_input,
    render_slider,
    render_step_player,
    select_step,
)

STEPS = {
    "Fitness": "Each row of the <b>population</b> is a subset of the features, first picked by coin flips. "
    "Its <b>fitness</b> says how well a model predicts from those features.",
    "Selection": "A roulette wheel selects half of them as <b>parents</b>. Higher fitness gets a wider "
    "slice. Can you tell the slices apart?",
    "Crossover": "Two parents make a <b>child</b>: the left part of one and the right part of the other, "
    "cut at a random point.",
    "Mutation": "About one child in ten <b>mutates</b>: a few of its features flip in or out. "
    "Step through the generations to see more.",
    "Repeat": "Parents and children are the next <b>generation</b>. Press play to watch them evolve.",
}
TUNING_INTRO = (
    "The <b>tuned</b> version keeps the 10 fittest as parents (<b>truncation selection</b>), and mutates "
    "half of its children. Each variant changes it in one way. <b>Diversity</b> is the number of features "
    "in which two individuals differ, on average."
)


def _render_inputs() -> dict[str, Any]:
    changes = render_input(
        st.pills,
        "Variants to compare",
        VARIANTS,
        selection_mode="multi",
        default=list(VARIANTS),
        key="changes",
        wrap=True,
        help="Each changes the tuned version. Weak selection: the roulette wheel. No mutation: q = 0. "
        "Too much: every child is random (q = 1, p = 0.5). Small population: 4 subsets, not 20. "
        "Elitist: the default strategy, with a size penalty, uniform crossover and few repeated subsets.",
    )
    return {
        "changes": sorted(changes),
        "generations": render_slider("Generations", "generations", 5, 100, 30, 5),
    }


def _render_walkthrough(result: VariantExperimentResult, run_id: str) -> None:
    st.header("The first textbook run, one step at a time")
    step = select_step(STEPS, "textbook_step")
    render_step_player(lambda: _build_animation(result.example, step), run_id, at_end=step == "Repeat")
    st.header("Now tune it, and change one thing")
    st.html(f'<p class="fs-intro">{TUNING_INTRO}</p>')


def _render_result(_session: TabSession, result: VariantExperimentResult) -> None:
    render_chart_row(
        {"variant_histories": plot_variant_histories(result), "variant_scores": plot_variant_scores(result)}
    )
    render_chart_row(
        {
            "variant_means": plot_variant_mean_scores(result),
            "variant_diversity": plot_variant_diversity(result),
        }
    )


def _build_animation(result: GeneticResult, step: str) -> Animation:
    if step == "Repeat":
        return animate_genetic_overview(result)
    animation = replace(animate_generations(result), view=step)
    if step in ("Fitness", "Selection"):
        return replace(animation, rows=[["population", "wheel"] if step == "Selection" else ["population"]])

    def build_panels(generation: int) -> dict[str, Figure]:
        children = enumerate(result.history[generation - 1].children)
        matching = (index for index, child in children if bool(child.flipped) == (step == "Mutation"))
        return {"child": plot_child(result, generation, next(matching, 0))}

    return replace(animation, rows=[["child"]], panels=build_panels)


LESSON = Lesson(
    title="Genetic algorithm",
    question="How does a genetic algorithm find better subsets?",
    intro="It copies evolution: score 20 subsets, keep half as parents, cross them over, mutate a few, "
    "and repeat. We run the textbook recipe on the tumour table with five seeds, then tune it and change "
    "one thing at a time.",
    exercise="Give it 100 generations. Does a run with no mutation ever catch up?",
    render_inputs=_render_inputs,
    experiment=lambda workers, **parameters: run_variant_experiment(
        load_planned_example("wdbc").encoded, workers, **parameters
    ),
    render_result=_render_result,
    render_walkthrough=_render_walkthrough,
)
