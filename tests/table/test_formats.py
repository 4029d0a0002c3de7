import datetime
import decimal
import io
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
import xlsxwriter

from featsel_core.errors import InputError
from featsel_core.table import prepare_column, propose_plan, read_table
from featsel_core.table.plan.edits import set_kind

FRAME = pd.DataFrame(
    {
        "code": ["007", "a8", "b9", "c1"],
        "size": [1.234, 2.5, np.nan, 4.125],
        "count": [3, 1, 4, 9],
        "day": pd.to_datetime(["2024-01-02", "2024-03-04", "2024-05-06", "2024-07-08"]),
        "paid": [True, False, True, True],
    }
)


def assert_equals_frame(table):
    pd.testing.assert_frame_equal(table.frame.astype({"code": "str"}), FRAME, check_dtype=False)
    assert [dtype.kind for dtype in table.frame.dtypes[1:]] == list("fiMb")


@pytest.mark.parametrize("engine", ["openpyxl", "odf"])
def test_read_workbook_selects_sheet_with_data(engine):
    buffer = io.BytesIO()
    with pd.ExcelWriter(buffer, engine=engine) as book:
        pd.DataFrame({"About": ["Made in May"]}).to_excel(book, sheet_name="Notes", index=False)
        FRAME.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
    table = read_table(buffer.getvalue(), decimal=",")
    assert_equals_frame(table)
    assert (table.sheets, table.options.sheet, table.options.header_row) == (("Notes", "Data"), "Data", 3)
    assert table.original(["code", "size", "count"]).iloc[0].tolist() == ["007", 1.234, 3]
    assert list(read_table(buffer.getvalue(), sheet="Notes").frame) == ["About"]
    with pytest.raises(InputError, match="'Notes', 'Data'"):
        read_table(buffer.getvalue(), sheet="Sums")


def test_read_workbook_rejects_empty_workbook():
    buffer = io.BytesIO()
    pd.DataFrame().to_excel(buffer)
    with pytest.raises(InputError, match="empty"):
        read_table(buffer.getvalue())


def test_read_parquet_preserves_types():
    assert_equals_frame(read_table(FRAME.to_parquet()))


def test_read_parquet_converts_uncommon_types_and_excludes_lists():
    frame = pd.DataFrame(
        {
            "money": [decimal.Decimal("1.250"), decimal.Decimal("2.125")],
            "day": [datetime.date(2024, 1, 2), None],
            "zoned": pd.to_datetime(["2024-01-02 12:00+02:00"] * 2),
            "level": pd.Categorical(["a", None]),
            "whole": pd.array([1, None], dtype="Int64"),
            "tags": [[1], [2, 3]],
        }
    )
    table = read_table(frame.to_parquet())
    assert table.frame.iloc[0].tolist() == [
        1.25,
        pd.Timestamp("2024-01-02"),
        pd.Timestamp("2024-01-02 10:00"),
        "a",
        1,
    ]
    assert any("'tags'" in note for note in table.notes)
    assert table.original(["whole"])["whole"].tolist() == [1, None]


def test_read_arff_parses_dense_and_sparse_rows():
    frame = read_table(
        b"% about\n@RELATION r\n@attribute 'the size' real\n@attribute grade {1,2}\n"
        b"@attribute note string\n@data\n1.5,2,'a, b'\n% skip\n?, 1, \"it\\'s\"\n{2 c}\n"
    ).frame
    np.testing.assert_array_equal(frame["the size"], [1.5, np.nan, 0])
    assert frame["grade"].tolist() == ["2", "1", "1"]
    assert frame["note"].tolist() == ["a, b", "it's", "c"]


def test_read_arff_rejects_ragged_row():
    with pytest.raises(InputError, match="row 2 has 1 values"):
        read_table(b"@relation r\n@attribute a real\n@attribute b real\n@data\n1,2\n3\n")


def to_parquet_bytes(table, **options):
    buffer = io.BytesIO()
    pq.write_table(pa.table(table), buffer, **options)
    return buffer.getvalue()


def to_feather_bytes(table):
    buffer = io.BytesIO()
    pd.DataFrame(table).to_feather(buffer)
    return buffer.getvalue()


@pytest.mark.parametrize("write", [to_parquet_bytes, to_feather_bytes])
def test_read_table_preserves_declared_text(write):
    cells = ["01234", "1234", "1.10", "1.1", "NA", "Yes", "yes", "2024-01-02"]
    assert read_table(write({"code": cells})).frame["code"].tolist() == cells


def test_read_parquet_preserves_int96_dates_and_nullable_large_ids():
    days, ids = [datetime.datetime(9999, 12, 31), None, None], [2**60 + 1, 2**60 + 2, None]
    data = to_parquet_bytes(
        {"until": days, "ref": ids}, use_deprecated_int96_timestamps=True, store_schema=False
    )
    frame = read_table(data).frame
    assert (frame["until"][0], frame["ref"].nunique(), len(frame)) == (days[0], 2, 3)


def test_read_parquet_handles_pandas_extension_types_and_index():
    frame = pd.DataFrame(
        {"band": pd.interval_range(0, 3), "month": pd.period_range("2024-01", periods=3, freq="M")}, [7, 2, 5]
    )
    expected = {"band": ["(0, 1]", "(1, 2]", "(2, 3]"], "month": ["2024-01", "2024-02", "2024-03"]}
    assert read_table(frame.to_parquet()).frame.to_dict("list") == expected
    assert list(read_table(frame.rename_axis("patient").to_parquet()).frame) == ["patient", "band", "month"]


def test_read_arff_uses_declared_types():
    frame = read_table(
        b"@relation r\n@attribute level {NA,'?',Yes,yes} % a remark\n@attribute day date \"dd/MM/yyyy\"\n"
        b"@attribute at DATE\n@attribute size numeric\n@attribute note string\n@data\n"
        b"NA,01/02/1990,2001-04-03T12:12:12,1.234,'1,5'\n'?',?,?,2.345,'5%\\n' % a remark\n"
        b"Yes,?,?,?,007,{2}\nyes,?,?,1e3,?\n"
    ).frame
    assert frame["level"].tolist() == ["NA", "?", "Yes", "yes"]
    assert (frame["day"][0], frame["at"][0]) == (
        pd.Timestamp("1990-02-01"),
        pd.Timestamp("2001-04-03 12:12:12"),
    )
    np.testing.assert_array_equal(frame["size"], [1.234, 2.345, np.nan, 1000])
    assert frame["note"][:3].tolist() == ["1,5", "5%\n", "007"]
    assert frame["instance weight"].tolist() == [1, 1, 2, 1]


@pytest.mark.parametrize("declaration", ["numeric", "{a,b}", "date", "relational"])
def test_read_arff_rejects_invalid_value_or_type(declaration):
    with pytest.raises(InputError, match="'v'"):
        read_table(f"@relation r\n@attribute v {declaration}\n@data\nc\n".encode())


@pytest.mark.parametrize("format", ["dta", "sav"])
def test_read_statistical_applies_value_labels(format, tmp_path):
    frame = pd.DataFrame({"sex": [1, 2, None, 1], "age": [30, 41, 99, 52], "code": ["01", "1", "", "NA"]})
    labels = {"sex": {1: "male", 2: "female"}, "age": {99: "refused"}}
    getattr(pyreadstat, f"write_{format}")(frame, tmp_path / "file", variable_value_labels=labels)
    table = read_table(tmp_path / "file")
    assert table.frame.astype(object).fillna("").to_dict("list") == frame.assign(
        sex=["male", "female", "", "male"]
    ).to_dict("list")
    assert "99 is 'refused'" in table.notes[1]
    with pytest.raises(InputError, match="cannot be read"):
        read_table((tmp_path / "file").read_bytes()[:150])


def test_read_statistical_parses_stata_and_sas_transport(tmp_path):
    expected = FRAME.drop(columns="paid")
    expected.to_stata(tmp_path / "stata", write_index=False)
    pyreadstat.write_xport(expected, tmp_path / "sas")
    for name in ("stata", "sas"):
        frame = read_table(tmp_path / name).frame.astype({"code": "str"})
        pd.testing.assert_frame_equal(frame, expected, check_dtype=False)


@pytest.mark.parametrize("layout", ["lines", "list", "wrapped"])
def test_read_json_parses_record_layouts(layout):
    text = FRAME.to_json(orient="records", lines=layout == "lines", date_format="iso")
    assert_equals_frame(read_table((f'{{"n": 4, "data": {text}}}' if layout == "wrapped" else text).encode()))


def test_read_json_flattens_records_and_rejects_invalid_syntax():
    table = read_table(b'{"a": {"b": 1}, "tags": [1]}\n{"c": "x", "a": {"b": 2}}\n')
    assert (list(table.frame), "'tags'" in table.notes[1]) == (["a.b", "c"], True)
    with pytest.raises(InputError, match="line 2"):
        read_table(b'{"a": 1}\n{"a": }\n')


def to_zip_bytes(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def test_read_zip_requires_exactly_one_table():
    table = FRAME.to_csv(index=False)
    assert_equals_frame(
        read_table(to_zip_bytes({"d/t.csv": table, "__MACOSX/d/._t.csv": "x", "README.txt": "x"}))
    )
    with pytest.raises(InputError, match=r"'a\.csv', 'b\.csv'"):
        read_table(to_zip_bytes({"a.csv": table, "b.csv": table}))


@pytest.mark.parametrize("engine", ["openpyxl", "odf"])
def test_read_workbook_fills_vertically_merged_cells(engine):
    frame, buffer = FRAME.assign(site=["north", "north", "south", "south"]), io.BytesIO()
    frame.set_index(["site", "code"]).to_excel(buffer, engine=engine)
    assert read_table(buffer.getvalue()).frame["site"].tolist() == frame["site"].tolist()


def build_workbook(cells, number_format):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as book:
        book.add_worksheet("Empty").write_row(0, 0, ["a", "b", "c", "d"])
        sheet, style = book.add_worksheet("Data"), book.add_format({"num_format": number_format})
        sheet.write_row(0, 0, ["x", "y"])
        for row, cell in enumerate(cells, start=1):
            sheet.write(row, 0, cell, style)
            sheet.write(row, 1, row % 2)
    return buffer.getvalue()


def test_read_workbook_converts_durations_and_skips_header_only_sheet():
    data = build_workbook([0.25, 1.5, 2], "[h]:mm:ss")
    assert read_table(data).frame["x"].tolist() == [6, 36, 48]
    with pytest.raises(InputError, match=r"no rows.*'Empty', 'Data'"):
        read_table(data, sheet="Empty")


@pytest.mark.parametrize(("cell", "number_format"), [(-1e20, "yyyy-mm-dd"), (1e20, "[h]:mm:ss")])
def test_read_workbook_reports_row_of_out_of_range_date(cell, number_format):
    with pytest.raises(InputError, match="Row 3 has an out-of-range date"):
        read_table(build_workbook([45000, cell], number_format))


FILE_DIRECTORY = Path(__file__).parent / "files"


def test_read_feather_decodes_polars_categories():
    frame = read_table(FILE_DIRECTORY / "polars_categorical.feather").frame
    assert (frame.shape, set(frame["bought"])) == ((60, 3), {"yes", "no"})


@pytest.mark.filterwarnings("ignore:.*Feather")
def test_read_feather_parses_version_1():
    buffer = io.BytesIO()
    FRAME.to_feather(buffer, version=1)
    assert_equals_frame(read_table(buffer.getvalue()))


def test_read_statistical_converts_long_durations_and_custom_date_formats():
    assert read_table(FILE_DIRECTORY / "long_durations.sav").frame["value"].max() == 424_800
    assert read_table(FILE_DIRECTORY / "stata_date_format.dta").frame["value"][0] == pd.Timestamp(
        "2022-12-21"
    )


def test_read_statistical_parses_spss_portable(tmp_path):
    pyreadstat.write_por(pd.DataFrame({"A": [1.5, 2.5], "B": ["x", "y"]}), tmp_path / "file")
    assert read_table(tmp_path / "file").frame.to_dict("list") == {"A": [1.5, 2.5], "B": ["x", "y"]}


@pytest.mark.parametrize("version", [5, 8])
def test_read_statistical_lists_xport_members_as_sheets(version, tmp_path):
    for name, values in {"ONE": [1.5, 2.5], "TWO": [7.5]}.items():
        frame = pd.DataFrame({"X": values})
        pyreadstat.write_xport(frame, tmp_path / name, table_name=name, file_format_version=version)
    data = (tmp_path / "ONE").read_bytes() + (tmp_path / "TWO").read_bytes()[240:]
    table = read_table(data)
    assert (table.sheets, table.frame["X"].tolist()) == (("ONE", "TWO"), [1.5, 2.5])
    assert read_table(data, sheet="TWO").frame["X"].tolist() == [7.5]


def test_labelled_scale_converts_to_its_codes(tmp_path):
    frame = pd.DataFrame({"scale": [1, 3, 2, 3] * 5, "y": np.arange(20) / 3})
    labels = {"scale": {1: "low", 2: "medium", 3: "high"}}
    pyreadstat.write_sav(frame, tmp_path / "file", variable_value_labels=labels)
    table = read_table(tmp_path / "file")
    plan = set_kind(table, propose_plan(table, "y"), "scale", "number")
    assert prepare_column(table, plan, "scale").tolist() == frame["scale"].tolist()


@pytest.mark.parametrize("name", ["citations.csv", "license_plates.csv", "./data.csv"])
def test_read_zip_selects_table_and_reports_skipped_members(name):
    table = read_table(to_zip_bytes({name: FRAME.to_csv(index=False), "codebook.txt": "x", "LICENSE": "x"}))
    assert_equals_frame(table)
    assert "not 'codebook.txt', 'LICENSE'" in table.notes[1]


def test_read_json_parses_single_record():
    assert read_table(b'{"a": 26, "b": "x"}\n').frame.to_dict("list") == {"a": [26], "b": ["x"]}


def test_read_libsvm_fills_omitted_values_with_zero():
    frame = read_table(b"+1 1:0.5 2:3\n-1 2:4\n").frame
    assert frame.to_dict("list") == {"feature 1": [0.5, 0], "feature 2": [3, 4], "label": [1, -1]}


@pytest.mark.parametrize("row", [b"3", b"3,x", b"3,4,5"])
def test_read_arff_skips_invalid_dropped_row(row):
    data = b"@relation r\n@attribute a real\n@attribute b real\n@data\n1,2\n%b\n5,6\n" % row
    assert read_table(data, drop_rows=[2]).frame["b"].tolist() == [2, 6]
