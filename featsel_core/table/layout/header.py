"""Distinguish the header from titles, units and data, using a file's first rows."""

import re
from collections import Counter
from itertools import pairwise

import numpy as np

from featsel_core.arrays import Ints
from featsel_core.table.grid import MAX_PREAMBLE_ROWS, METADATA_PREFIXES, Grid, Row
from featsel_core.table.inference.cells import CENSORED_VALUE, is_number_or_date, is_word, parse_number

HEAD_ROWS = 100
HEAD_COLUMNS = 200
MAX_TITLE_ROWS = 30
MAX_HEADER_ROWS = 3
# A longer name joined from two rows is harder to use than a numbered one.
MAX_JOINED_NAME_LENGTH = 40
DASHES = {"", "-", "--", "---", "–", "—"}
UNIT_OR_TYPE = re.compile(
    r"[(\[].*[)\]]|[kcmµμnd]?(?:[mgls]|mol|pa|hz|wh?|v|j|cal)[²³23]?|°.?|deg ?[cf]?|[%$€£¥]"
    r"|\w{1,4}/\w{1,3}[²³]?"
    r"|eur|usd|gbp|chf|years?|yrs?|months?|days?|hours?|h|min|sec|lbs?|ft|in|pp[mb]|bpm|mmhg|pcs|pieces|count"
    r"|int(?:eger)?\d*|float\d*|double|numeric|number|real|continuous|date|units?|type|text|string",
    re.IGNORECASE,
)
MISSING_CODE = re.compile(
    r"[(\[]?(?:n[/.][a-z]\.?|na|s/[od]|k\.a\.|missing|none|unknown|no data)[)\]]?", re.I
)
# The second and third rows of Orange's tab format.
COLUMN_TYPES = {"c", "d", "s", "t", "continuous", "discrete", "string", "text", "time"}
COLUMN_FLAGS = {"", "c", "i", "m", "w", "class", "ignore", "meta", "weight"}


class HeaderDetector:
    """Header heuristics on a file's first non-empty rows. `grid_rows` maps each index to its grid row."""

    def __init__(self, grid: Grid, nonempty_rows: Ints) -> None:
        self.grid_rows = nonempty_rows[:HEAD_ROWS]
        self.rows = grid.get_rows(self.grid_rows, HEAD_COLUMNS)
        self.width = sorted(map(_count_nonempty, self.rows))[len(self.rows) * 3 // 4]
        lower_columns = zip(*self.rows[len(self.rows) // 2 :][-20:], strict=True)
        # The columns that hold numbers or dates, inferred from the lower rows.
        self.value_columns = [
            position
            for position, cells in enumerate(lower_columns)
            if sum(map(is_number_or_date, cells)) > 2 * sum(map(_is_name, cells))
        ]

    def find_first_table_row(self) -> int:
        """Return the first row that is wide or holds only numbers, unlike a title."""
        return next(
            index
            for index, row in enumerate(self.rows)
            if self._is_wide(index) or (any(map(parse_number, row)) and not any(map(is_word, row)))
        )

    def find_first_data_row(self) -> int:
        """Return the first row of a table without a header, including sparse rows that fit its columns."""
        first = self.find_first_table_row()
        while first and not self._is_after_gap(first):
            words, n_values = self._classify_cells(first - 1)
            is_metadata = self.rows[first - 1][0].endswith(":")
            if words or is_metadata or not (n_values or self.count_evidence(first - 1)[0]):
                break
            first -= 1
        return first

    def _is_wide(self, index: int) -> bool:
        """Return whether most cells are filled. A blank name above row names counts as filled."""
        row = self.rows[index]
        return 2 * _count_nonempty(row) > self.width or (
            self.width == 2 and self._has_blank_corner(index) and not self.count_evidence(index + 1)[1]
        )

    def _has_blank_corner(self, index: int) -> bool:
        """Return whether only the row's first cell is blank, and the cells below that one are unique."""
        corner, *row_names = (row[0] for row in self.rows[index:])
        is_filled = all(self.rows[index][1 : self.width])
        return not corner and is_filled and bool(row_names) and not _count_ambiguous_names(row_names)

    def find_header(self) -> int | None:
        """Return the row with the most distinct words above the first data row, or None."""
        rows = self.rows
        wide_rows = list(filter(self._is_wide, range(len(rows))))
        # "Exported by, Ann" is as wide as half of a narrow table.
        min_width = min(3, self.width)
        full_rows = [row for row in wide_rows if _count_nonempty(rows[row]) >= min_width or not rows[row][0]]
        candidates = []
        for index in wide_rows:
            words, n_values = self._classify_cells(index)
            if len(words) > n_values and not self._is_like_data(index):
                candidates.append(index)
            elif (
                (n_values > len(words) or not self.value_columns)
                and index in full_rows
                and rows[index][0][-1:] != ":"
            ):
                break
        # A title may contain numbers and dates, and so be mistaken for the first data row.
        may_be_title = not candidates and (len(self.value_columns) > 1 or not self._is_like_data(index))
        for later in range(index + 1, min(MAX_TITLE_ROWS, len(rows) // 2)):
            is_near_top = may_be_title and later <= MAX_HEADER_ROWS
            is_new = all(rows[later] != rows[row] for row in candidates)
            if (is_near_top or self._is_after_gap(later)) and is_new and self._is_complete_header(later):
                return later
        if candidates:
            return self._choose_header(candidates)
        first = self.find_first_table_row() if self.value_columns else full_rows[0]
        if self._is_like_data(first):
            return None
        return first if not self.value_columns or self._is_numeric_header(first) else None

    def _choose_header(self, candidates: list[int]) -> int:
        rows = self.rows
        candidates = [index for index in candidates if not rows[index][0].startswith("# ")] or candidates[-1:]
        value_counts = {index: self._classify_cells(index)[1] for index in candidates}
        # A row with a number, followed by an empty row and more names, is a title.
        last_gap = max((index for index in candidates[1:] if self._is_after_gap(index)), default=0)
        candidates = [index for index in candidates if index >= last_gap or not value_counts[index]]
        return max(candidates, key=lambda index: (len(set(rows[index]) - {""}), -value_counts[index]))

    def find_header_span(self, index: int) -> range:
        """Return the header row `index` with the adjacent rows that complete its names."""
        first, end = index, index + 1
        if self._has_upper_level(index):
            first -= 1
        while end - first < MAX_HEADER_ROWS and end < len(self.rows) - 1 and self._is_lower_level(first, end):
            end += 1
        return range(first, end)

    def can_have_upper_level(self, index: int) -> bool:
        if not index or self._is_after_gap(index) or self.rows[index - 1][0].endswith(":"):
            return False
        upper, lower = self.rows[index - 1 : index + 1]
        is_linked = _count_ambiguous_names(lower[1:]) > 0 or _has_common_cell(upper, lower)
        return _count_nonempty(upper) >= _count_nonempty(lower) or (any(upper[1:]) and is_linked)

    def _has_upper_level(self, index: int) -> bool:
        if not self.can_have_upper_level(index):
            return False
        upper, lower = self.rows[index - 1 : index + 1]
        names = join_header_rows([upper, lower])
        if _count_ambiguous_names(names[1:]) or max(map(len, names)) > MAX_JOINED_NAME_LENGTH:
            return False
        numbers = list(filter(is_number_or_date, upper))
        return (
            _has_common_cell(upper, lower)
            or _count_ambiguous_names(lower[1:]) > 0
            or _count_ambiguous_names(numbers) > 0
        )

    def _is_lower_level(self, first: int, index: int) -> bool:
        names, row = join_header_rows(self.rows[first:index]), self.rows[index]
        if self._is_after_gap(index) or _count_ambiguous_names(
            join_header_rows(self.rows[first : index + 1])
        ) >= _count_ambiguous_names(names):
            return False
        counts = Counter(names)
        only_completes = all(
            cell in ("", name) or not name or counts[name] > 1 for name, cell in zip(names, row, strict=True)
        )
        has_unique_name = any(name and count == 1 for name, count in counts.items())
        if index - first == 1 and not _count_ambiguous_names(names[1:]):
            # A blank first name is common, and a row with only an identifier is data.
            return is_word(row[0]) and self.can_be_annotation(index)
        return self.can_be_annotation(index) or (only_completes and has_unique_name)

    def count_declaration_rows(self, index: int) -> int:
        """Count the rows from `index` on that declare each column's type, and then its role."""
        if index + 2 >= len(self.rows) or not set(self.rows[index]) <= COLUMN_TYPES:
            return 0
        n_rows = 1 + (set(self.rows[index + 1]) <= COLUMN_FLAGS)
        return 0 if any(set(row) <= COLUMN_TYPES for row in self.rows[index + n_rows :]) else n_rows

    def can_be_annotation(self, index: int) -> bool:
        """Return whether the row has no number in a value column and no label seen in the data."""
        cells = [self.rows[index][position] for position in self.value_columns]
        if (
            any(is_number_or_date(cell) or CENSORED_VALUE.fullmatch(cell) for cell in cells)
            or self.count_evidence(index)[0]
        ):
            return False
        return any(map(is_word, cells)) or (any(cells) and set(cells) <= DASHES)

    def is_annotation(self, index: int) -> bool:
        """Detect units, types or descriptions. One repeated word more likely means "not stated"."""
        row, words = self.rows[index], self._classify_cells(index)[0]
        labels = {cell for position, cell in enumerate(row) if position not in self.value_columns}
        if any(map(MISSING_CODE.fullmatch, words)):
            return False
        n_units = sum(bool(UNIT_OR_TYPE.fullmatch(word)) for word in words)
        if words and 2 * n_units >= len(words):
            return len(set(words)) > 1 or not self.has_label(index)
        if labels <= DASHES and (labels or not words):
            return len(set(words)) != 1 or len(words) == 1
        return len(set(words)) > 1 and self.count_evidence(index)[1] > 2

    def has_label(self, index: int) -> bool:
        """Return whether a text column's cell is neither blank, a dash nor a unit, as in a data row."""
        cells = {cell for position, cell in enumerate(self.rows[index]) if position not in self.value_columns}
        return not all(map(UNIT_OR_TYPE.fullmatch, cells - DASHES))

    def count_evidence(self, index: int) -> tuple[int, int]:
        """Count the row's words that are similar, and dissimilar, to the cells below them."""
        row = self.rows[index]
        below = [other for other in self.rows[index + 1 :] if other != row]
        n_similar, dissimilar = 0, set()
        for position, cell in enumerate(row):
            if not _is_name(cell) or not (cells := [other[position] for other in below if other[position]]):
                continue
            pattern, count = Counter(map(_mask_digits, cells)).most_common(1)[0]
            is_coded = position not in self.value_columns and "0" in pattern and count > 0.8 * len(cells)
            if cell in cells or (is_coded and _mask_digits(cell) == pattern):
                n_similar += 1
            elif position in self.value_columns or is_coded or 2 * len(set(cells)) <= len(cells):
                dissimilar.add(cell)
        return n_similar, len(dissimilar)

    def _is_like_data(self, index: int) -> bool:
        n_similar, n_dissimilar = self.count_evidence(index)
        return n_similar >= max(1, n_dissimilar)

    def _is_after_gap(self, index: int) -> bool:
        return bool(self.grid_rows[index] - self.grid_rows[index - 1] > 1)

    def _classify_cells(self, index: int) -> tuple[Row, int]:
        cells = [self.rows[index][position] for position in self.value_columns]
        return list(filter(_is_name, cells)), sum(map(is_number_or_date, cells))

    def _is_complete_header(self, index: int) -> bool:
        row, (words, n_values) = self.rows[index], self._classify_cells(index)
        if (
            n_values
            or _count_nonempty(row) < self.width
            or len(set(words)) < max(1, min(2, len(self.value_columns)))
        ):
            return False
        n_similar, n_dissimilar = self.count_evidence(index)
        return not n_similar and n_dissimilar > 1

    def _is_numeric_header(self, index: int) -> bool:
        """Return whether the row's names are numbers or dates: years, wavelengths, or 0, 1, 2."""
        words, differences = set(self._classify_cells(index)[0]), self._compute_differences(index)
        if index + 1 == len(self.rows) or len(words) > 1 or (words and set(differences) == {1}):
            return True
        n_dissimilar, next_differences = self.count_evidence(index)[1], self._compute_differences(index + 1)
        is_in_range = self._is_in_column_ranges(index)
        names = self.rows[index][1 : self.width]
        if len(names) > 1 and all(map(str.isdigit, names)) and not _count_ambiguous_names(names):
            # Integer identifiers in any order, such as those of genes.
            is_below_corner = self._has_blank_corner(index) and (len(names) >= 10 or not is_in_range)
            if is_below_corner or (n_dissimilar and len(names) > 2 and not is_in_range):
                return True
        if len(differences) < 2 or not _is_monotonic(differences):
            is_year = [
                all(_is_year(row[position]) for position in self.value_columns) for row in self.rows[index:]
            ]
            return len(self.value_columns) < 3 and (
                (n_dissimilar > 1 and not is_in_range)
                or (n_dissimilar > 0 and is_year[0] and sum(is_year) == 1)
            )
        is_evenly_spaced = np.allclose(differences, differences[0]) and not np.allclose(
            np.ptp(next_differences or [1]), 0
        )
        return is_evenly_spaced or (
            ((n_dissimilar > 0 and not is_in_range) or len(differences) >= 10)
            and not _is_monotonic(next_differences)
        )

    def _is_in_column_ranges(self, index: int) -> bool:
        """Return whether at least half of the row's numbers are within the range of those below them."""
        is_within = []
        for position in self.value_columns[:20]:
            first, *below = (parse_number(row[position]) for row in self.rows[index:])
            if first and (values := [number.get_value(".") for number in below if number]):
                is_within.append(min(values) <= first.get_value(".") <= max(values))
        return 2 * sum(is_within) >= max(1, len(is_within))

    def _compute_differences(self, index: int) -> list[float]:
        numbers = [
            number.get_value(".")
            for position in self.value_columns
            if (number := parse_number(self.rows[index][position]))
        ]
        return [after - before for before, after in pairwise(numbers)]


def create_header_detector(grid: Grid, nonempty_rows: Ints) -> HeaderDetector:
    """Return a detector for the first rows, or for those after a long preamble if they have a header."""
    head = nonempty_rows[:MAX_PREAMBLE_ROWS]
    is_table = np.array([not row[0].startswith(METADATA_PREFIXES) for row in grid.get_rows(head, 1)])
    if grid.widths is not None:
        is_table &= grid.widths[head] >= np.median(grid.widths[nonempty_rows[-10:]])
    if (start := int(is_table.argmax())) > MAX_TITLE_ROWS:
        # The preamble's last row may be the header, as "#CHROM" is.
        for first in (start, start - 1):
            if (detector := HeaderDetector(grid, nonempty_rows[first:])).find_header() is not None:
                return detector
    return HeaderDetector(grid, nonempty_rows)


def join_header_rows(rows: list[Row]) -> Row:
    """Join header rows into one name per column. An upper label also spans the blanks to its right.

    >>> join_header_rows([["age", "amount", "", "bought"], ["", "mean", "max", ""]])
    ['age', 'amount mean', 'amount max', 'bought']
    """
    if len(rows) == 1:
        return rows[0]
    levels = [[cell.strip() for cell in row] for row in rows]
    for upper, lower in pairwise(levels):
        for position in range(1, len(upper)):
            if not upper[position] and lower[position] and lower[position - 1]:
                upper[position] = upper[position - 1]
    return [" ".join(dict.fromkeys(filter(None, parts))) for parts in zip(*levels, strict=True)]


def _is_name(cell: str) -> bool:
    return is_word(cell) and not CENSORED_VALUE.fullmatch(cell)


def _is_year(cell: str) -> bool:
    return re.fullmatch(r"(19|20)\d\d", cell) is not None


def _mask_digits(cell: str) -> str:
    """Replace each run of digits with 0, so that K1001 and K1002 have the same pattern."""
    return re.sub(r"\d+", "0", cell)


def _count_nonempty(row: Row) -> int:
    return sum(map(bool, row))


def _count_ambiguous_names(names: Row) -> int:
    """Count the names that are blank or duplicate an earlier one."""
    return len(names) - len(set(names) - {""})


def _has_common_cell(upper: Row, lower: Row) -> bool:
    """Return whether a name is in both rows, as when it is repeated or merged vertically."""
    return any(top and top == bottom for top, bottom in zip(upper, lower, strict=True))


def _is_monotonic(differences: list[float]) -> bool:
    return all(step > 0 for step in differences) or all(step < 0 for step in differences)
