"""Convert raw text to numbers and dates for typed formats, where the conversion is lossless.

Each function takes a column's `raw` text and the values that were `parsed` from it.
"""

import re

import numpy as np
import pandas as pd

from featsel_core.arrays import Bools
from featsel_core.export.tables.writers import EXCEL_INTEGER_LIMIT, Affixes
from featsel_core.table.inference.cells import NUMERIC_MISSING_TOKENS, WEEKDAY
from featsel_core.table.inference.dates import TWO_DIGIT_YEAR

BARE_NUMBER = r"[-+−(]?(?:0|[1-9][0-9.,'’ \xa0]*|0?[.,][0-9]*)(?:[eE][-+]?[0-9]+)?[-)]?"
# A leading zero or a telephone number's plus sign marks the whole column as codes.
CODE_PREFIX = r"0[0-9]|\+[0-9 ]{7,}$"
AFFIXED_NUMBER = r'^[-+−(]?(?P<before>[^-+−(0-9.,"]*)[-+−]?[0-9.,\'’ \xa0]*[0-9](?P<after>[^-)0-9"]*)[-)]?$'
# Excel has no time zones, and its resolution is one millisecond.
ZONED_OR_SUBMILLISECOND = (
    r"(?i):[0-9][0-9](?:[.,][0-9]+)? ?(?:[ap]m)? ?(?:Z|UTC|[-+][0-9:]+)$|:[0-9][0-9][.,][0-9]{3,}[1-9]"
)
SAFE_DIGITS = 15


def convert_cells(raw: pd.Series, parsed: pd.Series) -> pd.Series:
    """Convert each cell separately, for Excel. A common affix is left to the number format."""
    is_lossless = _has_exact_digits(raw, parsed) if find_affixes(raw, parsed) else _is_lossless(raw, parsed)
    return parsed if is_lossless.all() else parsed.astype(object).where(is_lossless, raw)


def convert_column(raw: pd.Series, parsed: pd.Series) -> pd.Series:
    """Return `parsed` if it loses nothing but missing-value markers, else `raw`."""
    is_lossless = _is_lossless(raw, parsed)
    unconverted = raw[~is_lossless].dropna().str.strip().str.lower()
    return parsed if is_lossless.any() and unconverted.isin(NUMERIC_MISSING_TOKENS).all() else raw


def find_affixes(raw: pd.Series, parsed: pd.Series) -> Affixes | None:
    """Return the (prefix, suffix) that all numbers in the column share, or None.

    >>> find_affixes(pd.Series(["$5", "-$1,200.50"]), pd.Series([5, -1200.5]))
    ('$', '')
    """
    text = raw[parsed.notna()].str.strip()
    if parsed.dtype.kind not in "iuf" or text.str.fullmatch(BARE_NUMBER).any():
        return None
    affixes = text.drop_duplicates().str.extract(AFFIXED_NUMBER).drop_duplicates()
    if len(affixes) != 1 or affixes.isna().all(axis=None):
        return None
    prefix, suffix = affixes.fillna("").iloc[0]
    return (prefix, suffix) if prefix or suffix else None


def _is_lossless(raw: pd.Series, parsed: pd.Series) -> Bools:
    """Return a mask of the cells whose `parsed` value is equivalent to the `raw` text."""
    text, is_parsed = raw.str.strip(), parsed.notna().to_numpy()
    if parsed.dtype.kind in "iuf" and not text.str.match(CODE_PREFIX).any():
        return (
            text.str.fullmatch(BARE_NUMBER).to_numpy()
            & _has_exact_digits(raw, parsed)
            & ~_has_unpadded_duplicate(text, parsed)
        )
    if parsed.dtype.kind == "M":
        has_short_year = text.str.replace(f"(?i)^{WEEKDAY}", "", regex=True).str.match(TWO_DIGIT_YEAR)
        return is_parsed & ~(text.str.contains(ZONED_OR_SUBMILLISECOND) | has_short_year).to_numpy()
    return is_parsed & (parsed.dtype.kind == "b")


def _has_exact_digits(raw: pd.Series, parsed: pd.Series) -> Bools:
    is_exact = parsed.notna().to_numpy(copy=True)
    long_indices = np.flatnonzero(is_exact & (raw.str.len() > SAFE_DIGITS))
    for index, text, value in zip(
        long_indices, raw.iloc[long_indices].tolist(), parsed.iloc[long_indices].tolist(), strict=True
    ):
        digits = re.sub(r"[eE][-+]?\d+|\D", "", text).strip("0")
        parsed_digits = (
            f"{abs(value):.{max(0, len(digits) - 1)}e}".partition("e")[0].replace(".", "").rstrip("0")
        )
        is_long_id = abs(value) >= EXCEL_INTEGER_LIMIT and text.strip(" +-").isdecimal()
        is_exact[index] = digits == parsed_digits and not is_long_id
    return is_exact


def _has_unpadded_duplicate(text: pd.Series, parsed: pd.Series) -> Bools:
    """Return a mask of zero-padded decimals, such as 1.10, whose column also contains 1.1."""
    is_padded = text.str.contains(r"[.,][0-9]*[1-9]0+$") & (parsed % 1 != 0)
    return (is_padded & parsed.isin(parsed[~is_padded])).to_numpy()
