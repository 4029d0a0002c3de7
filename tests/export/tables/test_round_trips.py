"""Test that an exported table reads back unchanged."""

import csv
import io
import shutil
import subprocess
import tempfile
from datetime import date, timedelta
from decimal import Decimal

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from featsel_core.export import FORMATS, reduced_table
from featsel_core.table import Plan, read_table

DAYS = st.dates(date(1850, 1, 1), date(2100, 1, 1))
CELLS = [
    st.floats(allow_nan=False, allow_infinity=False, allow_subnormal=False).map(repr),
    st.integers(-99, 999).map(str),
    st.integers(10**15, 10**20).map(str),
    st.integers(0, 99).map("{:03}".format),
    st.integers(0, 99).map("+4479111234{:02}".format),
    st.integers(0, 10**6).map(lambda cents: f"${cents / 100:,.2f}"),
    st.integers(0, 999).map(lambda tenths: f"{tenths / 10}%"),
    st.integers(0, 10**4).map(lambda seconds: str(timedelta(seconds=seconds))),
    DAYS.map(str),
    DAYS.map(lambda day: day.strftime("%d-%b-%y")),
    st.sampled_from(["1.1", "1.10", "038", "38"]),
    st.sampled_from(["Yes", "yes ", "No", "=1+1", "<r>a & b</r>", "Na", "é\nx"]),
    st.sampled_from(["true", "FALSE"]),
]
COLUMNS = st.sampled_from(CELLS).flatmap(
    lambda cells: st.lists(
        st.one_of(cells, cells, cells, st.sampled_from(["", "n/a"])), min_size=14, max_size=14
    )
)


def export_table(table, format):
    *names, target = table.frame.columns
    plan = Plan(target, "classification", "f1", None, dict.fromkeys(names, "candidate") | {target: "target"})
    return reduced_table(table, plan, names, format)


def make_csv_table(columns, names):
    out = io.StringIO()
    csv.writer(out).writerows([[*names, "y"], *zip(*columns, "ab" * len(columns[0]), strict=False)])
    return read_table(out.getvalue().encode())


def assert_tables_equal(actual, expected):
    pd.testing.assert_frame_equal(actual.frame, expected.frame, check_exact=True)


@pytest.mark.parametrize("format", FORMATS)
@settings(derandomize=True, deadline=None, max_examples=50)
@given(columns=st.lists(COLUMNS, min_size=3, max_size=3))
def test_csv_source_round_trips(format, columns):
    table = make_csv_table(columns, ["v", "w", "v"])
    assert_tables_equal(read_table(export_table(table, format)), table)


@pytest.mark.parametrize("format", FORMATS)
def test_excel_source_round_trips(format):
    workbook, file = openpyxl.Workbook(), io.BytesIO()
    workbook.active.append(["took", "size", "day", "y"])
    for row in range(14):
        workbook.active.append(
            [timedelta(hours=3 * row), row + 0.125 if row else "n/a", date(1948, 3, row + 1), "ab"[row % 2]]
        )
    workbook.save(file)
    table = read_table(file.getvalue())
    assert table.frame["took"].tolist() == list(range(0, 42, 3))
    assert_tables_equal(read_table(export_table(table, format)), table)


def test_export_preserves_decimal_precision():
    amounts, file = [Decimal("12345678901234567.891"), Decimal("1.500")], io.BytesIO()
    pq.write_table(pa.table({"amount": amounts, "y": ["a", "b"]}), file)
    table = read_table(file.getvalue())
    assert pq.read_table(io.BytesIO(export_table(table, "parquet")))["amount"].to_pylist() == amounts
    assert b"12345678901234567.891" in export_table(table, "csv")
    sheet = openpyxl.load_workbook(io.BytesIO(export_table(table, "xlsx"))).active
    assert [cell.value for cell in sheet["A"][1:]] == ["12345678901234567.891", 1.5]


def test_excel_export_creates_no_temporary_file(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "no such folder"))
    assert export_table(read_table(b"a,y\n1,u\n2,v\n"), "xlsx").startswith(b"PK")


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_libreoffice_displays_raw_values(tmp_path):
    columns = {
        "id": ["1234567890123456", "", "1234567890123457"],
        "phone": ["+447911123401", "+447911123402", "+447911123403"],
        "section": ["1.1", "1.10", "1.2"],
        "born": ["15-Mar-48", "15-Mar-65", "15-Mar-02"],
        "day": ["2024-01-31", "1948-03-15", "1850-02-01"],
        "price": ["$5.25", "$7", "$12.5"],
        "note": ["=1+1", "<r>a & b</r>", "größe"],
    }
    (tmp_path / "out.xlsx").write_bytes(export_table(make_csv_table(list(columns.values()), columns), "xlsx"))
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    csv_filter = "csv:Text - txt - csv (StarCalc):44,34,76"
    command = ["soffice", profile, "--headless", "--convert-to", csv_filter, "out.xlsx"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    displayed = pd.read_csv(tmp_path / "out.csv", dtype="str", keep_default_na=False)
    assert displayed.drop(columns="y").to_dict("list") == columns
