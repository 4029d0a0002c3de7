"""The options for reading a file."""

from dataclasses import asdict, dataclass, fields, replace
from typing import Any

from featsel_core.errors import InputError

SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "space": " "}
LIST_ITEM_TYPES = {"keep_rows": int, "drop_rows": int, "as_text": str}
MIN_VALUES = {"header_row": 0, "footer_rows": 0, "header_rows": 1, "first_year": 1000}


@dataclass(frozen=True)
class ReadOptions:
    """Options for `read_table`. None means "infer", and in `Table.options` "does not apply".

    Rows count from 1, as in a spreadsheet.

    Parameters
    ----------
    encoding, separator, sheet : str, optional
    decimal : {".", ","}, optional
        The decimal separator of ambiguous numbers, such as 1,234.
    header_row : int, optional
        The first header row. 0 means that there is no header.
    footer_rows : int, optional
        The number of non-empty rows at the bottom that are not data.
    day_first : bool, optional
        The field order of ambiguous dates, such as 01/02/2024.
    transpose : bool
        The samples are columns.
    header_rows : int, optional
        The number of rows that are joined into names. One, if only `header_row` is given.
    keep_rows, drop_rows : sequence of int, optional
        Rows that are data, and rows that are not, overriding inference.
    as_text : sequence of str, optional
        Columns that are read as categories, with their raw text unchanged.
    first_year : int, optional
        The earliest year that two digits can mean.
    blank_infinite : bool, optional
        Read infinite numbers as missing.
    stray_quotes : bool, optional
        A quote that is not closed on its own line is text, so no cell spans lines.

    Examples
    --------
    >>> ReadOptions(keep_rows=[2]).amended({"keep_rows": 9}).keep_rows
    (2, 9)
    """

    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    header_row: int | None = None
    footer_rows: int | None = None
    sheet: str | None = None
    day_first: bool | None = None
    transpose: bool = False
    header_rows: int | None = None
    keep_rows: tuple[int, ...] | None = None
    drop_rows: tuple[int, ...] | None = None
    as_text: tuple[str, ...] | None = None
    first_year: int | None = None
    blank_infinite: bool | None = None
    stray_quotes: bool | None = None

    def __post_init__(self) -> None:
        if self.separator is not None:
            separator = (SEPARATORS | {"\\t": "\t"}).get(str(self.separator), str(self.separator))
            if len(separator) != 1 or separator in '"\r\n':
                raise InputError(
                    f"separator must be one character or one of {', '.join(SEPARATORS)}, "
                    f"got {self.separator!r}.",
                    "separator",
                )
            object.__setattr__(self, "separator", separator)
        if self.decimal not in (None, ".", ","):
            raise InputError(f"decimal must be '.' or ',', got {self.decimal!r}.", "decimal")
        for name, minimum in MIN_VALUES.items():
            value = getattr(self, name)
            if value is not None and (type(value) is not int or value < minimum):
                raise InputError(f"{name} must be an integer of at least {minimum}, got {value!r}.", name)
        for name, item_type in LIST_ITEM_TYPES.items():
            given = getattr(self, name)
            items = given if isinstance(given, list | tuple) else () if given is None else (given,)
            if any(
                type(item) is not item_type or (isinstance(item, int) and not 0 < item < 2**31)
                for item in items
            ):
                expected = "row numbers starting at 1" if item_type is int else "column names"
                raise InputError(f"{name} must be a list of {expected}, got {given!r}.", name)
            object.__setattr__(self, name, tuple(sorted(set(items))) or None)
        if conflicts := set(self.keep_rows or ()) & set(self.drop_rows or ()):
            raise InputError(f"Row {min(conflicts):,} cannot be both kept and dropped. Choose one.")
        for name in ("day_first", "transpose", "blank_infinite", "stray_quotes"):
            if getattr(self, name) not in (None, True, False):
                raise InputError(f"{name} must be True or False, got {getattr(self, name)!r}.", name)

    def amended(self, changes: dict[str, Any]) -> "ReadOptions":
        """Return a copy with `changes` applied. A value for a list option is appended to it."""
        added: dict[str, Any] = {
            name: (*(getattr(self, name) or ()), changes[name]) for name in changes.keys() & LIST_ITEM_TYPES
        }
        return replace(self, **(changes | added))

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, options: dict[str, Any]) -> "ReadOptions":
        field_names = [field.name for field in fields(cls)]
        for name in options.keys() - field_names:
            raise InputError(f"'{name}' is not a reading option. Choose from {', '.join(field_names)}.")
        return cls(**options)
