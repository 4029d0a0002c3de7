"""Timing, and tables in Markdown."""

import os
import platform
import time
from collections.abc import Callable
from importlib.metadata import version
from statistics import median

from featsel_core.analysis.warm_up import compile_kernels


def describe_machine() -> None:
    versions = ", ".join(f"{name} {version(name)}" for name in ("numpy", "numba", "scikit-learn", "pandas"))
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, {versions}")
    compile_kernels()


def print_header(*names: str) -> None:
    print()
    print_row(*names)
    print_row(*["---"] * len(names))


def print_row(*cells: object) -> None:
    print(
        "| " + " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells) + " |",
        flush=True,
    )


def measure_median_seconds(job: Callable[[int], object], repeats: int = 5, budget: float = 15) -> float:
    """Return the median over seeds 0, 1, …, with no further run once `budget` seconds are spent."""
    times: list[float] = []
    while len(times) < repeats and sum(times) < budget:
        started = time.perf_counter()
        job(len(times))
        times.append(time.perf_counter() - started)
    return median(times)
