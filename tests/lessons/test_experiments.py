from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from featsel_core.analysis.planned_table import load_planned_example
from featsel_core.errors import StoppedError
from featsel_core.lessons.experiment import Progress
from featsel_core.lessons.noise import build_noise_dataset
from featsel_core.lessons.search_comparison import run_search_experiment
from featsel_core.lessons.variants import (
    HIGH_MUTATION,
    NO_MUTATION,
    TEXTBOOK,
    TUNED,
    WEAK_SELECTION,
    VariantExperimentResult,
    run_variant_experiment,
)
from featsel_core.workers import Workers
from tests.lessons.helpers import EXPERIMENTS, format_conclusion, load_wdbc, run_experiment


def replace_final_score(run, score):
    return replace(run, history=(*run.history[:-1], replace(run.history[-1], chosen_score=score)))


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_canceled_experiment_yields_no_result(name):
    workers = Workers()
    with pytest.raises(StoppedError):
        for step in EXPERIMENTS[name](workers):
            assert isinstance(step, Progress)
            workers.stop.set()


def test_optimum_matches_sklearn_exhaustive_search():
    *_, result = run_search_experiment(load_wdbc(), Workers(), features=3, generations=2, seed=0)
    frame, folds = load_planned_example("wdbc").table.frame, result.genetic[0].settings.cv
    model = make_pipeline(StandardScaler(), LogisticRegression())
    scores = [
        cross_val_score(
            model, frame.iloc[:, list(subset)], frame["diagnosis"] == "malignant", cv=folds, scoring="f1"
        )
        for size in (1, 2, 3)
        for subset in combinations(range(3), size)
    ]
    assert result.optimum == pytest.approx(np.mean(scores, axis=1).max(), abs=0.004)


def test_search_experiment_uses_equal_budgets_and_folds():
    result = run_experiment("search")
    assert [len(run) for run in result.random] == [run.history[-1].subsets_scored for run in result.genetic]
    assert len({run.all_columns_score for run in result.genetic}) == 1
    assert max(run.best_score for run in result.genetic) <= result.optimum + 1e-9
    assert all(step.fitness == step.scores for run in result.genetic for step in run.history)


@pytest.mark.parametrize("seed", [0, 20, 40])
def test_genetic_algorithm_beats_random_search_at_default_settings(seed):
    *_, result = run_search_experiment(load_wdbc(), Workers(), features=12, generations=15, seed=seed)
    assert "The genetic algorithm won" in format_conclusion(result)


@pytest.mark.parametrize(
    ("random", "words"),
    [(0.7, "genetic algorithm won 5 to 0"), (0.8, "tied"), (0.9, "Random search won 5 to 0")],
)
def test_search_conclusion_reports_win_tie_or_loss(random, words):
    result = run_experiment("search")
    genetic = tuple(replace_final_score(run, 0.8) for run in result.genetic)
    result = replace(
        result, seconds_per_subset=0.001, optimum=0.9, genetic=genetic, random=(np.full(9, random),) * 5
    )
    assert words in format_conclusion(result)
    assert (
        "1,073,741,823 subsets of 30 features would take 12 days, at the 1,000 a second"
        in format_conclusion(result)
    )


def test_variants_apply_overrides_on_same_seeds_and_folds():
    runs = run_experiment("variants").runs

    def list_mutation_flags(name):
        return [child.mutated for run in runs[name] for step in run.history for child in step.children]

    assert (
        not any(list_mutation_flags(NO_MUTATION))
        and all(list_mutation_flags(HIGH_MUTATION))
        and any(list_mutation_flags(TEXTBOOK))
    )
    assert len(runs["Small population"][0].history[0].population) == 4
    assert (
        runs[TEXTBOOK][0].history[0].selection_probabilities
        and not runs["Elitist"][0].history[0].selection_probabilities
    )
    assert all(
        [run.settings.seed for run in variant_runs] == [3, 4, 5, 6, 7] for variant_runs in runs.values()
    )
    assert len({run.all_columns_score for variant_runs in runs.values() for run in variant_runs}) == 1


@pytest.mark.parametrize("seed", [0, 20, 40])
def test_variants_show_effects_of_mutation_and_selection(seed):
    changes = [WEAK_SELECTION, NO_MUTATION, HIGH_MUTATION]
    *_, result = run_variant_experiment(load_wdbc(), Workers(), changes=changes, generations=30, seed=seed)

    def average_last_generation(field):
        return {
            name: np.mean([getattr(run.history[-1], field) for run in runs])
            for name, runs in result.runs.items()
        }

    score, mean_fitness, diversity, subset_count = map(
        average_last_generation, ("chosen_score", "mean_fitness", "diversity", "subsets_scored")
    )
    assert all(score[TUNED] > score[name] for name in (TEXTBOOK, *changes))
    assert diversity[NO_MUTATION] < 1 < diversity[TUNED] < diversity[HIGH_MUTATION] / 2
    assert subset_count[NO_MUTATION] < subset_count[TUNED] / 2
    assert mean_fitness[TUNED] > max(mean_fitness[HIGH_MUTATION], mean_fitness[WEAK_SELECTION]) + 0.005
    assert f"ended at {diversity[NO_MUTATION]:.1f} (tuned: {diversity[TUNED]:.1f})" in format_conclusion(
        result
    )


@pytest.mark.parametrize(("score", "expected"), [(0.995, "won 5, lost 0"), (0.9, "won 0, lost 5")])
def test_variant_conclusion_reports_wins_and_losses(score, expected):
    runs = run_experiment("variants").runs
    scores = {TEXTBOOK: 0.98, TUNED: 0.99, HIGH_MUTATION: score}
    text = format_conclusion(
        VariantExperimentResult(
            {name: tuple(replace_final_score(run, scores[name]) for run in runs[name]) for name in scores}
        )
    )
    assert "ended at 0.9800 and the tuned version at 0.9900, which won 5 and lost 0" in text
    assert f"Too much mutation: {score:.4f} ({expected} against tuned)" in text
    assert ("The textbook did not beat" in text) == (score > 0.98)


def test_stability_experiment_ranks_features_and_counts_changed_decisions():
    result = run_experiment("stability")
    hits = np.array([run.hits for run in result.runs])
    assert hits.mean(axis=0).argmax() == 0 and len(np.unique(hits, axis=0)) > 1
    first = result.runs[0]
    assert "all 2 repeats ended the same way" in format_conclusion(replace(result, runs=(first,) * 3))
    undecided = replace(first, history=first.history[:3])
    assert "1 of 2 repeats ended differently" in format_conclusion(
        replace(result, runs=(first, undecided, first))
    )


def test_noise_experiment_fitness_exceeds_held_out_score():
    assert build_noise_dataset(60, 5, 0).target.class_counts.tolist() == [30, 30]
    result = run_experiment("noise")
    assert result.genetic.chosen_score > max(0.6, result.validation.score)
    assert (result.active.settings.shadow_pool, result.adaptive.settings.shadow_pool) == (
        "active",
        "adaptive",
    )


@pytest.mark.parametrize(
    ("active", "adaptive", "words"),
    [((), (), "kept no noise"), ((0, 1), (), "few shadows to beat"), ((0,), (0, 1), "did no better")],
)
def test_noise_conclusion_reports_false_positives_of_each_pool(active, adaptive, words):
    result = run_experiment("noise")
    undecided = replace(result.active, history=result.active.history[:1])
    result = replace(
        result, active=replace(undecided, forced=active), adaptive=replace(undecided, forced=adaptive)
    )
    assert words in format_conclusion(result)


def test_noise_conclusion_reports_false_signal_and_absent_overfitting():
    result = run_experiment("noise")
    assert "a false positive" in format_conclusion(
        replace(result, validation=replace(result.validation, has_signal=True))
    )
    assert "no signal found" in format_conclusion(
        replace(result, validation=replace(result.validation, has_signal=False))
    )
    assert format_conclusion(replace(result, genetic=replace_final_score(result.genetic, 0.52))).startswith(
        "Little overfitting"
    )
