"""New rows are converted as the training rows were."""

import io
import tempfile
from functools import cache
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd
import pyreadstat
import pytest

from featsel_core import InputError, select_columns
from featsel_core.analysis import Choice, choose, predict
from featsel_core.genetic.settings import GeneticSettings
from featsel_core.prediction.encoding import convert_rows
from featsel_core.prediction.reading import read_new_rows
from featsel_core.prediction.schema import TableSchema, build_schema
from featsel_core.table import Plan, build_problem
from featsel_core.table.in_memory import as_table

ROW_COUNT = 60
NUMBERS = np.arange(ROW_COUNT) + 20


def write_statistical(write, frame, **options):
    with tempfile.TemporaryDirectory() as directory:
        write(frame, path := Path(directory, "table"), **options)
        return path.read_bytes()


def write_buffer(write, **options):
    write(buffer := io.BytesIO(), **options)
    return buffer.getvalue()


def drop_zone(frame):
    """Return `frame` with local times and with durations as text, for a format that has neither type."""
    return frame.assign(seen=frame["seen"].dt.tz_localize(None), took=frame["took"].astype(str))


WRITERS = {
    "frame": lambda frame: frame,
    "csv": lambda frame: frame.to_csv(index=False).encode(),
    "european csv": lambda frame: frame.to_csv(index=False, sep=";", decimal=",").encode("utf-16"),
    "json": lambda frame: frame.to_json(orient="records", date_format="iso").encode(),
    "parquet": lambda frame: frame.to_parquet(),
    "feather": lambda frame: write_buffer(frame.reset_index(drop=True).to_feather),
    "xlsx": lambda frame: write_buffer(drop_zone(frame).to_excel, index=False),
    "sav": lambda frame: write_statistical(pyreadstat.write_sav, drop_zone(frame)),
    "dta": lambda frame: write_statistical(pyreadstat.write_dta, drop_zone(frame)),
}


def train_schema(source, plan_fields=None, **options):
    """Return the schema of every column but `y`, after a round trip through JSON, and the encoded rows."""
    table = as_table(source, **options)
    roles = dict.fromkeys(table.frame.columns, "candidate") | {"y": "target"}
    plan = Plan("y", "regression", "r2", None, roles, related_rows=None, **plan_fields or {})
    dataset = build_problem(table, plan)
    schema = build_schema(table, plan, dataset, dataset.names)
    return msgspec.json.decode(msgspec.json.encode(schema), type=TableSchema), dataset.X.T


def make_csv(cells):
    return pd.DataFrame({"x": cells, "y": NUMBERS}).to_csv(index=False).encode()


def convert_source(source, schema):
    return convert_rows(read_new_rows(source, schema), schema)


def make_mixed_frame(seed):
    rng = np.random.default_rng(seed)
    draws = rng.integers(0, 10**6, (7, ROW_COUNT))
    frame = pd.DataFrame(
        {
            "amount": np.where(draws[0] % 7, draws[0] / 1000, np.nan),
            "region": np.array(["EU", "NA", "APAC"])[draws[1] % 3],
            "gene": np.array(["AA", "Aa", "aa", None])[draws[2] % 4],
            "member": draws[3] % 2 == 0,
            "took": pd.to_timedelta(draws[4] % 80_000, unit="s"),
            "seen": pd.to_datetime(1_700_000_000 + draws[5], unit="s", utc=True).tz_convert("Asia/Tokyo"),
            "born": pd.to_datetime(draws[6] % 9_000, unit="D"),
        }
    )
    return frame.assign(y=(draws[[0, 4, 5, 6]] % [[10**6], [80_000], [10**6], [9_000]]).T @ [1, 12, 1, 100])


@cache
def build_mixed_run(seed):
    frame = make_mixed_frame(seed)
    table, features = as_table(frame), list(frame.columns[:-1])
    settings = {"genetic": GeneticSettings(n=4, k=2, generations=1), "boruta": None, "check": False}
    run = choose(select_columns(table, "y", use=features, **settings), table, Choice(columns=features))
    return frame, table, run, predict(run, table, frame).frame


@pytest.mark.parametrize("format", WRITERS)
@pytest.mark.parametrize("seed", [0, 1])
def test_training_rows_in_any_format_give_same_predictions(seed, format):
    frame, table, run, expected = build_mixed_run(seed)
    rng = np.random.default_rng(seed)
    for row_count in (1, ROW_COUNT):
        rows = rng.permutation(ROW_COUNT)[:row_count]
        new = WRITERS[format](frame.iloc[rows, rng.permutation(frame.shape[1])])
        actual = predict(run, table, new).frame["prediction"]
        assert actual.tolist() == pytest.approx(expected["prediction"][rows].tolist())


@pytest.mark.parametrize("format", ["csv", "european csv", "parquet", "xlsx", "sav"])
def test_training_file_encodes_as_in_training(format):
    source = WRITERS[format](make_mixed_frame(2))
    schema, expected = train_schema(source)
    converted = convert_source(source, schema)
    np.testing.assert_array_equal(converted.values, expected)
    assert not converted.warnings


@pytest.mark.parametrize(
    ("template", "cells", "expected", "is_reported"),
    [
        ("{} kg", ["50 lb", "2 kg", "500g"], [22.6796185, 2, 0.5], True),
        ("{} kg", ["50kg", "7"], [50, 7], False),
        ("{}°C", ["212°F"], [100], True),
        ("{}%", ["35", "0.5"], [35, 0.5], False),
        ("0.{}", ["35%"], [0.35], True),
        ("${}", ["35 USD"], [35], False),
        ("{}:00:00", [pd.Timedelta(minutes=90)], [1.5], False),
    ],
)
def test_units_are_converted(template, cells, expected, is_reported):
    schema = train_schema(make_csv(map(template.format, NUMBERS)))[0]
    new = pd.DataFrame({"x": cells, "id": 1})
    for source in (new, new.to_csv(index=False).encode()):
        converted = convert_source(source, schema)
        assert converted.values[0] == pytest.approx(expected)
        assert any(warning.kind == "converted" for warning in converted.warnings) == is_reported


@pytest.mark.parametrize(
    ("template", "new_template", "message"),
    [
        ("{} kg", "{} cm", "is in 'cm', but the training column is in 'kg'"),
        ("${}", "€{}", "is in '€'"),
        ("{}", "{} kg", "has no unit"),
        ("{}%", "0.{}", "look like fractions"),
        ("2024-01-01 {}", "2024-01-01 10:00+02:00", "has a time zone"),
    ],
)
def test_inconvertible_units_are_refused(template, new_template, message):
    values = [f"{number % 24:02}:00" for number in NUMBERS] if "2024" in template else NUMBERS
    schema = train_schema(make_csv(map(template.format, values)))[0]
    with pytest.raises(InputError, match=message):
        convert_source(make_csv(map(new_template.format, NUMBERS)), schema)


def test_workbook_percent_cells_are_scaled():
    schema = train_schema(make_csv(map("{}%".format, NUMBERS)))[0]
    workbook = write_buffer(pd.DataFrame({"x": [0.35, 1.2]}).to_excel, index=False)
    assert convert_source(workbook, schema).values[0] == pytest.approx([35, 120])


def test_proven_date_order_overrides_training_order():
    schema = train_schema(make_csv(pd.to_datetime(NUMBERS, unit="D").strftime("%d/%m/%Y")))[0]
    for other_date, expected_day in (("01/13/1970", 1), ("01/03/1970", 31)):
        converted = convert_source(f"x,other\n01/02/1970,{other_date}\n".encode(), schema)
        assert converted.values[0].tolist() == [expected_day * 86_400]


def test_value_labels_do_not_depend_on_values_present():
    def write_codes(codes):
        frame = pd.DataFrame({"x": codes, "y": np.arange(len(codes))})
        return write_statistical(pyreadstat.write_sav, frame, variable_value_labels={"x": {1: "b", 5: "a"}})

    numeric, labeled = (train_schema(write_codes(codes * 12))[0] for codes in ([1, 2, 3, 4, 5], [1, 5, 2]))
    assert convert_source(write_codes([1, 5]), numeric).values[0].tolist() == [1, 5]
    assert convert_source(write_codes([1, 2, 3, 4, 5]), labeled).values[0].tolist() == [3, 1, -1, -1, 2]


def test_plain_header_is_accepted_after_other_layouts():
    frame = pd.DataFrame({"x": NUMBERS, "y": NUMBERS % 7})
    transposed = train_schema(frame.T.to_csv(header=False).encode(), transpose=True)[0]
    assert convert_source(b"x,y\n21,1\n22,2\n", transposed).values.tolist() == [[21, 22]]
    assert convert_source(b"x,21,22\ny,1,2\n", transposed).values.tolist() == [[21, 22]]
    source = b"body,y\nmass,\n" + frame.to_csv(index=False, header=False).encode()
    two_headers = train_schema(source, header_row=1, header_rows=2)[0]
    new = f"{two_headers.features[0].name},y\n21,1\n22,2\n".encode()
    assert convert_source(new, two_headers).values.tolist() == [[21, 22]]


def test_single_column_of_decimal_commas_is_read():
    schema = train_schema(make_csv(NUMBERS))[0]
    assert convert_source(b"x\n21,5\n22,25\n", schema).values.tolist() == [[21.5, 22.25]]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (b"x,id\n,\n1,a\n,\n2,b\n,\n", [np.nan, 1, np.nan, 2, np.nan]),
        (b"x,id\r\n1,a\r\n\r\n2,b\r\n\r\n", [1, 2]),
        (b"x\n1\n\n2\n\n", [1, np.nan, 2]),
        (b'[{"x": 1}, {"x": null}, {"x": 2}]', [1, np.nan, 2]),
        (write_buffer(pd.DataFrame({"x": [1, None, 2]}).to_excel, index=False), [1, np.nan, 2]),
        (pd.DataFrame({"x": [None, 1, None]}), [np.nan, 1, np.nan]),
    ],
    ids=["separators", "blank lines", "one column", "json", "xlsx", "frame"],
)
def test_empty_rows_keep_their_index(source, expected):
    schema = train_schema(make_csv([np.nan, *NUMBERS[1:]]))[0]
    np.testing.assert_array_equal(convert_source(source, schema).values[0], expected)


def test_unseen_and_missing_categories_are_encoded():
    schema = train_schema(make_csv(["basic", "plus", None] * 20))[0]
    assert convert_source(b"x,id\n PLUS,1\ngold,2\nn/a,3\n", schema).values.tolist() == [[2, -1, 0]]


@pytest.mark.parametrize(
    ("cells", "plan_fields"),
    [
        ([*NUMBERS[2:], "<22", "-999"], {"missing_codes": {"x": (-999,)}}),
        ([f"{number % 12}.5 kg" for number in NUMBERS], {"kinds": {"x": "category"}}),
        (["038", "38", "7"] * 20, {"kinds": {"x": "number"}}),
    ],
)
def test_plan_overrides_apply_to_a_few_rows(cells, plan_fields):
    schema, expected = train_schema(make_csv(cells), plan_fields)
    new = pd.DataFrame({"x": cells[-3:], "id": 1}).to_csv(index=False).encode()
    np.testing.assert_array_equal(convert_source(new, schema).values, expected[:, -3:])


def test_spss_duration_keeps_its_days():
    frame = pd.DataFrame({"x": NUMBERS * 3600.0, "y": NUMBERS})
    source = write_statistical(pyreadstat.write_sav, frame, variable_format={"x": "TIME8"})
    schema, encoded = train_schema(source)
    assert encoded[0].tolist() == frame["x"].tolist()
    assert convert_source(b"x,id\n30:00:00,1\n", schema).values.tolist() == [[108_000]]


def test_serial_dates_and_calendar_parts_are_converted():
    table = as_table(make_csv(pd.to_datetime(NUMBERS + 19_000, unit="D")))
    roles = {"x": "candidate", "y": "target", "weekday": "candidate"}
    plan = Plan("y", "regression", "r2", None, roles, calendar={"weekday": ("x", "day of week")})
    dataset = build_problem(table, plan)
    converted = convert_source(make_csv(NUMBERS + 44_569), build_schema(table, plan, dataset, dataset.names))
    np.testing.assert_array_equal(converted.values, dataset.X.T)
    assert {warning.kind for warning in converted.warnings} == {"converted"}
