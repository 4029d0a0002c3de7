"""Regenerate the example tables: python data/make_examples.py"""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets


def make_wdbc() -> pd.DataFrame:
    source = datasets.load_breast_cancer(as_frame=True)
    return source.data.assign(diagnosis=source.target_names[source.target])


def make_students() -> pd.DataFrame:
    return pd.DataFrame(
        {
            "study hours": [20, 30, 45, 55, 70],
            "height": [182, 176, 174, 168, 181],
            "weight": [70, 68, 78, 61, 82],
            "score": [30, 44, 60, 68, 80],
        }
    )


def make_wine() -> pd.DataFrame:
    source = datasets.load_wine(as_frame=True)
    frame = source.data.rename(columns=lambda name: name.replace("_", " "))
    return frame.assign(cultivar=[f"cultivar {code + 1}" for code in source.target])


def make_diabetes() -> pd.DataFrame:
    source = datasets.load_diabetes(as_frame=True, scaled=False)
    names = ["age", "sex", "body mass index", "blood pressure", "total cholesterol", "LDL", "HDL"]
    names += ["cholesterol to HDL", "log triglycerides", "blood sugar"]
    return source.data.set_axis(names, axis=1).assign(progression=source.target)


def make_churn(n_rows: int = 1500, seed: int = 0) -> pd.DataFrame:
    """Generate a churn table whose target depends only on the columns in `informative`."""
    rng = np.random.default_rng(seed)
    informative = pd.DataFrame(
        {
            "contract": rng.choice(["monthly", "one year", "two years"], n_rows, p=[0.5, 0.3, 0.2]),
            "months as customer": rng.integers(1, 73, n_rows),
            "monthly charge": rng.normal(65, 20, n_rows).clip(15).round(2),
            "support calls": rng.poisson(1.5, n_rows),
            "autopay": rng.random(n_rows) < 0.45,
            "satisfaction": rng.integers(1, 11, n_rows),
        }
    )
    risk = (
        informative["contract"].map({"monthly": 0.9, "one year": -0.6, "two years": -1.6})
        - 0.04 * (informative["months as customer"] - 36)
        + 0.04 * (informative["monthly charge"] - 65)
        + 0.65 * (informative["support calls"] - 1.5)
        - 1.3 * informative["autopay"]
        - 0.3 * (informative["satisfaction"] - 5.5)
    )
    noise = pd.DataFrame(
        {
            "region": rng.choice(["north", "south", "east", "west"], n_rows),
            "age": rng.integers(18, 81, n_rows),
            "device": rng.choice(["phone", "tablet", "laptop"], n_rows),
            "newsletter": rng.choice(["yes", "no"], n_rows),
            "data used (GB)": rng.lognormal(2, 0.7, n_rows).round(1),
            "last contact": np.datetime64("2024-01-01") + rng.integers(0, 366, n_rows),
        }
    )
    frame = pd.concat([informative, noise], axis=1)
    for name in ("satisfaction", "age", "device"):
        frame[name] = frame[name].mask(rng.random(n_rows) < 0.06)
    frame = frame[sorted(frame.columns)]
    frame.insert(
        0, "customer id", [f"C{number:05d}" for number in rng.choice(100_000, n_rows, replace=False)]
    )
    return frame.assign(churned=np.where(risk + rng.logistic(size=n_rows) > 0.9, "yes", "no"))


def make_genes(n_rows: int = 120, n_genes: int = 400, seed: int = 0) -> pd.DataFrame:
    """Generate a wide table in which only genes 50, 150, 250 and 350 differ between the classes."""
    rng = np.random.default_rng(seed)
    is_case = rng.permutation(n_rows) < n_rows // 2
    names = [f"gene {number:03d}" for number in range(1, n_genes + 1)]
    frame = pd.DataFrame(rng.normal(6, 1, (n_rows, n_genes)), columns=names)
    frame[["gene 050", "gene 150", "gene 250", "gene 350"]] += np.outer(is_case, [1.3, -1.3, 1.3, -1.3])
    return frame.round(1).assign(status=np.where(is_case, "case", "control"))


def make_sales(n_rows: int = 730, seed: int = 0) -> pd.DataFrame:
    """Generate daily sales from the weekday, price, promotion, rain and an autocorrelated error."""
    rng = np.random.default_rng(seed)
    dates = pd.date_range("2023-01-01", periods=n_rows)
    frame = pd.DataFrame(
        {
            "date": dates,
            "price": rng.uniform(3, 5, n_rows).round(2),
            "promotion": rng.choice(["yes", "no"], n_rows, p=[0.25, 0.75]),
            "rain (mm)": rng.exponential(3, n_rows).round(1),
            "wind (km/h)": rng.gamma(4, 4, n_rows).round(),
            "radio adverts": rng.poisson(2, n_rows),
            "manager": rng.choice(["A", "B", "C"], n_rows),
        }
    )
    error = np.convolve(rng.normal(0, 16, n_rows), 0.85 ** np.arange(40))[:n_rows]
    units = (
        300
        + 50 * (dates.day_of_week >= 5)
        - 30 * frame["price"]
        + 45 * (frame["promotion"] == "yes")
        - 5 * frame["rain (mm)"]
    )
    return frame.assign(**{"units sold": (units + error).round()})


if __name__ == "__main__":
    for make in (make_wdbc, make_students, make_wine, make_diabetes, make_churn, make_genes, make_sales):
        path = Path(__file__).with_name(f"{make.__name__.removeprefix('make_')}.csv")
        make().to_csv(path, index=False, float_format="%.10g", lineterminator="\n")
