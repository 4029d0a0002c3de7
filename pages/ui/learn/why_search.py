"""Lesson 1: the cost of exhaustive search, and a genetic algorithm against random search."""

from typing import Any

from featsel_core.analysis.planned_table import load_planned_example
from featsel_core.lessons.charts import plot_exhaustive_search_time, plot_search_comparison
from featsel_core.lessons.search_comparison import SearchExperimentResult, run_search_experiment
from featsel_core.sessions.tab import TabSession
from pages.ui.learn.lesson import Lesson, render_chart_row, render_slider


def _render_inputs() -> dict[str, Any]:
    return {
        "features": render_slider("Features in the small table", "small_columns", 6, 14, 12),
        "generations": render_slider(
            "Generations",
            "race_generations",
            2,
            40,
            15,
            help="Each generation breeds 10 children. A subset that repeats is counted once.",
        ),
    }


def _render_result(_session: TabSession, result: SearchExperimentResult) -> None:
    render_chart_row(
        {"cost": plot_exhaustive_search_time(result), "search_comparison": plot_search_comparison(result)}
    )


LESSON = Lesson(
    title="Why search?",
    question="Why not just try every combination of features?",
    intro="A table of tumours has 30 measurements. To score a <b>subset</b> of them, we train a model on it "
    "and see how well it spots cancer, from 0 to 1. Let’s time that. Then, on a smaller table, we compare a "
    "<b>genetic algorithm</b>, which evolves good subsets, with random search.",
    exercise="Add one feature to the small table. What happens to the number of subsets?",
    render_inputs=_render_inputs,
    experiment=lambda workers, **parameters: run_search_experiment(
        load_planned_example("wdbc").encoded, workers, **parameters
    ),
    render_result=_render_result,
)
