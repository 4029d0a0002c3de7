import json

import numpy as np
import plotly.graph_objects as go
import pytest

from featsel_core.lessons import charts as lessons
from tests.lessons.helpers import run_experiment

FIGURES = {
    "search": (lessons.plot_exhaustive_search_time, lessons.plot_search_comparison),
    "variants": (
        lessons.plot_variant_histories,
        lessons.plot_variant_scores,
        lessons.plot_variant_mean_scores,
        lessons.plot_variant_diversity,
    ),
    "stability": (lessons.plot_hits_by_seed,),
    "noise": (lessons.plot_overfitting, lambda result: lessons.plot_false_positives(result.active, "a rule")),
}


@pytest.mark.parametrize("name", FIGURES)
def test_lesson_figures_are_valid_strict_json(name):
    for plot in FIGURES[name]:
        assert go.Figure(json.loads(json.dumps(plot(run_experiment(name)), allow_nan=False))).data


def test_exhaustive_search_time_doubles_per_feature():
    seconds = np.array(lessons.plot_exhaustive_search_time(run_experiment("search"))["data"][0]["y"])
    assert seconds[11:] / seconds[10:-1] == pytest.approx(2, abs=0.001)


def test_plot_variant_histories_shows_scores_without_size_penalty():
    result = run_experiment("variants")
    ends = {trace["name"]: trace["y"][-1] for trace in lessons.plot_variant_histories(result)["data"]}
    expected = {name: np.mean([run.chosen_score for run in runs]) for name, runs in result.runs.items()}
    assert ends == pytest.approx(expected)
    assert ends["Elitist"] > np.mean([run.fitness_history[-1] for run in result.runs["Elitist"]])


def test_plot_overfitting_ends_at_score_in_headline():
    result = run_experiment("noise")
    final_score = lessons.plot_overfitting(result)["data"][0]["y"][-1]
    assert f"the search scored {final_score:.0%}" in result.conclusion.headline


def test_plot_hits_by_seed_matches_each_run():
    runs = run_experiment("stability").runs
    markers = [
        (round(y), x, trace["name"].lower())
        for trace in lessons.plot_hits_by_seed(run_experiment("stability"))["data"]
        for x, y in zip(trace["x"], trace["y"], strict=True)
    ]
    assert sorted(markers) == sorted((c, run.hits[c], run.verdicts[c]) for run in runs for c in range(3))
