"""Write a data frame as CSV, Excel or Parquet, with protection against formula injection."""

import codecs
import io
import math
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import xlsxwriter

from featsel_core.arrays import Bools
from featsel_core.errors import InputError
from featsel_core.table.formats.native_values import format_native_value
from featsel_core.table.limits import MAX_SHEET_CELLS, create_workers
from featsel_core.table.messages import quote_text

# The prefix and suffix of a number, such as $ or %.
Affixes = tuple[str, str]
# The media type of each format.
FORMATS = {
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "parquet": "application/vnd.apache.parquet",
}
EXCEL_ROWS, EXCEL_COLUMNS, EXCEL_CHARACTERS = 1_048_576, 16_384, 32_767
# Excel keeps 15 significant digits, and its date serials are wrong before March 1900.
EXCEL_INTEGER_LIMIT, EXCEL_FIRST_MONTH = 10**15, (1900, 3)
FORMULA_START = r"\s*[-=+@]"
# Python's \s. In Arrow, \s matches only ASCII whitespace.
UNICODE_SPACE = r"[\s\pZ\x0b\x1c-\x1f\x85]"
# A negative number, or a bare sign used as a label or a missing-value marker.
SAFE_SIGNED_TEXT = r"\s*(?:-+|\+|-[0-9]*[.,]?[0-9]+(?:[eE][-+]?[0-9]+)?)\s*"


def write_csv(
    headers: Sequence[str], frame: pd.DataFrame, is_number: pd.DataFrame | None = None, separator: str = ","
) -> bytes:
    """Write CSV. Text that could start a formula gets a leading apostrophe, unless `is_number`."""
    number_mask = np.zeros(frame.shape, bool) if is_number is None else is_number.to_numpy()
    needs_quotes = f'[{re.escape(separator)}"\r\n]'
    if len(headers) == 1:
        # An unquoted empty field would be a blank line, which readers skip.
        needs_quotes += "|^$"

    def format_column(index: int) -> pa.ChunkedArray:
        column, header = frame.iloc[:, index], headers[index]
        text = pa.chunked_array(pa.array(column.astype("str"), pa.large_string(), from_pandas=True))
        if column.dtype.kind == "O" and not number_mask[:, index].all():
            text = _escape_formulas(text, number_mask[:, index])
        name = f"'{header}" if re.match(FORMULA_START, header) else header
        text = pa.chunked_array([[name], *text.chunks], text.type).fill_null("")
        is_quoted = pc.match_substring_regex(text, needs_quotes)
        if not pc.any(is_quoted).as_py():
            return text
        return pc.if_else(is_quoted, _join_rowwise(['"', pc.replace_substring(text, '"', '""'), '"']), text)

    # Arrow's CSV writer quotes every string, and pandas is ten times slower.
    columns = create_workers(len(frame)).map(format_column, range(len(headers)))
    lines = _join_rowwise(columns, separator).combine_chunks()
    data: bytes = (
        pc.binary_join(pa.LargeListArray.from_arrays([0, len(lines)], lines), _to_string_scalar("\r\n"))[0]
        .as_buffer()
        .to_pybytes()
    )
    # Without a byte-order mark, Excel decodes UTF-8 with the local code page.
    return b"".join([b"" if data.isascii() else codecs.BOM_UTF8, data, b"\r\n"])


def _escape_formulas(text: pa.ChunkedArray, is_number: Bools) -> pa.ChunkedArray:
    is_formula = pc.and_(
        pc.match_substring_regex(text, f"^{FORMULA_START}".replace(r"\s", UNICODE_SPACE)), ~is_number
    )
    if not pc.any(is_formula).as_py():
        return text
    is_formula = pc.and_not(is_formula, pc.match_substring_regex(text, f"^{SAFE_SIGNED_TEXT}$"))
    return pc.if_else(is_formula, _join_rowwise(["'", text]), text)


def _join_rowwise(parts: Sequence[Any], separator: str = "") -> pa.ChunkedArray:
    """Concatenate `parts` element-wise. Each is a column or a scalar string."""
    return pc.binary_join_element_wise(
        *(_to_string_scalar(part) if isinstance(part, str) else part for part in [*parts, separator])
    )


def _to_string_scalar(text: str) -> pa.Scalar:
    return pa.scalar(text, pa.large_string())


def write_parquet(
    headers: Sequence[str], frame: pd.DataFrame, metadata: dict[bytes, str] | None = None
) -> bytes:
    columns = [pa.array(coerce_mixed_types(column), from_pandas=True) for _, column in frame.items()]
    file = io.BytesIO()
    pq.write_table(pa.table(columns, list(headers), metadata=metadata), file)
    return file.getvalue()


def coerce_mixed_types(column: pd.Series) -> pd.Series:
    """Coerce a mixed-type column to text, or dates with datetimes (which Arrow truncates) to datetimes."""
    if not pd.api.types.is_object_dtype(column):
        return column
    types = set(map(type, column.dropna()))
    if types == {date, datetime}:
        return pd.to_datetime(column)
    with suppress(pa.ArrowException, OverflowError):
        if len(types) <= 1 or types == {int, float}:
            pa.array(column, from_pandas=True)
            return column
    return column.astype("str")


def write_xlsx(
    headers: Sequence[str], frame: pd.DataFrame, affixes: Mapping[str, Affixes] | None = None
) -> bytes:
    _validate_excel_limits(headers, frame)
    file = io.BytesIO()
    # `in_memory` keeps user data out of temporary files.
    with xlsxwriter.Workbook(file, {"in_memory": True, "use_zip64": True}) as workbook:
        sheet = _SheetWriter(workbook, headers, [(affixes or {}).get(name) for name in frame.columns])
        for row, values in enumerate(frame.itertuples(index=False, name=None), start=1):
            for column, value in enumerate(values):
                sheet.write(row, column, value)
    return file.getvalue()


def _validate_excel_limits(headers: Sequence[str], frame: pd.DataFrame) -> None:
    hint = "Save it as CSV or Parquet instead."
    if len(frame) >= EXCEL_ROWS or len(headers) > EXCEL_COLUMNS:
        raise InputError(
            f"An Excel sheet holds {EXCEL_ROWS:,} rows and {EXCEL_COLUMNS:,} columns, and this table needs "
            f"{len(frame) + 1:,} and {len(headers):,}. {hint}"
        )
    if frame.size > MAX_SHEET_CELLS:
        raise InputError(
            f"An Excel export is limited to {MAX_SHEET_CELLS:,} cells, and this has {frame.size:,}. {hint}"
        )
    for header, (name, column) in zip(headers, frame.items(), strict=True):
        texts = [cell for cell in column.tolist() if isinstance(cell, str)]
        if (longest := max(map(len, [header, *texts]))) > EXCEL_CHARACTERS:
            raise InputError(
                f"An Excel cell holds {EXCEL_CHARACTERS:,} characters, and one in {quote_text(name)} has "
                f"{longest:,}. {hint}"
            )


class _SheetWriter:
    """Write each cell by type. A value that Excel would round or cannot store is written as text."""

    def __init__(
        self, workbook: xlsxwriter.Workbook, headers: Sequence[str], affixes: Sequence[Affixes | None]
    ) -> None:
        self._sheet = workbook.add_worksheet()
        # `quote_prefix` keeps a cell's type as text after it is edited.
        self._text_format = workbook.add_format({"quote_prefix": True})
        self._date_format, self._datetime_format, self._time_format = (
            workbook.add_format({"num_format": pattern})
            for pattern in ("yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss", "[h]:mm:ss")
        )
        self._number_formats = [
            pair and workbook.add_format({"num_format": _build_number_format(*pair)}) for pair in affixes
        ]
        bold = workbook.add_format({"bold": True, "quote_prefix": True})
        self._sheet.freeze_panes(1, 0)
        for column, header in enumerate(headers):
            self._sheet.set_column(column, column, min(40, max(19, len(header) + 2)))
            self._sheet.write_string(0, column, header, bold)

    def write(self, row: int, column: int, value: Any) -> None:
        if pd.isna(value):
            return
        if pd.api.types.is_bool(value):
            self._sheet.write_boolean(row, column, bool(value))
        elif _is_excel_number(value):
            self._sheet.write_number(row, column, _FullPrecisionFloat(value), self._number_formats[column])
        elif style := self._choose_time_format(value):
            self._sheet.write_datetime(row, column, value, style)
        else:
            text = str(value).removesuffix(" 00:00:00") if isinstance(value, datetime) else str(value)
            text = format_native_value(value) or "" if isinstance(value, timedelta) else text
            self._sheet.write_string(
                row, column, text, self._text_format if re.match(FORMULA_START, text) else None
            )

    def _choose_time_format(self, value: Any) -> Any:
        if getattr(value, "tzinfo", None) is not None or getattr(value, "microsecond", 0) % 1000:
            return None
        if isinstance(value, date) and (value.year, value.month) >= EXCEL_FIRST_MONTH:
            return (
                self._datetime_format
                if isinstance(value, datetime) and value.time() != time()
                else self._date_format
            )
        is_time = isinstance(value, time) or (isinstance(value, timedelta) and value >= timedelta())
        return self._time_format if is_time else None


class _FullPrecisionFloat(float):
    """A float that formats losslessly. XlsxWriter writes 16 digits, and some floats need 17."""

    def __format__(self, _: str) -> str:
        return float.__repr__(self).removesuffix(".0").upper()


def _build_number_format(prefix: str, suffix: str) -> str:
    return "General".join(f'"{text}"' if text else "" for text in (prefix, suffix))


def _is_excel_number(value: Any) -> bool:
    if isinstance(value, Decimal):
        return abs(value) < EXCEL_INTEGER_LIMIT and Decimal(repr(float(value))) == value
    if pd.api.types.is_integer(value):
        return abs(int(value)) < EXCEL_INTEGER_LIMIT
    return pd.api.types.is_float(value) and math.isfinite(value)


WRITERS: dict[str, Callable[[Sequence[str], pd.DataFrame], bytes]] = {
    "csv": write_csv,
    "xlsx": write_xlsx,
    "parquet": write_parquet,
}
