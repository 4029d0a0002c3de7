"""Detect one-hot encoded column groups, such as region_north and region_south."""

import re
from collections import defaultdict

import numpy as np

from featsel_core.table.audit.context import AuditContext
from featsel_core.table.messages import quote_list
from featsel_core.table.plan.records import Finding, FindingKind

SEPARATOR = re.compile(r"[_=.:]")
# Mutual exclusion is significant only if independent columns would overlap in at least this many rows.
MIN_EXPECTED_OVERLAPS = 5


def detect_one_hot_groups(context: AuditContext, columns: list[str]) -> list[Finding]:
    groups_by_prefix = defaultdict(list)
    for name in columns:
        if context.profiles[name].distinct_count == 2 and _is_indicator(context, name):
            for separator in SEPARATOR.finditer(name, 1):
                groups_by_prefix[name[: separator.end()]].append(name)
    findings: list[Finding] = []
    assigned: set[str] = set()
    # A category label can contain the separator, so the shortest matching prefix takes precedence.
    for prefix in sorted(groups_by_prefix, key=len):
        group = groups_by_prefix[prefix]
        if assigned.isdisjoint(group) and _is_mutually_exclusive(context, group):
            assigned.update(group)
            reason = (
                f"{quote_list(group)} look like one category, one-hot encoded: no row is true in two of "
                "them. As a feature group, the genetic algorithm selects all of them or none."
            )
            findings.append(
                Finding(
                    FindingKind.FEATURE_GROUP, tuple(group), reason, "Use as a feature group", question=True
                )
            )
    return findings


def _is_indicator(context: AuditContext, name: str) -> bool:
    column = context.profiles[name]
    return column.kind == "boolean" or (column.kind == "number" and (column.low, column.high) == (0, 1))


def _is_mutually_exclusive(context: AuditContext, group: list[str]) -> bool:
    is_set = np.array([context.get_sample(name) == 1 for name in group])
    counts = is_set.sum(axis=1)
    expected_overlaps = (counts.sum() ** 2 - (counts**2).sum()) / (2 * is_set.shape[1])
    return bool(is_set.sum(axis=0).max() == 1 and expected_overlaps >= MIN_EXPECTED_OVERLAPS)
