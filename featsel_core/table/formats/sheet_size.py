"""Check the size of a zipped workbook before it is opened.

Calamine allocates the bounding rectangle of a sheet's non-empty cells, so a tiny file with one distant
cell, or one cell with a large repeat count, would exhaust memory.
"""

import io
import re
import zipfile
from collections.abc import Iterator

from featsel_core.table import limits

CHUNK_BYTES = 1 << 22
NONEMPTY_CELL = re.compile(rb"""r=["']([A-Z]{1,3})(\d+)["'][^<>]*+(?<!/)><(?:\w+:)?(?:v|is|f)\b""")
ODS_TAG = re.compile(rb"<table:(table|table-row|table-cell|covered-table-cell)(?=[\s/>])([^<>]*+)")
ODS_REPEAT = re.compile(rb"""-repeated=["'](\d{1,18})""")
ODS_SPAN = re.compile(rb"""rows-spanned=["'](\d{1,9})""")
# A vertically merged cell: its first row, last row and column, all zero-based.
MergedRange = tuple[int, int, int]


def check_sheet_sizes(data: bytes) -> list[list[MergedRange]]:
    """Check each sheet's size. Return an ODS file's merged ranges, which calamine does not report."""
    merges = []
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        size = sum(member.file_size for member in archive.infolist())
        limits.check_bytes(size, "The decompressed workbook", limits.MAX_WORKBOOK_BYTES)
        for name in archive.namelist():
            if name == "content.xml":
                merges = _check_ods(_iter_xml_chunks(archive, name))
            elif "worksheets/" in name and name.endswith(".xml"):
                _check_xlsx(_iter_xml_chunks(archive, name))
    return merges


def _iter_xml_chunks(archive: zipfile.ZipFile, name: str) -> Iterator[bytes]:
    """Yield an archive member's XML in chunks that end at a row boundary."""
    remainder = b""
    with archive.open(name) as stream:
        while block := stream.read(CHUNK_BYTES):
            chunk, end, remainder = (remainder[-CHUNK_BYTES:] + block).rpartition(b"row>")
            yield chunk + end
    yield remainder


def _check_sheet_shape(row_count: int, column_count: int) -> None:
    limits.check_shape(row_count, column_count, margin=limits.SHAPE_MARGIN, max_cells=limits.MAX_SHEET_CELLS)


def _check_xlsx(chunks: Iterator[bytes]) -> None:
    height = width = 0
    for chunk in chunks:
        if cells := NONEMPTY_CELL.findall(chunk):
            letters, rows = map(set, zip(*cells, strict=True))
            height = max(height, *map(int, rows))
            width = max(width, *map(_parse_column_letters, letters))
            _check_sheet_shape(height, width)


def _parse_column_letters(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**exponent for exponent, letter in enumerate(reversed(letters)))


def _check_ods(chunks: Iterator[bytes]) -> list[list[MergedRange]]:
    merges: list[list[MergedRange]] = []
    row = column = width = 0
    for chunk in chunks:
        for tag, attributes in ODS_TAG.findall(chunk):
            repeat = int(match[1]) if (match := ODS_REPEAT.search(attributes)) else 1
            if tag == b"table":
                row = width = 0
                merges.append([])
            elif tag == b"table-row":
                row, column = row + repeat, 0
            else:
                if merges and (span := ODS_SPAN.search(attributes)):
                    merges[-1].append((row - 1, row + int(span[1]) - 2, column))
                column += repeat
                if b"value" in attributes:
                    width = max(width, column)
                    _check_sheet_shape(row, width)
    return merges
