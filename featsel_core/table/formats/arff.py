"""Read Weka's ARFF format, dense or sparse, using its declared types."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from featsel_core.errors import InputError
from featsel_core.table import limits
from featsel_core.table.grid import Column, Grid, build_declared_grid
from featsel_core.table.messages import quote_text

Cell = str | None
QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
UNCOMMENTED = re.compile(rf"(?:(?<![^\s,{{])(?:{QUOTED})|[^%])*+")
ATTRIBUTE = re.compile(rf"@attribute\s+({QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
VALUE = re.compile(rf"(?:^|[,\t])[ ]*+({QUOTED}|[^,\t]*+)")
SPARSE_ENTRY = re.compile(rf"(\d++)\s+({QUOTED}|[^,}}]*+)")
WEIGHT = re.compile(r",\s*\{\s*([\d.eE+-]+)\s*\}$")
ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
NUMERIC_TYPES = ("numeric", "real", "integer")
# Date patterns use the syntax of Java's SimpleDateFormat.
ISO_PATTERN = "yyyy-MM-dd'T'HH:mm:ss"
DATE_FIELDS = {"yy": "%y", "MMM": "%b", "MMMM": "%B", "EEEE": "%A"} | dict(
    zip(
        "yMdDHhmsSaEZXz",
        ["%Y", "%m", "%d", "%j", "%H", "%I", "%M", "%S", "%f", "%p", "%a", "%z", "%z", "%Z"],
        strict=True,
    )
)


def read_arff(text: str, encoding: str, drop_rows: tuple[int, ...] | None = None) -> Grid:
    """Parse `text`. In the data rows numbered in `drop_rows`, invalid values are read as missing."""
    dropped = frozenset(drop_rows or ())
    lines = (_strip_comment(match[0]) for match in re.finditer(r"(?m)^[ \t]*+[^%\s].*", text))
    names, types = [], []
    for line in lines:
        if line.lower().startswith("@data"):
            break
        if attribute := ATTRIBUTE.match(line):
            names.append(_unquote_value(attribute[1]) or "")
            types.append(attribute[2])
            limits.check_shape(0, len(names))
            if not attribute[2].lower().startswith(("{", "string", "date", *NUMERIC_TYPES)):
                raise InputError(
                    f"The attribute {quote_text(names[-1])} has the type {quote_text(types[-1])}. "
                    "Only numeric, nominal, string and date attributes are supported. Remove it, or save "
                    "the table as CSV."
                )
    limits.check_shape(text.count("\n") - len(names), len(names), margin=limits.MAX_ROWS // 100)
    defaults = list(map(_get_sparse_default, types))
    rows = [
        _parse_row(line, number, defaults, number in dropped) for number, line in enumerate(lines, start=1)
    ]
    *cells, weights = zip(*rows, strict=True) if rows else [()] * (len(names) + 1)
    if any(weights):
        names, types = ["instance weight", *names], ["numeric", *types]
        cells.insert(0, tuple(weight or "1" for weight in weights))
    columns = [_convert_column(*parts, dropped) for parts in zip(names, types, cells, strict=True)]
    grid = build_declared_grid(columns, names, f"ARFF in {encoding}", [])
    return replace(grid, options=replace(grid.options, encoding=encoding))


def _strip_comment(line: str) -> str:
    match = UNCOMMENTED.match(line) if "%" in line else None
    return (match[0] if match else line).strip()


def _parse_levels(declaration: str) -> list[Cell]:
    return _split_values(declaration.strip("{} \t"))


def _get_sparse_default(declaration: str) -> Cell:
    """Return the value that a sparse row omits: zero, or a nominal attribute's first level."""
    if declaration.startswith("{"):
        return _parse_levels(declaration)[0]
    return "0" if declaration.lower().startswith(NUMERIC_TYPES) else None


def _parse_row(line: str, row_number: int, defaults: list[Cell], is_dropped: bool) -> list[Cell]:
    """Return the row's values, followed by its instance weight."""
    if weight := WEIGHT.search(line):
        line = line[: weight.start()]
    if line.startswith("{"):
        entries = {int(position): _unquote_value(value) for position, value in SPARSE_ENTRY.findall(line)}
        row = [entries.pop(position, default) for position, default in enumerate(defaults)]
        row += entries.values()
    else:
        row = _split_values(line.rstrip(","))
    if is_dropped:
        row = (row + [None] * len(defaults))[: len(defaults)]
    if len(row) != len(defaults):
        raise InputError(
            f"Data row {row_number:,} has {len(row):,} values, but the file declares "
            f"{len(defaults):,} attributes. Fix that row, or drop it."
        )
    return [*row, weight[1] if weight else None]


def _convert_column(name: str, declaration: str, cells: tuple[Cell, ...], dropped: frozenset[int]) -> Column:
    text = pd.Series(cells, dtype="str")
    if declaration.startswith("{"):
        values = text.where(text.isin(_parse_levels(declaration)))
    elif declaration.lower().startswith("date"):
        values = _parse_dates(name, text, _unquote_value(declaration[len("date") :]) or ISO_PATTERN)
    elif declaration.lower().startswith(NUMERIC_TYPES):
        # to_numeric finds the invalid cells, but may round the last digit of a valid one.
        is_number = pd.to_numeric(text, errors="coerce").notna() | (text == "NaN")
        values = text.where(is_number).astype(float)
        text = text.mask(text == "NaN")
    else:
        values = text
    if invalid_rows := [
        row for row in np.flatnonzero(values.isna() & text.notna()) if row + 1 not in dropped
    ]:
        row = invalid_rows[0]
        raise InputError(
            f"Data row {row + 1:,} has {quote_text(text[row])} for {quote_text(name)}, which is declared as "
            f"{quote_text(declaration)}. Fix the value or the declaration, or write ? for a missing value."
        )
    return pa.chunked_array(
        [pa.array(values.to_numpy(), pa.string() if values.dtype == "str" else None, from_pandas=True)]
    )


def _parse_dates(name: str, text: pd.Series, pattern: str) -> pd.Series:
    def translate_field(match: re.Match[str]) -> str:
        return DATE_FIELDS.get(match[0]) or DATE_FIELDS[match[2]] if match[2] else match[1] or "'"

    try:
        date_format = re.sub(r"'([^']*)'|([A-Za-z])\2*", translate_field, pattern.replace("%", "%%"))
        return pd.to_datetime(text, format=date_format, errors="coerce", utc=True).dt.tz_localize(None)
    except (KeyError, ValueError, re.error) as error:
        raise InputError(
            f"The date pattern {quote_text(pattern)} of {quote_text(name)} is not supported. Use yyyy-MM-dd."
        ) from error


def _split_values(line: str) -> list[Cell]:
    return [_unquote_value(value) for value in VALUE.findall(re.sub(r",\s*\t|\t\s*,", ",", line))]


def _unquote_value(value: str) -> Cell:
    """Remove quotes and escapes. Only an unquoted ? or an empty value is missing."""
    value = value.strip()
    if value.startswith(("'", '"')):
        return re.sub(r"\\(.)", lambda escape: ESCAPES.get(escape[1], escape[1]), value[1:-1])
    return None if value in ("?", "") else value
