import csv
import io
from datetime import date, datetime
from functools import partial

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from featsel_core.errors import InputError
from featsel_core.export import FORMATS, reduced_table, verdict_table
from featsel_core.export.tables import writers
from featsel_core.table import Plan, propose_plan, read_table, set_role
from tests.export.runs import (
    UNSAFE_NAMES,
    get_unsafe_names_run,
    make_classification_frame,
    run_analysis,
    to_csv_bytes,
)


def parse_csv(data, separator=","):
    return list(csv.reader(io.StringIO(data.decode("utf-8-sig"), newline=""), delimiter=separator))


def load_sheet(data):
    return openpyxl.load_workbook(io.BytesIO(data)).active


def export_all_columns(data, format, **options):
    """Read `data` and export all of its columns in `format`."""
    table = read_table(data, **options)
    *names, target = table.frame.columns
    plan = Plan(target, "classification", "f1", None, dict.fromkeys(names, "candidate") | {target: "target"})
    return reduced_table(table, plan, names, format)


def export_column(cells, format):
    return export_all_columns(
        to_csv_bytes(pd.DataFrame({"x": cells, "y": "k"})), format, header_row=1, footer_rows=0
    )


def test_reduced_table_preserves_raw_values_order_and_role_columns():
    frame = make_classification_frame(rows=60).astype(str)
    frame.insert(0, "order id", [f"{number:05}" for number in range(60, 0, -1)])
    frame["shop"] = [f"s{row % 12}" for row in range(60)]
    frame.loc[3, ["a", "y"]] = ["1.500", "YES "]
    frame.loc[4, ["a", "y"]] = ["n/a", ""]
    table = read_table(to_csv_bytes(frame))
    plan = set_role(table, propose_plan(table, "y"), "shop", "group")
    expected_columns = ["order id", "a", "c", "y", "shop"]
    assert parse_csv(reduced_table(table, plan, ["c", "a"])) == [
        expected_columns,
        *frame[expected_columns].to_numpy().tolist(),
    ]
    assert parse_csv(reduced_table(table, plan, []))[0] == ["order id", "y", "shop"]


def test_csv_preserves_semicolons_and_writes_bom():
    data = export_all_columns("größe;y\n-1,5;ja\n2,25;nein\n".encode("cp1252"), "csv", encoding="cp1252")
    assert data == "größe;y\r\n-1,5;ja\r\n2,25;nein\r\n".encode("utf-8-sig")


def test_csv_escapes_formulas_but_not_numbers():
    data = b"=A1,-5,y\n=1+1,-3,+\n@SUM(A1),+4,-\n-2+3,-1e3,+\n +cmd,-$5,-\n-7,2,+\n"
    assert parse_csv(export_all_columns(data, "csv", header_row=1)) == [
        ["'=A1", "'-5", "y"],
        ["'=1+1", "-3", "+"],
        ["'@SUM(A1)", "+4", "-"],
        ["'-2+3", "-1e3", "+"],
        ["' +cmd", "-$5", "-"],
        ["-7", "2", "+"],
    ]


def test_excel_writes_formulas_and_urls_as_text():
    data = b"=A1,n,y\n=1+1,-3,a\n{=A1},2.5,b\nhttp://localhost/,?,a\n<r>x</r>,-1e3,b\n"
    sheet = load_sheet(export_all_columns(data, "xlsx", header_row=1))
    assert [cell.value for cell in sheet["A"]] == ["=A1", "=1+1", "{=A1}", "http://localhost/", "<r>x</r>"]
    assert {(cell.data_type, cell.hyperlink) for cell in sheet["A"]} == {("s", None)}
    assert [cell.value for cell in sheet["B"]] == ["n", -3, 2.5, "?", -1000]


@pytest.mark.parametrize(
    ("cells", "values", "shown_as"),
    [
        (["1,200.50", "(3)"], [1200.5, -3], "General"),
        (["-$5.25", "$1,200"], [-5.25, 1200], '"$"General'),
        (["12%", "-7.5%"], [12, -7.5], 'General"%"'),
        (["$5", "€6"], ["$5", "€6"], "General"),
        (["00501", "02134"], ["00501", "02134"], "General"),
        (["1234567890123456", "7"], ["1234567890123456", 7], "General"),
        ([f"{hour}:30" for hour in range(12)], [f"{hour}:30" for hour in range(12)], "General"),
        (["31/01/2024", "01/02/1850"], [datetime(2024, 1, 31), "1850-02-01"], "yyyy-mm-dd"),
        (["15-Mar-48", "15-Mar-02"], ["15-Mar-48", "15-Mar-02"], "General"),
        (
            ["1234567890123456", "", "1234567890123457"],
            ["1234567890123456", None, "1234567890123457"],
            "General",
        ),
        (["+447911123401", "+447911123402"], ["+447911123401", "+447911123402"], "General"),
        (["1.1", "1.10"], ["1.1", "1.10"], "General"),
        (["0.30000000000000004", "0.12345678901234567891"], [0.1 + 0.2, "0.12345678901234567891"], "General"),
        (["<r>a & b</r>", "c"], ["<r>a & b</r>", "c"], "General"),
        (["2024-01-31T10:00+02:00"] * 2, ["2024-01-31T10:00+02:00"] * 2, "General"),
    ],
)
def test_excel_converts_text_losslessly(cells, values, shown_as):
    column = load_sheet(export_column(cells, "xlsx"))["A"][1:]
    assert [cell.value for cell in column] == values
    assert column[0].number_format == shown_as


def test_parquet_converts_column_only_if_lossless():
    frame = pd.DataFrame({"n": [*map(str, range(-5, 24)), "?"], "stray": [*map(str, range(29)), "ten"]})
    result = pq.read_table(
        io.BytesIO(export_all_columns(to_csv_bytes(frame.assign(y="=k")), "parquet"))
    ).to_pydict()
    assert result == {"n": [*range(-5, 24), None], "stray": frame["stray"].tolist(), "y": ["=k"] * 30}


def test_export_renames_duplicate_and_empty_headers():
    data = b"a,a,,y\n1,2,3,u\n4,5,6,v\n"
    assert parse_csv(export_all_columns(data, "csv"))[0] == ["a", "a (2)", "column 3", "y"]
    assert pq.read_table(io.BytesIO(export_all_columns(data, "parquet"))).column_names == [
        "a",
        "a (2)",
        "column 3",
        "y",
    ]


def test_export_preserves_excel_cell_types():
    rows = [
        ("n", "when", "mixed", "y"),
        (-1.5, datetime(2024, 1, 2), "007", True),
        (2, datetime(2024, 1, 2, 3, 4), 5, False),
        (None, datetime(2024, 1, 3), "@x", True),
    ]
    workbook, file = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        workbook.active.append(row)
    workbook.save(file)
    assert list(load_sheet(export_all_columns(file.getvalue(), "xlsx")).values) == rows
    assert parse_csv(export_all_columns(file.getvalue(), "csv"))[3] == ["", "2024-01-03", "'@x", "True"]
    result = pq.read_table(io.BytesIO(export_all_columns(file.getvalue(), "parquet"))).to_pydict()
    assert result["when"] == [row[1] for row in rows[1:]]
    assert (result["n"], result["mixed"]) == ([-1.5, 2, None], ["007", "5", "@x"])


def test_export_preserves_parquet_column_types():
    columns = {
        "big": [2**60 + 1, None, -3],
        "day": [date(2024, 1, 2), None, date(2024, 1, 3)],
        "moment": pa.array([0, 10**6, None], pa.timestamp("us", "Europe/Paris")),
        "code": ["01", "2", "=3"],
        "y": [True, None, False],
    }
    file = io.BytesIO()
    pq.write_table(pa.table(columns), file)
    assert (
        pq.read_table(io.BytesIO(export_all_columns(file.getvalue(), "parquet"))).to_pydict()
        == pa.table(columns).to_pydict()
    )
    assert [row[0] for row in parse_csv(export_all_columns(file.getvalue(), "csv"))] == [
        "big",
        str(2**60 + 1),
        "",
        "-3",
    ]
    first = list(load_sheet(export_all_columns(file.getvalue(), "xlsx")).values)[1]
    assert first == (str(2**60 + 1), datetime(2024, 1, 2), "1970-01-01 01:00:00+01:00", "01", True)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.text("=+-@\t\r\n ,;\"'a1é(", min_size=1), min_size=1, max_size=6))
def test_write_csv_round_trips_text_without_formulas(cells):
    rows = parse_csv(writers.write_csv(["x", "y"], pd.DataFrame({"x": cells, "y": 1})))[1:]
    for cell, (written, _) in zip(cells, rows, strict=True):
        assert written in (cell, f"'{cell}")
        if written.strip().startswith(("=", "+", "-", "@")):
            assert not written.strip().strip("+-1,")


@pytest.mark.parametrize(
    ("limit", "value", "message"),
    [("EXCEL_ROWS", 2, "needs 3 and 2"), ("EXCEL_COLUMNS", 1, "needs 3 and 2")],
)
def test_excel_rejects_oversized_table(monkeypatch, limit, value, message):
    monkeypatch.setattr(writers, limit, value)
    with pytest.raises(InputError, match=f"{message}. Save it as CSV"):
        export_column(["a", "b"], "xlsx")


def test_excel_rejects_oversized_cell():
    assert len(load_sheet(export_column(["a" * 32_767, "b"], "xlsx"))["A2"].value) == 32_767
    with pytest.raises(InputError, match="one in 'x' has 32,768"):
        export_column(["a" * 32_768, "b"], "xlsx")


@pytest.mark.parametrize("format", FORMATS)
def test_verdict_table_lists_each_feature(format):
    _, run = get_unsafe_names_run()
    read = {
        "csv": pd.read_csv,
        "xlsx": partial(pd.read_excel, engine="openpyxl"),
        "parquet": pd.read_parquet,
    }[format]
    frame = read(io.BytesIO(verdict_table(run, format)))
    guard = "'" if format == "csv" else ""
    assert set(frame["Feature"][:2]) == {UNSAFE_NAMES[0], guard + UNSAFE_NAMES[1]}
    assert frame["Boruta's decision"].tolist()[:2] == ["keep", "keep"]
    assert (len(frame), frame["Recommended"].sum()) == (4, len(run.verdict.selected))


def test_verdict_table_omits_unmeasured_columns_and_rejects_unknown_format():
    run = run_analysis(read_table(to_csv_bytes(make_classification_frame())), boruta=None, check=False)
    assert parse_csv(verdict_table(run))[0] == [
        "Feature",
        "Recommended",
        "q-value",
        "Direction",
        "Trend",
        "Selected by the genetic algorithm",
        "Reason",
    ]
    with pytest.raises(InputError, match="csv, xlsx, parquet"):
        verdict_table(run, "pdf")
