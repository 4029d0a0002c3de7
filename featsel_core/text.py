"""Format counts and lists for messages."""

from collections.abc import Sequence
from typing import SupportsInt


def pluralize(count: SupportsInt, noun: str) -> str:
    """
    >>> pluralize(1, "row"), pluralize(1200, "row")
    ('1 row', '1,200 rows')
    """
    return f"{int(count):,} {noun}{'' if count == 1 else 's'}"


def join_with_and(items: Sequence[str]) -> str:
    """
    >>> join_with_and(["a", "b", "c"])
    'a, b and c'
    """
    return items[0] if len(items) == 1 else f"{', '.join(items[:-1])} and {items[-1]}"


def format_list(items: Sequence[object], max_count: int | None = 5) -> str:
    """Join the first `max_count` items (all, if None) with commas, and append a count of the rest.

    >>> format_list(["a", "b", "c"], 2)
    'a, b and 1 more'
    """
    listed = items[:max_count]
    text = ", ".join(map(str, listed))
    return text if len(listed) == len(items) else f"{text} and {len(items) - len(listed):,} more"


def quote_names(names: Sequence[str], max_count: int = 5) -> str:
    """
    >>> quote_names(["a", "b", "c"], max_count=2)
    '“a”, “b” and 1 more'
    """
    remainder = [f"{len(names) - max_count:,} more"] if len(names) > max_count else []
    return join_with_and([f"“{name}”" for name in names[:max_count]] + remainder)
