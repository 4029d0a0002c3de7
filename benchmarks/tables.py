"""The public tables. Apart from scikit-learn's WDBC, they are read from the --data directory."""

import os
from pathlib import Path

import pandas as pd

from benchmarks import designs
from tests.datasets import load_wdbc

TALL = "100,000 × 100"
FILES = {
    "Sonar": "sonar.csv",
    "Spambase": "spambase.csv",
    "Vehicle": "vehicle.csv",
    "Colon": "colon.csv.gz",
    "Madelon": "madelon.csv.gz",
    "Madelon's validation rows": "madelon_valid.csv.gz",
    "SRBCT": "srbct.csv.gz",
    "German credit": "german_credit.csv",
    "Adult": "adult.csv.gz",
    "Bank marketing": "bank_marketing.csv",
    "Ames": "ames_housing.csv",
    "Ozone": "ozone.csv",
    "PBC": "pbc.csv",
    "Ionosphere": "ionosphere.csv",
    "DNA": "dna.csv.gz",
    "Caravan": "caravan.csv.gz",
    "Hitters": "hitters.csv",
    "Body weight": "body_weight.csv",
    "Prostate": "prostate.csv.gz",
    "Telco": "Telco-Customer-Churn.csv",
}
# As published by Kursa and Rudnicki (2010).
MADELON_RELEVANT = {
    f"V{number}"
    for number in (
        29,
        49,
        65,
        106,
        129,
        154,
        242,
        282,
        319,
        337,
        339,
        379,
        434,
        443,
        452,
        454,
        456,
        473,
        476,
        494,
    )
}


def find_path(name: str) -> Path | None:
    directory = os.environ.get("FEATSEL_TABLES")
    return next(Path(directory).rglob(FILES[name]), None) if directory else None


def filter_available(*names: str) -> list[str]:
    missing = [name for name in names if name in FILES and find_path(name) is None]
    if missing:
        print(f"\nLeft out, since --data does not hold them: {', '.join(missing)}.")
    return [name for name in names if name not in missing]


def load_table(name: str) -> tuple[pd.DataFrame, pd.Series]:
    if name == "WDBC":
        return load_wdbc()
    if name == TALL:
        X, y, _ = designs.make_weak(0, 100_000, 100)
        return pd.DataFrame(X).add_prefix("x"), pd.Series(y)
    frame = pd.read_csv(find_path(name), keep_default_na=False, na_values=[""])
    return frame.iloc[:, :-1], frame.iloc[:, -1]
