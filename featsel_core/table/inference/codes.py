"""Detect numeric codes: digit strings that would collide if they were parsed as numbers."""

import re
from collections import defaultdict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from featsel_core.arrays import Floats
from featsel_core.table import name_hints
from featsel_core.table.grid import Column

# With more distinct values than this, 2.5 and 2.50 are two spellings of one measurement.
MAX_CODES = 20
SAMPLE_SIZE = 500
DIGITS = re.compile(r"\s*(0*)\d+(?:[.,](\d+))?\s*")


def _is_measurement(numbers: Floats) -> bool:
    """Return whether any number is negative or has more than four decimals, unlike a code."""
    fractions = np.modf(numbers)[0] * 10**4
    return bool(((numbers < 0) | (np.abs(fractions - np.rint(fractions)) > 0.05)).any())


def can_contain_codes(name: str, column: Column, numbers: Floats) -> bool:
    """Return False if a fast pre-check rules out numeric codes, as it does for most columns."""
    sample = numbers[:SAMPLE_SIZE]
    if _is_measurement(sample):
        return False
    if len(np.unique(sample)) > MAX_CODES + 1 and not name_hints.contains_keyword(
        name, name_hints.CODE_WORDS
    ):
        cells = pc.ascii_ltrim_whitespace(column) if (column[0].as_py() or "")[:1] == " " else column
        # In lexicographic order, only a zero followed by a digit lies between "00" and "0:".
        if not pc.any(pc.greater_equal(cells.filter(pc.less(cells, "0:")), "00")).as_py():
            return False
    return bool(pc.count_distinct(column).as_py() > len(np.unique(numbers[~np.isnan(numbers)])))


def find_code_collision(name: str, labels: list[str], values: Floats) -> tuple[str, str] | None:
    """Return two labels that differ only by significant zeros (038 and 38, 1.1 and 1.10), or None."""
    if _is_measurement(values):
        return None
    has_code_name = name_hints.contains_keyword(name, name_hints.CODE_WORDS)
    keep_trailing_zeros = has_code_name or len(np.unique(values[~np.isnan(values)])) <= MAX_CODES
    matches_by_value = defaultdict(list)
    for label, value in zip(labels, values.tolist(), strict=True):
        if match := DIGITS.fullmatch(label):
            matches_by_value[value].append(match)
    for first, *others in matches_by_value.values():
        for other in others:
            decimal_lengths = {len(first[2] or ""), len(other[2] or "")}
            # Programs write 1 as 1.0, so that difference is no evidence of a code.
            if first[1] != other[1] or (
                keep_trailing_zeros and len(decimal_lengths if has_code_name else decimal_lengths - {0}) > 1
            ):
                return first[0], other[0]
    return None


def has_precision_loss(cells: Column | pa.Array, numbers: Floats) -> bool:
    """Return whether the cells include integers of 2**53 or more, which can collide as floats."""
    if max(np.fmax.reduce(numbers, initial=0), -np.fmin.reduce(numbers, initial=0)) < 2**53:
        return False
    is_large_integer = pc.match_substring_regex(
        cells.filter(np.abs(numbers) >= 2**53), r"^[\s']*[-+]?\d+\s*$"
    )
    return bool(2 * pc.sum(is_large_integer).as_py() >= len(is_large_integer))


def parse_large_integers(name: str, column: Column, numbers: Floats) -> np.ndarray | None:
    """Return large integers as a quantity, such as nanoseconds, or None if they are identifiers."""
    if name_hints.is_id_name(name):
        return None
    is_time = name_hints.contains_keyword(name, name_hints.TIME_WORDS)
    if not is_time and pc.count_distinct(column).as_py() > len(np.unique(numbers)):
        return None
    if not column.null_count:
        try:
            return np.array(column.cast(pa.int64()))
        except pa.ArrowInvalid:
            pass
    return numbers if is_time else None
