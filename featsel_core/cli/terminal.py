"""Terminal output. All text is escaped here, so user data is never read as markup or control codes."""

import json
import math
import sys
import unicodedata
from collections.abc import Iterable, Sequence
from operator import add
from typing import Any

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

# Wide enough that a line sent to a file or a pipe is never broken.
PIPE_WIDTH = 10_000
MAX_WRAPPED_ROWS = 200
BIDI_CONTROLS = frozenset(map(chr, [*range(0x202A, 0x202F), *range(0x2066, 0x206A)]))


def create_console(stderr: bool = False) -> Console:
    stream = sys.stderr if stderr else sys.stdout
    return Console(stderr=stderr, highlight=False, width=None if stream.isatty() else PIPE_WIDTH)


def escape_text(text: str, style: str = "") -> Text:
    r"""Escape control characters, and characters that the terminal's encoding cannot represent.

    >>> escape_text("[red]a\x1b[2Jb").plain
    '[red]a\\x1b[2Jb'
    """
    if not text.isprintable():
        text = "".join(ascii(character)[1:-1] if _is_control(character) else character for character in text)
    encoding = sys.stdout.encoding or "utf-8"
    return Text(text.encode(encoding, "backslashreplace").decode(encoding), style)


def _is_control(character: str) -> bool:
    return unicodedata.category(character) in ("Cc", "Zl", "Zp") or character in BIDI_CONTROLS


def print_text(text: str, style: str = "", indent: int = 0) -> None:
    create_console().print(
        Padding.indent(escape_text(text, style), indent) if indent else escape_text(text, style)
    )


def print_warning(text: str, style: str = "yellow") -> None:
    create_console(stderr=True).print(escape_text(text, style))


def print_heading(text: str) -> None:
    create_console().print()
    print_text(text, "bold")


def print_table(
    headings: Sequence[str], rows: Iterable[tuple[Sequence[str], str]], numeric: Sequence[str] = ()
) -> None:
    """Print `rows`, each a pair of cells and a style. Columns named in `numeric` are right-aligned."""
    rows = list(rows)
    if len(rows) > MAX_WRAPPED_ROWS:
        _print_plain_table(headings, [cells for cells, _ in rows], numeric)
        return
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for name in headings:
        is_number = name in numeric
        table.add_column(
            escape_text(name), justify="right" if is_number else "left", no_wrap=is_number, overflow="fold"
        )
    for cells, style in rows:
        table.add_row(*(escape_text(cell, style) for cell in cells))
    create_console().print(Padding.indent(table, 2))


def _print_plain_table(headings: Sequence[str], rows: list[Sequence[str]], numeric: Sequence[str]) -> None:
    """Print aligned rows without wrapping, which is many times faster than a Rich table."""
    columns = []
    for name, *cells in zip(headings, *rows, strict=True):
        texts = [escape_text(cell).plain for cell in (name, *cells)]
        width = max(map(cell_len, texts))
        padding = [" " * (width - cell_len(text)) for text in texts]
        columns.append(map(add, padding, texts) if name in numeric else map(add, texts, padding))
    for line in zip(*columns, strict=True):
        print("  ".join(["", *line]).rstrip())


def print_json(value: Any) -> None:
    print(json.dumps(_replace_non_finite(value), indent=2, allow_nan=False))


def _replace_non_finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _replace_non_finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_replace_non_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
