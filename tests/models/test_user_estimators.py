"""The user's own estimator and scorer: importances, per-feature parameters, failures and threads."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge
from sklearn.metrics import make_scorer, mean_tweedie_deviance
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor
from threadpoolctl import threadpool_info
from xgboost import XGBRegressor

from featsel_core import BorutaSelector, GeneticSelector, InputError, validate
from featsel_core.dataset.building import build_dataset
from featsel_core.metrics.registry import METRICS
from featsel_core.models.scorer import FoldScorer
from featsel_core.workers import Workers

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(300, 4)), columns=list("abcd"))
Y = X["b"] - X["d"] + 0.1 * RNG.normal(size=300)


def make_selector(estimator=None, **options):
    return GeneticSelector(estimator=estimator, generations=3, cv=2, random_state=0, **options)


def test_lightgbm_confirms_binary_features():
    flags = (X[["a", "b"]] > 0).astype(int)
    selector = BorutaSelector(LGBMRegressor(n_estimators=40, verbose=-1), trials=12, random_state=0)
    selector.fit(X.assign(**flags), flags.sum(axis=1) + np.random.default_rng(1).normal(0, 0.7, 300))
    assert selector.support_[:2].all()


@pytest.mark.parametrize(
    "estimator",
    [
        DecisionTreeRegressor(monotonic_cst=[0, 1, 0, 1], max_depth=4),
        make_pipeline(StandardScaler(), DecisionTreeRegressor(monotonic_cst=[0, 1, 0, 1], max_depth=4)),
        HistGradientBoostingRegressor(monotonic_cst={"b": 1, "d": 1}, max_iter=15),
        LGBMRegressor(monotone_constraints=[0, 1, 0, 1], n_estimators=15, verbose=-1),
        XGBRegressor(monotone_constraints="(0,1,0,1)", n_estimators=15),
    ],
    ids=["tree", "pipeline", "dict", "lightgbm", "xgboost"],
)
def test_monotone_constraints_follow_their_features(estimator):
    # `a` is one-hot encoded and `b` gains a missing indicator. The constraint on `d` opposes its effect.
    frame = X.assign(a=np.resize(list("xyz"), 300), b=X["b"].mask(X.index % 50 == 0))
    dataset, split = build_dataset(frame, Y, related_rows=None), (np.arange(200), np.arange(200, 300))
    scorer = FoldScorer(
        dataset, split, estimator, METRICS["r2"], class_weight=None, seed=0, workers=Workers()
    )
    with_b, with_d = scorer.score(np.array([[1, 1, 0, 0], [0, 0, 0, 1]], bool))
    assert with_b > 0.25 and with_d < 0.05


def test_boruta_applies_monotone_constraints():
    estimator = LGBMRegressor(monotone_constraints=[0, 1, 0, 1], n_estimators=10, verbose=-1)
    support = BorutaSelector(estimator, trials=12, random_state=0).fit(X, Y).support_
    assert support[1] and not support[3]


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"monotonic_cst": [1, 0]}, "each of the 4 candidate columns, got 2"),
        ({"monotonic_cst": {"z": 1}}, "names 'z'"),
        ({"monotonic_cst": {"a": 1}}, "categorical column 'a'"),
        ({"interaction_cst": [[0, 1]]}, "interaction_cst=.* differ in each subset"),
    ],
)
def test_invalid_per_feature_parameter_is_rejected(parameters, message):
    with pytest.raises(InputError, match=message):
        make_selector(HistGradientBoostingRegressor(**parameters)).fit(X.assign(a=["x", "y"] * 150), Y)


class FixedWidthRidge(Ridge):
    def fit(self, X, y):
        if X.shape[1] < 3:
            raise RuntimeError("3 columns are required")
        return super().fit(X, y)


def test_majority_of_failures_raises_estimator_error():
    with pytest.raises(InputError, match=r"failed on \d+ of \d+ subsets: RuntimeError: 3 columns") as raised:
        make_selector(FixedWidthRidge()).fit(X, Y)
    assert isinstance(raised.value.__cause__, RuntimeError)


@pytest.mark.parametrize(
    "scoring",
    ["neg_mean_poisson_deviance", make_scorer(mean_tweedie_deviance, greater_is_better=False, power=1.5)],
)
@pytest.mark.parametrize("has_exposure", [False, True])
def test_deviance_scores_counts_and_rates(scoring, has_exposure):
    rng = np.random.default_rng(2)
    exposure = rng.uniform(0.5, 2, 300) if has_exposure else np.ones(300)
    rates = rng.poisson(exposure * np.exp(0.8 * Y)) / exposure
    selector = make_selector(scoring=scoring).fit(X, rates, sample_weight=exposure)
    assert selector.support_[[1, 3]].all() and selector.result_.failures == 0


def test_nested_cv_accepts_poisson_deviance():
    counts = np.random.default_rng(2).poisson(np.exp(0.8 * Y))
    validate(make_selector(), X, counts, scoring="neg_mean_poisson_deviance", estimator="linear", repeats=1)


def test_deviance_of_negative_target_raises_input_error():
    with pytest.raises(InputError, match="'neg_mean_poisson_deviance' cannot score this target"):
        make_selector(scoring="neg_mean_poisson_deviance").fit(X, Y)


def test_estimator_runs_with_one_native_thread_and_limits_are_restored():
    def get_thread_counts():
        return {library["filepath"]: library["num_threads"] for library in threadpool_info()}

    observed = set()

    class RecordingRidge(Ridge):
        def predict(self, X):
            observed.update(get_thread_counts().values())
            return super().predict(X)

    expected = get_thread_counts()
    make_selector(RecordingRidge(), n_jobs=2).fit(X[["a", "b"]], Y)
    assert observed == {1} and get_thread_counts() == expected
