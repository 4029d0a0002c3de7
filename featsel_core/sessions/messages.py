"""Word input errors for the pages, which have neither command-line flags nor parameter names."""

import re

from featsel_core.errors import InputError

_FLAG_HINT = re.compile(r" \(--[a-z][a-z-]*\)")
_LABELS = {
    "positive": "Positive class",
    "kind": "Type",
    "cv": "Folds",
    "n_trees": "Trees",
} | {role: f"The {role} column" for role in ("group", "time", "weight", "event")}


def format_page_error(error: InputError) -> str:
    """Return the message of `error` with a label for its parameter, and without flag hints.

    >>> format_page_error(InputError("header_row is too large. Transpose it (--transpose).", "header_row"))
    'Header row is too large. Transpose it.'
    """
    parameter = error.parameter or ""
    label = _LABELS.get(parameter, parameter.replace("_", " ").capitalize() if len(parameter) > 1 else None)
    return _FLAG_HINT.sub("", error.format_with_label(label))
