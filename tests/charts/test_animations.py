"""Test the charts against their source records and against Plotly's schema."""

import json
from dataclasses import replace
from functools import cache, partial
from math import comb

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from featsel_core.boruta.search import BorutaSearch
from featsel_core.boruta.settings import BorutaSettings
from featsel_core.charts.animations import (
    animate_boruta_overview,
    animate_generations,
    animate_genetic_overview,
    animate_trials,
)
from featsel_core.charts.boruta import plot_binomial, plot_hits, plot_importance_distributions
from featsel_core.charts.figure import find_columns, select_top_indices
from featsel_core.charts.fitness_history import plot_fitness_history
from featsel_core.charts.generation import plot_child, plot_population, plot_roulette_wheel
from featsel_core.charts.genetic import plot_selection_frequency
from featsel_core.charts.placeholders import build_boruta_placeholder, build_genetic_placeholder
from featsel_core.charts.shadows import plot_shadows
from featsel_core.charts.trial import plot_cumulative_hits, plot_trial
from featsel_core.dataset.building import build_dataset
from featsel_core.genetic.search import GeneticSearch
from featsel_core.genetic.settings import GeneticSettings
from featsel_core.workers import Workers

MARKUP = '<a href="x">y</a>'


@cache
def run_searches(n_features, n_rows=40):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(n_rows, n_features))).add_prefix("c")
    frame = frame.rename(columns={"c0": MARKUP})
    dataset = build_dataset(frame, frame[MARKUP] > 0)
    genetic = GeneticSearch(dataset, GeneticSettings(generations=3, cv=2, q=1, strategy="classic"))
    boruta = BorutaSearch(dataset, BorutaSettings(trials=22, n_trees=20))
    for search in (genetic, boruta):
        search.run_to_completion(Workers())
    return frame.assign(y=frame[MARKUP] > 0), dataset, genetic.get_result(), boruta.get_result()


def iter_figures(n_features, highlighted=()):
    frame, dataset, genetic, boruta = run_searches(n_features)
    plot_shadow_table = partial(plot_shadows, frame, "y", dataset, boruta.settings)
    yield plot_importance_distributions(boruta, highlighted)
    for animation in (
        build_genetic_placeholder(dataset.names, genetic.settings),
        build_boruta_placeholder(dataset.names, boruta.settings),
    ):
        yield from animation.build_frames([1, 0])[0]["panels"].values()
    for animation in (
        animate_genetic_overview(genetic, None, highlighted),
        animate_generations(genetic, 0, highlighted),
        animate_boruta_overview(boruta, highlighted),
        animate_trials(boruta, highlighted, plot_shadow_table),
    ):
        for number in (1, animation.length):
            figures = animation.build_frames([number])[number]["panels"] | animation.backdrop
            assert set(figures) == {name for row in animation.rows for name in row}
            yield from figures.values()


def get_traces(figure):
    return {trace.get("name"): trace for trace in figure["data"]}


def to_bits(subset, n_features):
    return [subset >> column & 1 for column in range(n_features)]


@pytest.mark.parametrize("n_features", [1, 3, 5_000])
def test_figures_are_valid_compact_and_escaped(n_features):
    for figure in iter_figures(n_features, highlighted=(0,)):
        go.Figure(figure)
        text = json.dumps(figure, allow_nan=False)
        assert len(text) < 30_000
        assert "<a href" not in text


def test_build_frames_skips_out_of_range_numbers():
    assert list(animate_genetic_overview(run_searches(12)[2]).build_frames([0, 99, 2])) == [2]


def test_plot_fitness_history_matches_records():
    result = run_searches(12)[2]
    figure = plot_fitness_history(result)
    means = [np.mean(generation.scores) for generation in result.history]
    best = np.maximum.accumulate([max(generation.scores) for generation in result.history])
    assert get_traces(figure)["Population mean"]["y"] == pytest.approx(means)
    assert get_traces(figure)["Best so far"]["y"] == pytest.approx(best)
    assert figure["layout"]["yaxis"]["title"]["text"] == "Fitness (F1)"


def test_genetic_figures_accept_all_nan_generation():
    result = run_searches(12)[2]
    nan = float("nan")
    failed = replace(result.history[0], scores=(nan,) * 20, fitness=(nan,) * 20, best_so_far=nan)
    result = replace(result, history=(failed,), all_columns_score=nan)
    for figure in (plot_fitness_history(result), plot_population(result, 1)):
        assert "NaN" not in json.dumps(figure)


def test_generation_figures_match_records():
    result = run_searches(12)[2]
    generation = result.history[0]
    expected = np.array([to_bits(subset, 12) for subset in generation.population])
    grid = plot_population(result, 1)
    assert (np.array(grid["data"][0]["z"]) > 0).tolist() == expected.astype(bool).tolist()
    checked_rows = [row for row, text in enumerate(grid["layout"]["yaxis"]["ticktext"]) if "✓" in text]
    assert checked_rows == sorted(generation.survivors)
    assert plot_roulette_wheel(result, 1)["data"][0]["values"] == list(generation.selection_probabilities)
    frequencies = {
        y: x
        for bar in plot_selection_frequency(result, 1)["data"]
        for x, y in zip(bar["x"], bar["y"], strict=True)
    }
    assert [frequencies[column] for column in range(12)] == pytest.approx(expected.mean(axis=0))


@pytest.mark.parametrize("child", range(10))
def test_plot_child_matches_crossover_and_mutation(child):
    figure = plot_child(run_searches(12)[2], 1, child)
    first, second, child_bits = np.array(figure["data"][0]["z"]) > 0
    rebuilt = np.where(np.arange(12) < figure["layout"]["shapes"][0]["x0"], first, second)
    for change in ("Flipped by mutation", "Repaired"):
        rebuilt[get_traces(figure)[change]["x"]] ^= True
    assert rebuilt.tolist() == child_bits.tolist()


@pytest.mark.parametrize("n_features", [12, 5_000])
def test_hit_counts_lie_within_their_decision_band(n_features):
    result = run_searches(n_features)[3]
    for trial in range(1, len(result.history) + 1):
        for figure in (plot_binomial(result, trial), plot_hits(result, trial)):
            shapes = {shape["name"]: shape for shape in figure["layout"]["shapes"]}
            for name, trace in get_traces(figure).items():
                if (band := name.partition(":")[0]) in ("Keep", "Maybe", "Discard"):
                    assert all(shapes[band]["x0"] < hits < shapes[band]["x1"] for hits in trace["x"])


def test_plot_binomial_matches_pmf_and_counts_overflow():
    figure = plot_binomial(run_searches(5_000)[3], 10)
    curve, *markers, overflow = figure["data"]
    assert curve["y"] == pytest.approx([comb(10, hits) / comb(10, 5) for hits in curve["x"]], abs=0.001)
    assert overflow["name"] == f"Not drawn: {5_000 - sum(len(trace['x']) for trace in markers):,}"


def test_figures_include_low_ranked_highlighted_feature():
    _, _, genetic, boruta = run_searches(5_000)
    highlighted = find_columns(boruta.names, " C4999")
    figures = [
        plot_hits(boruta, None, highlighted),
        plot_binomial(boruta, None, highlighted),
        plot_cumulative_hits(boruta, highlighted),
    ]
    figures += [
        plot_trial(boruta, 1, highlighted),
        plot_importance_distributions(boruta, highlighted),
        plot_selection_frequency(genetic, 1, highlighted),
    ]
    assert all("c4999" in json.dumps(figure) for figure in figures)


def test_plot_trial_separates_hits_at_best_shadow():
    figure = plot_trial(run_searches(12)[3], 1)
    line, traces = figure["layout"]["shapes"][0]["x0"], get_traces(figure)
    assert max(traces["Shadow"]["x"]) == pytest.approx(line)
    assert min(traces["Hit"]["x"]) > line >= max(traces["No hit"]["x"])


def test_plot_shadows_shows_permutation_of_source():
    frame, dataset, _, result = run_searches(3, n_rows=6)
    values = plot_shadows(frame, "y", dataset, result.settings, result.history[0])["data"][0]["cells"][
        "values"
    ]
    pairs = list(zip(values[1::2], values[2::2], strict=True))
    assert all(sorted(real) == sorted(shadow) for real, shadow in pairs)
    assert any(real != shadow for real, shadow in pairs)


@settings(derandomize=True)
@given(st.lists(st.integers(0, 5), min_size=3, max_size=20), st.sets(st.integers(0, 2)), st.integers(3, 8))
def test_select_top_indices_includes_highlighted_and_largest(values, highlighted, limit):
    shown = select_top_indices(np.array(values), sorted(highlighted), limit).tolist()
    others = sorted((value for index, value in enumerate(values) if index not in highlighted), reverse=True)
    assert highlighted <= set(shown)
    assert [values[index] for index in shown if index not in highlighted] == others[
        : limit - len(highlighted)
    ]


def run_genetic_search(n_features, **options):
    search = GeneticSearch(run_searches(n_features)[1], GeneticSettings(cv=2, strategy="classic", **options))
    search.run_to_completion(Workers())
    return search.get_result()


def test_plot_selection_frequency_marks_absent_features():
    result = run_searches(12)[2]
    generation = replace(result.history[0], population=(0b011, 0b001), chosen=0b1101)
    traces = get_traces(plot_selection_frequency(replace(result, history=(generation,))))
    assert traces["Selected so far"]["y"] == [0, 2, 3] and traces["Selected so far"]["x"] == [1, 0, 0]
    assert traces["Selected, but not in the population"]["y"] == [2, 3]


@pytest.mark.parametrize("child", range(10))
def test_plot_child_samples_both_parents_and_mutations_when_wide(child):
    result = run_searches(5_000)[2]
    figure = plot_child(result, 1, child)
    first, second, child_bits = figure["data"][0]["z"]
    assert len(child_bits) == 100 and any(first) and any(second)
    assert {1, 2} <= set(child_bits) and get_traces(figure)["Flipped by mutation"]["x"]


@pytest.mark.parametrize(("n", "shown"), [(50, 50), (300, 100)])
def test_plot_population_labels_large_population(n, shown):
    result = run_genetic_search(12, n=n, k=n // 2, generations=2)
    layout, generation = plot_population(result, 1)["layout"], result.history[0]
    assert layout["yaxis"].get("showticklabels", True) and layout["height"] > 15 * shown
    assert len(layout["yaxis"]["ticktext"]) == shown
    for text in layout["yaxis"]["ticktext"]:
        number, score = text.partition("#")[2].split(" · ")
        assert float(score) == pytest.approx(generation.scores[int(number) - 1], abs=0.001)
        assert ("✓" in text) == (int(number) - 1 in generation.survivors)


def test_plot_fitness_history_uses_markers_for_one_generation():
    traces = get_traces(plot_fitness_history(run_genetic_search(12, generations=1)))
    assert [traces[name]["mode"] for name in ("Best so far", "Population mean")] == ["markers"] * 2
