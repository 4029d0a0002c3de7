"""Format values as Python literals, so that user text in a generated script is never code."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

MAX_INLINE_LENGTH = 80


def format_literal(value: Any) -> str:
    if isinstance(value, dict):
        return _wrap_items(
            "{}", [f"{format_literal(key)}: {format_literal(item)}" for key, item in value.items()]
        )
    if isinstance(value, list):
        return _wrap_items("[]", map(format_literal, value))
    if isinstance(value, tuple):
        items = ", ".join(map(format_literal, value))
        return f"({items},)" if len(value) == 1 else f"({items})"
    return repr(value.item() if isinstance(value, np.generic) else value)


def format_keywords(values: Mapping[str, Any]) -> str:
    return _wrap_items("()", [f"{name}={format_literal(value)}" for name, value in values.items()])


def _wrap_items(brackets: str, items: Iterable[str]) -> str:
    """Join `items` inside `brackets`, on one line if they fit and otherwise on one line each."""
    parts = list(items)
    body = ", ".join(parts)
    if len(body) > MAX_INLINE_LENGTH:
        body = "\n" + "".join(f"    {part},\n" for part in parts)
    return f"{brackets[0]}{body}{brackets[1]}"
