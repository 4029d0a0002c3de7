"""Read Stata, SPSS and SAS files, with their value labels."""

import io
import re
from collections import Counter
from dataclasses import replace
from datetime import datetime, time, timedelta
from typing import Any

import pandas as pd
import pyarrow as pa

from featsel_core.errors import InputError
from featsel_core.table import limits
from featsel_core.table.grid import Column, Grid, build_declared_grid
from featsel_core.table.messages import quote_list, quote_text
from featsel_core.table.options import ReadOptions
from featsel_core.text import format_list

# File signatures, keyed by the suffix of the pyreadstat function that reads them.
SIGNATURES = {
    "dta": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01[\x00\x01]",
    "sav": rb"\$FL[23]@\(#\)",
    "sas7bdat": rb"\x00{12}\xc2\xea\x81\x60",
    "xport": rb"HEADER RECORD\*{7}LIB",
    "por": rb"(?s).{0,200}ASCII SPSS PORT FILE",
}
PROGRAMS = {"dta": "Stata", "sav": "SPSS", "por": "SPSS", "sas7bdat": "SAS", "xport": "SAS"}
# The unit of each of Stata's date formats, by prefix. pyreadstat converts only four exact formats.
STATA_EPOCH = datetime(1960, 1, 1)
STATA_UNITS = {r"%-?t?d": timedelta(days=1), r"%-?t[cC]": timedelta(milliseconds=1)}
XPORT_MEMBER = re.compile(rb"HEADER RECORD\*{7}MEMB(ER|V8)  HEADER RECORD.{119}SAS {5}(.{32})", re.DOTALL)


def detect_statistical_format(data: bytes) -> str | None:
    return next((format for format, signature in SIGNATURES.items() if re.match(signature, data)), None)


def read_statistical(data: bytes, format: str, options: ReadOptions) -> Grid:
    import pyreadstat

    read, program = getattr(pyreadstat, f"read_{format}"), PROGRAMS[format]
    read_kwargs = {"output_format": "dict"} | (
        {"encoding": options.encoding} if options.encoding and format != "por" else {}
    )
    notes: list[str] = []
    members = _split_xport_members(data) if format == "xport" else {}
    sheet = None
    if len(members) > 1:
        sheet = options.sheet or next(iter(members))
        if sheet not in members:
            raise InputError(f"sheet must be one of {quote_list(list(members))}, got {sheet!r}.", "sheet")
        data = members[sheet]
        notes.append(f"The file holds {len(members)} data sets, as sheets. {quote_text(sheet)} was read.")
    try:
        metadata = read(io.BytesIO(data), metadataonly=True, **read_kwargs)[1]
        limits.check_shape(
            metadata.number_rows or 0, metadata.number_columns, max_cells=limits.MAX_SHEET_CELLS
        )
        # Not every file declares its row count, so one row past the limit is read to detect an excess.
        row_limit = min(limits.MAX_ROWS, limits.MAX_SHEET_CELLS // max(1, metadata.number_columns)) + 1
        stored, metadata = read(
            io.BytesIO(data), row_limit=0 if metadata.number_rows else row_limit, **read_kwargs
        )
        time_names = [name for name, cells in stored.items() if time in map(type, cells)]
        if time_names and format != "dta":
            # pyreadstat drops the days and the sign of a time, so its raw seconds are read instead.
            raw = read(io.BytesIO(data), usecols=time_names, disable_datetime_conversion=True, **read_kwargs)
            for name, seconds in raw[0].items():
                stored[name] = [None if pd.isna(cell) else timedelta(seconds=cell) for cell in seconds]
        if format == "dta":
            for name, display_format in metadata.original_variable_types.items():
                stored[name] = _convert_stata_dates(stored[name], display_format or "")
        labels = metadata.variable_value_labels
        converted = {
            name: _convert_column(name, list(cells), labels.get(name, {}), notes)
            for name, cells in stored.items()
        }
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError, OverflowError) as error:
        raise InputError(
            f"The {program} file cannot be read ({error}). Export it again, or specify its encoding."
        ) from error
    columns = [column for column, _ in converted.values()]
    value_labels = {name: codebook for name, (_, codebook) in converted.items() if codebook}
    grid = build_declared_grid(columns, list(stored), f"{program} data", notes)
    limits.check_shape(grid.n_rows, len(columns), max_cells=limits.MAX_SHEET_CELLS)
    resolved = replace(grid.options, encoding=options.encoding, sheet=sheet)
    return replace(grid, options=resolved, sheets=tuple(members) if sheet else (), value_labels=value_labels)


def _split_xport_members(data: bytes) -> dict[str, bytes]:
    """Return each data set as a file of its own. pyreadstat reads later data sets as rows of the first."""
    headers = [match for match in XPORT_MEMBER.finditer(data) if match.start() % 80 == 0]
    starts = [*(header.start() for header in headers), len(data)]
    names = [header[2][: 8 if header[1] == b"ER" else 32].decode("latin-1").strip() for header in headers]
    return {
        (name if names.count(name) == 1 else f"{name} ({index + 1})"): data[: starts[0]]
        + data[starts[index] : starts[index + 1]]
        for index, name in enumerate(names)
    }


def _convert_stata_dates(cells: list[Any], display_format: str) -> list[Any]:
    unit = next((unit for prefix, unit in STATA_UNITS.items() if re.match(prefix, display_format)), None)
    if unit is None or not any(isinstance(cell, int | float) and cell == cell for cell in cells):
        return cells
    return [None if pd.isna(cell) else STATA_EPOCH + cell * unit for cell in cells]


def _convert_column(
    name: str, cells: list[Any], labels: dict[Any, str], notes: list[str]
) -> tuple[Column, dict[str, str]]:
    """Return the column, with value labels applied, and the text of each code."""
    # These formats store missing text as "".
    cells = [None if cell == "" or cell != cell else _as_duration(cell) for cell in cells]
    values = set(cells) - {None}
    used_labels = {value: label for value, label in labels.items() if value in values}
    if used_labels and 2 * len(used_labels) > len(values):
        label_counts = Counter(used_labels.values())
        texts = {
            value: label if label_counts[label] == 1 else f"{label} ({_format_code(value)})"
            for value, label in used_labels.items()
        }
        labels = labels | texts
        cells = [None if cell is None else texts.get(cell, _format_code(cell)) for cell in cells]
    elif used_labels:
        pairs = format_list(
            [f"{_format_code(value)} is {quote_text(label)}" for value, label in used_labels.items()]
        )
        notes.append(f"In {quote_text(name)} only some values have labels, so the values were kept: {pairs}.")
    codebook = {_format_code(value): label for value, label in labels.items()}
    return pa.chunked_array([pa.array(cells, None if values else pa.float64())]), codebook


def _as_duration(cell: Any) -> Any:
    return datetime.combine(datetime.min, cell) - datetime.min if isinstance(cell, time) else cell


def _format_code(value: Any) -> str:
    return str(value).removesuffix(".0")
