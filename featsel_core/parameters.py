"""Parameter validation shared by the settings classes."""

import secrets
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

from featsel_core.errors import InputError

MAX_SEED = 2**32 - 1


def validate_integer(name: str, value: Any, minimum: int, maximum: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not minimum <= int(value) <= maximum:
        raise InputError(f"{name} must be an integer from {minimum:,} to {maximum:,}, got {value!r}.", name)


def validate_probability(name: str, value: Any) -> None:
    if not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise InputError(f"{name} must be a probability from 0 to 1, got {value!r}.", name)


def validate_choice(name: str, value: Any, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, got {value!r}.", name)


def resolve_seed(random_state: Any) -> int:
    """Convert `random_state` to an integer seed. None draws one without using the global generator."""
    if random_state is None:
        return secrets.randbelow(MAX_SEED + 1)
    if hasattr(random_state, "bytes"):
        return int.from_bytes(random_state.bytes(4))
    validate_integer("random_state", random_state, 0, MAX_SEED)
    return int(random_state)
