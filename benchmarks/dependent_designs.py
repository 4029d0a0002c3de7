"""Synthetic tables with dependent samples. With `effect=0`, no feature predicts independent rows."""

import numpy as np
import pandas as pd

Table = tuple[pd.DataFrame, np.ndarray]


def _to_frame(X: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(X).add_prefix("x")


def _sample_labels(cause: np.ndarray, effect: float, rng: np.random.Generator) -> np.ndarray:
    risk = effect * 3 * (cause - cause.mean()) / cause.std() + rng.normal(size=len(cause))
    return (risk > np.median(risk)).astype(int)


def make_random_walks(
    seed: int,
    effect: float = 0,
    rows: int = 300,
    columns: int = 10,
    autocorrelation: float = 1,
    noise: float = 0,
    classes: bool = False,
) -> Table:
    rng = np.random.default_rng(seed)
    series = rng.normal(size=(rows, columns + 1))
    for row in range(1, rows):
        series[row] += autocorrelation * series[row - 1]
    series += noise * rng.normal(size=series.shape)
    y = series[:, -1] + effect * 2 * series[:, 0]
    return _to_frame(series[:, :-1]), (y > np.median(y)).astype(int) if classes else y


def make_dated_walks(seed: int, effect: float = 0, rows: int = 300, shuffled: bool = False) -> Table:
    X, y = make_random_walks(seed, effect, rows)
    X["date"] = pd.date_range("2020-01-01", periods=rows)
    order = np.random.default_rng([seed, 1]).permutation(rows) if shuffled else np.arange(rows)
    return X.iloc[order].reset_index(drop=True), y[order]


def make_repeated_measures(
    seed: int,
    effect: float = 0,
    count: int = 40,
    visits: int | tuple[int, int] = 8,
    columns: int = 10,
    within_std: float = 0.3,
    independent_columns: int = 0,
    shuffled: bool = True,
    classes: bool = True,
) -> Table:
    rng = np.random.default_rng(seed)
    centers = rng.normal(size=(count, columns))
    subject = np.arange(count).repeat(visits if isinstance(visits, int) else rng.integers(*visits, count))
    subject = rng.permutation(subject) if shuffled else subject
    X = centers[subject] + within_std * rng.normal(size=(len(subject), columns))
    X = np.c_[X, rng.normal(size=(len(X), independent_columns))]
    if classes:
        return _to_frame(X), _sample_labels(centers[:, 0], effect, rng)[subject]
    level = effect * 2 * centers[:, 0] + rng.normal(size=count)
    return _to_frame(X), level[subject] + 0.3 * rng.normal(size=len(X))


def make_near_duplicates(
    seed: int, effect: float = 0, count: int = 100, times: int = 3, columns: int = 10, differing: int = 1
) -> Table:
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(count, columns))
    source = rng.permutation(np.arange(count).repeat(times))
    copies = np.c_[X[source], rng.normal(size=(len(source), differing))]
    return _to_frame(copies), _sample_labels(X[:, 0], effect, rng)[source]


def make_repeated_survey(
    seed: int, effect: float = 0, count: int = 150, times: int = 3, columns: int = 5, levels: int = 5
) -> Table:
    rng = np.random.default_rng(seed)
    X = rng.integers(1, levels + 1, size=(count, columns))
    return _to_frame(X.repeat(times, axis=0)), _sample_labels(X[:, 0], effect, rng).repeat(times)


def make_oversampled(
    seed: int, effect: float = 0, rare: int = 9, common: int = 300, columns: int = 10, smote: bool = False
) -> Table:
    """Oversample the minority class with duplicates, or by SMOTE with five nearest neighbors."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rare + common, columns))
    X[:rare, 0] += effect * 3
    parents = rng.integers(rare, size=common - rare)
    synthetic = X[parents]
    if smote:
        nearest = np.argsort(((X[:rare, None] - X[:rare]) ** 2).sum(axis=2), axis=1)[:, 1:6]
        partners = nearest[parents, rng.integers(5, size=len(parents))]
        synthetic = synthetic + rng.random((len(synthetic), 1)) * (X[partners] - synthetic)
    y = np.r_[np.ones(rare, int), np.zeros(common, int), np.ones(len(synthetic), int)]
    order = rng.permutation(len(y))
    return _to_frame(np.r_[X, synthetic][order]), y[order]
