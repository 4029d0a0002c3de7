"""Time complete Boruta runs against the peers, each in a subprocess so that a crash is reported."""

import subprocess
import sys
from importlib.util import find_spec
from statistics import geometric_mean

import pandas as pd

from benchmarks import boruta_peers, designs, tables
from benchmarks.report import measure_median_seconds, print_header, print_row

TIMEOUT_SECONDS = 300
STARTUP_SECONDS = 5
COMPARISONS = (
    ("defaults", "run_featsel", "bankai-boruta", "run_bankai"),
    ("defaults", "run_featsel", "BorutaPy", "run_boruta_py"),
    ("500 full trees", "run_featsel_full_trees", "boruta-fru", "run_fru"),
)


def main(quick: bool) -> None:
    names = (
        ("WDBC", "Vehicle")
        if quick
        else ("WDBC", "Sonar", "Spambase", "Vehicle", "Colon", "Madelon", tables.TALL)
    )
    names = tables.filter_available(*names)
    for our_label, our_function, peer_label, peer_function in COMPARISONS:
        if peer_function == "run_fru" and find_spec("boruta_fru") is None:
            print("\nboruta-fru is skipped: it needs Python 3.12.")
            continue
        print_header("table", f"ours ({our_label}), s", f"{peer_label}, s", "ratio")
        ratios = []
        for name in names:
            peer_seconds = time_in_subprocess(peer_function, name)
            if isinstance(peer_seconds, str):
                print_row(name, "", peer_seconds, "")
                continue
            our_seconds = float(time_in_subprocess(our_function, name))
            ratios.append(peer_seconds / our_seconds)
            print_row(name, our_seconds, peer_seconds, ratios[-1])
        if ratios:
            print_row("geometric mean", "", "", geometric_mean(ratios))


def time_in_subprocess(function: str, table: str) -> float | str:
    """Return the seconds, or an error message. The tall table is first tried on a tenth of its rows."""
    for fraction in (0.1, 1.0) if table == tables.TALL else (1.0,):
        command = [sys.executable, "-W", "ignore", "-m", __name__, function, table, str(fraction)]
        try:
            process = subprocess.run(
                command, capture_output=True, text=True, timeout=fraction * TIMEOUT_SECONDS + STARTUP_SECONDS
            )
        except subprocess.TimeoutExpired:
            return "skipped: over five minutes" + (
                ", estimated from a tenth of the rows" if fraction < 1 else ""
            )
        if process.returncode:
            return f"crashed: {(process.stderr.strip().splitlines() or [process.returncode])[-1]}"[:90]
    return float(process.stdout.split()[-1])


def _time_in_process(function: str, table: str, fraction: float) -> float:
    select = getattr(boruta_peers, function)
    X, y = tables.load_table(table)
    X, y = X[: int(fraction * len(X))], pd.factorize(y[: int(fraction * len(X))])[0]
    small, _, _ = designs.make_noise(0, 60, 2)
    select(pd.DataFrame(small).add_prefix("x"), (small.sum(axis=1) > 0).astype(int), 0)
    return measure_median_seconds(
        lambda seed: select(X, y, seed), repeats=5 if fraction == 1 else 1, budget=10
    )


if __name__ == "__main__":
    print(_time_in_process(sys.argv[1], sys.argv[2], float(sys.argv[3])))
