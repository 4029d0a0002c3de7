"""Read a new file with the training file's conventions, and match its columns to the schema's."""

from contextlib import suppress
from typing import Any

from featsel_core.dataset.frames import is_frame
from featsel_core.errors import InputError
from featsel_core.prediction.schema import FileSchema, TableSchema, build_file_schema
from featsel_core.table.in_memory import as_table
from featsel_core.table.inference.cells import parse_number
from featsel_core.table.inference.numeric import infer_decimal_separator
from featsel_core.table.loading import load_bytes
from featsel_core.table.messages import quote_list
from featsel_core.table.plan.records import find_column
from featsel_core.table.reader import read_table
from featsel_core.table.table import Table

MAX_SAMPLED_CELLS = 2_000
HEAD_BYTES = 65_536


def read_new_rows(source: Any, schema: TableSchema, **options: Any) -> Table:
    """Read a path, bytes, a `Table` or a data frame, with one row for each record, even an empty one.

    `options` are the fields of `ReadOptions`. The others are the training file's, unless `source` proves
    its own.
    """
    return _read_source(source, schema.file, options)


def read_with_reference(source: Any, reference: Table, **options: Any) -> Table:
    """Read `source` as `read_new_rows` does, given the training table instead of its schema."""
    return _read_source(source, build_file_schema(reference), options)


def _read_source(source: Any, file: FileSchema, options: dict[str, Any]) -> Table:
    if isinstance(source, Table) or is_frame(source):
        return as_table(source).restore_empty_rows()
    data, name = load_bytes(source)
    explicit = {"name": name} | {key: value for key, value in options.items() if value is not None}
    first_line = data[:HEAD_BYTES].decode("utf-8-sig", "replace").lstrip().partition("\n")[0].strip('"\r ')
    if first_line.casefold() in map(str.casefold, file.names):
        # The file has one column, so its commas are not separators.
        explicit = {"separator": ";"} | explicit
    inherited: dict[str, Any] = {key: file.options[key] for key in ("day_first", "first_year")}
    new, layout = _read_with_best_layout(data, file, inherited | explicit)
    # Only text formats have an ambiguous decimal separator: the others store typed numbers.
    are_delimited = file.is_delimited and new.options.separator
    changes: dict[str, Any] = {}
    if are_delimited and new.options.decimal != file.options["decimal"] and not _has_unambiguous_decimal(new):
        changes["decimal"] = file.options["decimal"]
    proven_orders = {conversion.day_first for conversion in new.conversions.values()} - {None}
    if len(proven_orders) == 1 and new.options.day_first not in proven_orders:
        changes["day_first"] = proven_orders.pop()
    if changes.keys() - explicit.keys():
        new = read_table(data, **layout | inherited | changes | explicit)
    return new.restore_empty_rows()


def _read_with_best_layout(
    data: bytes, file: FileSchema, options: dict[str, Any]
) -> tuple[Table, dict[str, Any]]:
    """Read with the training file's layout or, if that finds fewer of its columns, with a plain header."""
    layout: dict[str, Any] = {
        key: file.options[key] for key in ("transpose", "header_rows") if file.options[key]
    }
    if not file.has_header:
        layout["header_row"] = 0
    if not layout:
        return read_table(data, **options), layout

    def count_known_columns(table: Table) -> int:
        return len(set(table.headers(table.frame.columns)) & set(file.names))

    plain = None
    with suppress(InputError):
        plain = read_table(data, **options)
    try:
        inherited = read_table(data, **layout | options)
    except InputError:
        if plain is None or not count_known_columns(plain):
            raise
        return plain, {}
    if plain is not None and count_known_columns(plain) > count_known_columns(inherited):
        return plain, {}
    return inherited, layout


def _has_unambiguous_decimal(table: Table) -> bool:
    cells = table.original(table.frame.columns)
    sample = cells.iloc[:: max(1, cells.size // MAX_SAMPLED_CELLS)].stack().dropna()
    return infer_decimal_separator(map(parse_number, sample)) == table.options.decimal


def match_column_names(new: Table, schema: TableSchema) -> dict[str, str]:
    """Map the schema's source columns to their names in `new`. Each feature's is required."""
    new_names, all_names = list(new.frame.columns), schema.file.names
    if not schema.file.has_header and new.options.header_row == 0:
        names = [name for name in all_names if len(new_names) == len(all_names) or name != schema.target.name]
        if len(names) != len(new_names):
            raise InputError(
                f"Neither file has a header, so columns are matched by position, and {new.name} has "
                f"{len(new_names):,}. Give it all {len(all_names):,} in the same order, with or without "
                "the target."
            )
        return dict(zip(names, new_names, strict=True))
    optional = [column.source for column in (schema.target, schema.event, schema.weight) if column]
    matches = {name: name for name in schema.required_columns + optional if name in new.frame.columns}
    # Ignore case and spaces, but never match a name that belongs to another training column.
    unmatched = new.frame.columns.difference(all_names, sort=False).tolist()
    for name in {*schema.required_columns, *optional} - matches.keys():
        with suppress(InputError):
            matches[name] = find_column(name, unmatched)
    if absent := [name for name in schema.required_columns if name not in matches]:
        raise InputError(
            f"{new.name} has no column {quote_list(absent)}, which the model needs. Add "
            f"{'it' if len(absent) == 1 else 'them'}, or choose other columns. "
            f"Its columns are {quote_list(new_names)}."
        )
    return matches
