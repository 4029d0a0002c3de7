"""Infer from a label's text whether it denotes a case or a control."""

import re
from collections.abc import Sequence
from typing import Any

_CASE_PATTERN = re.compile(
    r"cases?|yes|true|pos(itive)?|event|dead|death|died|deceased|diseased?|sick|ill|patient|affected|abnormal"
    r"|tumou?r|cancer|malignant|infected|present|relapsed?|recurr(ed|ence)|progress(ed|ion)|fail(ed|ure)"
    r"|fraud|spam|churn(ed)?|default(ed)?"
)
_CONTROL_PATTERN = re.compile(
    r"controls?|ctr?l|false|neg(ative)?|normal|healthy|benign|unaffected|absent|alive|living|survived|censored"
)
_NEGATION_PATTERN = re.compile(r"no|not|non|none|never|without|free")
# A single letter counts only when paired with its opposite, because F can also mean female.
_LETTER_PAIRS = ({"y": 1, "n": -1}, {"t": 1, "f": -1})


def infer_positive_index(labels: Sequence[Any]) -> int | None:
    """Return the index of the one of two labels that denotes a case, an event or "yes", or None.

    >>> infer_positive_index(["case", "ctrl"]), infer_positive_index(["no relapse", "relapse"])
    (0, 1)
    >>> infer_positive_index(["red", "blue"]) is None
    True
    """
    texts = [str(label).casefold().strip() for label in labels]
    letters = next((pair for pair in _LETTER_PAIRS if pair.keys() == set(texts)), {})
    polarities = [letters.get(text) or _infer_polarity(text) for text in texts]
    return polarities.index(max(polarities)) if len(set(polarities)) == len(labels) == 2 else None


def _infer_polarity(text: str) -> int:
    """Return 1 for a case, -1 for a control, and 0 for neither."""
    words = re.findall(r"[^\W\d_]+", text)
    case, control, negated = (
        any(map(pattern.fullmatch, words)) for pattern in (_CASE_PATTERN, _CONTROL_PATTERN, _NEGATION_PATTERN)
    )
    polarity = -1 if control else int(case)
    return -(polarity or 1) if negated else polarity


def find_label_index(requested: Any, labels: Sequence[Any]) -> int | None:
    """Return the index of `requested` in `labels`, also matching as text and ignoring case."""
    exact_matches = [label == requested or str(label) == str(requested) for label in labels]
    caseless_matches = [str(label).casefold() == str(requested).strip().casefold() for label in labels]
    return (
        exact_matches.index(True)
        if any(exact_matches)
        else caseless_matches.index(True)
        if sum(caseless_matches) == 1
        else None
    )
