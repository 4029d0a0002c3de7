"""Read CSV and other delimited text: infer the separator, then split every row."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, dropwhile, islice, takewhile

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from featsel_core.errors import InputError
from featsel_core.table import limits
from featsel_core.table.formats.row_splitter import RowSplitter
from featsel_core.table.grid import (
    MAX_PREAMBLE_ROWS,
    METADATA_PREFIXES,
    Column,
    Grid,
    Row,
    stack_blocks,
    to_columns,
)
from featsel_core.table.inference.cells import parse_number
from featsel_core.table.messages import format_numbered
from featsel_core.table.options import SEPARATORS, ReadOptions
from featsel_core.table.plan.records import FindingKind, build_read_question

HEAD_ROWS = 30
SEPARATOR_NAMES = {separator: f"{name}s" for name, separator in SEPARATORS.items()}
BATCH_CELLS = 500_000
BLOCK_BYTES = 1 << 20
EXCEL_HINT = re.compile(rb'"?sep=([^\r\n"])"?[,;\t]*[\r\n]', re.IGNORECASE)
MARKUP_OR_PDF = re.compile(rb"\s*(<\?xml|<!doctype|<html|<table|%PDF)", re.IGNORECASE)


def read_delimited(utf8: bytes, requested: ReadOptions, encoding: str) -> Grid:
    if MARKUP_OR_PDF.match(utf8):
        raise InputError("The file is a web page, XML or PDF, not a table. Save it as CSV or Excel.")
    head = _read_head(utf8)
    hint = EXCEL_HINT.match(utf8)
    separator = requested.separator or (hint[1].decode("latin-1") if hint else _infer_separator(head))
    # A quote opens a field only as its first character, so spaces before one have to be skipped.
    padded = separator == " " or any(f'{separator} "' in line for line in head)
    utf8, n_lines = _check_row_limit(utf8, separator)
    splitter = RowSplitter(separator, padded, head, requested.stray_quotes)
    split = None if padded else _split_uniform_rows(utf8, splitter, n_lines)
    columns, widths = split or _split_ragged_rows(splitter.iter_rows(_iter_lines(utf8)))
    separator_name = SEPARATOR_NAMES.get(separator, repr(separator))
    options = ReadOptions(encoding=encoding, separator=separator)
    grid = Grid(columns, options, f"{encoding} text separated by {separator_name}", widths=widths)
    if splitter.literal_quote_rows:
        grid.notes.append(
            f'A stray quote (") in {format_numbered("row", splitter.literal_quote_rows)} was read as text.'
        )
    if splitter.multiline_rows and requested.stray_quotes is None:
        rows = format_numbered("row", splitter.multiline_rows)
        reason = f"In {rows}, a quoted cell spans several lines, each of which could be a separate row."
        grid.questions.append(
            build_read_question(FindingKind.QUOTES, reason, "Read each line as a row", stray_quotes=True)
        )
    return grid


def _iter_lines(utf8: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(utf8), encoding="utf-8", newline="")


def _read_head(utf8: bytes) -> list[str]:
    """Return the first non-blank lines, after a metadata preamble if it is long."""
    lines = (line[:20_000] for line in islice(filter(str.strip, _iter_lines(utf8)), MAX_PREAMBLE_ROWS))
    head = list(islice(lines, 2 * HEAD_ROWS))
    if not all(line.startswith(METADATA_PREFIXES) for line in head[: HEAD_ROWS // 3]):
        return head
    body = dropwhile(lambda line: line.startswith(METADATA_PREFIXES), chain(head, lines))
    return list(islice(body, 2 * HEAD_ROWS)) or head


def _infer_separator(head: list[str]) -> str:
    """Return the delimiter that gives consistent row widths, preferring those rare inside cells."""
    scores = {delimiter: _compute_width_consistency(head, delimiter) for delimiter in "\t;|,"}
    if (best := max(scores.values())) >= 0.5:
        return next(delimiter for delimiter, score in scores.items() if score >= max(0.5, best - 0.1))
    if _compute_width_consistency(head, " ") >= 0.8 and any(parse_number(cell) for cell in head[-1].split()):
        return " "
    return max(",;\t|", key=lambda delimiter: sum(delimiter in line for line in head))


def _compute_width_consistency(head: list[str], delimiter: str) -> float:
    """Return the fraction of rows that `delimiter` splits into the modal field count (two or more)."""
    lines = [line.strip() + "\n" for line in head] if delimiter == " " else head
    widths = []
    with suppress(csv.Error):
        for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True):
            # Very long lines were truncated, so field counts are capped.
            widths.append(min(len(row), 200))
    counts = Counter(width for width in widths if width > 1)
    return max(counts.values()) / len(widths) if counts else 0.0


def _split_ragged_rows(records: Iterator[Row]) -> tuple[list[Column], np.ndarray]:
    parts: list[tuple[int, list[Column]]] = []
    widths: list[int] = []
    batch: list[Row] = []
    max_width = 0
    for row in records:
        batch.append(row)
        widths.append(len(row))
        max_width = max(max_width, len(row))
        limits.check_shape(len(widths), max_width, margin=limits.SHAPE_MARGIN)
        if len(batch) * max_width >= BATCH_CELLS:
            parts.append((len(batch), to_columns(batch)))
            batch = []
    return stack_blocks([*parts, (len(batch), to_columns(batch))]), np.array(widths)


def _check_row_limit(utf8: bytes, separator: str) -> tuple[bytes, int]:
    """Enforce the row limit before parsing. Return the text and its line count."""
    line_end = b"\n" if b"\n" in utf8 else b"\r"
    n_lines = sum(int(np.count_nonzero(block == ord(line_end))) for block in _iter_blocks(utf8))
    n_lines += not utf8.endswith(line_end)
    if n_lines <= limits.MAX_ROWS + limits.SHAPE_MARGIN:
        return utf8, n_lines
    # Spreadsheets pad some exports with a million rows of bare separators.
    end = utf8.find(line_end, len(utf8.rstrip(b" \r\n" + separator.encode())))
    utf8 = utf8[:end] if end >= 0 else utf8
    n_rows = n_quotes = 0
    for block in _iter_blocks(utf8):
        quote_offsets = np.flatnonzero(block == ord('"'))
        quotes_before = n_quotes + quote_offsets.searchsorted(np.flatnonzero(block == ord(line_end)))
        n_rows, n_quotes = n_rows + int((quotes_before % 2 == 0).sum()), n_quotes + len(quote_offsets)
        limits.check_shape(n_rows, 0, margin=limits.SHAPE_MARGIN)
    return utf8, utf8.count(line_end) + 1


def _iter_blocks(utf8: bytes) -> Iterator[np.ndarray]:
    buffer = np.frombuffer(utf8, np.uint8)
    return (buffer[start : start + BLOCK_BYTES] for start in range(0, len(buffer), BLOCK_BYTES))


def _split_uniform_rows(
    utf8: bytes, splitter: RowSplitter, n_lines: int
) -> tuple[list[Column], np.ndarray] | None:
    """Parse with Arrow's faster reader if rows are single lines of one width, else return None.

    Narrower title rows may precede them.
    """
    head, separator = list(islice(splitter.iter_rows(_iter_lines(utf8)), HEAD_ROWS)), splitter.separator
    width = max(map(len, head), default=0)
    limits.check_shape(0, width, margin=limits.SHAPE_MARGIN)
    if (
        width < 2
        or splitter.literal_quote_rows
        or not separator.isascii()
        or n_lines > limits.MAX_ROWS + limits.SHAPE_MARGIN
    ):
        return None
    limits.check_shape(n_lines, width, margin=limits.SHAPE_MARGIN)
    titles = list(takewhile(lambda row: len(row) < width, head))
    start = sum(len(line.encode()) for line in islice(_iter_lines(utf8), len(titles)))
    try:
        body = _parse_with_arrow(pa.py_buffer(utf8).slice(start), separator, width)
    except pa.ArrowInvalid:
        return None
    # A quote left open in the last cell absorbs only its line terminator, so the row count misses it.
    if len(titles) + len(body[0]) != n_lines or (body[-1][-1].as_py() or "").endswith(("\n", "\r")):
        return None
    widths = np.full(n_lines, width)
    if all(column.null_count for column in body):
        # Arrow pads a blank line to the full width, but it has no fields.
        line_ends = np.flatnonzero(np.frombuffer(utf8, np.uint8) == ord("\n"))
        lengths = np.diff(line_ends, prepend=-1) - 1 - (b"\r\n" in utf8[:BLOCK_BYTES])
        widths[np.flatnonzero(lengths <= 0)] = 0
    widths[: len(titles)] = [len(row) for row in titles]
    return stack_blocks([(len(titles), to_columns(titles)), (len(body[0]), body)]) if titles else body, widths


def _parse_with_arrow(buffer: pa.Buffer, separator: str, width: int) -> list[Column]:
    names = [str(position) for position in range(width)]
    # Every block has a per-column overhead, so wide files get larger blocks.
    block_size = max(BLOCK_BYTES, min(32 * BLOCK_BYTES, width * 10_000))
    table = arrow_csv.read_csv(
        buffer,
        arrow_csv.ReadOptions(
            column_names=names, block_size=block_size, use_threads=len(buffer) > block_size
        ),
        arrow_csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
        arrow_csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
            check_utf8=False,
        ),
    )
    return list(table.columns)
