"""Time reading and auditing a clean CSV against pandas.read_csv: python -m benchmarks.reading"""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd

from benchmarks.report import print_header, print_row
from featsel_core.table import propose_plan, read_table

BLOCK_ROWS = 20_000


def make_numeric_block(
    rng: np.random.Generator, start: int, rows: int = BLOCK_ROWS, width: int = 50
) -> pd.DataFrame:
    frame = pd.DataFrame(rng.normal(size=(rows, width)).round(5)).add_prefix("x")
    return frame.assign(target=(frame["x0"] + rng.normal(size=rows) > 0).astype(int))


def make_mixed_block(rng: np.random.Generator, start: int) -> pd.DataFrame:
    frame = make_numeric_block(rng, start, width=20)
    frame["x1"] = frame["x1"].mask(rng.random(BLOCK_ROWS) < 0.1)
    extra = {
        "customer id": [f"C{start + row:08d}" for row in range(BLOCK_ROWS)],
        "joined": np.datetime64("2015-01-01") + rng.integers(0, 3000, BLOCK_ROWS),
        **{f"count {i}": rng.poisson(30, BLOCK_ROWS) for i in range(5)},
        **{f"kind {i}": rng.choice(["basic", "premium", "family", "trial"], BLOCK_ROWS) for i in range(10)},
    }
    return pd.concat([pd.DataFrame(extra), frame], axis=1)


def write_csv(path: Path, make: Callable[[np.random.Generator, int], pd.DataFrame], megabytes: int) -> None:
    rng, start = np.random.default_rng(0), 0
    with path.open("w", encoding="utf-8", newline="") as file:
        while file.tell() < megabytes * 10**6:
            make(rng, start).to_csv(file, header=start == 0, index=False)
            start += BLOCK_ROWS


def time_call(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def report_timings(label: str, path: Path, repeats: int) -> None:
    jobs = (lambda: pd.read_csv(path), lambda: propose_plan(read_table(path), "target"))
    rounds = [[time_call(job) for job in jobs] for _ in range(repeats + 1)][1:]
    pandas_seconds, our_seconds = map(median, zip(*rounds, strict=True))
    times = (pandas_seconds, our_seconds, our_seconds / pandas_seconds)
    print_row(label, round(path.stat().st_size / 1e6), *(f"{value:.2f}" for value in times))


def main(quick: bool) -> None:
    megabytes, repeats = (20, 1) if quick else (200, 3)
    print_header("generated table", "MB", "pandas.read_csv, s", "read and audit, s", "ratio")
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "table.csv"
        for make in (make_numeric_block, make_mixed_block):
            write_csv(path, make, megabytes)
            report_timings(make.__name__.removeprefix("make_"), path, repeats)
        make_numeric_block(np.random.default_rng(0), 0, rows=100, width=19_999).to_csv(path, index=False)
        report_timings("100 × 20,000", path, repeats)


if __name__ == "__main__":
    main(quick="--quick" in sys.argv)
