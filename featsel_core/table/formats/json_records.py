"""Read JSON: a list of records, or one record on each line."""

import json
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from featsel_core.errors import InputError
from featsel_core.table import limits
from featsel_core.table.formats.native_values import format_native_value
from featsel_core.table.grid import Grid, to_columns
from featsel_core.table.messages import quote_text
from featsel_core.table.options import ReadOptions

JSON_START = re.compile(rb'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:|\s*\[\s*(\]|\[\s*["\d-])')
NOT_RECORDS_MESSAGE = (
    'The JSON file is not a list of records, such as [{"age": 26}, {"age": 31}]. Save it as one, or as CSV.'
)


def read_json_records(utf8: bytes, encoding: str) -> Grid:
    """Read JSON records as text for type inference: JSON has no dates and often quotes numbers."""
    limits.check_bytes(len(utf8), "The JSON file", limits.MAX_JSON_BYTES)
    try:
        records = [dict(_flatten_record(record)) for record in _parse_records(utf8.decode())]
        keys = dict.fromkeys(key for record in records for key in record)
        limits.check_shape(len(records), len(keys), max_cells=limits.MAX_SHEET_CELLS)
        list_keys = {key for record in records for key, value in record.items() if isinstance(value, list)}
        names = [key for key in keys if key not in list_keys]
        native = np.array([[record.get(name) for name in names] for record in records], dtype=object)
        columns = to_columns([list(map(format_native_value, row)) for row in native])
    except json.JSONDecodeError as error:
        raise InputError(
            f"The JSON file has a syntax error in line {error.lineno:,}: {error.msg}. Fix that line."
        ) from error
    except (RecursionError, UnicodeError) as error:
        raise InputError(NOT_RECORDS_MESSAGE) from error
    if not names:
        raise InputError(NOT_RECORDS_MESSAGE)
    notes = [f"Excluded the column {quote_text(key)}, which holds lists." for key in keys if key in list_keys]
    return Grid(columns, ReadOptions(encoding=encoding), "JSON records", names, native=native, notes=notes)


def _parse_records(text: str) -> list[dict[str, Any]]:
    decoder, values, end = json.JSONDecoder(), [], 0
    non_space = re.compile(r"\S")
    while start := non_space.search(text, end):
        value, end = decoder.raw_decode(text, start.start())
        values.append(value)
    if len(values) == 1 and isinstance(values[0], dict):
        field_types = set(map(type, values[0].values()))
        if list not in field_types and field_types - {dict}:
            return values
        # Web APIs wrap their records in an envelope: {"count": 2, "data": [...]}.
        nested_lists = [value for value in values[0].values() if value and isinstance(value, list)]
        values = [value for value in nested_lists if isinstance(value[0], dict)]
        if len(values) != 1:
            raise InputError(NOT_RECORDS_MESSAGE)
    records = values[0] if len(values) == 1 else values
    if not all(isinstance(record, dict) for record in records):
        raise InputError(NOT_RECORDS_MESSAGE)
    return records


def _flatten_record(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flatten_record(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
