"""Size limits for tables, and the checks that enforce them."""

from featsel_core.errors import InputError
from featsel_core.workers import Workers

MAX_BYTES = 1_000_000_000
MAX_WORKBOOK_BYTES = 500_000_000
MAX_JSON_BYTES = 200_000_000
MAX_ROWS = 2_000_000
MAX_COLUMNS = 60_000
MAX_CELLS = 120_000_000
# A sheet is held as one Python object per cell while it is read.
MAX_SHEET_CELLS = 20_000_000
# Allows for titles, the header, totals and empty margins, which are unknown at the first size check.
SHAPE_MARGIN = 100
DECOMPRESSED_FILE = "The decompressed file"


def create_workers(row_count: int) -> Workers:
    """Return threads only for long columns. Short ones are bound by the GIL, so threads slow them."""
    return Workers(-1 if row_count >= 50_000 else 1)


def check_bytes(size: int, subject: str = "The file", limit: int = MAX_BYTES) -> None:
    if size > limit:
        raise InputError(
            f"{subject} is larger than the limit of {limit // 10**6:,} MB. "
            "Save a sample of the rows, or fewer columns."
        )


def check_shape(row_count: int, column_count: int, *, margin: int = 0, max_cells: int = MAX_CELLS) -> None:
    if row_count > MAX_ROWS + margin:
        raise InputError(f"The table has more rows than the limit of {MAX_ROWS:,}. Save a sample of them.")
    if column_count > MAX_COLUMNS + margin:
        raise InputError(f"The table has more columns than the limit of {MAX_COLUMNS:,}. Save fewer columns.")
    if row_count * column_count > max_cells:
        raise InputError(
            f"The table spans {row_count:,} rows and {column_count:,} columns, above the limit of "
            f"{max_cells:,} cells for this format. Save fewer rows or columns, and clear any stray cells "
            "far from the table."
        )
