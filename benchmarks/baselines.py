"""Baseline selectors and an independent evaluator, built on LightGBM and scikit-learn."""

from typing import Any

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.linear_model import LogisticRegression, Ridge, lasso_path
from sklearn.model_selection import KFold, StratifiedKFold

C_VALUES = (0.1, 1.0, 10.0)


def has_classes(y: np.ndarray) -> bool:
    return y.dtype.kind == "i"


def build_lightgbm(y: np.ndarray, trees: int) -> Any:
    model_class, n_rows = LGBMClassifier if has_classes(y) else LGBMRegressor, len(y)
    sizes = {"num_leaves": min(max(n_rows // 80, 4), 24), "min_child_samples": min(max(n_rows // 20, 3), 20)}
    options = {"n_jobs": 1, "verbose": -1, "random_state": 0, "importance_type": "gain"}
    return model_class(
        n_estimators=trees, learning_rate=7.5 / trees, colsample_bytree=0.6, max_bin=63, **sizes, **options
    )


def _build_design_matrix(rows: pd.DataFrame, n_train: int) -> pd.DataFrame:
    """One-hot encode `rows`, and standardize with the statistics of the first `n_train` rows."""
    wide = pd.get_dummies(rows, prefix_sep="=", dtype=float)
    train_design = wide[:n_train]
    return wide.sub(train_design.mean()).div(train_design.std().replace(0, 1)).fillna(0).clip(-8, 8)


def _encode_target(y: np.ndarray, n_classes: int) -> np.ndarray:
    return np.eye(n_classes)[y] if has_classes(y) else y


def _fit_and_predict(
    X: pd.DataFrame, y: np.ndarray, X_test: pd.DataFrame, c_values: tuple[float, ...]
) -> list[np.ndarray]:
    """Return the predictions of LightGBM, and then of a linear model for each of `c_values`."""
    train_design, test_design = np.split(
        _build_design_matrix(pd.concat([X, X_test]), len(X)).to_numpy(float), [len(X)]
    )
    linear = [
        LogisticRegression(C=c, max_iter=300) if has_classes(y) else Ridge(0.1 / c**2.5) for c in c_values
    ]
    fits = [
        (build_lightgbm(y, 150).fit(X, y), X_test),
        *((model.fit(train_design, y), test_design) for model in linear),
    ]
    return [model.predict_proba(rows) if has_classes(y) else model.predict(rows) for model, rows in fits]


def score_explained_variance(
    X: pd.DataFrame, y: np.ndarray, X_test: pd.DataFrame, y_test: np.ndarray
) -> float:
    """R² × 100, or its Brier form, on new rows. LightGBM and a linear model are blended by three folds."""
    if X.columns.empty:
        return 0.0
    n_classes = int(y.max()) + 1
    outputs, test_outputs = _encode_target(y, n_classes), _encode_target(y_test, n_classes)
    trees, *linear = out_of_fold = np.zeros((1 + len(C_VALUES), *outputs.shape))
    for train, test in (StratifiedKFold if has_classes(y) else KFold)(3, shuffle=True, random_state=0).split(
        X, y
    ):
        out_of_fold[:, test] = _fit_and_predict(X.iloc[train], y[train], X.iloc[test], C_VALUES)
    best = int(np.argmin([np.square(predicted - outputs).sum() for predicted in linear]))
    weights = np.linspace(0, 1, 5)
    weight = weights[
        np.argmin([np.square(w * trees + (1 - w) * linear[best] - outputs).sum() for w in weights])
    ]
    tree_predictions, linear_predictions = _fit_and_predict(X, y, X_test, C_VALUES[best : best + 1])
    squared_error = np.square(
        weight * tree_predictions + (1 - weight) * linear_predictions - test_outputs
    ).sum()
    return float(100 - 100 * squared_error / np.square(outputs.mean(axis=0) - test_outputs).sum())


def rank_by_elimination(X: pd.DataFrame, y: np.ndarray) -> list[str]:
    """Best first. Each round drops the weakest fifth by gain, or half while over 120 columns are left."""
    order, count = np.array(X.columns, object), X.shape[1]
    while count > 1:
        gains = build_lightgbm(y, 50).fit(X[order[:count]], y).feature_importances_
        order[:count] = order[np.argsort(-gains, kind="stable")]
        count = min(count - 1, int(count * (0.5 if count > 120 else 0.8)))
    return list(order)


def rank_by_lasso(X: pd.DataFrame, y: np.ndarray) -> list[str]:
    """By first entry on any class's path, and then by final size."""
    design, outputs = (
        _build_design_matrix(X, len(X)),
        _encode_target(y, int(y.max()) + 1).reshape(len(y), -1).T,
    )
    signals = outputs[:1] if len(outputs) == 2 else outputs
    paths = [
        lasso_path(design.to_numpy(float), signal - signal.mean(), alphas=60, tol=1e-3)[1]
        for signal in signals
    ]
    sizes = np.abs(paths).max(axis=0)
    entry_steps = np.where(sizes.any(axis=1), (sizes > 0).argmax(axis=1), np.inf)
    names = design.columns[np.lexsort((-sizes[:, -1], entry_steps))]
    return list(dict.fromkeys(name.partition("=")[0] for name in names))
