"""Compare the genetic search with random and exhaustive search, on test rows and under a budget."""

from random import Random

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks import designs, tables
from benchmarks.report import print_header, print_row
from featsel_core import GeneticSelector
from featsel_core.dataset.building import apply_cost_constraints, build_dataset
from featsel_core.genetic.fitness import create_scorer, sample_and_split
from featsel_core.genetic.search_space import SearchSpace
from featsel_core.genetic.settings import GeneticSettings
from featsel_core.metrics.registry import get_textbook_metric
from featsel_core.workers import Workers


def main(quick: bool) -> None:
    seeds = range(2 if quick else 10)
    wide = ("WDBC", "Sonar", "Spambase", "Ames", "Colon", "SRBCT", "Madelon")
    compare_with_random_search(tables.filter_available(*wide[: 2 if quick else None]), seeds)
    compare_with_exhaustive_search(
        tables.filter_available(*("WDBC", "Sonar", "Vehicle", "Ames")[: 1 if quick else None]), seeds
    )
    evaluate_on_test_rows(seeds)
    evaluate_under_budget(seeds)
    if not quick and len(tables.filter_available("Madelon", "Madelon's validation rows")) == 2:
        X, y = tables.load_table("Madelon")
        X_test, y_test = tables.load_table("Madelon's validation rows")
        print_header("Madelon, nearest neighbours", "features", "accuracy on the validation rows")
        for seed in range(3):
            selector = GeneticSelector("knn", scoring="accuracy", random_state=seed)
            model = make_pipeline(selector, StandardScaler(), KNeighborsClassifier()).fit(X, y)
            print_row(f"seed {seed}", selector.support_.sum(), model.score(X_test, y_test))


def compare_with_random_search(names: list[str], seeds: range) -> None:
    """Compare best scores with the linear model, which can score subsets outside the screened pool."""
    print_header("mean best score", "elitist", "random search, as many subsets")
    for name in names:
        (X, y), scores = tables.load_table(name), []
        dataset = build_dataset(X, y)
        metric = get_textbook_metric(dataset.target).key
        for seed in seeds:
            fitted, rng = GeneticSelector("linear", scoring=metric, random_state=seed).fit(X, y), Random(seed)
            subsets = [rng.getrandbits(X.shape[1]) for _ in range(fitted.history_[-1].subsets_scored)]
            settings = GeneticSettings(model="linear", scoring=metric, seed=seed)
            fitness, best = create_scorer(dataset, settings, Workers()), -np.inf
            for first in range(0, len(subsets), 20):
                best = max(best, *fitness.score(subsets[first : first + 20]))
                if best == 1:
                    break
            scores.append((fitted.best_score_, best))
        print_row(name, *(f"{score:.4f}" for score in np.mean(scores, axis=0)))


def compare_with_exhaustive_search(names: list[str], seeds: range) -> None:
    print_header("first 15 features of", "exhaustive optimum", f"seeds that saw it, of {len(seeds)}")
    for name in names:
        X, y = tables.load_table(name)
        X = X.iloc[:, :15]
        dataset = build_dataset(X, y)
        metric = get_textbook_metric(dataset.target).key
        fitness = create_scorer(dataset, GeneticSettings(model="linear", scoring=metric), Workers())
        splits = sample_and_split(dataset, GeneticSettings())[1]
        optimum = max(fitness.score(range(first, first + 256)).max() for first in range(0, 2**15, 256))
        results = [
            GeneticSelector("linear", scoring=metric, cv=splits, random_state=seed).fit(X, y).best_score_
            for seed in seeds
        ]
        print_row(name, f"{optimum:.4f}", sum(score > optimum - 1e-9 for score in results))


def evaluate_on_test_rows(seeds: range) -> None:
    print_header(
        "600 × 200, 8 relevant features", "F1 on 20,000 test rows", "relevant features", "noise features"
    )
    for strategy in ("elitist", "classic"):
        results = []
        for seed in seeds:
            X, y, _ = designs.make_linear(seed, 20_600, 200, np.ones(8))
            selector = GeneticSelector(strategy=strategy, random_state=seed)
            predicted = make_pipeline(selector, LogisticRegression()).fit(X[:600], y[:600]).predict(X[600:])
            results.append(
                (f1_score(y[600:], predicted), selector.support_[:8].sum(), selector.support_[8:].sum())
            )
        print_row(strategy, *np.mean(results, axis=0))


def evaluate_under_budget(seeds: range) -> None:
    """Each seed has its own table of 15 features, 9 of them relevant, and its own costs."""
    print_header(
        "15 features with costs",
        f"seeds that saw the best set, of {len(seeds)}",
        "that chose it",
        "mean score lost",
    )
    seen, chosen, regrets = 0, 0, []
    for seed in seeds:
        rng = np.random.default_rng([seed, 2])
        X, y, _ = designs.make_linear(seed, 400, 15, rng.uniform(0.3, 1.5, 9))
        costs, settings = dict(enumerate(rng.integers(1, 11, 15).tolist())), GeneticSettings(seed=seed)
        dataset = apply_cost_constraints(build_dataset(X, y), None, costs, 18)
        optimum = (
            create_scorer(dataset, settings, Workers()).score(list(SearchSpace(dataset, settings))).max()
        )
        fitted = GeneticSelector(costs=costs, budget=18, random_state=seed).fit(X, y)
        seen += fitted.best_score_ > optimum - 1e-9
        chosen += fitted.chosen_score_ > optimum - 1e-9
        regrets.append(optimum - fitted.chosen_score_)
    print_row("budget 18, costs 1 to 10", seen, chosen, float(np.mean(regrets)))
