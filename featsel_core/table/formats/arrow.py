"""Read Parquet and Feather files, using their declared types."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

# Registers pandas' extension types, so that reading intervals and periods does not depend on import order.
import pandas.core.arrays.arrow.extension_types  # noqa: F401
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import feather

from featsel_core.errors import InputError
from featsel_core.table import limits
from featsel_core.table.grid import Column, Grid, build_declared_grid, is_text
from featsel_core.table.inference.cells import DATE
from featsel_core.table.messages import quote_text
from featsel_core.table.options import ReadOptions

# Under this key an export lists the columns that hold a text file's raw cells, and their read options.
METADATA_KEY = b"featsel"
TEXT_TYPES = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())


def read_parquet(data: bytes) -> Grid:
    """Read a Parquet file, checking the size limits against its metadata before decompressing."""
    with _translate_errors("Parquet"):
        metadata = pq.read_metadata(pa.BufferReader(data))
        limits.check_shape(metadata.num_rows, metadata.num_columns)
        _check_size(
            sum(metadata.row_group(index).total_byte_size for index in range(metadata.num_row_groups))
        )
        schema = metadata.schema.to_arrow_schema()
        # Text stays dictionary-encoded until its size is known. Nanosecond timestamps overflow in 2262.
        file = pq.ParquetFile(
            pa.BufferReader(data),
            read_dictionary=[field.name for field in schema if field.type in TEXT_TYPES],
            coerce_int96_timestamp_unit="us",
        )
        flat_names = [field.name for field in schema if not pa.types.is_nested(field.type)]
        return _build_grid(file.read(columns=list(dict.fromkeys(flat_names))), schema, "Parquet")


def read_feather(data: bytes) -> Grid:
    with _translate_errors("Feather"):
        if data.startswith(b"FEA1"):
            # Version 1 is uncompressed, so the file's size bounds the table's.
            table = feather.read_table(pa.BufferReader(data))
            table.validate(full=True)
            return _build_grid(table, table.schema, "Feather")
        file = pa.ipc.open_file(pa.BufferReader(data))
        batches, size, row_count = [], 0, 0
        for index in range(file.num_record_batches):
            batches.append(batch := file.get_batch(index))
            size, row_count = size + batch.nbytes, row_count + batch.num_rows
            _check_size(size)
            limits.check_shape(row_count, batch.num_columns)
        table = pa.Table.from_batches(batches, file.schema)
        table.validate(full=True)
        return _build_grid(table, file.schema, "Feather")


@contextmanager
def _translate_errors(format: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError, TypeError, json.JSONDecodeError) as error:
        raise InputError(
            f"The {format} file is damaged, or has a column of an unsupported type. Export it again."
        ) from error


def _check_size(size: int) -> None:
    limits.check_bytes(size, limits.DECOMPRESSED_FILE)


def _build_grid(table: pa.Table, schema: pa.Schema, format: str) -> Grid:
    stored_columns = list(map(_cast_view_dictionary, table.columns))
    _check_size(sum(map(_count_text_bytes, stored_columns)))
    index_names = [
        name for name in (schema.pandas_metadata or {}).get("index_columns", ()) if isinstance(name, str)
    ]
    names, columns, notes, seen = [], [], [], set()
    for name, stored in sorted(
        zip(table.column_names, stored_columns, strict=True), key=lambda pair: pair[0] not in index_names
    ):
        if (column := _cast_to_supported_type(stored)) is None:
            continue
        seen.add(name)
        is_unnamed = name in index_names and name.startswith("__index_level_")
        if is_unnamed and pa.types.is_integer(column.type):
            notes.append("Excluded the integer index that pandas saved with the table.")
        else:
            names.append("" if is_unnamed else name)
            columns.append(column)
    unsupported = [name for name in schema.names if name not in seen]
    notes += [
        f"Excluded the column {quote_text(name)}, which holds lists, records or bytes."
        for name in unsupported
    ]
    grid = build_declared_grid(columns, names, format, notes)
    # Times of day have no dtype here, so their type is inferred as in a text file.
    raw_text_names, options = {field.name for field in schema if pa.types.is_time(field.type)}, grid.options
    if METADATA_KEY not in (schema.metadata or {}):
        plain_text = {field.name for field in schema if field.type in (*TEXT_TYPES, pa.string_view())}
        raw_text_names |= {
            name
            for name, column in zip(names, columns, strict=True)
            if name in plain_text and _holds_text_dates(column)
        }
    with suppress(KeyError, TypeError, ValueError):
        export_metadata = json.loads((schema.metadata or {})[METADATA_KEY])
        export_options = ReadOptions(**export_metadata["options"])
        raw_text_names |= set(export_metadata["columns"])
        options = export_options
    inferred_positions = {
        position
        for position, name in enumerate(names)
        if name in raw_text_names and is_text(columns[position])
    }
    return replace(grid, declared=grid.declared - inferred_positions, options=options)


def _holds_text_dates(column: Column) -> bool:
    """Return whether each cell is text with a full date, as `pandas.read_csv` leaves a date column."""
    return is_text(column) and all(
        pc.all(pc.match_substring_regex(cells, pattern)).as_py() is not False
        for cells in (column.slice(0, 10), column)
        for pattern in (r"\d{4}", DATE.pattern)
    )


def _cast_view_dictionary(column: Column) -> Column:
    """Cast Polars' dictionary<string_view>, which Arrow cannot decode, to a dictionary of strings."""
    is_view = pa.types.is_dictionary(column.type) and pa.types.is_string_view(column.type.value_type)
    return column.cast(pa.dictionary(pa.int32(), pa.string())) if is_view else column


def _count_text_bytes(column: Column) -> int:
    if not pa.types.is_dictionary(column.type) or column.type.value_type not in TEXT_TYPES:
        return 0
    sizes = (pc.binary_length(chunk.dictionary).take(chunk.indices) for chunk in column.chunks)
    return sum(pc.sum(size).as_py() or 0 for size in sizes)


def _cast_to_supported_type(column: Column) -> Column | None:
    """Keep numeric, boolean and temporal types and cast others to text. Return None if that fails."""
    arrow_type = column.type
    if pa.types.is_integer(arrow_type) or pa.types.is_floating(arrow_type) or pa.types.is_decimal(arrow_type):
        return column
    if (
        pa.types.is_boolean(arrow_type)
        or pa.types.is_timestamp(arrow_type)
        or pa.types.is_date(arrow_type)
        or pa.types.is_duration(arrow_type)
    ):
        return column
    if isinstance(arrow_type, pa.BaseExtensionType):
        cells = column.to_pandas() if arrow_type.extension_name.startswith("pandas.") else column.to_pylist()
        text = pa.array(map(str, cells), pa.string())
        return pc.if_else(column.is_null(), pa.scalar(None, pa.string()), text)
    try:
        return column.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None
