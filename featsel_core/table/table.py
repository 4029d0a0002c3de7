"""A typed table, with access to the raw cells that it was read from."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from featsel_core.arrays import Ints
from featsel_core.errors import InputError
from featsel_core.table.grid import Column, Grid, take_rows
from featsel_core.table.inference.conversion import Conversion
from featsel_core.table.layout.detection import Layout
from featsel_core.table.layout.preview import RawRow
from featsel_core.table.loading import load_grid
from featsel_core.table.messages import format_numbered
from featsel_core.table.options import ReadOptions
from featsel_core.table.plan.records import Finding

EMPTY_ROWS_NOTE = re.compile(r"Skipped [\d,]+ empty rows?\.")


@dataclass(frozen=True)
class SecondFile:
    """The record needed to repeat a join. `key` is the column's name in the first file and this one."""

    name: str
    digest: str
    options: ReadOptions
    key: tuple[str, str]


class JoinMapping(NamedTuple):
    """The second table, its row for each left row (-1 if unmatched), and its name for each column."""

    table: "Table"
    rows: Ints
    names: dict[str, str]


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """`frame` holds typed columns under unique names. Treat it as read-only.

    `questions` are the reader's ambiguities, which `propose_plan` adds to its findings. `declared` names the
    columns whose type was declared, not inferred. `options` and `digest` are the first file's.
    `conversions` records how each column's cells were converted.
    """

    name: str
    frame: pd.DataFrame
    options: ReadOptions
    sheets: tuple[str, ...]
    notes: tuple[str, ...]
    digest: str
    questions: tuple[Finding, ...]
    declared: frozenset[str]
    raw_rows: tuple[RawRow, ...]
    _data: bytes
    _layout: Layout
    second: SecondFile | None = None
    _join_mapping: JoinMapping | None = None
    conversions: dict[str, Conversion] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"<Table {self.name!r}: {len(self.frame):,} rows, {self.frame.shape[1]:,} columns>"

    @cached_property
    def nbytes(self) -> int:
        """The memory usage in bytes: the typed columns and the file's content."""
        files = len(self._data) + (self._join_mapping.table.nbytes if self._join_mapping else 0)
        return int(self.frame.memory_usage(deep=True).sum()) + files + self._layout.rows.nbytes

    def get_row_number(self, index: int) -> int:
        """Return the one-based row number in the file of row `index` of `frame`."""
        return int(self._layout.rows[index]) + 1

    def headers(self, columns: Iterable[str]) -> list[str]:
        """Return the raw header text of `columns`, which may be blank or duplicated."""
        joined = (
            self._join_mapping.table.headers(self._join_mapping.names.values()) if self._join_mapping else []
        )
        headers = self._layout.headers + joined
        return [headers[index] for index in self._get_column_indexes(columns)]

    def original(self, columns: Iterable[str]) -> pd.DataFrame:
        """Parse the file again and return the raw cells of `columns`, labeled as in `frame`.

        A text file gives text. Any other gives its cells as they were stored.
        """
        names = list(columns)
        indexes, positions = self._get_column_indexes(names), self._layout.positions
        grid = load_grid(self._data, self.options)
        left_indexes = {
            name: index for name, index in zip(names, indexes, strict=True) if index < len(positions)
        }
        cells = {name: self._read_raw_column(grid, positions[index]) for name, index in left_indexes.items()}
        if self._join_mapping and (joined := [name for name in names if name not in left_indexes]):
            table, rows, right_names = self._join_mapping
            right = table.original(right_names[name] for name in joined)
            # The object dtype keeps integers from becoming floats beside the NaN of unmatched rows.
            right = right.astype(dict.fromkeys(right.select_dtypes(["integer", "bool"]), object))
            right = right.reindex(rows).reset_index(drop=True)
            cells |= {name: right[right_names[name]] for name in joined}
        return pd.DataFrame({name: cells[name] for name in names}, index=self.frame.index)

    @cached_property
    def _grid(self) -> Grid:
        return load_grid(self._data, self.options)

    def read_cells(self, name: str) -> Column:
        """Return the cells of column `name` as type inference saw them. The file is parsed again once."""
        index, positions = self._get_column_indexes([name])[0], self._layout.positions
        if self._join_mapping and index >= len(positions):
            table, rows, right_names = self._join_mapping
            return table.read_cells(right_names[name]).take(pa.array(rows, mask=rows < 0))
        return take_rows(self._grid.columns[positions[index]], self._layout.rows)

    def restore_empty_rows(self) -> "Table":
        """Return a table that also has the records whose cells are all empty, in file order."""
        layout = self._layout
        if not layout.empty_rows.size:
            return self
        rows = np.union1d(layout.rows, layout.empty_rows)
        indexes = pd.Index(layout.rows).get_indexer(rows)
        frame = self.frame.astype(dict.fromkeys(self.frame.select_dtypes("bool"), "boolean"))
        mapping = self._join_mapping
        kept_note = (
            f"Kept the empty {format_numbered('row', layout.empty_rows + 1)}, with every value missing."
        )
        return replace(
            self,
            frame=frame.reindex(indexes).reset_index(drop=True),
            notes=(*(note for note in self.notes if not EMPTY_ROWS_NOTE.fullmatch(note)), kept_note),
            _layout=replace(layout, rows=rows, empty_rows=rows[:0]),
            _join_mapping=mapping and mapping._replace(rows=np.append(mapping.rows, -1)[indexes]),
        )

    def get_numeric_mask(self, columns: Iterable[str]) -> pd.DataFrame:
        """Return a mask of the cells parsed as numbers, so that an export escapes =A1 but not -5."""
        selected = self.frame.iloc[:, self._get_column_indexes(columns)]
        numeric = np.array([dtype.kind in "iuf" for dtype in selected.dtypes], dtype=bool)
        return pd.DataFrame(selected.notna().to_numpy() & numeric, columns=selected.columns)

    def _read_raw_column(self, grid: Grid, position: int) -> Any:
        rows = self._layout.rows
        if grid.native is not None:
            return pd.Series(grid.native[rows, position], dtype=object)
        column = take_rows(grid.columns[position], rows)
        return column.to_pandas(integer_object_nulls=pa.types.is_integer(column.type))

    def _get_column_indexes(self, columns: Iterable[str]) -> list[int]:
        names = list(columns)
        indexes = self.frame.columns.get_indexer(names)
        if (indexes < 0).any():
            raise InputError(f"There is no column '{names[indexes.argmin()]}' in {self.name}.")
        return indexes.tolist()
