"""Inference must not silently drop a row or change a value, and every inference can be overridden."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from featsel_core.errors import InputError
from featsel_core.table import build_problem, propose_plan, read_table, set_finding, set_role
from featsel_core.table.layout.preview import RowRole, set_row_role

AGES = [20 + row * 37 % 59 for row in range(30)]
AMOUNTS = [row * 7919 % 900 + 0.25 for row in range(30)]
NAMES = [f"{tree} {letter}" for tree in ("Alder", "Birch", "Cedar") for letter in "ABCDEFGHIJ"]
ROWS = [f"{NAMES[row]},{AGES[row]},{AMOUNTS[row]},{'no' if row % 3 else 'yes'}" for row in range(30)]
HEADER = "name,age,amount,bought"
COLUMNS = HEADER.split(",")
SUMS = f"{sum(AGES)},{sum(AMOUNTS)}"


def read_lines(*lines, **options):
    return read_table("\n".join(lines).encode(), **options)


def read_column(cells, name="x", **options):
    return read_lines(
        f"{name}\ty", *(f"{cell}\t{'ab'[row % 2]}" for row, cell in enumerate(cells)), **options
    )


@pytest.mark.parametrize(
    "row",
    ["Ash K,k.A.,k.A.,yes", "Ash K,<5,<0.05,ok", "Ash K,refused,pending,no", ",NA,NA,", "Ash K,?,?,"],
)
def test_layout_keeps_atypical_first_row(row):
    assert len(read_lines(HEADER, row, *ROWS).frame) == 31


@pytest.mark.parametrize(
    "row", ["Max,23,,yes", "Min,23,,", "Total,23,45.5,no", "Count,41,,", "Hazel K,,,", f"Max,{max(AGES)},,no"]
)
def test_layout_keeps_atypical_last_row(row):
    assert len(read_lines(HEADER, *ROWS, row).frame) == 31


@pytest.mark.parametrize(
    "lines",
    [
        [HEADER, f"Total,{SUMS},", *ROWS],
        [HEADER, f"Total,{SUMS},", *ROWS, f"Total,{SUMS},"],
        [HEADER, f"All shops,{SUMS},", *ROWS],
        [HEADER, *ROWS, f"Sum,{SUMS},", f"Mean,{np.mean(AGES):.1f},,", f"Max,{max(AGES)},{max(AMOUNTS)},"],
        [HEADER, ",years,EUR,", *ROWS],
        [HEADER, "text,integer,float,text", *ROWS],
        [HEADER, *ROWS, "Exported from the shop's till"],
        ["Sales", "Period,2024-01-01,2024-03-31,", "", HEADER, *ROWS],
        ["Sales", "Year,2024,Quarter,3", "", HEADER, *ROWS],
        ["Year,2024,Quarter,3", HEADER, *ROWS],
        ["From,1,2,", "To,3,4,", "Step,5,6,", "", HEADER, *ROWS],
    ],
)
def test_layout_excludes_non_data_rows_reversibly(lines):
    table = read_lines(*lines)
    assert (list(table.frame), table.frame["age"].tolist()) == (COLUMNS, AGES)
    assert "row" not in [question.kind for question in table.questions]
    excluded = [row.number for row in table.raw_rows if row.role is RowRole.EXCLUDED]
    assert excluded == [
        number for number, line in enumerate(lines, 1) if line and line not in (HEADER, *ROWS)
    ]
    reloaded = read_lines(
        *lines, **set_row_role(table.options, table.options, excluded[0], RowRole.DATA).to_dict()
    )
    assert len(reloaded.frame) == 31
    assert read_lines(*lines, **json.loads(json.dumps(reloaded.options.to_dict()))).frame.equals(
        reloaded.frame
    )


def test_layout_excludes_dash_unit_row_in_numeric_table():
    assert len(read_lines("a,b", "-,-", "1,5", "2,3", "4,4").frame) == 3


def test_layout_keeps_data_row_labeled_total():
    assert (
        len(read_lines(HEADER, *ROWS[:9], "Colgate Total,3,4.5,no", *ROWS[9:], "", "Source: us").frame) == 31
    )


@pytest.mark.parametrize(
    ("lines", "expected_text"),
    [([HEADER, *ROWS, "Total,23,45.5,no"], "'Total', '23'"), ([HEADER, "Ash K,k.A.,k.A.,", *ROWS], "'k.A.'")],
)
def test_layout_keeps_ambiguous_row_with_question(lines, expected_text):
    table = read_lines(*lines)
    (question,) = propose_plan(table, "bought").questions
    assert expected_text in question.reason and len(table.frame) == 31
    answered = read_lines(*lines, **table.options.amended(question.reread).to_dict())
    assert (answered.frame["age"].tolist(), answered.questions) == (AGES, ())


@pytest.mark.parametrize(
    "lines",
    [
        [f"K{1001 + index},{row}" for index, row in enumerate(ROWS)],
        [f"K{1001 + index},{name},{'no' if index % 3 else 'yes'}" for index, name in enumerate(NAMES)],
        ["Ash K,k.A.,k.A.,yes", *ROWS[1:]],
        ["Ash K,31,2.5,maybe", *ROWS[1:]],
    ],
)
def test_header_is_not_inferred_from_data_row(lines):
    assert len(read_lines(*lines).frame) == 30


@pytest.mark.parametrize(
    ("header_lines", "names"),
    [
        (["name,size,size,bought", ",mean,max,"], ["name", "size mean", "size max", "bought"]),
        (["name,size,,bought", ",mean,max,"], ["name", "size mean", "size max", "bought"]),
        (["name,size,,bought", "name,mean,max,bought"], ["name", "size mean", "size max", "bought"]),
        (["name,size,size,bought", ",2016,2017,"], ["name", "size 2016", "size 2017", "bought"]),
        (
            ["name,2016,2016,bought", "name,all,20 - 24,bought"],
            ["name", "2016 all", "2016 20 - 24", "bought"],
        ),
        ([",before,after,result", "name,kg,kg,bought"], ["name", "before kg", "after kg", "result bought"]),
    ],
)
def test_header_joins_two_rows(header_lines, names):
    table = read_lines(*header_lines, *ROWS)
    assert (list(table.frame), len(table.frame)) == (names, 30)
    assert read_lines(*header_lines, *ROWS, **table.options.to_dict()).frame.equals(table.frame)


def test_header_row_option_defaults_to_single_row():
    table = read_lines("name,size,size,bought", ",mean,max,", *ROWS, header_row=1)
    assert (list(table.frame)[1:3], len(table.frame)) == (["size", "size (2)"], 30)


def test_set_row_role_extends_and_shrinks_header():
    lines = ["a,b,c,d", HEADER, *ROWS]
    options = read_lines(*lines, header_row=1).options
    both = set_row_role(options, options, 2, RowRole.HEADER)
    assert list(read_lines(*lines, **both.to_dict()).frame)[:2] == ["a name", "b age"]
    assert (
        list(read_lines(*lines, **set_row_role(both, both, 1, RowRole.EXCLUDED).to_dict()).frame) == COLUMNS
    )


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["$(1,234.50)", " $961.21 ", "($3)", " $-   ", "USD 4"], [-1234.5, 961.21, -3, 0, 4]),
        (["(1.234,50) €", "2,5 €"], [-1234.5, 2.5]),
        (["<0.1", ">100", "90+", *range(1, 13)], [0.1, 100, 90, *range(1, 13)]),
        (["<0.1", "<0.1", "<0.1", 1.5, 2.5, 0.7], [0.1, 0.1, 0.1, 1.5, 2.5, 0.7]),
        (["<1", *range(1, 13)], [0.5, *range(1, 13)]),
        (["1:00:00", *(f"{minutes}:00" for minutes in range(45, 60))], [1, *np.arange(45, 60) / 60]),
        (["10:30:00", *(f"{hour}:30" for hour in range(8, 20))], [10.5, *np.arange(8, 20) + 0.5]),
        (["1", "1.0", "0", "0.0"], [1, 1, 0, 0]),
        (["2.50", *np.arange(25) + 0.5], [2.5, *np.arange(25) + 0.5]),
        (["#SPILL!", "#CALC!", "1", "2"], [np.nan, np.nan, 1, 2]),
    ],
)
def test_inference_parses_formatted_numbers(cells, values):
    np.testing.assert_allclose(read_column(cells).frame["x"], values)


@pytest.mark.parametrize(
    "cells",
    [
        ["038", "38", "250.1", "250.10"],
        ["1.1", "1.10", "1.2"],
        ["250.0", "250.00", "401.9"],
        [*map(str, range(100, 700)), "0123"],
        ["$5", "¥600", "£4", "€5"],
    ],
)
def test_inference_keeps_colliding_codes_as_text_with_question(cells):
    table = read_column(cells * 2)
    assert table.frame["x"].tolist() == cells * 2
    plan = propose_plan(table, "y")
    assert "near numbers:x" in [question.key for question in plan.questions]
    assert set_finding(table, plan, "near numbers:x", True).kinds == {"x": "number"}


@pytest.mark.parametrize(
    "cells", [["Na", "K", "Ca"], ["NA", "K", "CA", "MG"], ["na", "za", "de"], ["Nan", "Ann"]]
)
def test_inference_keeps_labels_resembling_missing_tokens(cells):
    assert read_column(cells * 3).frame["x"].tolist() == cells * 3


def test_as_text_preserves_raw_cells():
    cells = ["Yes", "yes", "NA", "1.0", "1"]
    assert read_column(cells, as_text=["x"]).frame["x"].tolist() == cells


@pytest.mark.parametrize(
    "template", ["15-Mar-{}", "15/03/{}", "3/15/{} 10:30", "15.03.{}", "Mar 15, {}", "15MAR{}"]
)
def test_two_digit_years_use_one_pivot_in_every_format(template):
    cells = [template.format(year) for year in ("48", "65", "85", "02")]
    assert read_column(cells).frame["x"].dt.year.tolist() == [1948, 1965, 1985, 2002]
    assert read_column(cells, first_year=1950).frame["x"].dt.year.tolist() == [2048, 1965, 1985, 2002]


@pytest.mark.parametrize("years", [range(2024, 2036), range(1925, 2004)])
def test_two_digit_years_stay_consecutive_across_pivot(years):
    table = read_column([f"15-Mar-{year % 100:02}" for year in years])
    assert table.frame["x"].dt.year.tolist() == list(years)
    assert [question.kind for question in table.questions] == ["year"]


@pytest.mark.parametrize(
    ("word", "encoding"),
    [
        *((word, "cp1252") for word in ("año región", "£4.50", "¥120", "größe", "città età", "1½", "°C")),
        *(("wysokość płeć", "cp1250"), ("цена товара", "cp1251"), ("yaş ağırlık", "cp1254")),
        *(("나이 성별", "cp949"), ("年龄 性别", "gb18030")),
    ],
)
@pytest.mark.parametrize("row", [0, 9000])
def test_legacy_encoding_is_detected_and_reported(word, encoding, row):
    lines = [HEADER, *ROWS * 300]
    lines[row] = lines[row].replace(lines[row].split(",")[0], word)
    table = read_table("\n".join(lines).encode(encoding))
    assert word in (table.frame.columns[0], table.frame.iloc[-1, 0])
    assert any(f"was inferred, and gives '{word}'" in note for note in table.notes)


@pytest.mark.parametrize("indexes", [(3, 25), (3, 4), (29,), (3, 9, 25)])
@pytest.mark.parametrize("field", [0, 3])
def test_ditto_marks_do_not_merge_rows(indexes, field):
    rows = [row.split(",") for row in ROWS * 2]
    for index in indexes:
        rows[index + 30][field] = '"'
    table = read_lines(HEADER, *map(",".join, rows), "")
    assert table.frame["age"].tolist() == AGES * 2
    assert any("stray quote" in note for note in table.notes)


def test_quoted_cell_spanning_rows_adds_question():
    lines = [HEADER, *ROWS[:5], '"Big Al,1,2.5,no', *ROWS[5:9], 'Al",1,2.5,no', *ROWS[9:]]
    (question,) = read_lines(*lines).questions
    assert len(read_lines(*lines, **question.reread).frame) == 32


@pytest.mark.parametrize("name", ["t", "timestamp"])
@pytest.mark.parametrize("missing_cells", [[], [""]])
def test_nanosecond_timestamps_are_numeric(name, missing_cells):
    table = read_column(
        [1_700_000_000_123_456_789 + amount * 10**12 for amount in map(int, AMOUNTS)] + missing_cells, name
    )
    dataset = build_problem(table, propose_plan(table, "y"))
    assert (dataset.names, dataset.category_counts[0]) == ((name,), 0)


def test_number_like_column_is_not_identifier():
    plan = propose_plan(
        read_column([f"{amount} {'kg' if amount < 450 else 'lb'}" for amount in AMOUNTS]), "y"
    )
    assert (plan.roles["x"], [question.key for question in plan.questions]) == (
        "candidate",
        ["near numbers:x"],
    )


def test_infinite_value_question_reports_file_row():
    lines = ["Title", "", HEADER, *ROWS[:4], "Ash K,3,inf,no", *ROWS[4:]]
    table = read_lines(*lines)
    plan = propose_plan(table, "bought")
    (question,) = plan.questions
    assert "row 8" in question.reason
    with pytest.raises(InputError, match="row 8"):
        build_problem(table, plan)
    assert build_problem(table, set_role(table, plan, "amount", "left out")).names == ("age",)
    assert read_lines(*lines, **question.reread).frame["amount"].isna().sum() == 1


LATE_CELLS = [
    "007",
    "1.50",
    "1,5",
    "oops",
    "",
    "NA",
    "é",
    "1e400",
    "9000000000000000001",
    "-9000000000000000001",
]


@settings(derandomize=True, deadline=None, max_examples=40)
@given(late=st.lists(st.sampled_from(LATE_CELLS), max_size=4), block=st.sampled_from([64, 256, 4096]))
def test_read_table_is_independent_of_block_size(late, block):
    """Small blocks simulate a large file: every chunked stage of the reader gets many chunks."""
    cells = [*range(60), 1.5, *late]
    small = read_column(cells)
    with pytest.MonkeyPatch.context() as patch:
        for constant in ("delimited.BLOCK_BYTES", "delimited.BATCH_CELLS", "text.BLOCK_BYTES"):
            patch.setattr(f"featsel_core.table.formats.{constant}", block)
        large = read_column(cells)
    assert large.frame.equals(small.frame) and (large.notes, large.options) == (small.notes, small.options)
    wide = read_lines(
        "x\ty\tfiller", *(f"{cell}\t{'ab'[row % 2]}\t{'z' * 8 * block}" for row, cell in enumerate(cells))
    )
    assert wide.frame["x"].equals(small.frame["x"])


def test_large_ids_after_small_ids_stay_distinct():
    ids = [*range(100), *range(9 * 10**18, 9 * 10**18 + 30_000)]
    table = read_lines("ref,note", *(f"{number},{'z' * 700}" for number in ids))
    assert table.frame["ref"].tolist() == list(map(str, ids))
