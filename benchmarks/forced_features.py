"""Measure what each method selects when a forced batch feature is confounded with the target."""

import numpy as np

from benchmarks.confounded_designs import BATCH_GENES, DESIGNS, TRUE_GENES, run_adjusted_t_test
from benchmarks.report import print_header, print_row
from featsel_core import BorutaSelector, GeneticSelector


def main(quick: bool) -> None:
    for selector in (BorutaSelector, GeneticSelector):
        report_selector(selector, 2 if quick else 20)


def report_selector(selector: type, count: int) -> None:
    print_header(
        f"{selector.__name__}, mean of {count}", "batch-only", "noise", "true", "fraction of the t-test's"
    )
    for label, design in DESIGNS.items():
        counts = np.zeros(5)
        for seed in range(count):
            X, y = design(seed)
            selected = set(selector(always=["batch"], random_state=seed).fit(X, y).get_support(indices=True))
            significant, noise = run_adjusted_t_test(X, y), selected - BATCH_GENES - TRUE_GENES - {0}
            groups = (selected & BATCH_GENES, noise, selected & TRUE_GENES, selected & significant)
            counts += [*map(len, groups), len(significant)]
        print_row(
            label, *(counts[:3] / count), f"{counts[3] / max(1, counts[4]):.0%} of {counts[4] / count:.1f}"
        )
