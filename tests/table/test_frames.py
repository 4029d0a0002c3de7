"""Data frames keep their types, in the selectors and in `select_columns`."""

import hashlib
import io
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import parquet
from scipy import sparse

from featsel_core import BorutaSelector, InputError
from featsel_core.analysis.planned_table import load_source_table
from featsel_core.analysis.run import Provenance
from featsel_core.dataset.building import build_dataset
from featsel_core.dataset.frames import to_pandas
from featsel_core.table import build_problem, propose_plan, read_table
from featsel_core.table.in_memory import as_table

ROW_COUNT = 40
INDICES = np.arange(ROW_COUNT)
Y = np.random.default_rng(0).normal(size=ROW_COUNT)
DAYS = pd.Series(pd.to_datetime(INDICES, unit="D"))
LARGE_IDS = [None, *(2**60 + index % 10 for index in range(1, ROW_COUNT))]


def encode_column(column):
    dataset = build_dataset(pd.DataFrame({"x": column}), Y, related_rows=None)
    return dataset.get_columns(np.array([0]))[0], dataset.category_counts[0]


@pytest.mark.parametrize(
    "column",
    [
        DAYS.astype("timestamp[us][pyarrow]"),
        DAYS.dt.tz_localize("UTC").astype(pd.ArrowDtype(pa.timestamp("ms", "Asia/Tokyo"))),
        DAYS.dt.date.astype("date32[pyarrow]"),
        DAYS.dt.date.astype("date64[pyarrow]"),
        (DAYS - DAYS[0]).astype("duration[s][pyarrow]"),
        pd.Series(
            [Decimal(86400 * index) for index in range(ROW_COUNT)], dtype=pd.ArrowDtype(pa.decimal128(9))
        ),
        pd.Series(pd.arrays.SparseArray(86400 * INDICES)),
        pd.Series(pd.arrays.SparseArray(86400.0 * INDICES, fill_value=0)),
    ],
    ids=lambda column: str(column.dtype),
)
def test_temporal_decimal_and_sparse_columns_are_numeric(column):
    for converted in (column, as_table(column.to_frame("x")).frame["x"]):
        values, category_count = encode_column(converted)
        assert category_count == 0 and np.array_equal(values, 86400 * INDICES)
    assert np.array_equal(np.diff(build_dataset(Y[:, None], Y, times=column).times) > 0, [True] * 39)


@pytest.mark.parametrize(
    "column",
    [
        pd.Categorical(LARGE_IDS),
        pd.Categorical([None, *INDICES[1:] % 10]),
        pd.arrays.ArrowExtensionArray(pa.array([None, *INDICES[1:] % 10]).dictionary_encode()),
    ],
)
def test_integer_categories_stay_distinct_categories(column):
    for converted in (column, as_table(pd.DataFrame({"x": column})).frame["x"]):
        values, category_count = encode_column(converted)
        assert category_count == 11 and np.array_equal(values, [0, *INDICES[1:] % 10 + 1])


def test_categorical_target_accepts_integer_positive_class():
    table = as_table(pd.DataFrame({"x": Y, "y": pd.Categorical(INDICES % 2)}))
    target = build_problem(table, replace(propose_plan(table, "y"), positive=0)).target
    assert str(target.classes[target.positive_index]) == "0"


@pytest.mark.parametrize(
    "frame",
    [
        pl.DataFrame({"key": LARGE_IDS}),
        pa.table({"key": LARGE_IDS}),
        pd.DataFrame({"key": pd.array(LARGE_IDS, "Int64")}),
        pd.DataFrame({"key": pd.Series([np.nan, *LARGE_IDS[1:]], dtype=object)}),
    ],
)
def test_large_ids_with_missing_value_stay_distinct(frame):
    assert as_table(frame).frame["key"].nunique() == 10
    assert len(set(build_dataset(Y[:, None], Y, groups=frame["key"], related_rows=None).groups)) == 11


@pytest.mark.parametrize("values", [1.7e9 + INDICES, 2**24 + INDICES, 1e300 * Y, INDICES])
def test_sparse_matrix_keeps_its_values(values):
    assert np.array_equal(to_pandas(sparse.csr_array(values[:, None]))[:, 0], values)


def test_digest_depends_only_on_content():
    frame = pd.DataFrame({"x": [1.5, None, 3], "label": ["a", "bc", None], "day": DAYS[:3].dt.as_unit("us")})
    digest = as_table(frame).digest
    assert digest == "5394e115ea35182e49017fe7564641325668f30c803b77dbd6e1df006bd56c89"
    chunked = pa.concat_tables([pa.table(frame[:1]), pa.table(frame[1:])])
    for same in (chunked, pl.from_pandas(frame), frame.astype({"label": object}), frame.set_axis([7, 8, 9])):
        assert as_table(same).digest == digest
    for changed in (
        frame.assign(label=["ab", "c", None]),
        frame.assign(x=[None, 1.5, 3]),
        frame.rename(columns={"x": "z"}),
        frame.assign(day=frame["day"].dt.tz_localize("UTC")),
    ):
        assert as_table(changed).digest != digest


@pytest.mark.parametrize("version", [pa.cpp_version, "22.0.0"])
def test_run_with_parquet_digest_accepts_its_frame_with_original_types(version):
    frame, file = pd.DataFrame({"x": pd.Categorical(INDICES % 5), "y": Y}), io.BytesIO()
    parquet.write_table(pa.table({name: pa.array(frame[name]) for name in frame}), file, compression="none")
    data = file.getvalue().replace(pa.cpp_version.encode(), version.encode())
    table, digest = read_table(data), hashlib.sha256(data).hexdigest()
    source = Provenance("table.parquet", digest, table.options, propose_plan(table, "y"), ROW_COUNT, 0, None)
    assert load_source_table(source, frame).frame["x"].dtype.kind == "i"
    with pytest.raises(InputError, match="not the table"):
        load_source_table(source, frame.assign(y=-Y))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["y", "groups", "sample_weight", "times"])
def test_different_index_warns(name):
    X, column = pd.DataFrame({"x": Y}), pd.Series(INDICES + 1.0)
    BorutaSelector().build_dataset(X, **{"y": Y, name: column})
    BorutaSelector().build_dataset(pl.from_pandas(X), **{"y": Y, name: column[::-1]})
    with pytest.warns(UserWarning, match=f"X and {name} have different pandas indexes"):
        BorutaSelector().build_dataset(X, **{"y": Y, name: column[::-1]})


@pytest.mark.parametrize("date_format", ["%Y-%m-%d", "%d/%m/%Y", "%d %b %Y", "%Y-%m-%d %H:%M"])
@pytest.mark.parametrize("dtype", ["str", object])
def test_text_dates_in_a_frame_are_read_as_in_a_csv_file(date_format, dtype):
    dates = pd.Series(pd.date_range("2023-01-01", periods=60))
    text = dates.dt.strftime(date_format).astype(dtype).mask(dates.index == 0)
    frame = pd.DataFrame({"day": text, "label": text.astype("category"), "part": "10-11-12", "y": range(60)})
    frame["mixed"] = text.mask(dates.index == 30, "soon")
    table = as_table(frame)
    assert table.frame["day"][1:].tolist() == dates[1:].tolist()
    assert [name for name, column in table.frame.items() if column.dtype.kind == "M"] == ["day"]
    assert "day (day of week)" in propose_plan(table, "y").candidates
