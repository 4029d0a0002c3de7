"""Detect uninformative columns: constants, identifiers, row numbers and free text."""

import numpy as np
import pandas as pd

from featsel_core.table.audit.context import MIN_ROWS, AuditContext
from featsel_core.table.inference.cells import is_number_like, parse_number
from featsel_core.table.messages import quote_list, quote_text
from featsel_core.table.name_hints import (
    MEASURE_WORDS,
    TIME_WORDS,
    contains_keyword,
    is_entity_name,
    is_id_name,
    is_row_number_name,
    is_unnamed,
)
from featsel_core.table.plan.profiles import ColumnProfile
from featsel_core.table.plan.records import Finding, FindingKind, build_number_question

MIN_UNIQUE_FRACTION = 0.95


def build_exclusion_finding(
    kind: FindingKind, columns: list[str], reason: str, *, question: bool = False
) -> Finding:
    return Finding(kind, tuple(columns), reason, "Leave out", question, role="left out")


def detect_constant_columns(context: AuditContext, columns: list[str]) -> list[Finding]:
    """Exclude empty and constant columns.

    A single value with missing cells is not constant, because the missingness may be informative.
    """
    profiles = [context.profiles[name] for name in columns]
    empty = [column.name for column in profiles if not column.non_missing_count]
    constant = [
        column.name for column in profiles if column.distinct_count == 1 and not column.missing_fraction
    ]
    cases = (
        (FindingKind.EMPTY, empty, "Every cell is empty"),
        (FindingKind.CONSTANT, constant, "Every row has the same value"),
    )
    return [
        build_exclusion_finding(
            kind, matches, f"{description} in {quote_list(matches)}, so there is nothing to learn from."
        )
        for kind, matches, description in cases
        if matches
    ]


def detect_ids_and_free_text(context: AuditContext, columns: list[str]) -> list[Finding]:
    findings = []
    for name in columns:
        column = context.profiles[name]
        if (
            column.kind == "number"
            and column.is_integer
            and column.distinct_count >= MIN_UNIQUE_FRACTION * column.non_missing_count
        ):
            findings.append(_detect_numeric_id(context, column))
        elif column.kind in ("text", "category") and 2 * column.distinct_count > column.non_missing_count:
            findings.append(_detect_text_id(context.frame[name], column))
    return [finding for finding in findings if finding]


def _build_id_finding(name: str, description: str, *, question: bool = False) -> Finding:
    reason = f"{quote_text(name)} {description}. An id tells rows apart, but says nothing about new ones."
    return build_exclusion_finding(FindingKind.ID, [name], reason, question=question)


def _detect_numeric_id(context: AuditContext, column: ColumnProfile) -> Finding | None:
    name, low, high = column.name, column.low, column.high
    if is_id_name(name) or is_row_number_name(name):
        return _build_id_finding(name, "is named like an id, and its values do not repeat")
    if low is None or high is None or low < 0 or contains_keyword(name, TIME_WORDS | MEASURE_WORDS):
        return None
    is_first = context.column_index[name] == 0
    is_dense = high - low < 1.25 * column.non_missing_count
    if column.non_missing_count < MIN_ROWS:
        is_row_number = is_first and is_dense and is_unnamed(name) and low <= 1
        return _build_id_finding(name, "numbers the rows") if is_row_number else None
    if is_dense and (is_first or low <= 1 or low >= 1000):
        return _build_id_finding(name, "numbers the rows")
    if is_first and (is_unnamed(name) or is_entity_name(name)) and low >= 1000:
        return _build_id_finding(
            name, "comes first and holds long integers that do not repeat, as an id does"
        )
    if (
        is_first
        and column.distinct_count == column.non_missing_count
        and context.frame[name].is_monotonic_increasing
    ):
        # A table sorted by a measurement is also monotonic, but with larger steps.
        is_ambiguous = high - low > 5 * column.non_missing_count and not is_unnamed(name)
        return _build_id_finding(
            name, "comes first and rises with every row, as a record number does", question=is_ambiguous
        )
    if low >= 10_000 and len(f"{low:.0f}") == len(f"{high:.0f}") and (is_first or low >= 1e8):
        return _build_id_finding(
            name, "may be an id: its numbers have one length and do not repeat", question=True
        )
    return None


def _build_near_number_finding(name: str, texts: list[str]) -> Finding:
    """Build a finding for number-like text, which may be predictive and is never excluded by default."""
    unparsed = [text for text in texts if not parse_number(text)]
    if all(text.lstrip("-").isdecimal() for text in texts) and max(map(len, texts)) > 15:
        reason = f"{quote_text(name)} holds very long integers, which a model sees to about 15 digits."
        return Finding(FindingKind.LONG_NUMBERS, (name,), reason, "Use as numbers", as_kind="number")
    if 2 * len(unparsed) <= len(texts):
        return build_number_question(
            name, f"As numbers, {quote_list(unparsed)} would be missing." if unparsed else ""
        )
    reason = (
        f"{quote_text(name)} holds cells such as {quote_list(unparsed[:3])}, which are nearly numbers. As "
        "categories they rarely repeat, so they tell a model little. Write them as plain numbers in one unit."
    )
    return build_exclusion_finding(FindingKind.NUMBER_LIKE, [name], reason, question=True)


def _detect_text_id(values: pd.Series, column: ColumnProfile) -> Finding | None:
    name = column.name
    is_unique = column.distinct_count >= MIN_UNIQUE_FRACTION * column.non_missing_count
    if is_unique and (is_id_name(name) or is_row_number_name(name)):
        return _build_id_finding(name, "is named like an id, and its values do not repeat")
    # A few labels in a mostly empty column are not an id, and the missingness may be informative.
    if column.non_missing_count < MIN_ROWS and (column.missing_fraction or not is_unique):
        return None
    texts = [str(text) for text in values.dropna().iloc[:200]]
    if 2 * sum(map(is_number_like, texts)) > len(texts):
        return _build_near_number_finding(name, texts)
    median_word_count = np.median([len(text.split()) for text in texts])
    if median_word_count >= 5 or (is_unique and median_word_count > 3):
        reason = (
            f"{quote_text(name)} is free text. Its cells hardly repeat, so they cannot be used as categories."
        )
        return build_exclusion_finding(FindingKind.FREE_TEXT, [name], reason)
    if is_unique:
        return _build_id_finding(name, "has a different value in nearly every row, as an id or a name does")
    return None
