"""Detect missing-value sentinels, duplicate columns and possible time columns."""

from collections import defaultdict

import numpy as np

from featsel_core.table.audit.context import MIN_ROWS, AuditContext
from featsel_core.table.messages import quote_list, quote_text
from featsel_core.table.name_hints import DATE_WORDS, contains_keyword
from featsel_core.table.plan.profiles import ColumnProfile, to_floats
from featsel_core.table.plan.records import Finding, FindingKind

NINES = [sign * (10**digits - 1) for sign in (1, -1) for digits in range(2, 10)]
SENTINELS = {-1, -9, -100, -200, -888, -1000, -99.9, -999.9, 99.9, 999.9, *NINES}
MAX_TIME_SUGGESTIONS = 3


def detect_sentinels(context: AuditContext, columns: list[str]) -> list[Finding]:
    columns_by_code = defaultdict(list)
    for name in [*columns, context.target]:
        column = context.profiles[name]
        if column.kind == "number" and column.distinct_count > 2 and column.non_missing_count >= MIN_ROWS:
            for code in {min(column.low or 0, 0), max(column.high or 0, 0)} & SENTINELS:
                if _is_sentinel(to_floats(context.frame[name]), code):
                    columns_by_code[float(code)].append(name)
    return [
        Finding(
            FindingKind.MISSING_CODE,
            tuple(matches),
            f"{code:.10g} is an outlier in {quote_list(matches)}, and looks like a missing-value code. "
            "Left as it is, it counts as a real measurement.",
            f"Read {code:.10g} as missing",
            question=True,
            code=code,
        )
        for code, matches in columns_by_code.items()
    ]


def _is_sentinel(values: np.ndarray, code: float) -> bool:
    count = (values == code).sum()
    others = values[np.isfinite(values) & (values != code)]
    if not others.size:
        return False
    nearest = others.min() if code < 0 else others.max()
    if code == -1:
        # -1 is adjacent to non-negative counts, so it must be a frequency spike among many values.
        counts = np.unique(others, return_counts=True)[1]
        return bool(nearest >= 0 and len(counts) > 5 and count > 2 * max(counts[:3].max(), counts.mean()))
    is_outlier = abs(code - nearest) >= 0.4 * abs(code)
    # A long-tailed distribution can reach 99 once, but not repeatedly.
    return bool(is_outlier and (count >= 3 or abs(code) >= 999 or (code < 0 <= nearest)))


def detect_duplicate_columns(context: AuditContext, columns: list[str]) -> list[Finding]:
    if len(context.frame) < MIN_ROWS:
        return []
    columns_by_signature = defaultdict(list)
    for name in columns:
        column = context.profiles[name]
        sample_hash = hash(context.get_sample(name).tobytes())
        columns_by_signature[column.kind, column.histogram, column.top_labels, sample_hash].append(name)
    findings = []
    for first, *rest in columns_by_signature.values():
        if duplicates := [name for name in rest if context.frame[name].equals(context.frame[first])]:
            reason = f"{quote_text(first)} is duplicated exactly in {quote_list(duplicates)}. One is enough."
            findings.append(Finding(FindingKind.DUPLICATE_COLUMNS, (first, *duplicates), reason))
    return findings


def _has_dates(column: ColumnProfile) -> bool:
    """Return whether `column` holds dates, including Excel serials, YYYYMMDD and Unix times."""
    is_large = column.kind == "number" and (column.low or 0) > 10_000
    return column.kind == "date" or (is_large and contains_keyword(column.name, DATE_WORDS))


def detect_time_columns(context: AuditContext, columns: list[str]) -> list[Finding]:
    profiles = [context.profiles[name] for name in columns]
    dates = [
        column.name
        for column in profiles
        if _has_dates(column) and not column.missing_fraction and column.distinct_count >= 6
    ]
    return [
        Finding(
            FindingKind.TIME,
            (name,),
            f"{quote_text(name)} holds dates. If the model is to predict the future, use it as the time "
            "column: every fold then predicts later rows from earlier ones.",
            "Use as the time column",
            question=True,
            role="time",
        )
        for name in dates[:MAX_TIME_SUGGESTIONS]
    ]
