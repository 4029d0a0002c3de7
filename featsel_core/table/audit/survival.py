"""Detect survival targets: a duration column and its event indicator."""

import re
from dataclasses import replace
from itertools import permutations
from typing import Any

import numpy as np

from featsel_core.dataset.survival import MAX_STATUS_VALUES, resolve_event_label
from featsel_core.errors import InputError
from featsel_core.table.audit.censoring import CensoringEvidence, measure_censoring
from featsel_core.table.audit.context import MAX_ROWS, AuditContext
from featsel_core.table.audit.identifiers import build_exclusion_finding
from featsel_core.table.messages import quote_list, quote_text
from featsel_core.table.name_hints import contains_keyword, tokenize_name
from featsel_core.table.plan.records import Finding, FindingKind

TIME_UNIT_WORDS = frozenset(
    tokenize_name("day days week weeks month months year years yrs hour hours cycles")
)
DURATION_WORDS = frozenset(tokenize_name("time times t duration length"))
# Words that identify a follow-up time on their own: overall survival, progression-free survival, etc.
FOLLOW_UP_WORDS = frozenset(
    tokenize_name(
        "survival surv os pfs dfs rfs dss efs dmfs pfi dfi ttp tte ttf fu futime follow followup lenfol "
        "stime survtime rfstime ostime lifetime tenure aval"
    )
)
EVENT_WORDS = frozenset(
    tokenize_name(
        "event events e death dead died deceased censor censored censoring cens cnsr observed relapse "
        "relapsed recurrence recurred progression progressed failure failed fustat fstat vital alive"
    )
)
# Ambiguous words (as in marital status), which count only when the name has no other content word.
STATUS_WORDS = frozenset(tokenize_name("status stat state outcome flag ind indicator delta"))
UNTIL_WORDS = frozenset(tokenize_name("to until"))
STOP_WORDS = UNTIL_WORDS | frozenset(tokenize_name("up is has had in of last overall free or and"))
STEM_NOISE_PATTERN = re.compile(r"time|days|months|years|status|stat|event")
MAX_ENDPOINT_COLUMNS = 40
# An event ends its row's follow-up, so events that come later than the other rows refute censoring. The
# bound is lower for excluding a column, which could be the target's cause.
MAX_LATER_PROBABILITY, MAX_FOLLOW_UP_LATER_PROBABILITY = 0.8, 0.6
SAME_ENDPOINT_SCORE = 3


def detect_survival_columns(context: AuditContext, columns: list[str]) -> list[Finding]:
    """Pair a duration target with its event indicator.

    If the indicator is the target, exclude the duration, which leaks it.
    """
    target = context.target
    if context.is_classification and context.profiles[target].distinct_count <= MAX_STATUS_VALUES:
        return [finding for name in columns if (finding := _detect_follow_up_time(context, name))]
    name_scores = {name: _score_pair(context, target, name) for name in columns}
    # On a wide table, only the best-named indicators are measured.
    indicators = [name for name in columns if _can_be_pair(context, target, name)]
    indicators = sorted(indicators, key=lambda name: -name_scores[name])[:MAX_ENDPOINT_COLUMNS]
    findings = [finding for name in indicators if (finding := _detect_event_column(context, name))]
    if not findings:
        return []
    finding = max(findings, key=lambda finding: (name_scores[finding.columns[0]], finding.is_certain))
    return [finding, *_detect_other_endpoints(context, columns, finding.columns[0])]


def _measure_pair(
    context: AuditContext, duration: str, indicator: str
) -> tuple[Any, CensoringEvidence] | None:
    """Return the event's label and the evidence for censoring, or None if the pair is invalid."""
    pair = context.frame[[duration, indicator]].dropna()
    pair = pair.iloc[:: 1 + len(pair) // MAX_ROWS]
    if pair[indicator].nunique() < 2:
        return None
    try:
        label = resolve_event_label(pair[duration], pair[indicator])
    except InputError:
        return None
    is_event = pair[indicator].isin([label]).to_numpy()
    return label, measure_censoring(pair[duration].to_numpy(dtype=float), is_event)


def _detect_event_column(context: AuditContext, indicator: str) -> Finding | None:
    """Propose `indicator` as the target's event column. A weaker name needs stronger evidence."""
    duration = context.target
    if (measured := _measure_pair(context, duration, indicator)) is None:
        return None
    label, evidence = measured
    if evidence.has_end_of_follow_up:
        is_certain = True
    elif _score_pair(context, duration, indicator) and evidence.later_probability < MAX_LATER_PROBABILITY:
        is_certain = evidence.starts_at_origin
    elif evidence.has_staggered_entry or (
        evidence.starts_at_origin
        and evidence.later_probability < 1 / 3
        and _has_name_hint(duration, indicator)
    ):
        is_certain = False
    else:
        return None
    event_count = int(context.frame[indicator].isin([label]).sum())
    label_text = f"{label:g}" if isinstance(label, float) else label
    reason = (
        f"{quote_text(duration)} {'looks like' if is_certain else 'may be'} the time until an event, with "
        f"{quote_text(indicator)} as its event indicator: {quote_text(label_text)} in {event_count:,} rows "
        "means that the event occurred, unless you set another event value. The other rows are censored: "
        "their times count as “at least this long”."
    )
    action = "Use as the event column"
    return Finding(
        FindingKind.TIME_TO_EVENT, (indicator,), reason, action, role="event", is_certain=is_certain
    )


def _has_name_hint(duration: str, indicator: str) -> bool:
    """Match an event word, or a shared stem as in edrel with rel and pgtime with pgstat."""
    duration_stem, indicator_stem = (
        STEM_NOISE_PATTERN.sub("", "".join(tokenize_name(name))) for name in (duration, indicator)
    )
    is_time = duration_stem != "".join(tokenize_name(duration))
    if contains_keyword(indicator, EVENT_WORDS - {"e"}) or (is_time and duration_stem == indicator_stem):
        return True
    return len(indicator_stem) > 2 and duration_stem.endswith(indicator_stem)


def _detect_follow_up_time(context: AuditContext, name: str) -> Finding | None:
    """Exclude `name` if it ends at the target's event. If events come later, it is an exposure: a cause."""
    # Tenure to date is known at prediction time, so it is not a leak.
    if not _score_pair(context, name, context.target) or "tenure" in tokenize_name(name):
        return None
    if (measured := _measure_pair(context, name, context.target)) is None:
        return None
    evidence = measured[1]
    if evidence.later_probability > MAX_FOLLOW_UP_LATER_PROBABILITY:
        return None
    reason = (
        f"Target leakage: {quote_text(name)} looks like the time until {quote_text(context.target)} was "
        "recorded, so it is known only afterwards. To predict the time to the event, choose it as the target."
    )
    is_certain = evidence.has_end_of_follow_up or contains_keyword(name, FOLLOW_UP_WORDS | UNTIL_WORDS)
    return replace(build_exclusion_finding(FindingKind.FOLLOW_UP_TIME, [name], reason), is_certain=is_certain)


def _detect_other_endpoints(
    context: AuditContext, columns: list[str], target_indicator: str
) -> list[Finding]:
    """Exclude secondary endpoints, such as PFS_months and PFS_event beside overall survival."""
    keyword_matches = [
        name
        for name in columns
        if contains_keyword(name, FOLLOW_UP_WORDS | EVENT_WORDS) and name != target_indicator
    ]
    pairs = [
        pair
        for pair in permutations(keyword_matches[:MAX_ENDPOINT_COLUMNS], 2)
        if _score_pair(context, *pair) == SAME_ENDPOINT_SCORE
    ]
    bounded = [name for name in columns if _is_bounded_by_target(context, name)]
    others = list(dict.fromkeys([*(name for pair in pairs for name in pair), *bounded]))
    reason = f"{quote_list(others)} look like other outcomes of the same follow-up, known only afterwards."
    return [build_exclusion_finding(FindingKind.OTHER_ENDPOINTS, others, reason)] if others else []


def _is_bounded_by_target(context: AuditContext, name: str) -> bool:
    """Return whether `name` never exceeds the target and often equals it, as a time to an earlier event."""
    values, durations = context.get_sample(name), context.get_sample(context.target)
    is_equal = values == durations
    return is_equal.mean() >= 0.2 and not (values > durations).any() and len({*values[is_equal]}) >= 10


def _can_be_pair(context: AuditContext, duration: str, indicator: str) -> bool:
    profile = context.profiles[duration]
    return (
        profile.kind == "number"
        and (profile.low or 0) >= 0
        and 2 <= context.profiles[indicator].distinct_count <= MAX_STATUS_VALUES < profile.distinct_count
    )


def _score_pair(context: AuditContext, duration: str, indicator: str) -> int:
    """Score the names of `duration` and `indicator`: 0 for no match, higher for more similar names."""
    if not _can_be_pair(context, duration, indicator):
        return 0
    has_duration_name = contains_keyword(duration, TIME_UNIT_WORDS | DURATION_WORDS | FOLLOW_UP_WORDS)
    if not has_duration_name or _is_date_component(context, duration):
        return 0
    duration_words = set(tokenize_name(duration)) - STOP_WORDS - TIME_UNIT_WORDS - DURATION_WORDS
    indicator_words = set(tokenize_name(indicator)) - STOP_WORDS - STATUS_WORDS
    if duration_words and duration_words == indicator_words - (EVENT_WORDS - duration_words):
        # Matches OS_months with OS_event and days_to_relapse with relapse, but not overtime_hours
        # with overtime.
        has_event_name = contains_keyword(indicator, EVENT_WORDS | STATUS_WORDS | FOLLOW_UP_WORDS)
        return SAME_ENDPOINT_SCORE if has_event_name or contains_keyword(duration, UNTIL_WORDS) else 0
    if duration_words - FOLLOW_UP_WORDS - EVENT_WORDS or indicator_words - EVENT_WORDS - {"survival"}:
        return 0
    if indicator_words:
        return 2
    return 1 if contains_keyword(indicator, STATUS_WORDS) and _has_event_coding(context, indicator) else 0


def _is_date_component(context: AuditContext, name: str) -> bool:
    """Return whether `name` is a date component, as a bare "year" or "month" usually is."""
    words = tokenize_name(name)
    return words in (("year",), ("month",), ("day",), ("hour",)) or (context.profiles[name].low or 0) > 1_900


def _has_event_coding(context: AuditContext, indicator: str) -> bool:
    """Return whether `indicator` holds only integers from 0 to 3, or a label that is an event word."""
    indicator_profile = context.profiles[indicator]
    if indicator_profile.kind == "category":
        return any(set(tokenize_name(label)) & EVENT_WORDS for label in indicator_profile.top_labels)
    return bool(np.isin(context.frame[indicator].dropna().unique(), (0, 1, 2, 3)).all())
