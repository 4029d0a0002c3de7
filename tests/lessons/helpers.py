"""A small cached run of each lesson's experiment."""

from functools import cache

from featsel_core.analysis.planned_table import load_planned_example
from featsel_core.lessons import noise, recovery, search_comparison, stability, variants
from featsel_core.workers import Workers

EXPERIMENTS = {
    "search": lambda workers: search_comparison.run_search_experiment(
        load_wdbc(), workers, features=6, generations=2, seed=0
    ),
    "variants": lambda workers: variants.run_variant_experiment(
        load_wdbc(), workers, changes=variants.VARIANTS, generations=5, seed=3
    ),
    "stability": lambda workers: stability.run_stability_experiment(
        load_planned_example("students").encoded, workers, trials=30, model="forest", seed=0
    ),
    "noise": lambda workers: noise.run_noise_experiment(workers, rows=60, features=40, seed=0),
    "recovery": lambda workers: recovery.run_recovery_experiment(
        workers, model="linear", xor_pairs=0, noise=4, rows=300
    ),
}


def load_wdbc():
    return load_planned_example("wdbc").encoded


@cache
def run_experiment(name):
    *_, last = EXPERIMENTS[name](Workers())
    return last


def format_conclusion(result):
    return " ".join([result.conclusion.headline, *result.conclusion.points])
