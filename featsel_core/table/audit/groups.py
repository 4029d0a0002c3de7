"""Detect group identifiers, which repeat across the rows of one customer or patient."""

import re
from enum import IntEnum

import numpy as np

from featsel_core.table.audit.context import MIN_ROWS, AuditContext, encode_frame, is_equal_or_both_nan
from featsel_core.table.audit.identifiers import MIN_UNIQUE_FRACTION, build_exclusion_finding
from featsel_core.table.messages import quote_text
from featsel_core.table.name_hints import (
    CATEGORY_WORDS,
    MEASURE_WORDS,
    RECORD_WORDS,
    TIME_WORDS,
    contains_keyword,
    is_entity_name,
    is_id_name,
    tokenize_name,
)
from featsel_core.table.plan.profiles import ColumnProfile, to_floats
from featsel_core.table.plan.records import Finding, FindingKind

MIN_NAMED_GROUPS = 5
MIN_GROUPS = 15
MAX_TESTED_COLUMNS = 10
MAX_ROW_PAIRS = 1000
ID_PATTERN = re.compile(r"[^\W\d]+[-_ #]?\d[\w-]*|(?=.*\d)(?=.*[^\W\d])[\w-]{6,}|[\d-]{9,}|\S+@\S+")


class Confidence(IntEnum):
    """The confidence that a column is a group identifier."""

    NONE = 0
    POSSIBLE = 1
    LIKELY = 2
    NAME_MATCH = 3


def detect_group_ids(context: AuditContext, columns: list[str]) -> list[Finding]:
    profiles = [context.profiles[name] for name in columns]
    eligible = [column for column in profiles if _can_be_group(context, column)]
    eligible.sort(key=lambda column: not (is_entity_name(column.name) or is_id_name(column.name)))
    scored = [(_estimate_confidence(context, column), column) for column in eligible[:MAX_TESTED_COLUMNS]]
    # Of two ids, the one with fewer distinct values is usually the outer level: visits nest in patients.
    scored.sort(key=lambda pair: (-pair[0], pair[1].distinct_count))
    findings: list[Finding] = []
    for confidence, column in scored:
        has_group = any(not finding.question for finding in findings)
        if confidence >= Confidence.LIKELY and has_group:
            reason = f"{quote_text(column.name)} is a second repeating id, beside the group column."
            if confidence == Confidence.NAME_MATCH or is_id_name(column.name):
                findings.append(build_exclusion_finding(FindingKind.ID, [column.name], reason))
        elif confidence and not has_group:
            findings.append(_build_group_finding(column, question=confidence == Confidence.POSSIBLE))
    return findings


def _build_group_finding(column: ColumnProfile, question: bool) -> Finding:
    reason = (
        f"{quote_text(column.name)} {'may be' if question else 'is'} an id that repeats: "
        f"{column.distinct_count:,} values in {column.non_missing_count:,} rows. As the group column, it "
        "keeps each id's rows in one fold, so that a model is tested only on unseen ids."
    )
    return Finding(FindingKind.GROUP, (column.name,), reason, "Use as the group", question, role="group")


def _can_be_group(context: AuditContext, column: ColumnProfile) -> bool:
    name = column.name
    is_number = column.kind == "number"
    if column.kind in ("date", "boolean") or (is_number and not column.is_integer):
        return False
    if (
        not MIN_NAMED_GROUPS <= column.distinct_count < column.non_missing_count
        or column.non_missing_count < MIN_ROWS
    ):
        return False
    if is_entity_name(name) or (is_id_name(name) and not contains_keyword(name, TIME_WORDS)):
        return True
    if contains_keyword(name, CATEGORY_WORDS | TIME_WORDS):
        return False
    if is_number and (context.column_index[name] > 1 or contains_keyword(name, MEASURE_WORDS)):
        return False
    max_distinct = column.non_missing_count * (MIN_UNIQUE_FRACTION if _has_id_pattern(column) else 2 / 3)
    return MIN_GROUPS <= column.distinct_count <= max_distinct and column.missing_fraction < 0.05


def _has_id_pattern(column: ColumnProfile) -> bool:
    """Return whether the top labels look like C-0042, unlike cities, clock times or age ranges."""
    return bool(column.top_labels) and all(ID_PATTERN.fullmatch(label) for label in column.top_labels)


def _estimate_confidence(context: AuditContext, column: ColumnProfile) -> Confidence:
    name, matches_pattern = column.name, _has_id_pattern(column)
    is_id = is_id_name(name)
    is_category = contains_keyword(name, CATEGORY_WORDS)
    if is_entity_name(name) and (
        is_id or matches_pattern or column.kind == "number" or column.distinct_count >= 30
    ):
        return Confidence.NAME_MATCH
    if is_id and not is_category and (len(tokenize_name(name)) == 1 or contains_keyword(name, RECORD_WORDS)):
        return Confidence.LIKELY
    if column.distinct_count < MIN_GROUPS or (
        column.distinct_count > MIN_UNIQUE_FRACTION * column.non_missing_count
    ):
        return Confidence.NONE
    constant_columns = _find_group_constant_columns(context, name)
    if is_category:
        return Confidence.LIKELY if context.target in constant_columns else Confidence.NONE
    if is_id:
        return (
            Confidence.LIKELY
            if context.target in constant_columns or len(constant_columns) >= 2
            else Confidence.POSSIBLE
        )
    return _estimate_confidence_from_values(context, column, constant_columns)


def _estimate_confidence_from_values(
    context: AuditContext, column: ColumnProfile, constant_columns: list[str]
) -> Confidence:
    """Estimate the confidence from the columns that are constant within each value of `column`."""
    is_target_constant = context.target in constant_columns
    has_small_groups = column.non_missing_count <= 50 * column.distinct_count
    keys = to_floats(context.frame[column.name])
    is_contiguous = (keys[1:] != keys[:-1]).sum() < column.distinct_count
    if column.kind == "number":
        if len(constant_columns) >= (2 if is_target_constant and is_contiguous else 3):
            return Confidence.LIKELY
        is_first = context.column_index[column.name] == 0
        return Confidence.POSSIBLE if is_contiguous and has_small_groups and is_first else Confidence.NONE
    matches_pattern = _has_id_pattern(column)
    if has_small_groups and (is_target_constant or (matches_pattern and is_contiguous)):
        return Confidence.LIKELY
    if len(constant_columns) >= (2 if matches_pattern else 5):
        return Confidence.LIKELY
    if has_small_groups and (matches_pattern or len(constant_columns) >= 3):
        return Confidence.POSSIBLE
    return Confidence.NONE


def _find_group_constant_columns(context: AuditContext, name: str) -> list[str]:
    """Return the other columns that vary overall but are constant within each value of `name`."""
    rng = np.random.default_rng(0)
    keys = to_floats(context.frame[name])
    order = rng.permutation(len(keys))
    order = order[np.argsort(keys[order], kind="stable")]
    starts = rng.permutation(np.flatnonzero(keys[order[1:]] == keys[order[:-1]]))[:MAX_ROW_PAIRS]
    if len(starts) < MIN_ROWS:
        return []
    left, right = np.hsplit(encode_frame(context.frame.take(np.append(order[starts], order[starts + 1]))), 2)
    mismatch_rate = 1 - is_equal_or_both_nan(left, right).mean(axis=1)
    null_mismatch_rate = 1 - is_equal_or_both_nan(left, np.roll(right, 1, axis=1)).mean(axis=1)
    # The log term corrects for multiple comparisons across columns.
    is_significant = null_mismatch_rate * len(starts) >= 8 + 2 * np.log(len(left))
    constant_mask = (
        is_significant & (null_mismatch_rate >= 0.05) & (mismatch_rate <= 0.02 * null_mismatch_rate)
    )
    return [
        other
        for other, is_constant in zip(context.names, constant_mask, strict=True)
        if is_constant and other != name
    ]


def detect_integer_categories(context: AuditContext, columns: list[str]) -> list[Finding]:
    """Propose the category type for integer columns that are named like an id."""
    return [
        Finding(
            FindingKind.INTEGER_CATEGORY,
            (name,),
            f"{quote_text(name)} holds codes, so their size and order mean nothing.",
            "Use as a category",
            as_kind="category",
        )
        for name in columns
        if context.profiles[name].is_integer and context.profiles[name].kind == "number"
        if context.profiles[name].distinct_count > 2 and is_id_name(name)
    ]
