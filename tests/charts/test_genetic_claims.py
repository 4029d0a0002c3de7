"""Check each statement of the genetic algorithm's charts against the records of the run shown."""

import re
from dataclasses import replace
from functools import cache
from itertools import combinations
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from featsel_core.charts.comparison import build_comparison, describe_incomparable_run
from featsel_core.charts.fitness_history import plot_diversity, plot_fitness_history
from featsel_core.charts.generation import plot_child, plot_population
from featsel_core.dataset.building import build_dataset
from featsel_core.export import load_run
from featsel_core.genetic.search import GeneticSearch
from featsel_core.genetic.settings import GeneticSettings
from featsel_core.workers import Workers

FEATURE_COUNT = 120
VARIANTS = [
    {},
    {"strategy": "classic"},
    {"q": 0, "generations": 25},
    {"q": 0, "max_features": 3},
    {"scoring": "mae"},
    {"model": "linear", "scoring": "rmse", "selection": "roulette", "crossover": "one_point"},
    {"selection": "tournament", "init": "ranked", "q": 1},
]


@cache
def run_search(**options):
    values = np.random.default_rng(0).normal(size=(80, FEATURE_COUNT + 1))
    dataset = build_dataset(pd.DataFrame(values[:, :-1]).add_prefix("c"), values[:, -6:].sum(axis=1))
    search = GeneticSearch(dataset, GeneticSettings(**{"n": 8, "k": 4, "generations": 6, "cv": 2} | options))
    search.run_to_completion(Workers())
    return search.get_result()


def get_subtitle(figure):
    return figure["layout"]["title"]["subtitle"]["text"]


def get_series(figure):
    return {trace["name"]: trace["y"] for trace in figure["data"]}


def check_fitness_chart(result):
    figure, sign = plot_fitness_history(result), result.metric.sign
    fitness = [np.array(generation.fitness) for generation in result.history]
    penalties = np.concatenate([generation.scores for generation in result.history]) - np.concatenate(fitness)
    best = sign * np.maximum.accumulate([max(sign * values) for values in fitness])
    series, subtitle = get_series(figure), get_subtitle(figure)
    assert series["Best so far"] == pytest.approx(best)
    assert series["Population mean"] == pytest.approx([values.mean() for values in fitness])
    assert ("minus a size penalty" in subtitle) == (penalties.mean() > 1e-9)
    assert ("plus a size penalty" in subtitle) == (penalties.mean() < -1e-9)
    assert "Held-out" not in subtitle
    assert ("lower is better" in figure["layout"]["yaxis"]["title"]["text"]) == (sign < 0)


def check_population_chart(result, generation):
    figure = plot_population(result, generation.number)
    subtitle, labels = get_subtitle(figure), figure["layout"]["yaxis"]["ticktext"]
    shown = [float(label.split(" · ")[1].replace(",", "")) for label in labels]
    assert shown == pytest.approx(generation.fitness, abs=1e-4, rel=5e-3)
    assert len(figure["data"][0]["z"][0]) <= len(result.pool)
    assert ("pool’s" in subtitle) == (len(result.pool) < len(result.names))
    signed = result.metric.sign * np.array(generation.fitness)
    parents = sorted(value for value, label in zip(signed, labels, strict=True) if "✓" in label)
    if match := re.search(r"the (\d+) fittest", subtitle):
        assert parents == sorted(signed)[-int(match[1]) :]
    if "include the fittest" in subtitle:
        assert parents[-1] == signed.max()
    assert ("roulette" in subtitle) == bool(generation.selection_probabilities and parents)


def check_child_chart(result, generation, index, seen):
    child, subtitle = generation.children[index], get_subtitle(plot_child(result, generation.number, index))
    first, second = (generation.population[parent] for parent in child.parents)
    from_second = child.from_second
    if match := re.search(r"the first (\d+) bit", subtitle):
        from_second = sum(1 << column for column in result.pool[int(match[1]) :])
    crossed = first & ~from_second | second & from_second
    flipped, repaired = (
        int(match[1]) if (match := re.search(rf"{step}: (\d+)", subtitle)) else 0
        for step in ("Mutation", "Repair")
    )
    assert (crossed ^ child.adjusted ^ child.subset).bit_count() == flipped
    assert (crossed ^ child.flipped ^ child.subset).bit_count() == repaired
    assert result.settings.q or "Mutation: none" in subtitle
    assert ("discarded duplicate" in subtitle) == (child.retries > 0)
    assert ("is a duplicate too" in subtitle) == (child.retries > 0 and child.subset in seen)


def check_charts(result):
    check_fitness_chart(result)
    seen = set()
    for generation in result.history:
        check_population_chart(result, generation)
        seen.update(generation.population)
        for index, child in enumerate(generation.children):
            check_child_chart(result, generation, index, seen)
            seen.add(child.subset)


@pytest.mark.parametrize("options", VARIANTS, ids=str)
def test_chart_statements_match_records(options):
    check_charts(run_search(**options))


@pytest.mark.parametrize("version", [1, 2])
def test_chart_statements_match_run_files_of_earlier_formats(version):
    check_charts(load_run((Path(__file__).parents[1] / f"fixtures/run_v{version}.json").read_bytes()).genetic)


def test_population_chart_names_truncation_only_if_the_fittest_survived():
    result = run_search()
    assert "the 4 fittest" in get_subtitle(plot_population(result, 1))
    worst = np.argsort(result.history[0].fitness)[:4].tolist()
    altered = replace(result, history=(replace(result.history[0], survivors=tuple(worst)),))
    assert "fittest" not in get_subtitle(plot_population(altered, 1))


def test_fitness_chart_has_three_lines_and_clips_an_outlying_mean():
    result = run_search()
    first = replace(result.history[0], fitness=(-100.0,) * 8)
    validation = SimpleNamespace(curve=(0.5,) * 6)
    figure = plot_fitness_history(replace(result, history=(first, *result.history[1:])), validation)
    assert list(get_series(figure)) == ["Best so far", "Population mean", "Held-out score"]
    assert figure["layout"]["yaxis"]["range"][0] > -2
    low, high = figure["layout"]["yaxis2"]["range"]
    assert figure["data"][2]["yaxis"] == "y2" and low < 0.5 < high
    assert "with no penalty" in get_subtitle(figure) and "off the axis" in get_subtitle(figure)


def test_comparison_labels_differences_and_skips_other_fitness_functions():
    result, unmutated = run_search(q=0.5), run_search(q=0)
    others = [run_search(**options) for options in ({"seed": 1}, {"scoring": "mae"}, {"strategy": "classic"})]
    comparison = build_comparison(result, [*others, result, unmutated, unmutated])
    series = get_series(plot_fitness_history(result, None, comparison))
    assert list(series) == ["Best so far (q = 0.5)", "Population mean", "q = 0"]
    assert series["q = 0"] == pytest.approx(unmutated.fitness_history)
    distances = [
        np.mean([(first ^ second).bit_count() for first, second in combinations(generation.population, 2)])
        for generation in unmutated.history
    ]
    assert get_series(plot_diversity(result, comparison))["q = 0"] == pytest.approx(distances)
    assert "(seed = 1) is not drawn" in describe_incomparable_run(run_search(), others)
    assert not describe_incomparable_run(result, [unmutated])
