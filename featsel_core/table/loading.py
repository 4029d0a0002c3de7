"""Load a file's bytes, and parse them into a grid, transposed on request."""

import os
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from featsel_core.errors import InputError
from featsel_core.table import limits
from featsel_core.table.formats import read_grid
from featsel_core.table.grid import Grid
from featsel_core.table.layout.detection import skip_title_rows
from featsel_core.table.options import ReadOptions

FileInput = str | os.PathLike[str] | bytes | BinaryIO
CHUNK_BYTES = 1 << 26


def load_bytes(source: FileInput) -> tuple[bytes, str]:
    """Return the content of `source` and its file name."""
    if isinstance(source, bytes | bytearray | memoryview):
        limits.check_bytes(len(source))
        return bytes(source), "table"
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        try:
            limits.check_bytes(path.stat().st_size)
            with path.open("rb") as file:
                return file.read() if path.is_file() else _read_stream(file), path.name
        except OSError as error:
            raise InputError(f"Cannot open '{source}': {error.strerror}. Check the path.") from error
    if not hasattr(source, "read") or not isinstance(source.read(0), bytes):
        raise InputError(
            "The table must be a path, bytes, or a file opened in binary mode ('rb'), "
            f"got {type(source).__name__}."
        )
    if source.seekable():
        limits.check_bytes(source.seek(0, os.SEEK_END))
        source.seek(0)
    return _read_stream(source), Path(str(getattr(source, "name", "table"))).name


def _read_stream(file: BinaryIO) -> bytes:
    blocks = []
    while block := file.read(CHUNK_BYTES):
        blocks.append(block)
        limits.check_bytes(sum(map(len, blocks)))
    return b"".join(blocks)


def load_grid(data: bytes, options: ReadOptions) -> Grid:
    grid = read_grid(data, options)
    if not options.transpose:
        return grid
    notes = list(grid.notes)
    rows = skip_title_rows(grid, notes)
    limits.check_shape(len(grid.columns), len(rows), margin=limits.SHAPE_MARGIN)
    notes.append("Rows and columns were swapped, so the row numbers below count the file's columns.")
    return replace(grid.transpose(rows), notes=notes)
