"""Time and peak memory as rows and columns grow tenfold."""

import tracemalloc

import numpy as np

from benchmarks import designs
from benchmarks.report import measure_median_seconds, print_header, print_row
from featsel_core import BorutaSelector, GeneticSelector

SHAPES = ((10_000, 100), (100, 2_000), (100, 20_000), (10_000, 1_000), (100_000, 100), (1_000_000, 100))


def main(quick: bool) -> None:
    print_header(
        "rows × columns", "table, MB", "method", "seconds", "peak extra MB", "relevant / noise selected"
    )
    for rows, columns in sorted(SHAPES[: 2 if quick else None]):
        X, y, relevant = designs.make_linear(
            0, rows, columns, np.linspace(0.25, 1, 10) if rows > 100 else np.full(3, 3.0)
        )
        for method, selector in (("Boruta", BorutaSelector), ("genetic", GeneticSelector)):
            fitted = selector(random_state=0)
            seconds, megabytes = measure_fit(fitted, X, y)
            n_true, n_false = (part.sum() for part in np.split(fitted.support_, [len(relevant)]))
            chosen = f"{n_true} of {len(relevant)} / {n_false}"
            print_row(f"{rows:,} × {columns:,}", round(X.nbytes / 1e6), method, seconds, megabytes, chosen)


def measure_fit(
    selector: BorutaSelector | GeneticSelector, X: np.ndarray, y: np.ndarray
) -> tuple[float, int]:
    """Return the seconds and peak MB of a fit. tracemalloc is slow, so memory has a separate run."""
    seconds = measure_median_seconds(lambda _: selector.fit(X, y), 3, budget=3)
    tracemalloc.start()
    selector.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, round(peak / 1e6)
