"""Time the genetic search and a complete run against scikit-learn's RFECV with LightGBM."""

import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.feature_selection import RFECV
from sklearn.model_selection import train_test_split

from benchmarks import baseline_accuracy, baselines, tables
from benchmarks.report import print_header, print_row
from featsel_core import GeneticSelector

OUTER_FOLDS = 5


def time_call(job: Callable[[], object]) -> float:
    started = time.perf_counter()
    job()
    return time.perf_counter() - started


def run_rfecv(X: pd.DataFrame, y: np.ndarray) -> None:
    model = (LGBMClassifier if baselines.has_classes(y) else LGBMRegressor)(
        n_estimators=100, n_jobs=1, verbose=-1
    )
    codes = X.apply(lambda column: column.cat.codes if column.dtype == "category" else column)
    RFECV(model, step=0.05, n_jobs=-1).fit(codes.to_numpy(float), y)


def run_command(X: pd.DataFrame, y: np.ndarray) -> float:
    with tempfile.TemporaryDirectory() as directory:
        baseline_accuracy.add_target(X, y).to_parquet(path := Path(directory, "table.parquet"))
        command = [sys.executable, "-m", "featsel_core.cli", "run", str(path), "--target", "y", "--json"]
        return time_call(lambda: subprocess.run(command, check=True, capture_output=True))


def compare_timings(name: str) -> list[float]:
    """Time both tools on table `name`. RFECV's nested time is one outer fold's, times OUTER_FOLDS."""
    X, y = baseline_accuracy.load_table(name)
    search = time_call(lambda: GeneticSelector(random_state=0).fit(X, y))
    part, _, labels, _ = train_test_split(X, y, test_size=1 / OUTER_FOLDS, random_state=0)
    peer = time_call(lambda: run_rfecv(X, y))
    nested = OUTER_FOLDS * time_call(lambda: run_rfecv(part, labels))
    full_run = run_command(X, y)
    return [search, peer, peer / search, full_run, nested, nested / full_run]


def main(quick: bool) -> None:
    warnings.simplefilter("ignore")
    X, y = baseline_accuracy.load_table("WDBC")
    run_rfecv(X.iloc[:60, :3], y[:60])
    GeneticSelector(generations=1).fit(X, y)
    print_header("seconds", "our search", "RFECV", "ratio", "featsel run", "RFECV in five folds", "ratio")
    timings = []
    for name in tables.filter_available(
        *(baseline_accuracy.TUNED_ON + baseline_accuracy.NOT_TUNED_ON)[: 1 if quick else None]
    ):
        timings.append(compare_timings(name))
        print_row(name, *timings[-1])
    print_row("geometric mean", *map(geometric_mean, zip(*timings, strict=True)))
