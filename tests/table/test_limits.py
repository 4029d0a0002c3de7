import gzip
import io
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from featsel_core.table import MAX_BYTES, MAX_COLUMNS, MAX_ROWS, read_table

RESOURCE_LIMITED_SCRIPT = """
import resource, sys
from featsel_core.errors import InputError
from featsel_core.table import read_table
resource.setrlimit(resource.RLIMIT_DATA, (2_000_000_000,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
for path in sys.argv[1:]:
    try:
        print(read_table(path))
    except InputError as error:
        print(error)
"""


def build_distant_cell_workbook():
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, "a")
        sheet.write(900_000, 16_000, 1)
    return buffer.getvalue()


def build_zip(name, blocks):
    buffer = io.BytesIO()
    with (
        zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open(name, "w") as member,
    ):
        member.writelines(blocks)
    return buffer.getvalue()


def build_repeated_text_parquet():
    buffer = io.BytesIO()
    text = pa.DictionaryArray.from_arrays(np.zeros(100_000, dtype=np.int32), ["x" * 100_000])
    pq.write_table(pa.table({"text": text}), buffer, store_schema=False)
    return buffer.getvalue()


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's cap on memory")
def test_read_table_rejects_oversized_files_within_resource_limits(tmp_path):
    repeats = (
        b'<table:table-row table:number-rows-repeated="900000">'
        b'<table:table-cell table:number-columns-repeated="9000" office:value="1"/></table:table-row>'
    )
    cases = [
        (b"a,b\n" + b"1,2\n" * (MAX_ROWS + 1), "more rows"),
        (b"a,b\n" + b'"1",2\n' * (10 * MAX_ROWS), "more rows"),
        (b"a," * MAX_COLUMNS + b"a\n" + b"1," * MAX_COLUMNS + b"1\n", "more columns"),
        (b"a," * 20_000_000, "more columns"),
        (b"a," * 15_000 + b"\n" + b"1\n" * 900_000, "cells"),
        (gzip.compress(b"1,2\n" * 2_500_000) * 300, "decompressed"),
        (build_zip("xl/worksheets/sheet1.xml", [b" " * 10**7] * 51), "decompressed"),
        (build_distant_cell_workbook(), "cells"),
        (build_zip("content.xml", [repeats]), "cells"),
        (pd.DataFrame({"a": np.zeros(2 * MAX_ROWS)}).to_parquet(), "more rows"),
        (build_repeated_text_parquet(), "decompressed"),
        (b"@relation r\n" + b"@attribute a real\n" * 5000 + b"@data\n" + b"{}\n" * 500_000, "cells"),
        (b"", "larger than the limit"),
    ]
    paths = [tmp_path / str(number) for number in range(len(cases))]
    for path, (data, _) in zip(paths, cases, strict=True):
        path.write_bytes(data)
    with paths[-1].open("wb") as sparse:
        sparse.truncate(MAX_BYTES + 1)
    process = subprocess.run(
        [sys.executable, "-c", RESOURCE_LIMITED_SCRIPT, *paths], capture_output=True, text=True
    )
    assert process.returncode == 0, process.stderr
    for line, (_, cause) in zip(process.stdout.splitlines(), cases, strict=True):
        assert cause in line and "limit" in line


def test_read_table_accepts_max_rows():
    assert len(read_table(b"a,b\n" + b"1,2\n" * MAX_ROWS).frame) == MAX_ROWS
