"""Classify and parse one cell's text as a number, a date or a missing value."""

import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

SPREADSHEET_ERRORS = {
    *("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#nv", "#n/d", "#spill!", "#calc!"),
    *("#field!", "#blocked!", "#connect!", "#busy!", "#unknown!", "#python!", "#getting_data", "#error!"),
}
MISSING_TOKENS = frozenset(
    {"", "?", "-", "--", "---", "–", "—", ".", "..", "na", "n/a", "n.a.", "nan", "nat", "<na>", "null"}
    | {"(null)", "(blank)", "\\n"}
    | SPREADSHEET_ERRORS
)
# In a categorical column the additional tokens are valid categories.
NUMERIC_MISSING_TOKENS = MISSING_TOKENS | {"none", "nil", "missing", "unknown", "n.d.", "nd", "not available"}

CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹₩₽₺₪฿]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|CNY|SEK|NOK|DKK|PLN|kr\.?|zł|Kč)"
FORMATTED_NUMBER = re.compile(
    rf"([-+]?) ?(?:{CURRENCY} *)?([-+]?)([\d.,](?:[\d.,' ]*[\d.])?)([eE][-+]?\d+)? ?(?:%|{CURRENCY})?(-?)",
    re.ASCII,
)
CURRENCY_OR_PERCENT = re.compile(rf"%|{CURRENCY}")
CURRENCY_ALIASES = {
    "USD": "$",
    "US$": "$",
    "EUR": "€",
    "GBP": "£",
    "JPY": "¥",
    "INR": "₹",
    "PLN": "zł",
    "kr.": "kr",
}
# Accounting format: a negative is in parentheses, with the currency inside or outside, and zero is a dash.
ACCOUNTING_NEGATIVE = re.compile(rf"({CURRENCY})? *\( *([^()]+?) *\) *(%|{CURRENCY})?")
ACCOUNTING_ZERO = re.compile(rf"{CURRENCY} *[-–]|[-–] *{CURRENCY}")
# A value outside the range of an instrument or a form: <0.1, ≥100, 90+.
CENSORED_VALUE = re.compile(
    r"(?P<side>[<>]=?|[≤≥]) ?(?P<limit>-?[\d.,]+(?:[eE][-+]?\d+)?) ?%?|(?P<least>[\d.,]+) ?\+"
)
NUMBER_LIKE = re.compile(
    r"[<>≤≥~≈]? ?[-+]?\d[\d.,]*(?: ?± ?[\d.,]+| [^\d\s]\S{0,7}| ?\([\d.,]+\)|[a-zµ°%*+]{1,3}|[KMB])?"
    r"|[\d.,]{1,3} ?[-–/] ?[\d.,]{1,3}"
)


def _compile_number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{thousands}' ]\d{{3}})+|[1-9]\d?(?:[{thousands}]\d\d)+[{thousands}]\d{{3}}"
    return re.compile(rf"(?:\d+|{grouped})(?:[{decimal}]\d*)?|[{decimal}]\d+")


POINT_DECIMAL, COMMA_DECIMAL = _compile_number_pattern(".", ","), _compile_number_pattern(",", ".")

WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? "
MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_TIME_SUFFIX = (
    r"(?:(?:,? |T)\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m)? ?(?:Z|UTC|[-+]\d\d:?(?:\d\d)?)?"
    r"| [012]?\d\.[0-5]\d(?:\.[0-5]\d)?)?"
)
_DATE_FORMATS = (
    r"(?:[12]\d{3}|0001|9999)[-/.]\d\d?[-/.]\d\d?|(?:19|20)\d\d[-/](?:0[1-9]|1[0-2])"
    r"|\d\d?[-/.]\d\d?[-/.][12]\d{3}|\d\d?[-/]\d\d?[-/]\d\d|\d\d\.\d\d\.\d\d"
    rf"|\d\d?(?:st|nd|rd|th|\.)?[-/ ]?{MONTH}[-/, ]*\d\d(?:\d\d)?"
    rf"|{MONTH}[- ](?:\d\d?(?:st|nd|rd|th)?,? )?[12]\d{{3}}"
    rf"|{MONTH}[- ]\d\d?(?:st|nd|rd|th)?,? \d\d"
)
DATE = re.compile(rf"(?i)^(?:{WEEKDAY})?(?:{_DATE_FORMATS}){_TIME_SUFFIX}$")


class ParsedNumber(NamedTuple):
    """A cell's value with a decimal point and with a decimal comma. None where that parse is invalid."""

    point: float | None
    comma: float | None

    @property
    def decimal_separator(self) -> str | None:
        """The decimal separator that this cell implies, or None if both are valid."""
        return "," if self.point is None else "." if self.comma is None else None

    def get_value(self, decimal: str) -> float:
        value = self.point if (self.decimal_separator or decimal) == "." else self.comma
        assert value is not None
        return value


def normalize_text(text: str) -> str:
    """Strip whitespace and NUL, and apply NFKC to full-width and no-break characters."""
    return (text if text.isascii() else unicodedata.normalize("NFKC", text)).replace("\0", "").strip()


def parse_number(text: str) -> ParsedNumber | None:
    """Parse a formatted number with both decimal separators. Return None if it is not a number.

    >>> parse_number("1.234,50 €").get_value("."), parse_number("(12)").get_value("."), parse_number("1,234")
    (1234.5, -12.0, ParsedNumber(point=1234.0, comma=1.234))
    """
    text = normalize_text(text).replace("−", "-").replace("’", "'").removeprefix("'")
    if ")" in text and (negative := ACCOUNTING_NEGATIVE.fullmatch(text)):
        text = f"-{negative[1] or ''}{negative[2]}{negative[3] or ''}"
    match = FORMATTED_NUMBER.fullmatch(text)
    if not match and ACCOUNTING_ZERO.fullmatch(text):
        return ParsedNumber(0.0, 0.0)
    if not match:
        is_infinite = text.lower().lstrip("+-") in ("inf", "infinity") and text[1] not in "+-"
        return ParsedNumber(float(text), float(text)) if is_infinite else None
    sign = "-" if "-" in (match[1], match[2], match[5]) else ""
    digits, exponent = match[3].replace(" ", "").replace("'", ""), match[4] or ""
    point = comma = None
    if POINT_DECIMAL.fullmatch(match[3]):
        point = float(sign + digits.replace(",", "") + exponent)
    if COMMA_DECIMAL.fullmatch(match[3]) and not (exponent and "." in digits):
        comma = float(sign + digits.replace(".", "").replace(",", ".") + exponent)
    if exponent and comma is not None and "," in digits:
        point = None
    return None if point is None and comma is None else ParsedNumber(point, comma)


def find_currency_symbols(cells: Iterable[str]) -> list[str]:
    """Return the distinct currency and percent symbols in `cells`, sorted."""
    return sorted(
        {
            CURRENCY_ALIASES.get(symbol, symbol)
            for symbol in CURRENCY_OR_PERCENT.findall(normalize_text(" ".join(cells)))
        }
    )


def is_number_like(text: str) -> bool:
    return bool(parse_number(text) or NUMBER_LIKE.fullmatch(normalize_text(text)))


def strip_formula_escape(text: str) -> str:
    """Remove the leading apostrophe that stops a spreadsheet from evaluating `text` as a formula."""
    return text[1:].lstrip() if text.startswith("'") and re.match(r"'\s*[-=+@]", text) else text


def is_number_or_date(text: str) -> bool:
    return bool(parse_number(text) or DATE.match(text))


def is_word(text: str) -> bool:
    return text.lower() not in NUMERIC_MISSING_TOKENS and not is_number_or_date(text)
