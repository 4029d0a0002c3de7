"""Read a file into a typed table."""

import hashlib
import operator
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from msgspec import structs

from featsel_core.errors import InputError
from featsel_core.table import limits
from featsel_core.table.formats.workbook import SheetError
from featsel_core.table.grid import Grid, take_rows
from featsel_core.table.inference.cells import parse_number
from featsel_core.table.inference.columns import TypedColumn, convert_declared_column, infer_column
from featsel_core.table.inference.numeric import infer_decimal_separator
from featsel_core.table.join import JoinKey, join_tables
from featsel_core.table.layout.detection import Layout, detect_layout
from featsel_core.table.layout.header import HEAD_COLUMNS
from featsel_core.table.layout.preview import build_raw_rows
from featsel_core.table.loading import FileInput, load_bytes, load_grid
from featsel_core.table.messages import quote_list, quote_text
from featsel_core.table.options import ReadOptions
from featsel_core.table.plan.records import Finding, FindingKind, build_read_question, find_column
from featsel_core.table.table import Table
from featsel_core.workers import Workers

DECIMAL_SAMPLE_ROWS = 50
MAX_COLUMN_NOTES = 50


def read_table(
    source: FileInput,
    *,
    name: str | None = None,
    join: FileInput | Table | None = None,
    on: JoinKey = None,
    **options: Any,
) -> Table:
    """Read a file into typed columns, with notes on assumptions and questions on ambiguities.

    Parameters
    ----------
    source : path, bytes or binary file
        The format is detected from the content. `READABLE_FORMATS` lists the formats.
    name : str, optional
        The table's display name. The default is the file's name.
    join : path, bytes, binary file or Table, optional
        A second file, whose columns are added to the rows that share its key. To choose how it is
        read, pass the `Table` that `read_table` makes of it.
    on : str or (str, str), optional
        The key: a column of either file, or its name in the first and in the second. The default is
        the pair of columns that share the most values.
    **options
        The fields of `ReadOptions`, for the first file. Each is inferred unless given.

    Returns
    -------
    Table

    Raises
    ------
    InputError
        If a file cannot be read, or the two cannot be joined.

    Examples
    --------
    >>> table = read_table(b"price;sold\\n1.234,50;Yes\\n80,25;yes \\n")
    >>> table.frame.to_dict("list")
    {'price': [1234.5, 80.25], 'sold': ['Yes', 'Yes']}
    >>> read_table(b"id,x\\ns1,5\\ns2,7\\n", join=b"id,age\\ns2,61\\ns1,48\\n").frame["age"].tolist()
    [48, 61]
    """
    if join is None and on is not None:
        raise InputError(f"on is {on!r}, but there is no second file. Specify the file to join.", "on")
    requested = ReadOptions.from_dict(options)
    data, file_name = load_bytes(source)
    jobs: list[Callable[[], Any]] = [
        lambda: load_grid(data, requested),
        lambda: hashlib.sha256(data).hexdigest(),
    ]
    grid, digest = Workers().map(operator.call, jobs)
    try:
        table = _build_table(grid, requested, name or file_name, digest, data)
    except InputError as error:
        if len(grid.sheets) > 1:
            raise SheetError(str(error), grid.options.sheet, grid.sheets, error.parameter) from error
        raise
    return table if join is None else join_tables(table, _read_second_table(join), on)


def _read_second_table(file: FileInput | Table) -> Table:
    try:
        return file if isinstance(file, Table) else read_table(file)
    except InputError as error:
        raise InputError(f"The second file was not read. {error}") from error


def _build_table(grid: Grid, requested: ReadOptions, name: str, digest: str, data: bytes) -> Table:
    decimal = requested.decimal or grid.options.decimal or _infer_decimal(grid)
    layout = detect_layout(grid, requested, decimal)
    limits.check_shape(len(layout.rows), len(layout.names))
    resolved = replace(
        requested,
        encoding=grid.options.encoding,
        separator=grid.options.separator,
        sheet=grid.options.sheet,
        decimal=decimal,
        header_row=None if grid.names is not None else layout.header.start + bool(layout.header),
        header_rows=len(layout.header) if len(layout.header) > 1 else None,
        footer_rows=layout.footer_rows,
        day_first=grid.options.day_first if requested.day_first is None else requested.day_first,
        transpose=bool(requested.transpose),
    )
    declared = {
        column
        for column, position in zip(layout.names, layout.positions, strict=True)
        if position in grid.declared
    }
    declared |= {find_column(column, layout.names) for column in requested.as_text or ()}
    typed, resolved = _infer_column_types(grid, layout, declared, resolved)
    infinite = list(_handle_infinite_values(typed, layout, bool(requested.blank_infinite)))
    # Copying consolidates the columns into blocks, which benefits only a wide table.
    frame = pd.DataFrame({column: result.values for column, result in typed.items()}, copy=len(typed) > 100)
    summary = f"Read as {grid.description}: {len(frame):,} rows and {frame.shape[1]:,} columns."
    notes = (
        summary,
        *grid.notes,
        *layout.notes,
        *_build_locale_notes(typed, resolved),
        *_build_column_notes(typed),
    )
    column_questions = [question for result in typed.values() for question in result.questions]
    questions = (*grid.questions, *layout.questions, *column_questions, *_build_infinity_question(infinite))
    raw = build_raw_rows(grid, layout)
    conversions = {column: result.conversion for column, result in typed.items()}
    for column in conversions.keys() & grid.value_labels.keys():
        conversions[column] = structs.replace(conversions[column], value_labels=grid.value_labels[column])
    return Table(
        name,
        frame,
        resolved,
        grid.sheets,
        notes,
        digest,
        questions,
        frozenset(declared),
        raw,
        data,
        layout,
        conversions=conversions,
    )


def _infer_decimal(grid: Grid) -> str:
    rows = range(0, grid.n_rows, max(1, grid.n_rows // DECIMAL_SAMPLE_ROWS))
    columns = [
        column for position, column in enumerate(grid.columns[:HEAD_COLUMNS]) if position not in grid.declared
    ]
    # Calling take on scattered rows of a long column would copy all of it.
    cells = (column[row].as_py() for column in columns for row in rows)
    default = "," if grid.options.separator == ";" else "."
    return infer_decimal_separator(parse_number(cell) for cell in cells if cell) or default


def _infer_column_types(
    grid: Grid, layout: Layout, declared: set[str], options: ReadOptions
) -> tuple[dict[str, TypedColumn], ReadOptions]:
    """Convert every column. Ambiguous dates follow the other dates, or else the decimal separator."""
    position_by_name = dict(zip(layout.names, layout.positions, strict=True))
    row_numbers = layout.rows + 1

    def convert_column(name: str) -> TypedColumn:
        column = take_rows(grid.columns[position_by_name[name]], layout.rows)
        if name in declared:
            return convert_declared_column(name, column)
        return infer_column(name, column, row_numbers, options)

    workers = limits.create_workers(len(layout.rows))
    typed = dict(zip(layout.names, workers.map(convert_column, layout.names), strict=True))
    ambiguous = {name: result.ambiguous_date for name, result in typed.items() if result.ambiguous_date}
    votes = Counter(result.conversion.day_first for result in typed.values())
    del votes[None]
    if options.day_first is None and (votes or ambiguous):
        european = options.decimal == "," or any("/" not in example for example in ambiguous.values())
        options = replace(options, day_first=votes.most_common(1)[0][0] if votes else european)
        if options.day_first:
            typed |= {name: convert_column(name) for name in ambiguous}
    return typed, options


def _handle_infinite_values(
    typed: dict[str, TypedColumn], layout: Layout, as_missing: bool
) -> Iterator[tuple[str, int]]:
    """Yield (column, first row) for infinite values, or with `as_missing` set them to NaN."""
    for name, result in typed.items():
        if result.values.dtype.kind == "f" and (is_infinite := np.isinf(result.values)).any():
            if as_missing:
                typed[name] = replace(result, values=np.where(is_infinite, np.nan, result.values))
                result.notes.append("infinite values were read as missing.")
            else:
                yield name, layout.rows[is_infinite.argmax()] + 1


def _build_infinity_question(cells: list[tuple[str, int]]) -> list[Finding]:
    if not cells:
        return []
    columns = tuple(name for name, _ in cells)
    reason = (
        f"There are infinite values in {quote_list(columns)}, first in row {cells[0][1]:,}. No model can use "
        "them, so a run needs them read as missing, or their columns left out."
    )
    return [
        build_read_question(
            FindingKind.INFINITE, reason, "Read them as missing", columns, blank_infinite=True
        )
    ]


def _build_locale_notes(typed: dict[str, TypedColumn], resolved: ReadOptions) -> list[str]:
    notes = ["The decimal separator is a comma."] if resolved.decimal == "," else []
    if numbers := {
        name: result.ambiguous_number for name, result in typed.items() if result.ambiguous_number
    }:
        example = next(iter(numbers.values()))
        number = parse_number(example)
        assert number and resolved.decimal
        notes.append(
            f"Numbers in {quote_list(list(numbers))} are ambiguous: {quote_text(example)} was read as "
            f"{number.get_value(resolved.decimal):.15g}. If that is wrong, change the decimal separator."
        )
    for day_first, first_field in ((True, "day"), (False, "month")):
        if names := [name for name, result in typed.items() if result.conversion.day_first is day_first]:
            notes.append(f"Dates in {quote_list(names)} have the {first_field} first.")
    if dates := {name: result.ambiguous_date for name, result in typed.items() if result.ambiguous_date}:
        example = next(iter(dates.values()))
        notes.append(
            f"Dates in {quote_list(list(dates))} are ambiguous: {quote_text(example)} was "
            f"read with the {'day' if resolved.day_first else 'month'} first. "
            "If that is wrong, change the date order."
        )
    return notes


def _build_column_notes(typed: dict[str, TypedColumn]) -> list[str]:
    column_notes = [(name, note) for name, result in typed.items() for note in result.notes]
    notes = [f"In {quote_text(name)}, {note}" for name, note in column_notes[:MAX_COLUMN_NOTES]]
    if remaining := list(dict(column_notes[MAX_COLUMN_NOTES:])):
        notes.append(f"Invalid cells or spelling variants were also converted in {quote_list(remaining)}.")
    return notes
