"""Parse a text column as dates."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from featsel_core.table.inference.cells import DATE, MONTH, WEEKDAY

DAY_AND_MONTH = r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4})\b"
YEAR_FIRST = r"^(\d{4})[/.](\d\d?)[/.](\d\d?)"
TWO_DIGIT_YEAR = (
    rf"(?i)^(\d\d?[-/.]\d\d?[-/.]|\d\d?(?:st|nd|rd|th|\.)?[-/ ]?{MONTH}[-/, ]*"
    rf"|{MONTH}[- ]\d\d?(?:st|nd|rd|th)?,? )"
    r"(\d\d)((?:[ ,T].*)?)$"
)
DOTTED_TIME = r"\d \d\d?\.\d\d(?:\.\d\d)?$"
UTC_OFFSET = r"(?i):\d\d(?:[.,]\d+)? ?(?:[ap]m)? ?(?:Z|UTC|[-+]\d\d:?(?:\d\d)?)$"
# Spreadsheets read two-digit years as 1930 to 2029.
DEFAULT_FIRST_YEAR = 1930


class ParsedDates(NamedTuple):
    """Parsed dates. `day_first` is the order that the cells imply; if none, `ambiguous_example` is set.

    `expanded_years` are the four-digit years that two-digit years were expanded to.
    """

    values: np.ndarray
    day_first: bool | None
    ambiguous_example: str | None
    expanded_years: list[int]


def parse_dates(labels: pd.Series, day_first: bool, first_year: int | None) -> ParsedDates:
    """Parse each label as a timestamp or NaT. Times with an offset are converted to UTC."""
    text = labels.where(labels.str.match(DATE.pattern)).str.replace(f"(?i)^{WEEKDAY}", "", regex=True)
    if (is_dotted := text.str.contains(DOTTED_TIME, na=False)).any():
        parts = text[is_dotted].str.rpartition(" ")
        text[is_dotted] = parts[0] + " " + parts[2].str.replace(".", ":")
    expanded_years = _expand_years(text, first_year)
    numeric = text[text.str.match(DAY_AND_MONTH, na=False)]
    inferred_day_first = ambiguous_example = None
    if len(numeric):
        n_day_first, n_month_first = (
            int((numeric.str.replace(DAY_AND_MONTH + ".*", group, regex=True).astype(int) > 12).sum())
            for group in (r"\1", r"\2")
        )
        inferred_day_first = n_day_first > n_month_first if n_day_first != n_month_first else None
        ambiguous_example = labels[numeric.index[0]] if inferred_day_first is None else None
        replacement = (
            r"\3-\2-\1" if (day_first if inferred_day_first is None else inferred_day_first) else r"\3-\1-\2"
        )
        text[numeric.index] = numeric.str.replace(DAY_AND_MONTH, replacement, regex=True)
    text = text.str.replace(YEAR_FIRST, r"\1-\2-\3", regex=True)
    values = _parse_timestamps(text, "ISO8601")
    # The "mixed" parser swaps day and month to make a date valid, so months above 12 are withheld from it.
    is_unparsed = (
        np.isnat(values) & text.notna() & ~text.str.match(r"\d{4}-(1[3-9]|[2-9]\d)", na=False)
    ).to_numpy()
    if is_unparsed.any():
        values[is_unparsed] = _parse_timestamps(text[is_unparsed], "mixed")
    return ParsedDates(values, inferred_day_first, ambiguous_example, expanded_years)


def find_time_zone(labels: pd.Series) -> str | None:
    """Return the most frequent UTC offset in a sample of `labels`, or None if they have none.

    >>> find_time_zone(pd.Series(["2024-01-31 08:00+0530"])), find_time_zone(pd.Series(["2024-01-31"]))
    ('+05:30', None)
    """
    zoned = labels[labels.str.contains(UTC_OFFSET)]
    if zoned.empty:
        return None
    parts = zoned.iloc[:: 1 + len(zoned) // 1000].str.extract(r"([-+]\d\d):?(\d\d)?$")
    offset = (parts[0].fillna("+00") + ":" + parts[1].fillna("00")).mode()[0]
    return "UTC" if offset[1:] == "00:00" else str(offset)


def _expand_years(text: pd.Series, first_year: int | None) -> list[int]:
    """Expand two-digit years in place, with one pivot for every format, and return the years."""
    matching = text[text.str.match(TWO_DIGIT_YEAR, na=False)]
    if matching.empty:
        return []
    prefix, digits, suffix = (
        matching.str.replace(TWO_DIGIT_YEAR, group, regex=True) for group in (r"\1", r"\2", r"\3")
    )
    years = digits.astype(int)
    first_year = first_year or _infer_first_year(np.unique(years))
    years = first_year + (years - first_year) % 100
    text[matching.index] = prefix + years.astype("str") + suffix
    return np.unique(years).tolist()


def _infer_first_year(years: np.ndarray) -> int:
    """Return `DEFAULT_FIRST_YEAR`, unless it would put adjacent years (29, 30) a century apart."""
    pivot = DEFAULT_FIRST_YEAR % 100
    gaps = (years - np.roll(years, 1)) % 100
    if not (years[0] < pivot <= years[-1] and gaps[years.searchsorted(pivot)] <= 3):
        return DEFAULT_FIRST_YEAR
    start = int(years[gaps.argmax()])
    is_recent = start == years[0] and years[-1] < 60
    return start + (2000 if is_recent else 1900)


def _parse_timestamps(text: pd.Series, date_format: str) -> np.ndarray:
    timestamps = pd.to_datetime(text, format=date_format, errors="coerce", utc=True, cache=False)
    return timestamps.dt.tz_localize(None).to_numpy(dtype="datetime64[us]", copy=True)
