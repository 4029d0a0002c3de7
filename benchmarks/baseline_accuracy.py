"""Compare the selected features with the baselines', on test rows and with an independent model."""

import warnings
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split

from benchmarks import baselines, tables
from benchmarks.report import print_header, print_row
from featsel_core import GeneticSelector, select_columns
from featsel_core.dataset.building import build_dataset
from featsel_core.dataset.subsets import pack_indices, unpack_indices
from featsel_core.metrics.registry import get_default_metric
from featsel_core.validation.evaluator import FoldEvaluator
from featsel_core.validation.settings import ValidationSettings
from featsel_core.workers import Workers

TUNED_ON = ("WDBC", "Sonar", "Madelon", "German credit", "Ames", "Colon", "Vehicle", "Caravan")
NOT_TUNED_ON = (
    "Ionosphere",
    "DNA",
    "Spambase",
    "Bank marketing",
    "Hitters",
    "Body weight",
    "SRBCT",
    "Prostate",
)
SIZES, MAX_ROWS = (3, 6, 12), 5_000


def load_table(name: str) -> tuple[pd.DataFrame, np.ndarray]:
    """Load at most `MAX_ROWS` rows, with generic names, category dtypes and no constant column."""
    if name == "WDBC":
        X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    else:
        frame = pd.read_csv(tables.find_path(name))
        frame = frame.sample(MAX_ROWS, random_state=0) if len(frame) > MAX_ROWS else frame
        X, y = frame.iloc[:, :-1], frame.iloc[:, -1]
    X = X.loc[:, X.nunique() > 1].reset_index(drop=True)
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    X = X.set_axis([f"c{index}" for index in range(X.shape[1])], axis=1)
    return X, y.to_numpy(float) if y.nunique() > 10 else pd.factorize(y, sort=True)[0]


def iter_splits(name: str) -> Iterator[list[Any]]:
    X, y = load_table(name)
    for seed in range(6 if len(X) < 400 else 4 if len(X) < 1_600 else 2):
        classes = y if baselines.has_classes(y) else None
        yield train_test_split(X, y, test_size=0.3, random_state=seed, stratify=classes)


def add_target(X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
    return X.assign(y=[f"k{code}" for code in y] if baselines.has_classes(y) else y)


def compare_selectors(
    name: str, X: pd.DataFrame, X_test: pd.DataFrame, y: np.ndarray, y_test: np.ndarray
) -> dict[str, Any]:
    warnings.simplefilter("ignore")
    task = "classification" if baselines.has_classes(y) else "regression"

    @cache
    def score_sorted_columns(columns: tuple[str, ...]) -> float:
        return baselines.score_explained_variance(X[list(columns)], y, X_test[list(columns)], y_test)

    def score_columns(columns: Any) -> float:
        return score_sorted_columns(tuple(sorted(columns)))

    def fit_genetic(size: int | None) -> GeneticSelector:
        return GeneticSelector(max_features=size, task=task, n_jobs=1, random_state=0).fit(X, y)

    elimination, lasso = baselines.rank_by_elimination(X, y), baselines.rank_by_lasso(X, y)
    recommendation = select_columns(add_target(X, y), "y", n_jobs=1, progress=False).verdict
    default = fit_genetic(None)
    assert recommendation and recommendation.check
    chosen = default.get_feature_names_out()
    dataset = build_dataset(pd.concat([X, X_test]), np.concatenate([y, y_test]), task=task)
    split = np.arange(len(X)), len(X) + np.arange(len(X_test))
    evaluator = FoldEvaluator(
        dataset, split, ValidationSettings(), get_default_metric(dataset.target), 0, Workers(1)
    )
    scores = {
        "table": name,
        "all": score_columns(X.columns),
        "all, our evaluator": 100 * evaluator.evaluate_subset(pack_indices(range(X.shape[1]))).explained,
        "recommendation": score_columns(recommendation.selected),
        "recommendation size": len(recommendation.selected),
        "CV − test": recommendation.check.score
        - evaluator.evaluate_subset(pack_indices(X.columns.get_indexer(recommendation.selected))).score,
        "genetic": score_columns(chosen),
        "genetic size": len(chosen),
        "elimination, as many": score_columns(elimination[: len(chosen)]),
        "first generation": score_columns(X.columns[unpack_indices(default.history_[0].chosen)]),
        "improving generations": int(np.count_nonzero(np.diff(default.fitness_history_))),
    }
    scores["last − first"] = score_columns(chosen) - scores["first generation"]
    for size in SIZES:
        scores[f"ours {size}"] = score_columns(fit_genetic(size).get_feature_names_out())
        scores |= {
            f"elimination {size}": score_columns(elimination[:size]),
            f"lasso {size}": score_columns(lasso[:size]),
        }
    return scores


def print_results(results: list[dict[str, Any]]) -> None:
    """Print each table's mean over splits, then means and medians over tables. Mean sizes are geometric."""
    by_table = pd.DataFrame(results).groupby("table", sort=False).mean()
    for size in SIZES:
        baseline = by_table[[f"elimination {size}", f"lasso {size}"]].mean().idxmax()
        by_table[f"lead {size}"] = by_table[f"ours {size}"] - by_table[baseline]
    by_table["recommendation − all"] = by_table["recommendation"] - by_table["all"]
    rows = dict(by_table.iterrows())
    for name, tables_in_group in (
        ("tuned on", TUNED_ON),
        ("the others", NOT_TUNED_ON),
        ("all", by_table.index),
    ):
        part = by_table.filter(tables_in_group, axis=0)
        if len(part):
            sizes = np.exp(np.log(part.filter(like="size").clip(lower=1)).mean())
            rows |= {f"{name}, mean": {**part.mean(), **sizes}, f"{name}, median": part.median()}
    print_header("variance explained, %", *by_table.columns)
    for name, row in rows.items():
        print_row(name, *(f"{value:.{3 if 'CV' in column else 1}f}" for column, value in row.items()))


def main(quick: bool) -> None:
    names = tables.filter_available(*(TUNED_ON + NOT_TUNED_ON)[: 1 if quick else None])
    print_results(
        Parallel(n_jobs=-1)(
            delayed(compare_selectors)(name, *split) for name in names for split in iter_splits(name)
        )
    )
