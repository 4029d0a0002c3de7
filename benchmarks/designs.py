"""Synthetic tables. Each generator returns X, y and the indices of the relevant features."""

from functools import partial

import numpy as np
import pandas as pd

Design = tuple[np.ndarray | pd.DataFrame, np.ndarray, set[int]]


def sample_logistic_labels(
    X: np.ndarray, weights: np.ndarray, rng: np.random.Generator, offset: float = 0
) -> np.ndarray:
    return (X[:, : len(weights)] @ weights + offset + rng.logistic(size=len(X)) > 0).astype(int)


def make_linear(seed: int, rows: int, columns: int, weights: np.ndarray, offset: float = 0) -> Design:
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, columns))
    return X, sample_logistic_labels(X, weights, rng, offset), set(range(len(weights)))


def make_noise(seed: int, rows: int = 200, columns: int = 500) -> Design:
    return make_linear(seed, rows, columns, np.zeros(0))


def make_weak(seed: int, rows: int = 500, columns: int = 200) -> Design:
    return make_linear(seed, rows, columns, np.linspace(0.25, 1, 10))


def make_correlated_groups(seed: int) -> Design:
    """After Degenhardt et al. (2019): ten noisy copies each of six latent variables, three relevant."""
    rng = np.random.default_rng(seed)
    latent = rng.random((100, 6))
    X = rng.random((100, 1000))
    X[:, :60] = latent.repeat(10, axis=1) + np.tile(0.01 + 0.5 * np.arange(10) / 9, 6) * rng.normal(
        0, 0.3, (100, 60)
    )
    value = 0.25 * np.exp(4 * latent[:, 0]) + 4 / (1 + np.exp(-20 * (latent[:, 1] - 0.5))) + 3 * latent[:, 2]
    value += rng.normal(0, 0.2, 100)
    return X, (value > np.median(value)).astype(int), set(range(30))


def make_high_cardinality_noise(seed: int) -> Design:
    X, y, relevant = make_linear(seed, 1000, 20, np.ones(3))
    frame = pd.DataFrame(X).rename(columns=str)
    frame["code"] = np.random.default_rng([seed, 1]).integers(300, size=1000).astype(str)
    return frame, y, relevant


def make_high_cardinality_signal(seed: int) -> Design:
    rng = np.random.default_rng(seed)
    frame, codes = pd.DataFrame(rng.normal(size=(2000, 21))).rename(columns=str), rng.integers(300, size=2000)
    frame["0"] = codes.astype(str)
    return frame, (rng.normal(size=300)[codes] + rng.logistic(size=2000) > 0).astype(int), {0}


def make_binary_signal(seed: int) -> Design:
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(500, 31))
    X[:, 0] = rng.random(500) < 0.5
    return X, sample_logistic_labels(X, np.array([1.2]), rng, -0.6), {0}


def make_xor(seed: int) -> Design:
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(500, 22))
    return X, ((X[:, 0] > 0) ^ (X[:, 1] > 0) ^ (rng.random(500) < 0.05)).astype(int), {0, 1}


def make_rare_flag(seed: int) -> Design:
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(2000, 22))
    X[:, 0] = rng.permutation(2000) < 20
    return X, sample_logistic_labels(X, np.array([5, 1]), rng, -1), {0, 1}


def make_informative_missingness(seed: int) -> Design:
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(500, 21)), rng.integers(2, size=500)
    X[rng.random(500) < np.where(y, 0.35, 0.1), 0] = np.nan
    return X, y, {0}


def make_rare_class(seed: int) -> Design:
    return make_linear(seed, 3000, 30, np.ones(3), -5.2)


def make_twenty_classes(seed: int) -> Design:
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(1000, 30)), rng.integers(20, size=1000)
    X[:, :4] += rng.normal(0, 0.6, (20, 4))[y]
    X[:, 4] += 2.5 * (y == 0)
    return X, y, set(range(5))


def make_long_tail(seed: int) -> Design:
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(500, 30))
    return X, np.exp(X[:, :3] @ [1.5, 1, 0.7] + rng.standard_t(3, 500)), {0, 1, 2}


def make_masked_regression(seed: int, rows: int = 3500) -> Design:
    """Two strong columns, ten counts that each have t ≈ 10 in least squares, and 18 of noise."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 30))
    X[:, 2:21] = rng.poisson(0.12, (rows, 19))
    return X, 6 * X[:, 0] + 3 * X[:, 1] + X[:, 2:12].sum(axis=1) + rng.normal(0, 2, rows), set(range(12))


def make_masked_classification(seed: int, classes: int = 2) -> Design:
    X, value, relevant = make_masked_regression(seed)
    return X, pd.qcut(value, classes, labels=False), relevant


def make_masked_xor(seed: int, rows: int = 1000) -> Design:
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 30))
    value = X[:, :3] @ [2, 1.5, 1] + np.sign(X[:, 3] * X[:, 4])
    return X, (value + rng.logistic(size=rows) > 0).astype(int), set(range(5))


def make_strong_with_noise(seed: int, rows: int = 300, columns: int = 200) -> Design:
    """Generate three strong features that mask none, so any other selection is a false positive."""
    return make_linear(seed, rows, columns, np.array([3, 2, 2]))


def make_survival(
    seed: int,
    rows: int = 600,
    censoring: float = 1.0,
    shape: float = 1.0,
    curved: bool = False,
    effect: float = 1.0,
) -> Design:
    """Weibull times. Three columns cause the event, and the next two only decide when a row is censored."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 25))
    causes = np.column_stack([X[:, 0], 1.6 * np.abs(X[:, 1]) - 1.3, np.sign(X[:, 2])]) if curved else X[:, :3]
    event = (rng.exponential(size=rows) / np.exp(effect * causes @ [0.9, -0.7, 0.5])) ** (1 / shape)
    censoring_time = rng.exponential(size=rows) / (censoring * np.exp(1.2 * X[:, 3] + 0.8 * X[:, 4]))
    y = np.rec.fromarrays([event <= censoring_time, np.minimum(event, censoring_time)], names="event,time")
    return X, y, {0, 1, 2}


SURVIVAL_CASES = {
    "half censored": make_survival,
    "four fifths censored": partial(make_survival, censoring=7, rows=1000),
    "curves, and a rising hazard": partial(make_survival, curved=True, shape=2),
    "nine tenths censored, strong causes": partial(make_survival, censoring=40, rows=2000, effect=1.5),
    "strong causes, 3,000 rows": partial(make_survival, rows=3000, effect=2),
}
MASKED_CASES = {
    "ten weak columns beside two strong": make_masked_regression,
    "the same, cut into two classes": make_masked_classification,
    "the same, cut into three classes": partial(make_masked_classification, classes=3),
    "an XOR beside three slopes": make_masked_xor,
    "three strong columns among 197 of noise": make_strong_with_noise,
}
HARD_CASES = {
    "a noise category with 300 levels": make_high_cardinality_noise,
    "a relevant category with 300 levels": make_high_cardinality_signal,
    "a yes/no column among continuous noise": make_binary_signal,
    "XOR among 20 noise columns": make_xor,
    "a flag set in 1% of rows": make_rare_flag,
    "signal only in being missing": make_informative_missingness,
    "a 2% positive class": make_rare_class,
    "20 classes": make_twenty_classes,
    "a long-tailed numeric target": make_long_tail,
}
