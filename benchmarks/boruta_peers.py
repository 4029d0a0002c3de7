"""Each Boruta implementation as a function from (X, y, seed) to a support mask."""

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from featsel_core import BorutaSelector


def run_featsel(X: pd.DataFrame, y: np.ndarray, seed: int) -> np.ndarray:
    return BorutaSelector(random_state=seed).fit(X, y).support_


def run_featsel_full_trees(X: pd.DataFrame, y: np.ndarray, seed: int) -> np.ndarray:
    """Match boruta-fru's workload: 500 full trees on all rows, exact splits, active shadows."""
    parameters = {
        "n_trees": 500,
        "max_depth": None,
        "tree_rows": None,
        "thresholds": "exact",
        "shadow_pool": "active",
    }
    return BorutaSelector(**parameters, random_state=seed).fit(X, y).support_


def run_bankai(X: pd.DataFrame, y: np.ndarray, seed: int) -> np.ndarray:
    from bankai_boruta import BankaiBoruta

    return BankaiBoruta(random_state=seed).fit(np.asarray(X), y).support_


def run_boruta_py(X: pd.DataFrame, y: np.ndarray, seed: int) -> np.ndarray:
    from boruta import BorutaPy

    forest = (RandomForestRegressor if y.dtype.kind == "f" else RandomForestClassifier)(
        max_depth=5, n_jobs=-1
    )
    return BorutaPy(forest, n_estimators="auto", random_state=seed).fit(np.asarray(X), y).support_


def run_fru(X: pd.DataFrame, y: np.ndarray, seed: int) -> np.ndarray:
    from boruta_fru import Boruta

    model = Boruta(seed=seed)
    target = pd.Series(y) if y.dtype.kind == "f" else pd.Series(y.astype(str), dtype="category")
    model.fit(pd.DataFrame(X).rename(columns=str).astype(float), target)
    return model.final_decision() == "Confirmed"
