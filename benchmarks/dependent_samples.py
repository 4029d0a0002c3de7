"""Measure how often validation finds signal in dependent samples, with and without a true effect.

For speed, the search is `GeneticSelector(generations=2)` and cross-validation is not repeated.
"""

from collections import Counter
from functools import partial

from benchmarks import dependent_designs as designs
from benchmarks.report import print_header, print_row
from featsel_core import GeneticSelector, validate

# The seeds below this one were used to set the thresholds.
FIRST_SEED = 1000
DESIGNS = {
    "300 rows of random walks": designs.make_random_walks,
    "the same with a date column": designs.make_dated_walks,
    "40 subjects × 8 similar rows": designs.make_repeated_measures,
    "100 rows × 3, with one column that differs": designs.make_near_duplicates,
    "150 rows of five 1–5 answers × 3": designs.make_repeated_survey,
    "9 rare rows copied up to 300": designs.make_oversampled,
    "30 rare rows filled up by SMOTE": partial(designs.make_oversampled, rare=30, smote=True),
}
# None of these was looked at while the thresholds were set.
VARIATIONS = {
    "500 rows of 20 noisy series that fade": partial(
        designs.make_random_walks, rows=500, columns=20, autocorrelation=0.95, noise=1
    ),
    "200 dated rows of walks, shuffled": partial(designs.make_dated_walks, rows=200, shuffled=True),
    "60 subjects × 3 to 9 rows, with a number": partial(
        designs.make_repeated_measures,
        count=60,
        visits=(3, 10),
        columns=15,
        within_std=0.4,
        independent_columns=3,
        classes=False,
    ),
    "70 rows × 5, with two columns that differ": partial(
        designs.make_near_duplicates, count=70, times=5, columns=6, differing=2
    ),
    "120 rows of six 1–4 answers × 4": partial(
        designs.make_repeated_survey, count=120, times=4, columns=6, levels=4
    ),
    "15 rare rows copied up to 200": partial(designs.make_oversampled, rare=15, common=200, columns=6),
}


def main(quick: bool) -> None:
    seeds = range(FIRST_SEED, FIRST_SEED + (3 if quick else 20))
    print_header(
        "table", "found in the noise", f"signal in noise, of {len(seeds)}", "signal with a planted cause"
    )
    for name, design in (DESIGNS | VARIATIONS).items():
        detected, signals = Counter(), [0, 0]
        for seed in seeds:
            selector = GeneticSelector(generations=2, random_state=seed, n_jobs=1)
            dataset = selector.build_dataset(*design(seed))
            detected[
                "interpolated rows" if dataset.synthetic_row_count else dataset.dependence or "nothing"
            ] += 1
            for effect in (0, 1):
                signals[effect] += validate(selector, *design(seed, effect), repeats=1).has_signal
        print_row(name, ", ".join(f"{kind} {count}" for kind, count in detected.most_common()), *signals)
