"""Detect a grid's header, its data rows and the rows to exclude."""

from dataclasses import dataclass
from itertools import takewhile

import numpy as np
import pyarrow.compute as pc

from featsel_core.arrays import Ints
from featsel_core.errors import InputError
from featsel_core.table.grid import Grid, Row, is_blank, take_rows
from featsel_core.table.inference.cells import is_word
from featsel_core.table.layout.column_names import make_unique_names
from featsel_core.table.layout.header import (
    HEAD_COLUMNS,
    HeaderDetector,
    create_header_detector,
    join_header_rows,
)
from featsel_core.table.layout.totals import (
    NonDataEvidence,
    classify_first_row,
    classify_last_rows,
    find_possible_subtotal_rows,
    find_subtotal_rows,
)
from featsel_core.table.messages import format_numbered, quote_list, quote_text
from featsel_core.table.options import ReadOptions
from featsel_core.table.plan.records import Finding, FindingKind, build_read_question

MAX_ANNOTATION_ROWS = 2
MAX_SUBTOTAL_QUESTIONS = 5
EMPTY_FILE_MESSAGE = "The file is empty. Choose one with a header row and rows of data."
NO_ROWS_MESSAGE = (
    "The file has a header but no rows of data below it. Add rows, or choose another sheet or file."
)


@dataclass(frozen=True, eq=False)
class Layout:
    """`rows`, `header` and `positions` index the grid. `headers` are raw text, and `names` are unique.

    `empty_rows` are the records whose cells are all empty, which `rows` omits.
    """

    rows: Ints
    header: range
    positions: list[int]
    headers: list[str]
    names: list[str]
    footer_rows: int | None
    notes: list[str]
    questions: list[Finding]
    empty_rows: Ints


class _RowClassifier:
    """Tracks the data rows. Strong evidence excludes a row, and weak evidence adds a question."""

    def __init__(self, grid: Grid, nonempty_rows: Ints, requested: ReadOptions) -> None:
        self.grid = grid
        self.notes: list[str] = []
        self.questions: list[Finding] = []
        self.is_data = np.zeros(grid.n_rows, dtype=bool)
        self.is_data[nonempty_rows] = True
        self.kept, self.dropped = (
            np.array(rows or (), int) - 1 for rows in (requested.keep_rows, requested.drop_rows)
        )
        for parameter, rows in (("keep_rows", self.kept), ("drop_rows", self.dropped)):
            for row in rows:
                self.require_nonempty(row, parameter)

    @property
    def rows(self) -> Ints:
        return np.flatnonzero(self.is_data)

    def require_nonempty(self, row: int, parameter: str) -> None:
        if row >= len(self.is_data) or not self.is_data[row]:
            raise InputError(
                f"{parameter} must refer to non-empty rows, but row {row + 1:,} is empty or past the end.",
                parameter,
            )

    def exclude_rows(self, rows: Ints, reason: str) -> None:
        self.is_data[rows] = False
        if (excluded := rows[~np.isin(rows, self.kept)]).size:
            self.notes.append(_format_exclusion_note(self.grid, excluded, reason))

    def add_row_question(self, row: int, description: str) -> None:
        if row not in self.kept and row not in self.dropped:
            reason = f"Row {row + 1:,} ({self.format_row(row)}) was kept as data, but may be {description}."
            self.questions.append(
                build_read_question(FindingKind.ROW, reason, "Exclude it", drop_rows=int(row) + 1)
            )

    def add_exclusion_question(self, row: int, description: str) -> None:
        if row not in self.kept and row not in self.dropped:
            reason = (
                f"Row {row + 1:,} ({self.format_row(row)}) was excluded as {description}, but may be data."
            )
            self.questions.append(
                build_read_question(FindingKind.ROW, reason, "Keep it as data", keep_rows=int(row) + 1)
            )

    def format_row(self, row: int) -> str:
        return quote_list([cell for cell in self.grid.get_rows(np.array([row]), HEAD_COLUMNS)[0] if cell])


def detect_layout(grid: Grid, requested: ReadOptions, decimal: str) -> Layout:
    nonempty_rows = grid.find_nonempty_rows()
    if not nonempty_rows.size:
        raise InputError(NO_ROWS_MESSAGE if grid.names else EMPTY_FILE_MESSAGE)
    classifier = _RowClassifier(grid, nonempty_rows, requested)
    notes = classifier.notes
    if n_empty := grid.n_rows - len(nonempty_rows):
        notes.append(f"Skipped {n_empty:,} empty row{'s' if n_empty > 1 else ''}.")
    if grid.names is not None:
        header, headers, footer_rows = range(0), grid.names, None
    else:
        header, headers = _extract_header(classifier, create_header_detector(grid, nonempty_rows), requested)
        footer_rows = _exclude_totals(classifier, requested.footer_rows, decimal)
    classifier.is_data[[row for row in classifier.kept if row not in header]] = True
    classifier.exclude_rows(classifier.dropped[classifier.is_data[classifier.dropped]], "on request")
    if not (rows := classifier.rows).size:
        raise InputError(NO_ROWS_MESSAGE)
    headers = _align_headers(grid, rows, header, headers, notes)
    positions = _find_used_columns(grid, rows, headers, notes)
    used_headers = [headers[position] for position in positions]
    names = make_unique_names(used_headers, notes)
    empty_rows = _find_empty_records(grid, nonempty_rows, rows, header) if n_empty else rows[:0]
    return Layout(
        rows, header, positions, used_headers, names, footer_rows, notes, classifier.questions, empty_rows
    )


def _find_empty_records(grid: Grid, nonempty_rows: Ints, rows: Ints, header: range) -> Ints:
    """Return the empty rows within the table. A blank line is a record only in a file of one column."""
    is_record = np.ones(grid.n_rows, np.bool_)
    is_record[nonempty_rows] = False
    is_record[: header.stop if header else rows[0] * (rows[0] != nonempty_rows[0])] = False
    is_trailing = np.arange(grid.n_rows) > rows[-1]
    if rows[-1] != nonempty_rows[-1]:
        is_record &= ~is_trailing
    if grid.widths is not None:
        is_record &= grid.widths > 1 if len(grid.columns) > 1 else (grid.widths > 0) | ~is_trailing
    return np.flatnonzero(is_record)


def skip_title_rows(grid: Grid, notes: list[str]) -> Ints:
    """Return the non-empty rows from the first table row on, which are the rows to transpose."""
    rows = grid.find_nonempty_rows()
    if not rows.size:
        raise InputError(EMPTY_FILE_MESSAGE)
    if grid.names is not None:
        return rows
    detector = create_header_detector(grid, rows)
    if start := rows.searchsorted(detector.grid_rows[detector.find_first_table_row()]):
        notes.append(_format_exclusion_note(grid, rows[:start], "above the table"))
    return rows[start:]


def _format_exclusion_note(grid: Grid, rows: Ints, reason: str) -> str:
    start = next(filter(None, grid.get_rows(rows[:1], HEAD_COLUMNS)[0]), "")
    return f"Excluded {format_numbered('row', rows + 1)} {reason} (starting {quote_text(start)})."


def _extract_header(
    classifier: _RowClassifier, detector: HeaderDetector, requested: ReadOptions
) -> tuple[range, Row]:
    grid = classifier.grid
    if requested.header_row is None:
        header = _infer_header(classifier, detector)
    else:
        header = range(requested.header_row - 1, requested.header_row) if requested.header_row else range(0)
    if not header:
        titles = np.flatnonzero(classifier.is_data[: detector.grid_rows[detector.find_first_data_row()]])
        classifier.exclude_rows(titles, "above the table")
        for row in titles[-1:]:
            classifier.add_exclusion_question(row, "a title")
        classifier.notes.append("The table has no header row, so its columns are numbered.")
        return header, [""] * len(grid.columns)
    header = range(header.start, header.start + (requested.header_rows or len(header)))
    classifier.require_nonempty(header[0], "header_row")
    classifier.require_nonempty(header[-1], "header_rows")
    row_label = format_numbered("Row", [row + 1 for row in header])
    verb = "holds" if len(header) == 1 else "hold"
    classifier.notes.append(f"{row_label} {verb} the column names.")
    classifier.exclude_rows(np.flatnonzero(classifier.is_data[: header.start]), "above the header")
    classifier.is_data[header] = False
    _exclude_annotations(classifier, detector, int(np.searchsorted(detector.grid_rows, header.stop)))
    levels = [grid.get_untrimmed_row(row) for row in header]
    for level in levels:
        classifier.exclude_rows(
            _find_repeated_headers(grid, classifier.rows, level), "where the header is repeated"
        )
    return header, join_header_rows(levels)


def _infer_header(classifier: _RowClassifier, detector: HeaderDetector) -> range:
    def add_question(index: int, description: str, action: str, **reread: int) -> None:
        row = detector.grid_rows[index]
        reason = f"Row {row + 1:,} ({classifier.format_row(row)}) {description}."
        classifier.questions.append(build_read_question(FindingKind.HEADER, reason, action, (), **reread))

    index = detector.find_header()
    if index is None:
        n_similar, n_dissimilar = detector.count_evidence(first := detector.find_first_table_row())
        if n_dissimilar > n_similar:
            description = "was kept as data, but may hold the column names"
            row_number = int(detector.grid_rows[first]) + 1
            add_question(first, description, "Use it as the header", header_row=row_number)
        return range(0)
    span = detector.find_header_span(index)
    header = range(int(detector.grid_rows[span[0]]), int(detector.grid_rows[span[-1]]) + 1)
    if len(span) == 1 and not detector.count_evidence(index)[1] and len(detector.rows) > 1:
        add_question(
            index, "was taken for the column names, but may be data", "Keep it as data", header_row=0
        )
    elif detector.can_have_upper_level(span[0]):
        description = "was excluded, but may be the first half of the column names"
        add_question(
            span[0] - 1,
            description,
            "Join it to the names",
            header_row=header.start,
            header_rows=len(header) + 1,
        )
    return header


def _exclude_annotations(classifier: _RowClassifier, detector: HeaderDetector, first: int) -> None:
    if n_rows := detector.count_declaration_rows(first):
        classifier.exclude_rows(
            detector.grid_rows[first : first + n_rows], "below the header, as column types"
        )
        return
    below = range(first, min(first + MAX_ANNOTATION_ROWS, len(detector.rows) - 1))
    possible = list(takewhile(detector.can_be_annotation, below))
    certain = list(takewhile(detector.is_annotation, possible))
    classifier.exclude_rows(detector.grid_rows[certain], "below the header, as units or descriptions")
    for index in filter(detector.has_label, certain):
        classifier.add_exclusion_question(detector.grid_rows[index], "units or descriptions")
    for index in possible[len(certain) :]:
        classifier.add_row_question(detector.grid_rows[index], "units or descriptions")


def _find_repeated_headers(grid: Grid, rows: Ints, headers: Row) -> Ints:
    """Return the rows that repeat the header, as in concatenated files."""
    for column, header in zip(grid.columns, headers, strict=True):
        if header and rows.size:
            is_equal = pc.equal(take_rows(column, rows), header).fill_null(False)
            rows = rows[is_equal.to_numpy(zero_copy_only=False)]
    return rows if any(map(is_word, headers)) else rows[:0]


def _exclude_totals(classifier: _RowClassifier, footer_rows: int | None, decimal: str) -> int:
    grid, rows = classifier.grid, classifier.rows
    if footer_rows is None:
        evidence = classify_last_rows(grid, rows, decimal) if rows.size else []
        footer_rows = len(list(takewhile(lambda strength: strength is NonDataEvidence.STRONG, evidence)))
        for row in rows[len(rows) - len(evidence) : len(rows) - footer_rows]:
            classifier.add_row_question(row, "a total or a footnote")
    if footer_rows >= len(rows):
        raise InputError(NO_ROWS_MESSAGE)
    rows, footer = np.split(rows, [len(rows) - footer_rows])
    classifier.exclude_rows(footer, "below the table, as totals or footnotes")
    first_row_evidence = classify_first_row(grid, rows, decimal)
    if first_row_evidence is NonDataEvidence.STRONG:
        classifier.exclude_rows(rows[:1], "above the data, as a total")
    elif first_row_evidence:
        classifier.add_row_question(rows[0], "a total")
    if footer_rows or first_row_evidence is NonDataEvidence.STRONG:
        classifier.exclude_rows(find_subtotal_rows(grid, classifier.rows, decimal), "as subtotals")
    # The first and the last row were classified above. Answering these questions raises the next ones.
    labeled_rows = find_possible_subtotal_rows(grid, classifier.rows[1:-1])
    for row in np.setdiff1d(labeled_rows, classifier.dropped)[:MAX_SUBTOTAL_QUESTIONS]:
        classifier.add_row_question(row, "a subtotal")
    return footer_rows


def _align_headers(grid: Grid, rows: Ints, header: range, headers: Row, notes: list[str]) -> Row:
    """Check each row's field count against the header's, so that no cell is in the wrong column."""
    widths = grid.widths
    if widths is None:
        return headers
    width = int(widths[header].max() if header else np.bincount(widths[rows]).argmax())
    if (widths[rows] == width + 1).all() and _has_row_names(grid, rows, width):
        notes.append("The header is one name short, so the first column was taken as row names.")
        return ["", *headers[:-1]]
    for column in grid.columns[width:]:
        if (long_rows := rows[~is_blank(take_rows(column, rows))]).size:
            raise InputError(
                f"Row {long_rows[0] + 1:,} has {widths[long_rows[0]]:,} cells where the table has "
                f"{width:,} columns. Quote any cell that contains the separator, or choose another "
                "separator or header."
            )
    last_named = max((index + 1 for index, header in enumerate(headers) if header), default=width)
    if (short_rows := rows[widths[rows] < last_named]).size:
        notes.append(
            f"Too few cells in {format_numbered('row', short_rows + 1)}: the last columns were left "
            "empty there. Check that no cell is missing from the middle."
        )
    return headers


def _has_row_names(grid: Grid, rows: Ints, last: int) -> bool:
    """Detect R's format: a row name before each row, and no header field for it."""
    unique = pc.count_distinct(take_rows(grid.columns[0], rows)).as_py() == len(rows)
    return unique and not is_blank(take_rows(grid.columns[last], rows)).all()


def _find_used_columns(grid: Grid, rows: Ints, headers: Row, notes: list[str]) -> list[int]:
    def is_empty(position: int) -> bool:
        column = grid.columns[position]
        return bool(is_blank(take_rows(column, rows[:1])).all() and is_blank(take_rows(column, rows)).all())

    empty = [index for index, header in enumerate(headers) if not header.strip() and is_empty(index)]
    if empty:
        notes.append(f"Skipped the empty {format_numbered('column', [index + 1 for index in empty])}.")
    return sorted(set(range(len(headers))) - set(empty))
