"""Parse a file's bytes into a grid of cells, in any supported format."""

from featsel_core.table.formats.archives import decompress_file
from featsel_core.table.formats.arrow import read_feather, read_parquet
from featsel_core.table.formats.libsvm import LIBSVM_START, read_libsvm
from featsel_core.table.formats.statistical import detect_statistical_format, read_statistical
from featsel_core.table.formats.text import read_text
from featsel_core.table.formats.workbook import read_workbook
from featsel_core.table.grid import Grid
from featsel_core.table.options import ReadOptions

WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_grid(data: bytes, options: ReadOptions) -> Grid:
    """Detect the format from the content, since file extensions are often wrong, and parse `data`."""
    notes: list[str] = []
    grid = _parse_content(decompress_file(data, notes), options)
    grid.notes.extend(notes)
    return grid


def _parse_content(data: bytes, options: ReadOptions) -> Grid:
    if data.startswith(WORKBOOK_SIGNATURES):
        return read_workbook(data, options)
    if data.startswith(b"PAR1") and b"\0" in data[:4096]:
        return read_parquet(data)
    if data.startswith(b"ARROW1\0") or (data.startswith(b"FEA1") and b"\0" in data[:4096]):
        return read_feather(data)
    if format := detect_statistical_format(data):
        return read_statistical(data, format, options)
    if options.separator is None and LIBSVM_START.match(data):
        return read_libsvm(data)
    return read_text(data, options)
