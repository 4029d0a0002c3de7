"""Interoperability with scikit-learn, XGBoost, joblib, Polars, Arrow and SciPy."""

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import ColumnTransformer, make_column_selector, make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from featsel_core import BorutaSelector, GeneticSelector, InputError, select_columns, validate
from featsel_core.dataset import frames
from tests.export.runs import BORUTA, make_classification_frame

GENETIC = GeneticSelector(n=6, k=3, generations=3, cv=3, random_state=0)
FRAME = make_classification_frame("abcd")
X, Y = FRAME.drop(columns="y"), FRAME["y"]


@pytest.fixture(params=[GENETIC, BorutaSelector(trials=14, random_state=0)], ids=["genetic", "boruta"])
def selector(request):
    return clone(request.param)


def make_categorical_data(rows=240):
    """Return X and y where only the middle level of `plan` has an effect, so ordinal codes do not fit."""
    rng = np.random.default_rng(0)
    frame = make_classification_frame(["spend", "noise"], rows).drop(columns="y")
    frame = frame.assign(plan=rng.choice(["a", "b", "c"], rows), town=rng.choice(["x", "y"], rows))
    frame.index = frame.index[::-1] + 1000
    y = np.where(frame["spend"] + 2.5 * (frame["plan"] == "b") > 1, "yes", "no").astype(object)
    y[:10] = None
    return frame, y


def encode_one_hot(frame):
    assert frame.columns.isin(make_categorical_data()[0]).all()
    text = frame.select_dtypes(exclude="number")
    flags = [text[name] == level for name in text for level in "abcxy"]
    return pd.concat([frame.select_dtypes("number"), *flags], axis=1).to_numpy(float)


ENCODERS = {
    "names": make_column_transformer(
        (OneHotEncoder(), ["plan", "town"]), (StandardScaler(), ["spend", "noise"])
    ),
    "places": ColumnTransformer([("text", OneHotEncoder(), slice(2, 4))], remainder="passthrough"),
    "types": make_column_transformer(
        (OneHotEncoder(), make_column_selector(dtype_exclude="number")), ("passthrough", [0])
    ),
    "function": FunctionTransformer(encode_one_hot),
}


@pytest.mark.parametrize("encoder", ENCODERS)
def test_encoding_pipeline_receives_raw_columns(encoder):
    model = make_pipeline(ENCODERS[encoder], LogisticRegression())
    fitted = (
        clone(GENETIC)
        .set_params(estimator=model, cv=2, max_features=2, generations=5)
        .fit(*make_categorical_data())
    )
    assert list(fitted.get_feature_names_out()) == ["spend", "plan"]
    assert fitted.result_.failures == 0


@pytest.mark.parametrize("always", [None, ["town"]])
def test_boruta_passes_same_dtype_shadows_to_encoding_pipeline(always):
    model = make_pipeline(ENCODERS["names"], LogisticRegression())
    fitted = BorutaSelector(model, trials=12, always=always, random_state=0).fit(*make_categorical_data())
    assert (fitted.verdicts_ == "keep").tolist() == [True, False, True, False]


def test_validate_accepts_encoding_pipeline_as_evaluator():
    model = make_pipeline(ENCODERS["names"], LogisticRegression())
    assert (
        validate(
            BorutaSelector(trials=12, random_state=0), *make_categorical_data(), estimator=model, repeats=1
        ).score
        > 0.97
    )


def test_pipeline_without_encoder_receives_numeric_input():
    model = make_pipeline(FunctionTransformer(np.tanh), StandardScaler(), LogisticRegression())
    assert clone(GENETIC).set_params(estimator=model).fit(*make_categorical_data()).support_[[0, 2]].all()


def test_xgboost_supports_scorer_and_string_labels():
    model = pytest.importorskip("xgboost").XGBClassifier(n_estimators=8, n_jobs=1)
    fitted = clone(GENETIC).set_params(estimator=model, scoring="f1_weighted").fit(X, Y)
    assert fitted.support_[:2].all() and fitted.chosen_score_ > 0.8


def test_metadata_routing_passes_sample_weight_to_pipeline(selector):
    # Most rows depend on c and d, but most of the weight depends on a and b.
    frame, is_heavy = make_classification_frame("abcd", 300), np.arange(300) % 3 == 0
    y = np.where(is_heavy, frame["y"] == "yes", frame["c"] + frame["d"] > 0)
    with config_context(enable_metadata_routing=True):
        inner = make_pipeline(StandardScaler(), LogisticRegression().set_fit_request(sample_weight=True))
        selector.set_params(estimator=inner, n_jobs=1).set_fit_request(sample_weight=True)
        model = make_pipeline(selector, LogisticRegression().set_fit_request(sample_weight=False))
        model.fit(frame[list("abcd")], y, sample_weight=np.where(is_heavy, 100, 1))
    assert set(np.argsort(selector.ranking_, kind="stable")[:2]) == {0, 1} and selector.support_[:2].all()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_multiprocessing_backend_matches_default_result():
    expected = validate(GENETIC, X, Y, repeats=1)
    with joblib.parallel_config("multiprocessing"):
        assert validate(GENETIC, X, Y, repeats=1).fold_scores == expected.fold_scores


@pytest.mark.parametrize("convert", [pa.Table.from_pandas, pl.from_pandas], ids=["arrow", "polars"])
def test_transform_preserves_arrow_and_polars_types(selector, convert):
    table = convert(X)
    reduced = selector.fit(table, Y).transform(table)
    assert type(reduced) is type(table) and np.array_equal(reduced["b"], X["b"])
    assert list(selector.get_feature_names_out()) == ["a", "b"]
    assert select_columns(convert(FRAME), "y", genetic=None, boruta=BORUTA, check=False).selected == [
        "a",
        "b",
    ]


def test_sparse_input_stays_sparse_and_has_size_limit(selector, monkeypatch):
    matrix = sparse.csc_array(X.to_numpy())
    reduced = selector.fit(matrix, Y).transform(matrix)
    assert sparse.issparse(reduced) and np.array_equal(reduced.toarray(), X[["a", "b"]])
    monkeypatch.setattr(frames, "MAX_SPARSE_CELLS", 100)
    with pytest.raises(InputError, match="the limit is 100"):
        selector.fit(matrix, Y)


@pytest.mark.parametrize("names", [["a", "b", "a", "y"], [1, "1", "c", "y"]])
def test_duplicate_column_names_are_rejected(selector, names):
    frame = FRAME.iloc[:, 1:].set_axis(names, axis="columns")
    for call in (lambda: selector.fit(frame.iloc[:, :3], Y), lambda: select_columns(frame, "y")):
        with pytest.raises(InputError, match="More than one column is named"):
            call()


@pytest.mark.parametrize("min_features", [None, 3])
def test_ranking_and_importances_follow_sklearn_conventions(selector, min_features):
    selector.set_params(min_features=min_features).fit(X, Y)
    size, importances = min_features or 2, selector.feature_importances_
    assert sorted(selector.ranking_) == [1] * size + list(range(2, 6 - size))
    assert (selector.support_ == (selector.ranking_ == 1)).all() and selector.transform(X).shape[1] == size
    assert importances.sum() == pytest.approx(1) and importances[2:].min() >= 0
    assert importances[2:].max() < importances[:2].min() / 2
    assert validate(selector, X, Y, repeats=1).mean_size >= size
