"""Formatting helpers for notes, findings and error messages."""

from collections.abc import Sequence
from typing import Any

from featsel_core.text import format_list


def quote_text(text: Any) -> str:
    text = str(text).strip()
    return f"'{text}'" if len(text) <= 60 else f"'{text[:57]}...'"


def quote_list(items: Sequence[Any]) -> str:
    return format_list([quote_text(item) for item in items])


def format_numbered(noun: str, numbers: Sequence[Any] | Any) -> str:
    """Return `noun`, in the plural if needed, followed by `numbers`.

    >>> format_numbered("row", [3]), format_numbered("row", [3, 4])
    ('row 3', 'rows 3, 4')
    """
    return f"{noun}{'s' if len(numbers) > 1 else ''} {format_list(numbers)}"
