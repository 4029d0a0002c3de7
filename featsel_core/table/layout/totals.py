"""Detect total and footnote rows. A label such as Max is not sufficient: the row's numbers are verified."""

import re
from enum import IntEnum
from itertools import takewhile

import numpy as np
import pyarrow.compute as pc

from featsel_core.arrays import Floats, Ints
from featsel_core.table.grid import Grid, Row, take_rows
from featsel_core.table.inference.cells import is_word, parse_number
from featsel_core.table.inference.numeric import parse_numbers, parse_plain_numbers
from featsel_core.table.layout.header import HEAD_COLUMNS

SAMPLE_ROWS = 30
MAX_CHECKED_COLUMNS = 8
SUBTOTAL_WORD = r"^\s*(?i:sub[- ]?total)\b"
SUBTOTAL = rf"{SUBTOTAL_WORD}|\S Total$"
TOTAL = (
    r"(grand |overall |sub-?)?(totals?|totale?|totaal|summe|gesamt|insgesamt|average|итого|合计|合計|합계)"
)
SUMMARY = re.compile(
    rf"(?:(?P<total>{TOTAL})|(?P<other>suma?|avg|mean|median|count|min|max|std))( ?\(.*\)| général)?\s*:?",
    re.IGNORECASE,
)
STATISTICS = {
    "min": (np.min,),
    "max": (np.max,),
    "count": (len,),
    "median": (np.median,),
    "std": (np.std, lambda values: np.std(values, ddof=1)),
}
DEFAULT_STATISTICS = (np.sum, np.mean)


class NonDataEvidence(IntEnum):
    """The strength of the evidence that a row is not data."""

    NONE = 0
    WEAK = 1
    STRONG = 2


def classify_last_rows(grid: Grid, rows: Ints, decimal: str) -> list[NonDataEvidence]:
    """Classify rows from the last one upward, stopping at the first data row."""
    tail = grid.get_rows(rows[-SAMPLE_ROWS:], HEAD_COLUMNS)
    # Each statistic is computed from the rows above all those that have a summary label.
    n_labeled = len(
        list(takewhile(lambda row: _match_summary_label(row) or _get_only_text(row), tail[:1:-1]))
    )
    results: list[NonDataEvidence] = []
    while len(results) < len(tail) - 2:
        offset = len(results) + 1
        end = -max(offset, n_labeled)
        is_after_gap = bool(rows[-offset] - rows[-offset - 1] > 1)
        evidence = _classify_footnote(tail[-offset], tail[:end], is_after_gap) or _classify_summary(
            grid, tail[-offset], tail[:end], rows[:end], decimal, is_after_gap
        )
        if not evidence:
            break
        results.append(evidence)
    return results


def classify_first_row(grid: Grid, rows: Ints, decimal: str) -> NonDataEvidence:
    if len(rows) < 3:
        return NonDataEvidence.NONE
    row, *others = grid.get_rows(rows[:SAMPLE_ROWS], HEAD_COLUMNS)
    return _classify_summary(grid, row, others, rows[1:], decimal, is_after_gap=False)


def find_subtotal_rows(grid: Grid, rows: Ints, decimal: str) -> Ints:
    """Return the rows labeled "Subtotal" or "West Total" that sum the rows before or after them."""
    indexes = np.flatnonzero(_match_subtotal_labels(grid, rows))
    if not indexes.size:
        return indexes
    is_sum = np.zeros(len(indexes), dtype=bool)
    for position in _find_numeric_positions(grid.get_rows(rows[indexes[:1]], HEAD_COLUMNS)[0]):
        values = _parse_column(grid, position, rows, decimal).copy()
        stated, values[indexes] = values[indexes], 0
        sums = np.diff(np.nancumsum(values)[[*indexes, -1]], prepend=0)
        is_sum |= (np.isclose(stated, sums[:-1], 1e-3) | np.isclose(stated, sums[1:], 1e-3)) & (stated != 0)
    return rows[indexes[is_sum]]


def find_possible_subtotal_rows(grid: Grid, rows: Ints) -> Ints:
    """Return the rows labeled "Subtotal", whatever their numbers."""
    return rows[_match_subtotal_labels(grid, rows, SUBTOTAL_WORD)]


def _match_subtotal_labels(grid: Grid, rows: Ints, pattern: str = SUBTOTAL) -> np.ndarray:
    is_subtotal = np.zeros(len(rows), dtype=bool)
    for column in grid.columns[:2]:
        matches = pc.match_substring_regex(take_rows(column, rows), pattern)
        is_subtotal |= matches.fill_null(False).to_numpy(zero_copy_only=False)
    return is_subtotal


def _get_only_text(row: Row) -> str:
    nonempty = list(filter(None, row))
    return nonempty[0] if len(nonempty) == 1 and is_word(nonempty[0]) else ""


def _match_summary_label(row: Row) -> re.Match[str] | None:
    return SUMMARY.fullmatch(next(filter(is_word, row), ""))


def _classify_footnote(row: Row, others: list[Row], is_after_gap: bool) -> NonDataEvidence:
    """Classify a single text cell below fuller rows, unless it could be a label of its column."""
    if not (text := _get_only_text(row)) or np.median([sum(map(bool, other)) for other in others]) < 2:
        return NonDataEvidence.NONE
    column = [other[row.index(text)] for other in others]
    if text in column:
        return NonDataEvidence.NONE
    if text.startswith("!") and not any(cell.startswith("!") for cell in column):
        return NonDataEvidence.STRONG
    is_longer = len(text.split()) > 1 + max(len(cell.split()) for cell in column)
    is_marked = not text[0].isalnum() or (":" in text and not any(":" in cell for cell in column))
    if is_after_gap or is_longer or is_marked or 2 * sum(map(is_word, column)) < len(column):
        return NonDataEvidence.STRONG
    return NonDataEvidence.WEAK if " " in text else NonDataEvidence.NONE


def _classify_summary(
    grid: Grid, row: Row, others: list[Row], body: Ints, decimal: str, is_after_gap: bool
) -> NonDataEvidence:
    """Classify `row` as a summary. `others` is a sample of data rows, and `body` indexes them all."""
    word = _match_summary_label(row)
    if word is None:
        return (
            NonDataEvidence.STRONG if _is_sum_row(grid, row, others, body, decimal) else NonDataEvidence.NONE
        )
    same_word = (
        pc.equal(take_rows(grid.columns[row.index(word[0])], body), word[0]).fill_null(False).to_numpy()
    )
    # A total may appear at both ends. If the word occurs elsewhere, it is one of the column's categories.
    if same_word[1:-1].any():
        return NonDataEvidence.NONE
    statistics = STATISTICS.get((word["other"] or "").lower(), DEFAULT_STATISTICS)
    body, positions = body[~(same_word | _match_subtotal_labels(grid, body))], _find_numeric_positions(row)
    n_matching = sum(
        _is_statistic(row[position], _parse_column(grid, position, body, decimal), statistics)
        for position in positions
    )
    cells = list(zip(row, zip(*others, strict=True), strict=True))
    has_label = any(is_word(cell) and cell != word[0] and cell in column for cell, column in cells)
    lacks_label = any(not cell and all(map(is_word, column)) for cell, column in cells)
    all_match = n_matching == len(positions) > 0
    if word["total"]:
        is_certain = all_match or (
            not has_label and (n_matching > 0 or is_after_gap or lacks_label or not positions)
        )
    else:
        is_certain = all_match and not has_label and (n_matching > 1 or lacks_label)
    if is_certain:
        return NonDataEvidence.STRONG
    return NonDataEvidence.WEAK if word["total"] or not has_label else NonDataEvidence.NONE


def _is_sum_row(grid: Grid, row: Row, others: list[Row], body: Ints, decimal: str) -> bool:
    """Return whether `row` holds the column sums of `body`, whatever its label."""
    positions = _find_numeric_positions(row)

    def is_largest(position: int) -> bool:
        values = parse_numbers([row[position], *(other[position] for other in others)], decimal)[0]
        return bool(values[0] > np.fmax.reduce(values[1:]))

    # This check against a few rows rejects most candidates, which avoids a pass over the whole file.
    if len(body) < 5 or sum(map(is_largest, positions)) < (2 if all(row) else 1):
        return False
    return all(
        _is_statistic(row[position], _parse_column(grid, position, body, decimal), (np.sum,))
        for position in positions
    )


def _find_numeric_positions(row: Row) -> list[int]:
    return [position for position, cell in enumerate(row) if parse_number(cell)][:MAX_CHECKED_COLUMNS]


def _parse_column(grid: Grid, position: int, rows: Ints, decimal: str) -> Floats:
    column = take_rows(grid.columns[position], rows)
    values = parse_plain_numbers(column, decimal) if len(rows) else None
    return parse_numbers(column.fill_null("").to_pylist(), decimal)[0] if values is None else values


def _is_statistic(cell: str, values: Floats, statistics: tuple) -> bool:
    """Return whether `cell` equals one of `statistics` of `values`, to its displayed precision."""
    values = values[np.isfinite(values)]
    stated = [value for value in parse_number(cell) or () if value is not None]
    n_decimals = len(match[1]) if (match := re.search(r"[.,](\d+)\D*$", cell)) else 0
    return len(values) > 1 and any(
        np.isclose(stated, statistic(values), rtol=1e-6, atol=0.51 * 10.0**-n_decimals).any()
        for statistic in statistics
    )
