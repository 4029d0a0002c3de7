"""No data row is lost to the header, a title or units, and every excluded row is in the raw preview."""

import csv
import io
import random
from pathlib import Path

import pandas as pd
import pytest

from featsel_core.table import read_table
from featsel_core.table.layout.preview import RowRole

DATA_DIRECTORY = Path(__file__).parents[2] / "data"
ROWS = [[f"P{row}", 20 + row * 37 % 59, row * 7919 % 900 + 0.25, row % 4] for row in range(2, 42)]
HEADER = ["name", "age", "amount", "visits"]


def read_rows(rows, separator=",", preamble="", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return read_table((preamble + text.getvalue()).encode(), **options)


@pytest.mark.parametrize("name", ["churn", "diabetes", "students", "wdbc", "wine"])
def test_no_data_row_is_lost_whichever_row_comes_first(name):
    header, *records = csv.reader((DATA_DIRECTORY / f"{name}.csv").read_text().splitlines())
    generator = random.Random(0)
    for trial in range(12):
        positions = sorted(generator.sample(range(len(header)), min(len(header), generator.randint(4, 8))))
        sample = generator.sample(records, min(40, len(records)))
        rows = [[record[position] for position in positions] for record in sample]
        if trial % 3 == 1:
            rows[0][1:-1] = [""] * (len(positions) - 2)
        elif trial % 3 == 2:
            rows[0] = ["rare" if cell.replace(" ", "").isalpha() else cell for cell in rows[0]]
        names = [[header[position] for position in positions]] * (trial % 2)
        assert len(read_rows(names + rows).frame) == len(rows), rows[0]


@pytest.mark.parametrize("codes", [["n/d"] * 3, ["n/d", "n/r", "(missing)"], ["NM"] * 3])
def test_first_row_of_missing_codes_is_data(codes):
    assert len(read_rows([HEADER, ["Ash K", *codes], *ROWS]).frame) == 41


def test_title_above_headerless_table_is_excluded_with_question():
    table = read_rows([["Ash K"], *ROWS])
    assert len(table.frame) == 40
    assert any("may be data" in question.reason for question in table.questions)


def test_blank_corner_in_two_column_header():
    table = read_rows([["", "status"], *([f"s{row}", "yes" if row % 3 else "no"] for row in range(20))])
    assert (list(table.frame), len(table.frame)) == (["column 1", "status"], 20)


@pytest.mark.parametrize("transpose", [False, True])
def test_integer_ids_after_blank_corner_are_names(transpose):
    rows = [["", 7157, 672, 1956], *ROWS]
    table = read_rows(zip(*rows, strict=True) if transpose else rows, transpose=transpose)
    assert (list(table.frame)[1:], len(table.frame)) == (["7157", "672", "1956"], 40)


def test_type_and_flag_rows_are_excluded():
    table = read_rows([HEADER, ["string", "c", "c", "d"], ["meta", "", "", "class"], *ROWS], "\t")
    assert table.frame["age"].tolist() == [row[1] for row in ROWS]


@pytest.mark.parametrize("line", ["!note = group {}, visit", "!sample_{}\ta\tb\tc", "setting {}\ton"])
def test_long_preamble_is_excluded(line):
    preamble = "".join(line.format(index) + "\n" for index in range(120))
    table = read_rows([HEADER, *ROWS, ["!table_end"]], "\t", preamble)
    assert (list(table.frame), len(table.frame)) == (HEADER, 40)
    assert sum(row.role == RowRole.EXCLUDED for row in table.raw_rows) == 121


@pytest.mark.parametrize("time_format", ["%H.%M.%S", "%H.%M"])
def test_dotted_times_are_timestamps(time_format):
    expected = pd.date_range("2004-03-13", periods=30, freq="95min")
    rows = [[time.strftime(f"%d/%m/%Y {time_format}"), time.hour] for time in expected]
    assert read_rows([["when", "level"], *rows], ";").frame["when"].tolist() == expected.tolist()


def test_row_excluded_mid_file_is_in_raw_preview():
    rows = [HEADER, *ROWS[:20], HEADER, *ROWS[20:]]
    assert [row.number for row in read_rows(rows).raw_rows if row.role == RowRole.EXCLUDED] == [22]
    assert len(read_rows(rows, keep_rows=[22]).frame) == 41


@pytest.mark.parametrize("label", ["Subtotal", "SUBTOTAL", "sub-total (west)"])
def test_subtotal_row_without_a_grand_total_raises_a_question(label):
    rows = [f"shop {index},{index + 10},{index % 3}" for index in range(12)]
    content = "\n".join(["shop,sales,staff", *rows[:6], f"{label},41,3", *rows[6:]]).encode()
    (question,) = read_table(content).questions
    assert question.reason.startswith("Row 8 ") and "may be a subtotal" in question.reason
    answered = read_table(content, drop_rows=[8])
    assert (len(answered.frame), answered.questions) == (12, ())
