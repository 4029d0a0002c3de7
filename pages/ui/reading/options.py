"""Inputs that show each inferred read option and override it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from featsel_core.sessions.upload import Upload
from featsel_core.table import ENCODINGS, SEPARATORS, ReadOptions
from pages.ui.text import try_action
from pages.ui.widgets import render_column_multiselect, render_select

AUTOMATIC = "Automatic"
WIDTH = 190


def render_sheet_select(upload: Upload, on_change: Callable[[Upload], None], suffix: str = "") -> None:
    if len(upload.sheets) > 1:
        render_select(
            f"Sheet{suffix}",
            upload.sheets,
            upload.sheet,
            lambda sheet: on_change(upload.with_option("sheet", sheet)),
            width=WIDTH + 70,
        )


def render_read_options(
    upload: Upload,
    resolved: ReadOptions | None,
    on_change: Callable[[Upload], None],
    columns: Sequence[str] = (),
    suffix: str = "",
) -> None:
    """Render the read options. `resolved` is None if reading failed; `suffix` ends each label."""

    def set_option(field: str, value: Any) -> None:
        on_change(upload.with_option(field, None if value == AUTOMATIC else value))

    def render_option(field: str, label: str, labels: dict[Any, str]) -> None:
        requested, inferred = getattr(upload.options, field), getattr(resolved, field, None)
        is_inferred = requested is None and inferred is not None
        automatic = f"{labels.get(inferred, inferred)} (inferred)" if is_inferred else AUTOMATIC
        options = {AUTOMATIC: automatic} | labels
        if requested is not None:
            options.setdefault(requested, str(requested))
        current = AUTOMATIC if requested is None else requested
        render_select(
            label + suffix,
            list(options),
            current,
            partial(set_option, field),
            format_func=options.get,
            width=WIDTH,
        )

    with st.container(horizontal=True, vertical_alignment="bottom"):
        if resolved is None or resolved.encoding:
            render_option("encoding", "Encoding", {encoding: encoding for encoding in ENCODINGS})
        if resolved is None or resolved.separator:
            render_option(
                "separator",
                "Separator",
                {separator: name.capitalize() for name, separator in SEPARATORS.items()},
            )
        if resolved is None or resolved.header_row is not None:
            render_option(
                "header_row", "Header", {0: "No header"} | {row: f"Row {row}" for row in range(1, 101)}
            )
            render_option(
                "footer_rows", "Footer rows to drop", {0: "None"} | {n: str(n) for n in range(1, 101)}
            )
        render_option("decimal", "Decimal separator", {".": "Point, 1.5", ",": "Comma, 1,5"})
        render_option("day_first", "Date order", {True: "Day first", False: "Month first"})
        render_option(
            "first_year", "Two-digit years", {year: f"{year} to {year + 99}" for year in (1900, 1930, 2000)}
        )
        layouts = {False: "Rows", True: "Columns (transpose)"}
        set_transpose = partial(set_option, "transpose")
        render_select(
            f"Samples are{suffix}",
            list(layouts),
            upload.options.transpose,
            set_transpose,
            format_func=layouts.get,
            width=WIDTH,
        )
        if columns:
            text_columns = upload.options.as_text or ()
            render_column_multiselect(
                "Read as text",
                list(dict.fromkeys([*columns, *text_columns])),
                text_columns,
                partial(set_option, "as_text"),
                placeholder="No column",
                help="Every distinct value in these columns is a category. Only an empty cell is missing.",
                width=2 * WIDTH,
            )
        if upload.options != (defaults := ReadOptions(sheet=upload.options.sheet)):
            reset_upload = replace(upload, options=defaults)
            st.button(
                "Reset read options",
                key=f"reset_options{suffix}",
                on_click=try_action,
                args=(on_change, reset_upload),
            )
