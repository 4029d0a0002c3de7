"""Generated tables for the audit's and the plan's tests."""

import numpy as np
import pandas as pd

from featsel_core.table import propose_plan, read_table

N = 300
RNG = np.random.default_rng(0)
X = RNG.normal(size=N).round(4)
NOISE = RNG.normal(size=N).round(4)
Y = np.where(X + RNG.normal(size=N) > 0, "yes", "no")


def build_table_and_plan(columns, y=Y):
    """Return a table of `columns`, an informative feature, a noise feature and `y`, with its plan."""
    frame = pd.DataFrame({**columns, "x": X, "noise": NOISE, "y": y})
    table = read_table(frame.to_csv(index=False).encode())
    return table, propose_plan(table, "y")
