"""Reject a run whose settings cannot be written as data."""

from featsel_core.analysis.run import Run
from featsel_core.errors import InputError


def require_serializable_settings(run: Run) -> None:
    """Raise InputError if a model, scorer or splitter is an object that would need pickling."""
    for result in run.searches.values():
        for name, value in vars(result.settings).items():
            parts = value if isinstance(value, tuple | list) else [value]
            if not all(isinstance(part, str | int | float | None) for part in parts):
                raise InputError(
                    f"{name} must be a string or a number to be exported, got a Python object of type "
                    f"{type(value).__name__}. Repeat the run with a string or a number.",
                    name,
                )
