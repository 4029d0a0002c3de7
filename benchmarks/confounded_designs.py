"""Synthetic gene expression tables with a batch that is confounded with the target. Column 0 is the batch."""

from functools import partial

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import expit

TRUE_GENES, BATCH_GENES = set(range(1, 11)), set(range(11, 31))


def make_confounded(
    seed: int,
    batch: str = "two",
    outcome: str = "classes",
    genes: str = "normal",
    rows: int = 160,
    width: int = 200,
) -> tuple[pd.DataFrame, np.ndarray]:
    """Generate ten genes that depend on target and batch, twenty on the batch only, and noise."""
    rng = np.random.default_rng(seed)
    if batch == "age":
        column = rng.uniform(20, 80, rows)
        batch_effect = (column - 50) / 17
        shifts = (
            np.column_stack([batch_effect + 0.5 * batch_effect**2, np.tanh(2 * batch_effect)])[
                :, np.arange(30) % 2
            ]
            * 1.5
        )
    else:
        count = {"two": 2, "eight": 8, "pairs": rows // 2}[batch]
        codes = rng.permutation(rows) % count
        column, batch_effect = [f"b{code}" for code in codes], stats.zscore(rng.permutation(count))[codes]
        shifts = 1.2 * batch_effect[:, None] + 0.4 * rng.normal(size=(count, 30))[codes]
    if batch == "pairs":
        y = pd.Series(codes).duplicated().to_numpy(int)
    elif outcome == "classes":
        y = (rng.random(rows) < expit(1.5 * batch_effect)).astype(int)
    else:
        value = 1.2 * batch_effect + rng.normal(size=rows)
        y = value / 2 if outcome == "number" else pd.qcut(value, 3, labels=False)
    values = rng.normal(size=(rows, width))
    values[:, :30] += shifts * rng.choice([-1, 1], 30)
    values[:, :10] += np.outer(y, np.linspace(0.6, 1.3, 10) * (0.75 if outcome == "three" else 1))
    frame = pd.DataFrame(np.exp(values) if genes == "skewed" else values).add_prefix("gene")
    if genes == "levels":
        for name in frame.columns[10:30]:
            frame[name] = pd.qcut(frame[name], 3, labels=["low", "mid", "high"])
    frame.insert(0, "batch", column)
    return frame, y


DESIGNS = {
    "two batches": make_confounded,
    "eight batches": partial(make_confounded, batch="eight"),
    "a number (age), with curves": partial(make_confounded, batch="age"),
    "a numeric target": partial(make_confounded, outcome="number"),
    "three classes": partial(make_confounded, batch="eight", outcome="three"),
    "log-normal genes": partial(make_confounded, genes="skewed"),
    "batch-only columns are categories": partial(make_confounded, genes="levels"),
    "the same, with three classes": partial(make_confounded, outcome="three", genes="levels"),
    "matched pairs": partial(make_confounded, batch="pairs"),
}


def run_adjusted_t_test(frame: pd.DataFrame, y: np.ndarray) -> set[int]:
    """Return the true genes that are significant at 5% (Bonferroni) after adjusting for batch."""
    batch = frame["batch"]
    covariates = (
        np.vander(stats.zscore(batch), 4)
        if batch.dtype.kind == "f"
        else pd.get_dummies(batch).to_numpy(float)
    )
    values = np.column_stack([y, frame.iloc[:, sorted(TRUE_GENES)]])
    residuals = values - covariates @ np.linalg.lstsq(covariates, values)[0]
    r, dof = np.corrcoef(residuals.T)[0, 1:], len(y) - covariates.shape[1] - 1
    p_values = 2 * stats.t.sf(np.abs(r) * np.sqrt(dof / (1 - r**2)), dof)
    return set((1 + np.flatnonzero(p_values < 0.05 / (frame.shape[1] - 1))).tolist())
