"""Parse a text column as numbers."""

import re
from collections import Counter
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from featsel_core.arrays import Floats
from featsel_core.table.grid import Column
from featsel_core.table.inference.cells import (
    CENSORED_VALUE,
    MISSING_TOKENS,
    NUMERIC_MISSING_TOKENS,
    ParsedNumber,
    normalize_text,
    parse_number,
)

MISSING_SPELLINGS = pa.array(sorted({*MISSING_TOKENS, *map(str.upper, MISSING_TOKENS), "NaN"}))
NUMBER_WITH_UNIT = re.compile(r"[-+]?\d[\d.,]*( [^\d\s][^\s]{0,7}|[kmµ]?[gml]|cm|ms|°[CF]?)")
CLOCK_TIME = re.compile(r"-?\d{1,9}:[0-5]\d(:[0-5]\d)?(\.\d+)?")
NULL_STRING = pa.scalar(None, pa.string())


def infer_decimal_separator(numbers: Iterable[ParsedNumber | None]) -> str | None:
    """Return the decimal separator that most of the unambiguous cells use, or None."""
    votes = Counter(number.decimal_separator for number in numbers if number and number.decimal_separator)
    return votes.most_common(1)[0][0] if votes else None


def parse_plain_numbers(column: Column, decimal: str) -> Floats | None:
    """Parse a column with no thousands separators, currencies or words, else return None.

    This is the fast path. The result is read-only.
    """
    first = column[0].as_py()
    if first and first.isalpha() and first.lower() not in NUMERIC_MISSING_TOKENS | {"inf"}:
        return None
    if decimal == ",":
        if pc.any(pc.match_substring(column, ".")).as_py():
            return None
        column = pc.replace_substring(column, ",", ".")
    values = _cast_to_float(column)
    if values is None and _cast_to_float(_mask_missing(column.slice(0, 20))) is not None:
        values = _cast_to_float(_mask_missing(column))
    return values


def _mask_missing(column: Column) -> Column:
    trimmed = pc.ascii_trim_whitespace(column)
    return pc.if_else(pc.is_in(trimmed, MISSING_SPELLINGS), NULL_STRING, trimmed)


def _cast_to_float(column: Column) -> Floats | None:
    try:
        # A failing cast formats an error for every invalid cell, so try a short slice first.
        if len(column) > 1000:
            pc.cast(column.slice(0, 50), pa.float64())
        return pc.cast(column, pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        return None


def parse_numbers(labels: list[str], decimal: str) -> tuple[Floats, str | None, str]:
    """Return each label's value or NaN, an example if that depends on `decimal`, and the separator used."""
    numbers = [parse_number(label) for label in labels]
    inferred_decimal = infer_decimal_separator(numbers)
    values = np.array(
        [number.get_value(inferred_decimal or decimal) if number else np.nan for number in numbers]
    )
    ambiguous = (label for label, n in zip(labels, numbers, strict=True) if n and n.point != n.comma)
    return values, None if inferred_decimal else next(ambiguous, None), inferred_decimal or decimal


def find_common_unit(labels: list[str]) -> str | None:
    """Return the unit suffix that all `labels` share, or None.

    >>> find_common_unit(["12 kg", "7.5 kg"]), find_common_unit(["12 kg", "500 g"])
    (' kg', None)
    """
    units = {match[1] if (match := NUMBER_WITH_UNIT.fullmatch(label)) else None for label in labels}
    return units.pop() if len(units) == 1 else None


def fill_censored_values(labels: list[str], values: Floats, decimal: str) -> list[str]:
    """Set `values` of labels such as <0.1 to their limit, in place, and return those labels.

    If the limit itself was also measured, the value is moved beyond it by half the smallest step.
    """
    measured, censored = np.unique(values[np.isfinite(values)]), []
    for index in np.flatnonzero(np.isnan(values)):
        match = CENSORED_VALUE.fullmatch(normalize_text(labels[index]))
        if match and (number := parse_number(match["limit"] or match["least"])):
            values[index] = number.get_value(decimal)
            if match["side"] in ("<", ">") and values[index] in measured and len(measured) > 1:
                values[index] += np.diff(measured).min() / (2 if match["side"] == ">" else -2)
            censored.append(labels[index])
    return censored


def convert_clock_times(labels: list[str], in_minutes: bool | None = None) -> tuple[list[str], str, bool]:
    """Convert clock times to numbers in one unit. Return them, an example and `in_minutes`.

    Beside 1:00:29, the time 58:59 is minutes and seconds. Beside 10:30:15, 10:45 is hours and minutes.
    `in_minutes` overrides that inference.

    >>> convert_clock_times(["45:00", "1:30:00", "none"])
    (['0.75', '1.5', 'none'], '45:00 is 0.75', True)
    """
    time_by_label = {label: label.strip() for label in labels if CLOCK_TIME.fullmatch(label.strip())}
    parts = {label: [abs(float(part)) for part in time.split(":")] for label, time in time_by_label.items()}
    hours, leading_fields = ([times[0] for times in parts.values() if len(times) == size] for size in (3, 2))
    if in_minutes is None:
        in_minutes = (
            bool(hours and leading_fields)
            and max(leading_fields) < 60
            and (max(leading_fields) > 24 or max(hours) < 6)
        )

    def to_number(label: str) -> float:
        first_exponent = 1 if in_minutes and len(parts[label]) == 2 else 0
        size = sum(part / 60**exponent for exponent, part in enumerate(parts[label], first_exponent))
        return -size if time_by_label[label].startswith("-") else size

    example = min(time_by_label, key=lambda label: len(parts[label]))
    numbers = [repr(to_number(label)) if label in time_by_label else label for label in labels]
    return numbers, f"{time_by_label[example]} is {to_number(example):.4g}", in_minutes


def cast_if_integral(values: Floats) -> np.ndarray:
    if float(values[0]).is_integer() and np.abs(values).max() < 2**53 and (np.rint(values) == values).all():
        return values.astype(np.int64)
    return values
