"""A file's cells before header detection and type inference."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from featsel_core.arrays import Ints
from featsel_core.table.options import ReadOptions
from featsel_core.table.plan.records import Finding

Column: TypeAlias = pa.ChunkedArray
Row = list[str]
MAX_PREAMBLE_ROWS = 2000
METADATA_PREFIXES = ("#", "!", "^")


@dataclass(frozen=True, eq=False)
class Grid:
    """Columns of text, null where a cell is empty. Row i of the grid is row i + 1 of the file.

    A format that declares its column `names` has no header row, and `declared` holds the positions of the
    columns whose type it declares too: only those may be other than text. `widths` is each row's field
    count where the counts can differ, and `native` holds the cells as they were stored. `value_labels` maps
    a column name to the text of each code in the file's codebook.
    """

    columns: list[Column]
    options: ReadOptions
    description: str
    names: list[str] | None = None
    declared: frozenset[int] = frozenset()
    widths: Ints | None = None
    native: np.ndarray | None = None
    sheets: tuple[str, ...] = ()
    value_labels: dict[str, dict[str, str]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    questions: list[Finding] = field(default_factory=list)

    @property
    def n_rows(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def get_rows(self, indexes: Ints, n_columns: int | None = None) -> list[Row]:
        """Return the rows at the ascending `indexes` as trimmed text."""
        selected = [
            take_rows(column, indexes).cast(pa.string()).to_pylist() for column in self.columns[:n_columns]
        ]
        return [[(cell or "").strip() for cell in row] for row in zip(*selected, strict=True)]

    def get_untrimmed_row(self, index: int) -> Row:
        """Return one row as text, with its whitespace."""
        return [column[index].as_py() or "" for column in self.columns]

    def find_nonempty_rows(self) -> Ints:
        blank = np.arange(self.n_rows if self.names is None else 0)
        for column in self.columns:
            if not blank.size:
                break
            blank = blank[is_blank(take_rows(column, blank))]
        return np.delete(np.arange(self.n_rows), blank)

    def transpose(self, rows: Ints) -> "Grid":
        cells = [take_rows(column, rows).cast(pa.string()).to_pylist() for column in self.columns]
        if self.names is not None:
            cells = [[name, *column] for name, column in zip(self.names, cells, strict=True)]
        native = None if self.native is None or self.names is not None else self.native[rows].T
        if self.widths is not None and self.widths[rows[0]] + 1 == self.widths[rows[-1]]:
            # R writes a row name before each row, and no header field for it.
            cells = [
                [name, *row[1:]] for name, row in zip([None, *(row[0] for row in cells)], cells, strict=False)
            ]
        columns = to_columns(cells)
        return replace(self, columns=columns, names=None, declared=frozenset(), widths=None, native=native)


def take_rows(column: Column, rows: Ints) -> Column:
    """Return the ascending `rows` of `column`. A contiguous range is a view, not a copy."""
    if len(rows) and rows[-1] - rows[0] + 1 == len(rows):
        return column.slice(int(rows[0]), len(rows))
    return column.take(rows)


def is_text(column: Column) -> bool:
    return bool(pa.types.is_string(column.type))


def is_blank(column: Column) -> np.ndarray:
    blank = pc.utf8_is_space(column).fill_null(True) if is_text(column) else column.is_null()
    return blank.to_numpy(zero_copy_only=False)


def to_columns(rows: Sequence[Sequence[Any]]) -> list[Column]:
    """Transpose rows of text, of any lengths, into columns."""
    cells = pa.array([cell or None for column in zip_longest(*rows) for cell in column], pa.string())
    flattened = pa.chunked_array([cells])
    return [flattened.slice(start, len(rows)) for start in range(0, len(cells), max(1, len(rows)))]


def build_declared_grid(columns: list[Column], names: list[str], description: str, notes: list[str]) -> Grid:
    """Build the grid of a format that declares the type of every column."""
    declared = frozenset(range(len(names)))
    return Grid(columns, ReadOptions(decimal="."), description, names, declared, notes=notes)


def stack_blocks(blocks: list[tuple[int, list[Column]]]) -> list[Column]:
    """Concatenate (row count, columns) blocks vertically, padding narrow ones with nulls."""
    width = max((len(columns) for _, columns in blocks), default=0)
    padded = [
        columns + [pa.chunked_array([pa.nulls(height, pa.string())])] * (width - len(columns))
        for height, columns in blocks
    ]
    chunks = (
        [chunk for segment in segments for chunk in segment.chunks] for segments in zip(*padded, strict=True)
    )
    return [pa.chunked_array(column, pa.string()) for column in chunks]
