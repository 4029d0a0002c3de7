"""Preview a file's first, last and excluded raw rows, with the role that each was given."""

from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from featsel_core.table.grid import Grid
from featsel_core.table.layout.detection import Layout
from featsel_core.table.options import ReadOptions

PREVIEW_COLUMNS = 8
PREVIEW_DATA_ROWS = 3
MAX_EXCLUDED_ROWS = 1000


class RowRole(StrEnum):
    HEADER = "header"
    DATA = "data"
    EXCLUDED = "excluded"


@dataclass(frozen=True)
class RawRow:
    """One row of the file as text. `number` is one-based, as in a spreadsheet."""

    number: int
    cells: tuple[str, ...]
    role: RowRole


def build_raw_rows(grid: Grid, layout: Layout) -> tuple[RawRow, ...]:
    """Return the header, the excluded rows and both ends of the data. Empty if the format declares names."""
    if grid.names is not None:
        return ()
    data_rows, is_shown = layout.rows, np.zeros(grid.n_rows, np.bool_)
    is_shown[grid.find_nonempty_rows()] = True
    is_shown[data_rows] = False
    is_shown[np.flatnonzero(is_shown)[MAX_EXCLUDED_ROWS // 2 : -MAX_EXCLUDED_ROWS // 2]] = False
    is_shown[[*layout.header, *data_rows[:PREVIEW_DATA_ROWS], *data_rows[-PREVIEW_DATA_ROWS:]]] = True
    preview_rows = np.flatnonzero(is_shown)

    def get_role(row: int) -> RowRole:
        if row in layout.header:
            return RowRole.HEADER
        is_data = data_rows[min(int(data_rows.searchsorted(row)), len(data_rows) - 1)] == row
        return RowRole.DATA if is_data else RowRole.EXCLUDED

    rows = zip(preview_rows.tolist(), grid.get_rows(preview_rows, PREVIEW_COLUMNS), strict=True)
    return tuple(RawRow(row + 1, tuple(cells), get_role(row)) for row, cells in rows)


def set_row_role(
    requested: ReadOptions, resolved: ReadOptions, row_number: int, role: RowRole
) -> ReadOptions:
    """Return the options that give row `row_number` the `role`. Adjacent header rows are joined."""
    first = resolved.header_row or 0
    header = set(range(first, first + (resolved.header_rows or 1))) if first else set()
    if role == RowRole.HEADER:
        header = header | {row_number} if header & {row_number - 1, row_number + 1} else {row_number}
    elif row_number in header:
        header = {row for row in header if row < row_number} or {row for row in header if row > row_number}

    def update_rows(rows: tuple[int, ...] | None, list_role: RowRole) -> tuple[int, ...]:
        return tuple(set(rows or ()) - {row_number} | ({row_number} if role == list_role else set()))

    return replace(
        requested,
        header_row=min(header, default=0),
        header_rows=len(header) or None,
        keep_rows=update_rows(requested.keep_rows, RowRole.DATA),
        drop_rows=update_rows(requested.drop_rows, RowRole.EXCLUDED),
    )
