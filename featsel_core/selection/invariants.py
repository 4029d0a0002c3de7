"""Helpers that validate a loaded search result before charts and replays use it."""

from collections.abc import Iterable

# The name of a field, and whether it is consistent with the other fields.
Invariant = tuple[str, bool]


def find_first_violation(invariants: Iterable[Invariant]) -> str | None:
    return next((name for name, is_valid in invariants if not is_valid), None)


def is_in_range(indices: Iterable[int], count: int) -> bool:
    return all(0 <= index < count for index in indices)


def is_consecutive_from_one(numbers: list[int], max_count: int) -> bool:
    return 0 < len(numbers) <= max_count and numbers == list(range(1, len(numbers) + 1))
