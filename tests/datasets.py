"""Datasets with known relevant features, for the tests of the kernels and the searches."""

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer


def load_wdbc():
    """Return WDBC in the row order of the reference values. Malignant is 1."""
    X, benign = load_breast_cancer(return_X_y=True)
    frame = pd.DataFrame(X, columns=[f"x{number}" for number in range(1, 31)]).assign(y=1 - benign)
    frame = frame.sample(frac=1, random_state=2022)
    return frame.drop(columns="y"), frame["y"]


def make_linear_data(kind, rows=300, columns=10, seed=0):
    """Return (X, y) in which only the first two features are relevant."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns))
    value = X[:, 0] - X[:, 1] + 0.4 * rng.normal(size=rows)
    y = {"two": (value > 0.3).astype(int), "many": np.digitize(value, [-1, 0, 1]), "number": value}[kind]
    return X, y


def make_mixed_data(rows=400, seed=0):
    """Return (X, y) with mixed dtypes. `plan`, `spend` and the missingness of `note` are relevant."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "plan": rng.choice(["basic", "plus", "max"], rows),
            "spend": rng.normal(50, 10, rows),
            "note": np.where(rng.random(rows) < 0.3, np.nan, rng.normal(size=rows)),
            "colour": pd.Categorical(rng.choice(["red", "blue", None], rows)),
            "member": rng.random(rows) < 0.5,
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, rows), unit="D"),
            "visits": pd.array(np.where(rng.random(rows) < 0.1, None, rng.integers(0, 9, rows)), "Int64"),
        }
    )
    value = 2.5 * (X["plan"] == "plus") + (X["spend"] - 50) / 7 + 2.5 * X["note"].isna() - 1.7
    return X, pd.Series(np.where(value + 0.5 * rng.normal(size=rows) > 0, "left", "stayed"))


def make_grouped_data(seed, count=100, visits=10, effect=2.0):
    """Return (X, y, groups), constant per group but for a noise feature. Only feature 0 is relevant."""
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=count)
    X = rng.normal(size=(count, 21))
    X[:, 0] += effect * y
    groups = np.repeat(np.arange(count), visits)
    return np.column_stack([X[groups], rng.normal(size=len(groups))]), y[groups], groups
