import csv
import gzip
import hashlib
import io
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from featsel_core.errors import InputError
from featsel_core.table import read_table

CLEAN = (
    "name,price,count,sold\nann,1234.5,3,Yes\nbob,80.25,4,No\ncy,7.5,9,Yes\ndee,12.75,1,No\ned,3.5,6,Yes\n"
)
EXPECTED = {
    "name": ["ann", "bob", "cy", "dee", "ed"],
    "price": [1234.5, 80.25, 7.5, 12.75, 3.5],
    "count": [3, 4, 9, 1, 6],
    "sold": ["Yes", "No", "Yes", "No", "Yes"],
}
HEADER, BODY = CLEAN.split("\n", 1)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
VARIANTS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "aligned spaces": CLEAN.replace(",", "   "),
    "space after comma": CLEAN.replace(",", ", ").replace("1234.5", '"1,234.5"'),
    "decimal comma": EUROPEAN,
    "thousands points": EUROPEAN.replace("1234,5", "1.234,50 €"),
    "thousands spaces": EUROPEAN.replace("1234,5", "1\u202f234,5"),
    "currency": CLEAN.replace("1234.5", '"$1,234.50"'),
    "windows lines": CLEAN.replace("\n", "\r\n"),
    "old mac lines": CLEAN.replace("\n", "\r"),
    "excel hint": "sep=;\n" + EUROPEAN,
    "titles": "Sales report\n\nExported:,2024-01-31\n" + CLEAN,
    "comments": "# made, by, a, script\n" + CLEAN,
    "subtotals": CLEAN.replace("\ncy", "\nSubtotal,1314.75,7,\ncy") + "Total,1338.5,23,\n",
    "group names": "who,what,what,what\n" + CLEAN,
    "units": f"{HEADER}\n,EUR,pieces,\n{BODY}",
    "dashes for units": f"{HEADER}\n,-,-,\n{BODY}",
    "totals": CLEAN + "Total,1338.5,23,\n",
    "totals with no label": CLEAN + ",1338.5,23,\n",
    "remark": CLEAN + "\nSource: the shop\n",
    "empty rows": CLEAN.replace("\ncy", "\n\n  \n,,,\ncy") + ",,,\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "repeated header": CLEAN.replace("\ncy", f"\n{HEADER}\ncy"),
    "stray case": CLEAN.replace("9,Yes", "9,yes "),
    "padded by a spreadsheet": CLEAN + ",,,\n" * 1_048_570,
}


def read_text(text, **options):
    return read_table(text.encode(), **options)


def read_column(cells, **options):
    return read_text("x\tn\n" + "".join(f"{cell}\t{n % 3}\n" for n, cell in enumerate(cells)), **options)


@pytest.mark.parametrize("variant", VARIANTS)
def test_read_table_normalizes_variants_and_round_trips_options(variant):
    table = read_text(VARIANTS[variant])
    assert table.frame.to_dict("list") == EXPECTED
    options = json.loads(json.dumps(table.options.to_dict()))
    assert read_text(VARIANTS[variant], **options).frame.equals(table.frame)


@pytest.mark.parametrize(
    ("variant", "rows"),
    [("titles", "rows 1, 3"), ("units", "row 2"), ("totals", "row 7"), ("repeated header", "row 4")],
)
def test_notes_list_excluded_rows(variant, rows):
    assert any(f"Excluded {rows}" in note for note in read_text(VARIANTS[variant]).notes)


def test_options_override_inferred_layout():
    assert len(read_text(VARIANTS["totals"], footer_rows=0).frame) == 6
    assert read_text(CLEAN, header_row=0).frame.shape == (6, 4)
    assert list(read_text(CLEAN, header_row=2).frame) == ["ann", "1234.5", "3", "Yes"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("word", ["é", "哩辈堪管", "\x1b[32mZürich", "±§¶☃"])
def test_read_table_decodes_unicode_encodings(encoding, word):
    assert read_table(CLEAN.replace("ann", word).encode(encoding)).frame["name"][0] == word


@pytest.mark.parametrize("block_bytes", [1, 20, 33])
def test_utf8_detection_is_independent_of_block_boundary(monkeypatch, block_bytes):
    monkeypatch.setattr("featsel_core.table.formats.text.BLOCK_BYTES", block_bytes)
    assert read_text(CLEAN.replace("ann", "哩辈👩堪管")).frame["name"][0] == "哩辈👩堪管"


def test_encoding_option_overrides_detection():
    data = CLEAN.replace("price", "цена").encode("cp1251")
    assert "цена" in read_table(data, encoding="cp1251").frame
    with pytest.raises(InputError, match="not utf-8"):
        read_table(data, encoding="utf-8")


def test_read_table_accepts_gzip_path_and_file_object(tmp_path):
    path = tmp_path / "sales.csv.gz"
    path.write_bytes(gzip.compress(CLEAN.encode()))
    with path.open("rb") as file:
        for table in (read_table(path), read_table(file)):
            assert (table.name, table.frame.to_dict("list")) == ("sales.csv.gz", EXPECTED)
            assert table.digest == hashlib.sha256(path.read_bytes()).hexdigest()


@pytest.mark.parametrize(
    ("text", "names", "n_rows"),
    [
        (BODY, ["column 1", "column 2", "column 3", "column 4"], 5),
        ("1,5;2,5\n3,5;4,25\n1,0;7,5\n", ["column 1", "column 2"], 3),
        ("red,yes\nblue,no\nred,no\nblue,yes\n", ["column 1", "column 2"], 4),
        ("colour,sold\nblue,no\nred,no\nblue,yes\n", ["colour", "sold"], 3),
        ("land,2019,2020,2021\nPeru,5,3,8\nChad,1,9,2\n", ["land", "2019", "2020", "2021"], 2),
        ("0,1,2\n0.5,0.1,0.7\n0.2,0.9,0.3\n", ["0", "1", "2"], 2),
        (",a,a,a (2)\n1,5,3,2\n2,1,7,4\n", ["column 1", "a", "a (3)", "a (2)"], 2),
        ('"a","b"\n"r1",5,3\n"r2",1,7\n', ["column 1", "a", "b"], 2),
        ("Report,2024\nx,y\n1,2\n3,4\n5,7\n", ["x", "y"], 3),
        ("By,me,\na,b,c\nx,y,k\nz,y,k\nx,w,l\n", ["a", "b", "c"], 3),
        ("1,,\n2,9,4\n3,1,1\n", ["column 1", "column 2", "column 3"], 3),
        ("a,1,2,y\nr,5,3,0\ns,2,9,1\nt,4,4,0\n", ["a", "1", "2", "y"], 3),
        ("total\n10\n20\n", ["total"], 2),
        ('a,b\n1,"two\nlines"\n2,x\n', ["a", "b"], 2),
        ("who,n,m\nann,1,2\nbob,5,1\ncy,3,3\nMax,2,2\n", ["who", "n", "m"], 4),
    ],
)
def test_read_table_infers_header(text, names, n_rows):
    frame = read_text(text).frame
    assert (list(frame), len(frame)) == (names, n_rows)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.5", "NA", "?", " ", "n/a", "#DIV/0!", "None", "2"], [1.5, *[np.nan] * 6, 2]),
        ([f"{n}.5 kg" for n in range(12)], np.arange(12) + 0.5),
        ([f"{n}:30" for n in range(12)], np.arange(12) + 0.5),
        (["12%", "7.5 %", "-3%"], [12, 7.5, -3]),
        (["(1,200.50)", "−4", "5-", "１２"], [-1200.5, -4, -5, 12]),
        (["1,395", "477", "12,000"], [1395, 477, 12000]),
        (["1,395", "0,5", "2"], [1.395, 0.5, 2]),
        (["1,23,456", "1'000", "1e3"], [123456, 1000, 1000]),
    ],
)
def test_read_table_parses_numbers(cells, expected):
    np.testing.assert_array_equal(read_column(cells).frame["x"], expected)


def test_ambiguous_number_is_reported_and_follows_decimal_option():
    assert any("'1,395' was read as 1395" in note for note in read_column(["1,395", "2,100"]).notes)
    assert read_column(["1,395", "2,100"], decimal=",").frame["x"].tolist() == [1.395, 2.1]


def test_invalid_number_is_missing_and_reported_with_row():
    table = read_column(["1.5", "2", "oops", "4", "5"])
    np.testing.assert_array_equal(table.frame["x"], [1.5, 2, np.nan, 4, 5])
    assert any("'oops' in row 4" in note for note in table.notes)


@pytest.mark.parametrize(
    "cells",
    [
        ["0", "1", "2", "3+"] * 10,
        ["None", "Brick", "Stone"],
        ["NA", "EU", "APAC"],
        ["AA", "Aa", "aa"] * 3,
        ["+", "-", "+"],
        ["1.2.10", "1.3.11", "2.0.12"],
        ["12345678901234567891", "12345678901234567892"],
    ],
)
def test_read_table_preserves_ambiguous_labels(cells):
    assert read_column(cells).frame["x"].tolist() == cells


@pytest.mark.parametrize(
    "template",
    ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%Y/%m/%d", "%d %b %Y", "%B %d, %Y", "%d-%b-%y"],
)
@pytest.mark.parametrize("time_format", ["", " %H:%M", " %I:%M:%S %p"])
def test_read_table_parses_date_formats(template, time_format):
    days = pd.to_datetime(["2024-01-02", "2024-01-31", "2023-12-05"]) + pd.Timedelta(
        hours=15 * bool(time_format)
    )
    assert read_column(days.strftime(template + time_format)).frame["x"].tolist() == days.tolist()


def test_ambiguous_dates_are_reported_and_follow_other_columns():
    cells = ["01/02/2024", "03/04/2024"]
    assert any("'01/02/2024' was read with the month first" in note for note in read_column(cells).notes)
    assert read_column(cells, day_first=True).frame["x"].dt.month.tolist() == [2, 4]
    assert read_text("a,b\n01/02/2024,31/01/2024\n03/04/2024,01/01/2024\n").frame["a"].dt.month.tolist() == [
        2,
        4,
    ]


def test_read_table_parses_booleans():
    assert read_column(["TRUE", "false", "", "True"]).frame["x"].tolist() == [True, False, pd.NA, True]


def test_transpose_swaps_rows_and_columns():
    table = read_text("Study\ngene,s1,s2,s3\ng1,1.5,2,3\ng2,4,5,7\nclass,a,b,a\n", transpose=True)
    assert table.frame.to_dict("list") == {
        "gene": ["s1", "s2", "s3"],
        "g1": [1.5, 2, 3],
        "g2": [4, 5, 7],
        "class": ["a", "b", "a"],
    }
    assert table.original(["g1"])["g1"].tolist() == ["1.5", "2", "3"]


def test_table_preserves_raw_cells_and_headers():
    table = read_text("Title\nid; sold ;v;v\n007;yes ;1.234,50;1\n\n008;Yes;-2,5;x\n009;No;;2\n")
    names = ["id", "sold", "v"]
    assert table.original(names).fillna("").to_numpy().tolist() == [
        ["007", "yes ", "1.234,50"],
        ["008", "Yes", "-2,5"],
        ["009", "No", ""],
    ]
    assert table.headers(["sold", "v (2)"]) == [" sold ", "v"]
    assert table.get_numeric_mask(["sold", "v"]).to_numpy().tolist() == [[0, 1], [0, 1], [0, 0]]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (b"", {}, "empty"),
        (b" \n,,\n", {}, "empty"),
        (b"a,b\n", {}, "no rows"),
        (b"a,b\n1,2\n3,4,5\n6,7\n", {}, "Row 3 has 3 cells"),
        (b'a,b\n1,"x\n2,y\n3,z\n', {}, "Row 2 opens a quote"),
        (b'a,b\n1,"x\n2,"y"\n3,z\n', {}, "Row 2 opens a quote"),
        (b'{"a": {"0": 1}}', {}, "not a list of records"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), {}, "not a table"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], {}, "damaged"),
        (b"PK\x03\x04 broken", {}, "workbook"),
        (b"PAR1\0 broken", {}, "damaged"),
        (CLEAN.encode(), {"header_row": 99}, "header_row must .* row 99"),
        (CLEAN.encode(), {"encoding": "klingon"}, "encoding must be .* got 'klingon'"),
        (CLEAN.encode(), {"sep": ";"}, "not a reading option"),
        ("no/such/file.csv", {}, "Cannot open"),
    ],
)
def test_read_table_reports_cause_of_invalid_input(data, options, message):
    with pytest.raises(InputError, match=message):
        read_table(data, **options)


@pytest.mark.parametrize(
    ("parameter", "value"),
    [
        ("separator", "ab"),
        ("decimal", ";"),
        ("encoding", "klingon"),
        ("header_row", -1),
        ("header_row", 99),
        ("keep_rows", [0]),
        ("drop_rows", [99]),
        ("day_first", "maybe"),
        ("on", "name"),
    ],
)
def test_invalid_option_error_names_parameter_and_value(parameter, value):
    with pytest.raises(InputError, match=f"^{parameter} ") as raised:
        read_text(CLEAN, **{parameter: value})
    assert raised.value.parameter == parameter
    assert str(value).strip("[]") in str(raised.value)


def test_short_row_is_kept_and_reported():
    table = read_text(CLEAN.replace("9,Yes", "9"))
    assert len(table.frame) == 5
    assert any("Too few cells in row 4" in note for note in table.notes)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    rows=st.lists(
        st.tuples(st.floats(allow_nan=False, allow_infinity=False), st.text('ab ,;"\n|é', max_size=6)),
        min_size=2,
        max_size=8,
    ),
    separator=st.sampled_from(",;\t|"),
)
def test_read_table_round_trips_csv_writer_output(rows, separator):
    cells = [[f"r{n}", repr(number), f"x{text}x"] for n, (number, text) in enumerate(rows)]
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=separator).writerows([["key", "value", "text"], *cells])
    table = read_text(buffer.getvalue(), decimal=".")
    assert table.frame["value"].tolist() == [number for number, _ in rows]
    assert table.original(table.frame.columns).to_numpy().tolist() == cells


@settings(derandomize=True, deadline=None, max_examples=400)
@given(st.lists(st.sampled_from([*'12,,,;\n\n\r" .-a\t', "NA", "1/2/2024", "Total", "inf"])), st.booleans())
def test_arbitrary_text_returns_table_or_raises_input_error(tokens, transpose):
    try:
        table = read_text("".join(tokens), transpose=transpose)
    except InputError:
        return
    assert table.original(table.frame.columns).shape == table.frame.shape


@pytest.mark.parametrize(
    ("template", "kind"), [(" C{} ", "O"), ("${}.50", "f"), ("{} kg", "f"), ("{}0000000000000001", "O")]
)
def test_high_cardinality_column_gets_same_type_as_short_column(template, kind):
    cells = ["n/a", *(template.format(number + 10) for number in range(50_000))]
    column = read_text("a;b\n" + "".join(f"{cell};1\n" for cell in cells), decimal=".").frame["a"]
    assert column.dtype.kind == kind
    assert column.isna().tolist() == [True] + [False] * 50_000
    assert column.nunique() == 50_000
    assert kind != "O" or column[1] == cells[1].strip()


@pytest.mark.parametrize("extra_cell", ["", "n/a", "pending", " 900000000000000099 "])
def test_large_ids_stay_distinct(extra_cell):
    ids = [str(9 * 10**17 + number) for number in range(30)]
    column = read_text("id,b\n" + "".join(f"{cell},1\n" for cell in [*ids, extra_cell])).frame["id"]
    assert column[:30].tolist() == ids
