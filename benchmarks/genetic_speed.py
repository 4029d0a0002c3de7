"""Time the fitness function against cross_val_score, and a search against sklearn-genetic-opt."""

import time
from importlib.util import find_spec

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks import tables
from benchmarks.report import measure_median_seconds, print_header, print_row
from featsel_core import GeneticSelector
from featsel_core.dataset import EncodedDataset
from featsel_core.dataset.building import build_dataset
from featsel_core.dataset.subsets import unpack_indices
from featsel_core.genetic.fitness import create_scorer, sample_and_split
from featsel_core.genetic.search import GeneticSearch
from featsel_core.genetic.settings import GeneticSettings
from featsel_core.metrics.registry import get_textbook_metric
from featsel_core.models.forest import MIN_SAMPLES_SPLIT, SEARCH_FOREST
from featsel_core.workers import Workers

LOGISTIC = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1_000))
# A forest's tables are those short enough for our trees to see all their rows, as scikit-learn's do.
MODELS = {
    "logistic": ("linear", LOGISTIC, ("WDBC", "Sonar", "Spambase", "Madelon", "Colon", "Vehicle", "SRBCT")),
    "ridge": ("linear", make_pipeline(StandardScaler(), Ridge()), ("Ames",)),
    "nearest neighbours": (
        "knn",
        make_pipeline(StandardScaler(), KNeighborsClassifier()),
        ("WDBC", "Madelon"),
    ),
    "forest": (
        "forest",
        RandomForestClassifier(SEARCH_FOREST.n_trees, min_samples_split=MIN_SAMPLES_SPLIT),
        ("WDBC", "Vehicle"),
    ),
}


def main(quick: bool) -> None:
    present = tables.filter_available(*dict.fromkeys(name for *_, names in MODELS.values() for name in names))
    print_header("model", "table", "subsets", "ours, ms", "cross_val_score, ms", "ratio")
    for label, (model, estimator, names) in MODELS.items():
        for name in [name for name in names if name in present][: 1 if quick else None]:
            X, y = tables.load_table(name)
            dataset = build_dataset(X.select_dtypes("number").fillna(0), y)
            for strategy, subsets in (("elitist", "a default run's"), ("classic", "random halves")):
                our_seconds, peer_seconds = time_per_subset(
                    dataset,
                    GeneticSettings(
                        model=model, strategy=strategy, scoring=get_textbook_metric(dataset.target).key
                    ),
                    estimator,
                )
                print_row(
                    label,
                    name,
                    subsets,
                    1e3 * our_seconds,
                    1e3 * peer_seconds,
                    round(peer_seconds / our_seconds),
                )
    if find_spec("sklearn_genetic"):
        time_full_search(10 if quick else 100)
    else:
        print("\nsklearn-genetic-opt is skipped: it needs Python 3.12.")


def time_per_subset(
    dataset: EncodedDataset, settings: GeneticSettings, estimator: object
) -> tuple[float, float]:
    """Time both on the same subsets and folds, with the faster `n_jobs` for scikit-learn."""
    subsets = []
    for generation in GeneticSearch(dataset, settings).run(Workers()):
        subsets += [child.subset for child in generation.children if child.subset]
        if generation.number == (20 if settings.strategy == "elitist" else 2):
            break
    subsets = subsets[:: len(subsets) // 10][:10]
    fitness, splits = create_scorer(dataset, settings, Workers()), sample_and_split(dataset, settings)[1]
    scoring = {0: "r2", 2: "f1"}.get(len(dataset.target.classes), "f1_macro")

    def score_with_sklearn(chosen: list[int], n_jobs: int) -> None:
        for subset in chosen:
            X = dataset.X[:, unpack_indices(subset)]
            cross_val_score(
                estimator,
                X,
                dataset.target.codes if dataset.target.classes else dataset.target.values,
                cv=splits,
                scoring=scoring,
                n_jobs=n_jobs,
            )

    fitness.score(subsets)
    our_seconds = measure_median_seconds(lambda _: fitness.score(subsets))
    score_with_sklearn(subsets[:1], -1)
    peer_seconds = min(
        measure_median_seconds(lambda _, n=n: score_with_sklearn(subsets, n), 3, budget=0.5) for n in (1, -1)
    )
    return our_seconds / len(subsets), peer_seconds / len(subsets)


def time_full_search(generations: int) -> None:
    from sklearn_genetic import GAFeatureSelectionCV

    (X, y), cv, runs = tables.load_table("WDBC"), StratifiedKFold(5), []
    selector = GeneticSelector("linear", scoring="f1", cv=cv, generations=generations)

    def run_featsel(seed: int) -> None:
        selector.set_params(random_state=seed).fit(X, y)
        runs.append((selector.best_score_, selector.history_[-1].subsets_scored))

    our_seconds = measure_median_seconds(run_featsel, repeats=10)
    peer = GAFeatureSelectionCV(
        LOGISTIC,
        cv=cv,
        scoring="f1",
        population_size=20,
        generations=generations,
        n_jobs=-1,
        verbose=False,
        random_state=0,
    )
    started = time.perf_counter()
    peer.fit(X, y)
    peer_seconds, (best, scored) = time.perf_counter() - started, np.mean(runs, axis=0)
    print_header(f"WDBC, 20 × {generations} generations", "seconds", "subsets scored", "best score")
    print_row("ours, 10 seeds", our_seconds, round(scored), f"{best:.4f}")
    print_row(
        "sklearn-genetic-opt, 1 seed",
        peer_seconds,
        peer.fit_stats_["cross_validate_calls"],
        f"{max(peer.history['fitness_best']):.4f}",
    )
    print_row("ratio", round(peer_seconds / our_seconds), "", "")
