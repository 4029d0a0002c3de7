"""Format the typed cells of a workbook or a JSON file as unambiguous text."""

from datetime import timedelta
from typing import Any


def format_native_value(cell: Any) -> str | None:
    """Return `cell` as text that type inference can parse in only one way.

    >>> format_native_value(1.234), format_native_value(timedelta(hours=25, seconds=7))
    ('1.2340', '25:00:07')
    """
    if cell is None:
        return None
    if isinstance(cell, timedelta):
        minutes, remainder = divmod(abs(cell), timedelta(minutes=1))
        sign, fraction = "-" * (cell < timedelta()), f".{remainder.microseconds:06}".rstrip(".0")
        return f"{sign}{minutes // 60}:{minutes % 60:02}:{remainder.seconds:02}{fraction}"
    text = str(cell)
    # Pad a stored 1.234, so that its point cannot be parsed as a thousands separator.
    return text + "0" if isinstance(cell, float) and text[-4:-3] == "." and "e" not in text else text
