"""Read Excel and ODS workbooks."""

import io
import zipfile
import zlib
from typing import Any

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from featsel_core.errors import InputError
from featsel_core.table import limits
from featsel_core.table.formats.native_values import format_native_value
from featsel_core.table.formats.sheet_size import MergedRange, check_sheet_sizes
from featsel_core.table.grid import Grid, to_columns
from featsel_core.table.inference.cells import SPREADSHEET_ERRORS
from featsel_core.table.messages import quote_list, quote_text
from featsel_core.table.options import ReadOptions


class SheetError(InputError):
    """One sheet cannot be read. `sheets` lists all of the workbook's sheets."""

    def __init__(
        self, cause: str, sheet: str | None, sheets: tuple[str, ...], parameter: str | None = None
    ) -> None:
        super().__init__(
            f"{cause} That was the sheet {quote_text(sheet)}, of {quote_list(sheets)}.", parameter
        )
        self.sheets = sheets


def read_workbook(data: bytes, options: ReadOptions) -> Grid:
    try:
        ods_merges = check_sheet_sizes(data) if data.startswith(b"PK") else []
        with CalamineWorkbook.from_filelike(io.BytesIO(data)) as book:
            worksheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
            names = tuple(sheet.name for sheet in worksheets)
            visible = [sheet.name for sheet in worksheets if sheet.visible == SheetVisibleEnum.Visible]
            if not names:
                raise InputError("The workbook has no worksheets. Choose a file that contains a table.")
            if options.sheet not in (None, *names):
                raise InputError(f"sheet must be one of {quote_list(names)}, got {options.sheet!r}.", "sheet")
            name, sheet = _select_sheet(
                book, [options.sheet] if options.sheet else visible or list(names), not ods_merges
            )
            last_row, last_column = sheet.end or (0, 0)
            limits.check_shape(
                last_row, last_column, margin=limits.SHAPE_MARGIN, max_cells=limits.MAX_SHEET_CELLS
            )
            merges = ods_merges[book.sheet_names.index(name)] if ods_merges else _get_merged_ranges(sheet)
            rows = _read_rows(sheet, names)
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError) as error:
        raise InputError(
            "The file cannot be opened as a workbook: it is damaged or password-protected. "
            "Save it again as .xlsx or CSV."
        ) from error
    native = np.array([[_to_native_value(cell) for cell in row] for row in rows], dtype=object)
    for first, last, column in merges:
        if first < len(native) and column < native.shape[1]:
            native[first : last + 1, column] = native[first, column]
    columns = to_columns([list(map(format_native_value, row)) for row in native])
    description = f"the sheet '{name}' of a workbook" + (f" with {len(names)} sheets" if names[1:] else "")
    return Grid(columns, ReadOptions(sheet=name), description, native=native, sheets=names)


def _select_sheet(book: CalamineWorkbook, names: list[str], with_merges: bool) -> tuple[str, Any]:
    """Return the first sheet, unless a later one is over 3 times larger: cover sheets come first."""
    best, best_size = None, 0
    for name in names:
        sheet = book.get_sheet_by_name(name, load_merged_cells=with_merges)
        size = max(0, sheet.height - 1) * sheet.width
        if best is None or size > 3 * best_size:
            best, best_size = (name, sheet), size
    assert best is not None
    return best


def _get_merged_ranges(sheet: Any) -> list[MergedRange]:
    """Return the first column of each merged range. A horizontal merge is a title, and is not filled."""
    return [(first, last, column) for (first, column), (last, _) in sheet.merged_cell_ranges]


def _read_rows(sheet: Any, sheets: tuple[str, ...]) -> list[list[Any]]:
    rows: list[list[Any]] = []
    try:
        margin = [""] * (sheet.start[1] if sheet.start else 0)
        for row in sheet.iter_rows(preserve_errors=True) if sheet.start else ():
            rows.append(margin[: sheet.end[1] + 1 - len(row)] + row)
    except BaseException as error:
        # Calamine's Rust panic is not an Exception, and its class cannot be imported.
        if not isinstance(error, OverflowError | ValueError) and type(error).__name__ != "PanicException":
            raise
        cause = f"Row {len(rows) + 1:,} has an out-of-range date or time. Format that cell as a number."
        raise SheetError(cause, sheet.name, sheets) from None
    return rows


def _to_native_value(cell: Any) -> Any:
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() and abs(cell) < 2**53 else cell
    if isinstance(cell, CellError):
        return cell.value if cell.value.lower() in SPREADSHEET_ERRORS else "#N/A"
    return None if cell == "" else cell
