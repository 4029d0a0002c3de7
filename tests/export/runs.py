"""Synthetic tables with known relevant features, and cached runs on them."""

from dataclasses import fields, is_dataclass
from functools import cache

import numpy as np
import pandas as pd

from featsel_core.analysis import Analysis
from featsel_core.boruta.settings import BorutaSettings
from featsel_core.genetic.settings import GeneticSettings
from featsel_core.metrics.registry import Metric
from featsel_core.table import propose_plan, read_table
from featsel_core.workers import Workers

GENETIC, BORUTA = GeneticSettings(generations=6), BorutaSettings(trials=14)
UNSAFE_NAMES = (
    "</script><img src=bait.png onerror=alert(1)>",
    "=1+1 \"\"\" ''' \\n {{ 7*7 }} [red]é税",
    "<!--<script> &amp; <b>",
    "@x \x1b[2J",
)


def make_classification_frame(names=("a", "b", "c", "d", "e"), rows=120, seed=0):
    """Generate normal features, of which the first two determine the binary target `y`."""
    values = np.random.default_rng(seed).normal(size=(rows, len(names))).round(5)
    frame = pd.DataFrame(values, columns=list(names))
    return frame.assign(y=np.where(values[:, 0] + values[:, 1] > 0, "yes", "no"))


def make_survival_frame(rows, seed):
    """Generate right-censored times `y` with hazard exp(a), and the event indicator `ended`."""
    frame, rng = (
        make_classification_frame(rows=rows, seed=seed).drop(columns="y"),
        np.random.default_rng([seed, 1]),
    )
    times, censoring_times = rng.exponential(np.exp(-frame["a"])), rng.exponential(2, rows)
    return frame.assign(
        ended=(times < censoring_times).astype(int), y=np.minimum(times, censoring_times).round(5)
    )


def to_csv_bytes(frame):
    return frame.to_csv(index=False).encode()


def run_analysis(table, plan=None, stop_at=None, **options):
    """Run an analysis, and cancel it at `stop_at`, a (stage, step) pair."""
    plan = plan or propose_plan(table, "y")
    analysis, workers = Analysis(table, plan, **{"genetic": GENETIC, "boruta": BORUTA} | options), Workers()
    for step in analysis.run(workers):
        if (step.stage, step.done) == stop_at:
            workers.stop.set()
    return analysis.result()


@cache
def get_unsafe_names_run():
    """Return a table and its validated run, with markup, code and formulas as column names."""
    table = read_table(to_csv_bytes(make_classification_frame(UNSAFE_NAMES)), name="<i>t\"'.csv")
    return table, run_analysis(table)


@cache
def get_default_run():
    """Return a table and its validated run of both methods."""
    table = read_table(to_csv_bytes(make_classification_frame()), name="generated.csv")
    return table, run_analysis(table)


def to_comparable(value):
    """Convert `value` to nested leaves with their types, for exact comparison of runs."""
    if isinstance(value, Metric):
        return value.key, value.label, value.task
    if is_dataclass(value):
        return type(value), [to_comparable(getattr(value, field.name)) for field in fields(value)]
    if isinstance(value, np.ndarray):
        return value.dtype, value.tobytes()
    if isinstance(value, dict):
        return [(key, to_comparable(item)) for key, item in value.items()]
    if isinstance(value, tuple | list):
        return tuple(map(to_comparable, value))
    return repr(value.item() if isinstance(value, np.generic) else value)
