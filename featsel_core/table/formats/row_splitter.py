"""Split delimited text into rows, so that an unmatched quote does not absorb the following rows."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

from featsel_core.errors import InputError
from featsel_core.table import limits
from featsel_core.table.grid import Row


class RowSplitter:
    """A CSV row splitter that repairs unmatched quotes.

    `literal_quote_rows` lists the rows whose quotes were read as text, and `multiline_rows` those with a
    quoted cell whose lines could each be a row.
    """

    def __init__(self, separator: str, padded: bool, head: list[str], stray_quotes: bool | None) -> None:
        self.separator, self.padded, self.stray_quotes = separator, padded, stray_quotes
        separator_pattern = re.escape(separator)
        self._lone_quote = re.compile(rf'((?:^|{separator_pattern}) *)"(?= *(?:{separator_pattern}|\r?$))')
        widths = Counter(filter(None, map(self._count_fields, head)))
        self.width = max(widths, key=widths.__getitem__, default=0)
        self.literal_quote_rows: list[int] = []
        self.multiline_rows: list[int] = []

    def iter_rows(self, lines: Iterable[str]) -> Iterator[Row]:
        """Yield each row's fields. Raise InputError if a quote is never closed."""
        row_lines: list[str] = []
        self.literal_quote_rows, self.multiline_rows, row_number = [], [], 1

        def iter_repaired_lines() -> Iterator[str]:
            for line, next_line in pairwise(chain(lines, [""])):
                if len(line) > limits.MAX_COLUMNS and '"' not in line and not self.padded:
                    limits.check_shape(0, line.count(self.separator), margin=limits.SHAPE_MARGIN)
                if self.separator == " ":
                    line = line.replace("\t", " ").strip() + "\n"
                if not row_lines and '"' in line and (repaired := self._repair_quotes(line, next_line)):
                    self.literal_quote_rows.append(row_number)
                    line = repaired
                row_lines.append(line)
                yield line

        try:
            for row in self._create_reader(iter_repaired_lines()):
                if len(row_lines) > 1:
                    list(self._create_reader(row_lines, strict=True))
                    if all(line.count(self.separator) + 1 == self.width > 1 for line in row_lines):
                        self.multiline_rows.append(row_number)
                row_lines.clear()
                row_number += 1
                yield row
        except csv.Error as error:
            raise InputError(
                f'Row {row_number:,} opens a quote (") that is not closed, or holds a cell of over '
                f"{csv.field_size_limit():,} characters. Fix that row, or choose another separator."
            ) from error

    def _create_reader(self, lines: Iterable[str], strict: bool = False) -> Iterator[Row]:
        return csv.reader(lines, delimiter=self.separator, skipinitialspace=self.padded, strict=strict)

    def _count_fields(self, line: str) -> int:
        """Return the number of fields in `line` alone, or 0 if it leaves a quote open."""
        try:
            return len(next(self._create_reader([line], strict=True), ()))
        except csv.Error:
            return 0

    def _escape_lone_quotes(self, line: str) -> str:
        return self._lone_quote.sub(r'\1""""', line)

    def _repair_quotes(self, line: str, next_line: str) -> str | None:
        """Escape a lone quote (a ditto mark) if this row and the next then have the modal width."""
        if self.stray_quotes is False or not (self.stray_quotes or self._lone_quote.search(line)):
            return None
        if (width := self._count_fields(line)) == self.width:
            return None
        if self._count_fields(escaped := self._escape_lone_quotes(line)) == self.width:
            next_widths = map(self._count_fields, (next_line, self._escape_lone_quotes(next_line)))
            if self.stray_quotes or not next_line.strip() or self.width in next_widths:
                return escaped
        if self.stray_quotes and not width:
            cells = line.rstrip("\r\n").replace('"', '""').split(self.separator)
            return self.separator.join(f'"{cell}"' for cell in cells) + "\n"
        return None
