"""An uploaded file with its read options."""

from dataclasses import dataclass, field, replace
from typing import Any

from featsel_core.errors import InputError
from featsel_core.sessions.messages import format_page_error
from featsel_core.table import ReadOptions, Table, read_table
from featsel_core.table.formats.workbook import SheetError

_LAYOUT_OPTIONS = ("transpose", "header_row", "separator", "encoding")
_LAYOUT_DEPENDENT_OPTIONS = ("header_rows", "keep_rows", "drop_rows", "as_text")


@dataclass(frozen=True)
class Upload:
    """`error` is the read or join error, if any. `sheet`, `sheets` and `columns` are set by `read`.

    `second` is a file to join, and `on` is the key column in each file, if the user specified it.
    """

    name: str
    content: bytes
    options: ReadOptions = field(default_factory=ReadOptions)
    error: str | None = None
    sheet: str | None = None
    sheets: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    second: "Upload | None" = None
    on: tuple[str | None, str | None] = (None, None)
    _options_by_sheet: dict[str | None, ReadOptions] = field(default_factory=dict)

    def read(self) -> "tuple[Upload, Table | None]":
        try:
            table = read_table(self.content, name=self.name, **self.options.to_dict())
        except InputError as error:
            return self.with_error(error), None
        return self.with_table(table), table

    def with_error(self, error: InputError) -> "Upload":
        sheets = error.sheets if isinstance(error, SheetError) else self.sheets
        return replace(self, error=format_page_error(error), sheets=sheets, columns=())

    def with_table(self, table: Table) -> "Upload":
        columns, sheet = tuple(table.frame.columns), table.options.sheet
        return replace(self, error=None, sheet=sheet, sheets=table.sheets, columns=columns)

    def with_option(self, name: str, value: Any) -> "Upload":
        """Return a copy with option `name` set. Options are stored per sheet; a new sheet has none."""
        if name == "sheet":
            by_sheet = self._options_by_sheet | {self.sheet: self.options}
            options = replace(by_sheet.get(value, ReadOptions()), sheet=value)
            return replace(self, options=options, sheet=value, _options_by_sheet=by_sheet)
        changes: dict[str, Any] = dict.fromkeys(_LAYOUT_DEPENDENT_OPTIONS if name in _LAYOUT_OPTIONS else ())
        return replace(self, options=replace(self.options, **changes | {name: value}))
