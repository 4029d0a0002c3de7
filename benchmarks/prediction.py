"""Time prediction on a million rows against reading them: python -m benchmarks.prediction"""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.reading import BLOCK_ROWS, make_mixed_block, make_numeric_block
from benchmarks.report import print_header, print_row
from featsel_core import read_table, select_columns
from featsel_core.analysis import Choice, choose, predict
from featsel_core.export import predictions_table
from featsel_core.genetic.settings import GeneticSettings

TRAINING_ROWS = 5_000


def make_narrow_block(rng: np.random.Generator, start: int) -> pd.DataFrame:
    """Generate a block whose columns are all selected, which minimizes reading relative to scoring."""
    return make_numeric_block(rng, start, width=8)


SELECTED_COLUMNS = {
    make_mixed_block: ["x0", "x1", "x2", "x3", "joined", "count 0", "kind 0", "kind 1"],
    make_narrow_block: [f"x{number}" for number in range(8)],
}


def time_call(job: Callable[..., Any], *arguments: Any) -> tuple[Any, list[float]]:
    """Return the result of `job`, with its wall-clock and CPU seconds."""
    wall, processor = time.perf_counter(), time.process_time()
    result = job(*arguments)
    return result, [time.perf_counter() - wall, time.process_time() - processor]


def report_timings(make: Callable[..., pd.DataFrame], path: Path, n_rows: int, repeats: int) -> None:
    rng = np.random.default_rng(0)

    def make_block() -> pd.DataFrame:
        # The target is nonlinear, so that the trees have weight in the blend.
        frame = make(rng, 0)
        return frame.assign(target=(frame["x0"] * frame["x2"] + rng.normal(size=BLOCK_ROWS) > 0).astype(int))

    table = read_table(make_block()[:TRAINING_ROWS].to_csv(index=False).encode())
    search = GeneticSettings(n=4, k=2, generations=1)
    run = select_columns(table, "target", genetic=search, boruta=None, progress=False)
    run = choose(run, table, Choice(columns=tuple(SELECTED_COLUMNS[make])))
    header, body = make_block().to_csv(index=False).encode().split(b"\n", 1)
    path.write_bytes(header + b"\n" + body * (n_rows // BLOCK_ROWS))
    rounds = []
    for _ in range(repeats):
        new, reading = time_call(read_table, path)
        predictions, scoring = time_call(predict, run, table, new)
        rounds.append([reading, scoring, time_call(predictions_table, predictions)[1]])
    for clock, (read, score, write) in zip(
        ("clock", "CPU"), np.median(rounds, axis=0).T.tolist(), strict=True
    ):
        print_row(
            f"{n_rows:,} × {table.frame.shape[1]}, {make.__name__.removeprefix('make_')}",
            clock,
            read,
            score,
            score / read,
            write,
        )


def main(quick: bool) -> None:
    print_header("generated table", "seconds of", "read", "fit, predict and score", "ratio", "write as CSV")
    with tempfile.TemporaryDirectory() as directory:
        for make in SELECTED_COLUMNS:
            report_timings(make, Path(directory) / "new.csv", *((100_000, 1) if quick else (1_000_000, 3)))


if __name__ == "__main__":
    main(quick="--quick" in sys.argv)
