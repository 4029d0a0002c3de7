"""Compile the numba kernels before the first run, in two processes."""

import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from featsel_core.boruta.search import BorutaSearch
from featsel_core.boruta.settings import BorutaSettings
from featsel_core.dataset.building import build_dataset
from featsel_core.dataset.permutations import RowSample
from featsel_core.genetic.search import GeneticSearch
from featsel_core.genetic.settings import GeneticSettings
from featsel_core.kernels.compilation import is_cache_pending
from featsel_core.kernels.gram import fit_ridge_subsets
from featsel_core.kernels.scores import compute_label_scores
from featsel_core.workers import Workers

COMPILATION_NOTICE = "Compiling the engines for this machine. That takes about 30 seconds, once."
NO_CACHE_NOTICE = (
    "Compiling the engines, as on every start, because no cache directory is writable. "
    "Set NUMBA_CACHE_DIR to a writable directory to compile them only once."
)
_X = np.random.default_rng(0).normal(size=(40, 3))


def is_first_start() -> bool:
    """Return whether the last kernel of either process is missing from the disk cache."""
    return is_cache_pending(fit_ridge_subsets) or is_cache_pending(compute_label_scores)


def get_compilation_notice() -> str | None:
    """Return the message to show while kernels remain to be compiled, or None."""
    kernel: Any = compute_label_scores
    if kernel.stats.cache_path is None and not kernel.signatures:
        return NO_CACHE_NOTICE
    return COMPILATION_NOTICE if is_first_start() else None


def compile_kernels() -> None:
    """Run the kernels of a default run on a small dataset, so that later starts load them from disk.

    numba compiles one function at a time per process, so a subprocess compiles the linear kernels. Those
    of the "forest" and "knn" models compile on first use.
    """
    command, project_directory = [sys.executable, "-m", __name__], Path(__file__).parents[2]
    with (
        subprocess.Popen(command, cwd=project_directory, stderr=subprocess.DEVNULL)
        if is_first_start()
        else nullcontext()
    ):
        dataset = build_dataset(_X, _X[:, 0] > 0)
        GeneticSearch(dataset, GeneticSettings(generations=1)).run_to_completion(Workers(1))
        BorutaSearch(dataset, BorutaSettings(trials=1)).run_to_completion(Workers(1))
        RowSample(np.arange(2), np.arange(3), 0).generate_permutations(np.zeros(1, np.int64))
    _compile_linear_kernels()


def _compile_linear_kernels() -> None:
    settings = GeneticSettings(generations=1, strategy="classic")
    for y in (_X[:, 0], _X[:, 0] > 0):
        GeneticSearch(build_dataset(_X, y), settings).run_to_completion(Workers(1))


if __name__ == "__main__":
    _compile_linear_kernels()
