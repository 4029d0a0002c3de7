import hashlib

import pytest

from featsel_core.errors import InputError
from featsel_core.export import FORMATS, reduced_table
from featsel_core.export.tables.raw_values import write_raw_values
from featsel_core.table import propose_plan, read_table
from featsel_core.table.join import count_unmatched_rows, list_unmatched_keys

FIRST = b"sample,batch,g1\ns1,1,0.5\ns2,2,1.5\ns3,3,2.5\ns4,4,3.5\ns5,5,4.5\n"
SAMPLE_SHEET = b"order;Sample ID;g1;status\n1;s4;7;ill\n2;s2;8;well\n3;s1;9;ill\n4;s3;6;well\n5;s9;5;ill\n"
GENES = b"gene,s1,s2,s3,s4\ng1,0.5,1.5,2.5,3.5\ng2,7,3,9,1\ng3,2,2,8,4\n"


@pytest.mark.parametrize("on", [None, "sample", "sample id", "sample=Sample ID", ("sample", "Sample ID")])
def test_join_matches_rows_and_reports_unmatched_keys(on):
    table = read_table(FIRST, join=SAMPLE_SHEET, on=on)
    assert list(table.frame) == ["sample", "batch", "g1", "order", "g1 (2)", "status"]
    assert table.frame["g1 (2)"].fillna(0).tolist() == [9, 8, 6, 7, 0]
    assert (table.second.key, table.second.digest) == (
        ("sample", "Sample ID"),
        hashlib.sha256(SAMPLE_SHEET).hexdigest(),
    )
    assert "4 of 5 rows" in table.notes[1] and "'s5'" in table.notes[2] and "'s9'" in table.notes[3]


def test_join_is_reproducible_from_second_file_record():
    table = read_table(FIRST, join=SAMPLE_SHEET)
    second = read_table(SAMPLE_SHEET, **table.second.options.to_dict())
    reloaded = read_table(FIRST, **table.options.to_dict(), join=second, on=table.second.key)
    assert reloaded.frame.equals(table.frame) and reloaded.second == table.second


def test_join_allows_many_to_one():
    table = read_table(b"patient,x\n1,5\n2,6\n1,7\n", join=b"patient,age\n2,60\n1,40\n")
    assert table.frame["age"].tolist() == [40, 60, 40]


def test_join_compares_raw_keys_and_ignores_missing_keys():
    table = read_table(b"id,x\n007,5\n7,6\n,7\n", join=b"id,age\n7,60\n,1\n,2\n")
    assert table.frame["age"].fillna(0).tolist() == [0, 60, 0]


@pytest.mark.parametrize("genes", [GENES, GENES.removeprefix(b"gene,")])
def test_join_detects_transposed_table(genes):
    with pytest.raises(InputError, match="samples are columns"):
        read_table(genes, join=SAMPLE_SHEET)
    frame = read_table(genes, join=SAMPLE_SHEET, transpose=True).frame
    assert (frame["g2"].tolist(), frame["order"].tolist()) == ([7, 3, 9, 1], [3, 2, 4, 1])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"join": SAMPLE_SHEET + b"6;s2;1;ill\n"}, "'Sample ID' has duplicates in table: 's2'"),
        ({"join": b"who,n\nann,1\nbob,2\n"}, "No key was found"),
        ({"join": SAMPLE_SHEET, "on": "patient"}, "no column 'patient'"),
        ({"join": b""}, "second file was not read"),
        ({"on": "sample"}, "no second file"),
    ],
)
def test_join_rejects_invalid_input(options, message):
    with pytest.raises(InputError, match=message):
        read_table(FIRST, **options)


@pytest.mark.parametrize("format", FORMATS)
def test_export_contains_columns_of_both_files(format):
    table = read_table(FIRST, join=SAMPLE_SHEET)
    data = reduced_table(table, propose_plan(table, "status"), table.frame.columns, format)
    assert read_table(data).frame.equals(table.frame)


def test_list_unmatched_keys_covers_both_files():
    table = read_table(FIRST, join=SAMPLE_SHEET + b"".join(b"6;t%d;1;ill\n" % index for index in range(7)))
    unmatched = list_unmatched_keys(table)
    assert unmatched["key"].tolist() == ["s5", "s9", "t0", "t1", "t2", "t3", "t4", "t5", "t6"]
    assert (unmatched["row"].tolist(), count_unmatched_rows(table)) == ([6, *range(6, 14)], 9)


@pytest.mark.parametrize("corner", [b"gene", b"7"])
def test_join_detects_transposed_table_with_numeric_ids(corner):
    genes = GENES.replace(b"s", b"10").replace(b"gene", corner)
    sheet = b"sample,status\n104,ill\n102,well\n101,ill\n103,well\n"
    with pytest.raises(InputError, match="samples are columns"):
        read_table(genes, join=sheet)
    frame = read_table(genes, join=sheet, transpose=True, header_row=1).frame
    assert frame["status"].tolist() == ["ill", "well", "well", "ill"]


@pytest.mark.parametrize(
    ("left", "right"),
    [("2024-01-02 00:00:00", "2024-01-02"), ("-1.0", "-1"), ("Jose\u0301", "Jos\u00e9")],
)
def test_join_normalizes_keys(left, right):
    table = read_table(f"id,x\n{left},5\n".encode(), join=f"id,age\n{right},60\n".encode(), on="id")
    assert table.frame["age"].tolist() == [60]


@pytest.mark.parametrize("is_swapped", [False, True])
def test_csv_export_uses_one_locale(is_swapped):
    american = b"id,x,start\na,1.5,01/13/2024\nb,2.25,02/03/2024\n"
    european = b"id;z;end\na;1,234;01.02.2024\nb;2,345;03.04.2024\n"
    table = read_table(european, join=american) if is_swapped else read_table(american, join=european)
    exported = read_table(write_raw_values(table, list(table.frame), "csv")).frame
    assert (exported["z"].tolist(), exported["end"][0].month) == ([1.234, 2.345], 2)
    assert exported.equals(table.frame)
