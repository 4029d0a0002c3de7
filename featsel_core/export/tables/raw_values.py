"""Export a table's raw values, as they were before cleaning."""

import json
from collections.abc import Callable
from datetime import time, timedelta

import pandas as pd
import pyarrow as pa

from featsel_core.export.tables.type_conversion import convert_cells, convert_column, find_affixes
from featsel_core.export.tables.writers import FORMATS, write_csv, write_parquet, write_xlsx
from featsel_core.parameters import validate_choice
from featsel_core.table import Table
from featsel_core.table.formats.arrow import METADATA_KEY
from featsel_core.table.formats.native_values import format_native_value
from featsel_core.table.layout.column_names import make_unique_names, normalize_name

DAY_AND_MONTH = r"^(\D*)(\d\d?)([-/.])(\d\d?)([-/.]\d\d)"
SWAPPED_SEPARATORS = str.maketrans(".,", ",.")


def write_raw_values(table: Table, names: list[str], format: str, added: pd.DataFrame | None = None) -> bytes:
    """Write the columns in `names`, then those in `added`, with a suffix on duplicate names."""
    validate_choice("format", format, FORMATS)
    # Replace an empty or duplicate header with the column's display name.
    headers = [
        raw_header if normalize_name(raw_header) == name else name
        for raw_header, name in zip(table.headers(names), names, strict=True)
    ]
    added = pd.DataFrame(index=table.frame.index) if added is None else added
    added = added.set_axis(make_unique_names([*names, *added], [])[len(names) :], axis="columns")
    frame, headers = table.original(names).join(added), [*headers, *added]
    text_columns = [name for name in names if frame[name].dtype == "str" and name not in table.declared]

    def convert_text_columns(convert: Callable[[pd.Series, pd.Series], pd.Series]) -> pd.DataFrame:
        changed = {name: convert(frame[name], table.frame[name]) for name in text_columns}
        return pd.DataFrame(dict(frame.items()) | changed)

    if format == "xlsx":
        affixes = {
            name: pair for name in text_columns if (pair := find_affixes(frame[name], table.frame[name]))
        }
        return write_xlsx(headers, convert_text_columns(convert_cells), affixes)
    if format == "csv":
        # A source with semicolons or decimal commas implies a spreadsheet locale that expects semicolons.
        separator = ";" if table.options.separator == ";" or table.options.decimal == "," else ","
        _convert_joined_locale(table, frame)
        numeric_columns = added.select_dtypes("number").columns
        for name in numeric_columns:
            text = pa.array(added[name]).cast(pa.string()).to_pandas()
            frame[name] = text.str.replace(".", table.options.decimal or ".")
        is_number = table.get_numeric_mask(names).assign(**{name: name in numeric_columns for name in added})
        return write_csv(headers, _format_time_values(frame), is_number, separator)
    frame = _format_time_values(convert_text_columns(convert_column))
    # The reader infers no types for Parquet strings, so the metadata lists the columns that need it.
    inferred = [header for header, name in zip(headers, names, strict=False) if name not in table.declared]
    options = {"decimal": table.options.decimal, "day_first": table.options.day_first}
    return write_parquet(
        headers, frame, {METADATA_KEY: json.dumps({"columns": inferred, "options": options})}
    )


def _convert_joined_locale(table: Table, frame: pd.DataFrame) -> None:
    """Rewrite the second file's columns in `frame` with the first file's decimal separator and date order."""
    if table._join_mapping is None:
        return
    second, _, joined_names = table._join_mapping
    for name in frame.columns.intersection(list(joined_names)):
        conversion, parsed, raw = table.conversions[name], table.frame[name], frame[name]
        if conversion.kind == "number" and not conversion.is_duration:
            if (conversion.decimal or ".") == table.options.decimal:
                continue
            converted = raw.astype("str").str.translate(SWAPPED_SEPARATORS)
        elif conversion.kind == "date":
            day_first = second.options.day_first if conversion.day_first is None else conversion.day_first
            if day_first in (None, table.options.day_first):
                continue
            text = raw.astype("str")
            if table.options.day_first is None:
                converted = text.mask(text.str.match(DAY_AND_MONTH), parsed.astype("str"))
            else:
                converted = text.str.replace(DAY_AND_MONTH, r"\1\4\3\2\5", regex=True)
        else:
            continue
        frame[name] = converted.where(parsed.notna(), raw.astype("str"))


def _format_time_values(frame: pd.DataFrame) -> pd.DataFrame:
    """Format times and durations as in a spreadsheet: 25:00:00, not "1 day, 1:00:00"."""
    for name in [name for name, dtype in frame.dtypes.items() if pd.api.types.is_object_dtype(dtype)]:
        if any(isinstance(cell, time | timedelta) for cell in frame[name]):
            frame[name] = frame[name].map(format_native_value, na_action="ignore")
    return frame
