"""Survival targets: synthetic tables with known causes, and the Mayo Clinic's cirrhosis trial."""

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold

from benchmarks import designs, tables
from benchmarks.report import print_header, print_row
from featsel_core import BorutaSelector, GeneticSelector
from featsel_core.dataset.building import build_dataset
from featsel_core.models.blend import BlendModel
from featsel_core.models.preprocessing.design import make_fold
from featsel_core.workers import Workers

SELECTORS = (BorutaSelector, GeneticSelector)


def main(quick: bool) -> None:
    report_synthetic_designs(2 if quick else 20)
    if tables.filter_available("PBC"):
        compare_with_cox(1 if quick else 4)


def report_synthetic_designs(count: int) -> None:
    print_header(
        f"mean of {count}",
        *(f"{selector_class.__name__}: causes / censoring / noise" for selector_class in SELECTORS),
    )
    for label, design in designs.SURVIVAL_CASES.items():
        counts = np.zeros((len(SELECTORS), 3))
        for seed in range(count):
            X, y, _ = design(seed)
            for index, selector in enumerate(SELECTORS):
                chosen = selector(random_state=seed).fit(X, y).support_
                counts[index] += [part.sum() for part in np.split(chosen, [3, 5])]
        print_row(label, *(" / ".join(f"{total / count:.2f}" for total in totals) for totals in counts))


def compute_concordance(times: np.ndarray, events: np.ndarray, risks: np.ndarray) -> float:
    """Return Harrell's index from all pairs of rows, independently of the package's own."""
    is_comparable = (times[:, None] < times) & (events[:, None] > 0)
    return float((1 + np.sign(risks[:, None] - risks)[is_comparable].mean()) / 2)


def compare_with_cox(repeats: int) -> None:
    """Select features and fit models on the training rows, and score the test rows."""
    from statsmodels.duration.hazard_regression import PHReg

    frame = pd.read_csv(tables.find_path("PBC")).drop(columns="id")
    X, y = frame.drop(columns=["time", "died"]), frame[["died", "time"]].to_records(index=False)
    numbers, dataset = pd.get_dummies(X, drop_first=True, dtype=float), build_dataset(X, y)
    names = ["Cox, all features", "all features", *(selector_class.__name__ for selector_class in SELECTORS)]
    results = []
    for seed in range(repeats):
        for train, test in StratifiedKFold(5, shuffle=True, random_state=seed).split(X, y["died"]):
            filled = ((numbers - numbers.iloc[train].mean()) / numbers.iloc[train].std()).fillna(0).to_numpy()
            # The default, Newton's method without a line search, diverges on some folds.
            cox = PHReg(y["time"][train], filled[train], y["died"][train]).fit(method="lbfgs")
            masks = [
                selector_class(random_state=seed).fit(X.iloc[train], y[train]).support_
                for selector_class in SELECTORS
            ]
            masks = np.array([np.ones(X.shape[1], bool), *masks])
            blend = BlendModel(make_fold(dataset, train, test, False, seed), Workers())
            risks = [filled[test] @ cox.params, *blend.predict(masks)[:, 0]]
            scores = [compute_concordance(y["time"][test], y["died"][test], risk) for risk in risks]
            results.append([scores, [X.shape[1], *masks.sum(axis=1)]])
    print_header("PBC", "held-out concordance", "features")
    for name, score, size in zip(names, *np.mean(results, axis=0), strict=True):
        print_row(name, score, size)
