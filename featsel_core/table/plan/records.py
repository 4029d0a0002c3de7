"""The `Plan` and `Finding` records, and column lookup by name."""

import difflib
from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass, field, replace
from enum import StrEnum
from typing import Any, Literal, get_args

from featsel_core.dataset.target import Task
from featsel_core.errors import InputError
from featsel_core.table.messages import quote_list, quote_text

Role = Literal["candidate", "always in", "left out", "target", "group", "time", "weight", "event"]
KindOverride = Literal["number", "category"]
CalendarPart = Literal["hour", "day of week", "month"]
ROLES: tuple[Role, ...] = get_args(Role)
SINGLE_COLUMN_ROLES: tuple[Role, ...] = ("group", "time", "weight", "event")


class FindingKind(StrEnum):
    """The values are stored in run files, and start the finding keys in JSON, links and options."""

    EMPTY = "empty"
    CONSTANT = "constant"
    ID = "id"
    FREE_TEXT = "free text"
    GROUP = "group"
    TIME = "time"
    INTEGER_CATEGORY = "code"
    LONG_NUMBERS = "long numbers"
    NUMBER_LIKE = "near numbers"
    MISSING_CODE = "missing code"
    DUPLICATE_COLUMNS = "duplicate columns"
    FEATURE_GROUP = "together"
    LEAK = "leak"
    TARGET_COPY = "target copy"
    RARE_CLASS = "rare class"
    TIME_TO_EVENT = "time to event"
    FOLLOW_UP_TIME = "follow-up time"
    OTHER_ENDPOINTS = "other outcomes"
    RELATED_ROWS = "related rows"
    SYNTHETIC_ROWS = "made rows"
    SKEWED_WEIGHTS = "heavy rows"
    # Questions from the reader.
    ENCODING = "encoding"
    QUOTES = "quotes"
    HEADER = "header"
    ROW = "row"
    YEAR = "year"
    WORDS = "words"
    INFINITE = "infinite"


@dataclass(frozen=True)
class Finding:
    """One result of the audit.

    Applying it assigns `role` or the type `as_kind` to its columns, or treats `code` as missing; `action` is
    the label of that edit. A finding without an action is informational. A `question` is applied only on
    request, and every other finding with an action is applied by default. A question about parsing has
    `reread` instead: the read options for the alternative interpretation. Applying a finding of kind
    FEATURE_GROUP makes its columns a feature group.

    Unless `is_certain`, the data supports both readings. `is_answered` records that the user chose one.
    """

    kind: FindingKind
    columns: tuple[str, ...]
    reason: str
    action: str = ""
    question: bool = False
    role: Role | None = None
    as_kind: KindOverride | None = None
    code: float | None = None
    applied: bool = False
    reread: dict[str, str | int | bool] = field(default_factory=dict)
    is_certain: bool = True
    is_answered: bool = False

    @property
    def key(self) -> str:
        if self.kind in (FindingKind.RELATED_ROWS, FindingKind.SYNTHETIC_ROWS):
            return str(self.kind)
        if self.reread:
            return f"{self.kind}:{next(iter(self.reread.values()))}"
        return f"{self.kind}:{self.columns[0] if self.code is None else f'{self.code:g}'}"

    @property
    def needs_review(self) -> bool:
        return not (self.is_certain or self.is_answered)

    @property
    def is_row_dependence(self) -> bool:
        """Whether it reports dependent rows. Undoing such a finding also disables their detection."""
        return self.kind in (FindingKind.RELATED_ROWS, FindingKind.SYNTHETIC_ROWS) or (
            self.kind == FindingKind.TIME and not self.question
        )

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> "Finding":
        finding = cls(**{name: value for name, value in data.items() if name != "key"})
        return replace(finding, kind=FindingKind(finding.kind), columns=tuple(finding.columns))


def build_read_question(
    kind: FindingKind, reason: str, action: str, columns: tuple[str, ...] = (), **reread: str | int | bool
) -> Finding:
    return Finding(kind, columns, reason, action, question=True, reread=reread)


def build_number_question(name: str, caveat: str) -> Finding:
    reason = f"{quote_text(name)} looks like numbers, but was kept as a category. {caveat}"
    return Finding(
        FindingKind.NUMBER_LIKE, (name,), reason, "Use as numbers", question=True, as_kind="number"
    )


@dataclass(frozen=True)
class Plan:
    """The role, type and missing codes of each column. `roles` lists every column, in file order.

    Edits return a new plan. With an event column, the target is a duration and `positive` is the label of
    an observed event. With `related_rows=None`, rows are independent unless there is a group or time column.
    `calendar` maps each calendar feature to its date column and part. They come last in `roles`.
    """

    target: str
    task: Task
    metric: str
    positive: str | int | float | bool | None
    roles: dict[str, Role]
    kinds: dict[str, KindOverride] = field(default_factory=dict)
    missing_codes: dict[str, tuple[float, ...]] = field(default_factory=dict)
    findings: tuple[Finding, ...] = ()
    related_rows: Literal["auto"] | None = "auto"
    together: tuple[tuple[str, ...], ...] = ()
    costs: dict[str, float] = field(default_factory=dict)
    budget: float | None = None
    calendar: dict[str, tuple[str, CalendarPart]] = field(default_factory=dict)

    def assign_roles(self, names: Collection[str], role: Role) -> "Plan":
        """Return a copy in which `names` have `role`. Excluding a date excludes its calendar features."""
        derived = [
            name
            for name, (column, _) in self.calendar.items()
            if role == "left out" and column in names and self.roles[name] == "candidate"
        ]
        return replace(self, roles=self.roles | dict.fromkeys([*names, *derived], role))

    def list_source_columns(self, names: Iterable[str]) -> list[str]:
        """Return the table's columns that `names` need: a calendar feature needs its date column."""
        return list(
            dict.fromkeys(self.calendar[name][0] if name in self.calendar else name for name in names)
        )

    def get_columns(self, *roles: Role) -> list[str]:
        return [name for name, role in self.roles.items() if role in roles]

    def get_column(self, role: Role) -> str | None:
        """Return the column with `role` (group, time, weight or event), or None."""
        return next(iter(self.get_columns(role)), None)

    @property
    def candidates(self) -> list[str]:
        """The features that the selection methods receive, in the order of their results."""
        return self.get_columns("candidate", "always in")

    @property
    def questions(self) -> list[Finding]:
        return [item for item in self.findings if item.question and not (item.applied or item.is_answered)]

    def to_dict(self) -> dict[str, Any]:
        findings = [{"key": finding.key, **asdict(finding)} for finding in self.findings]
        return asdict(replace(self, findings=())) | {"findings": findings}

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> "Plan":
        try:
            findings = tuple(map(Finding.from_dict, data["findings"]))
            codes = {name: tuple(map(float, codes)) for name, codes in data["missing_codes"].items()}
            together = tuple(map(tuple, data.get("together", ())))
            plan = replace(cls(**data), findings=findings, missing_codes=codes, together=together)
            calendar = {name: (column, part) for name, (column, part) in plan.calendar.items()}
            plan = replace(plan, calendar=calendar)
            if plan.get_columns("target") != [plan.target] or not set(plan.roles.values()) <= set(ROLES):
                raise ValueError("unknown roles")
        except (KeyError, TypeError, AttributeError, ValueError) as error:
            raise InputError("The saved column roles are damaged. Choose the target again.") from error
        return plan


def find_column(name: str, names: Collection[str]) -> str:
    """Resolve `name` in `names`, ignoring case, spaces and underscores if the match is unique."""
    if name in names:
        return name
    normalized_name = _normalize_name(name)
    normalized_names = {other: _normalize_name(other) for other in names}
    matches = [other for other, key in normalized_names.items() if key == normalized_name]
    if len(matches) == 1:
        return matches[0]
    close_matches = difflib.get_close_matches(normalized_name, set(normalized_names.values()))
    suggestions = matches or [
        other for key in close_matches for other in names if normalized_names[other] == key
    ]
    suggestions = suggestions or [
        other for other, key in normalized_names.items() if normalized_name and normalized_name in key
    ]
    if suggestions:
        raise InputError(f"There is no column '{name}'. Did you mean {quote_list(suggestions)}?")
    raise InputError(f"There is no column '{name}'. The columns are {quote_list(list(names))}.")


def _normalize_name(name: str) -> str:
    return "".join(str(name).casefold().replace("_", " ").split())


def list_reduced_columns(plan: Plan, selected: Iterable[str]) -> list[str]:
    """Return `selected` and the id, forced, target and single-role columns, in file order."""
    ids = {
        name
        for finding in plan.findings
        if finding.kind in (FindingKind.ID, FindingKind.GROUP)
        for name in finding.columns
    }
    included = {find_column(name, plan.roles) for name in selected}
    included |= {
        *plan.get_columns("target", "always in", *SINGLE_COLUMN_ROLES),
        *ids.intersection(plan.get_columns("left out")),
    }
    included |= set(plan.list_source_columns(included))
    return [name for name in plan.roles if name in included]
