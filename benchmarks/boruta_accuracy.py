"""Count Boruta's true and false positives, with its defaults, on tables with known relevant features."""

from collections.abc import Callable
from importlib.util import find_spec

import numpy as np

from benchmarks import designs, tables
from benchmarks.boruta_peers import run_bankai, run_boruta_py, run_featsel, run_fru
from benchmarks.report import print_header, print_row
from featsel_core import BorutaSelector
from tests.datasets import make_grouped_data


def main(quick: bool) -> None:
    print_header("design", "tables", "ours: true / false keeps", "bankai-boruta: true / false keeps")
    for design, count in (
        (designs.make_noise, 50),
        (designs.make_correlated_groups, 30),
        (designs.make_weak, 30),
    ):
        count = 3 if quick else count
        print_row(
            design.__name__.removeprefix("make_"),
            count,
            *(format_mean_positives(select, design, count) for select in (run_featsel, run_bankai)),
        )
    count = 1 if quick else 10
    print_header("hard case", "relevant features", f"true / false keeps, mean of {count}")
    for label, design in designs.HARD_CASES.items():
        print_row(label, len(design(0)[2]), format_mean_positives(run_featsel, design, count))
    supports = np.array(
        [BorutaSelector(random_state=seed).fit(*make_grouped_data(seed)).support_ for seed in range(count)]
    )
    print_row(
        "100 customers × 10 rows", 1, f"{supports[:, 0].mean():.2f} / {supports[:, 1:].sum() / count:.2f}"
    )
    noise_category = sum(
        run_featsel(*designs.make_high_cardinality_noise(seed)[:2], seed)[-1] for seed in range(count)
    )
    print(f"\nThe noise category itself was kept on {noise_category} of {count} tables.")
    report_masked_features(2 if quick else 20)
    compare_with_published(count)


def report_masked_features(count: int) -> None:
    """Report the designs in which strong features mask weak ones. Peers run on a fifth of the tables."""
    peers = [run_boruta_py, *([run_fru] if find_spec("boruta_fru") else [])]
    print_header(
        f"true / false keeps, mean of {count}",
        "relevant",
        "ours",
        *(peer.__name__.removeprefix("run_") for peer in peers),
    )
    for label, design in designs.MASKED_CASES.items():
        peer_results = (format_mean_positives(peer, design, max(1, count // 5)) for peer in peers)
        print_row(label, len(design(0)[2]), format_mean_positives(run_featsel, design, count), *peer_results)


def compare_with_published(count: int) -> None:
    if tables.filter_available("Madelon"):
        X, y = tables.load_table("Madelon")
        exact = sum(
            set(X.columns[run_featsel(X, y, seed)]) == tables.MADELON_RELEVANT for seed in range(count)
        )
        print(f"\nMadelon: all 20 and no other on {exact} of {count} seeds.")
    if tables.filter_available("Ozone"):
        X, y = tables.load_table("Ozone")
        complete = X.notna().all(axis=1) & y.notna()
        X, y, published = X[complete], y[complete], {"V1", "V5", *(f"V{number}" for number in range(7, 14))}
        exact = sum(set(X.columns[run_featsel(X, y, seed)]) == published for seed in range(count))
        print(f"\nOzone: the published 9 and no other on {exact} of {count} seeds.")


def format_mean_positives(
    select: Callable[..., np.ndarray], design: Callable[[int], designs.Design], count: int
) -> str:
    true = false = 0
    for seed in range(count):
        X, y, relevant = design(seed)
        selected = set(np.flatnonzero(select(X, y, seed)))
        true, false = true + len(selected & relevant), false + len(selected - relevant)
    return f"{true / count:.2f} / {false / count:.2f}"
