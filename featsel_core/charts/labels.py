"""Abbreviate column names to unique labels that fit an axis or a menu."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from featsel_core.charts.figure import escape_text

MAX_LABEL_LENGTH = 26
SUFFIX_LENGTH = 9
# Matches a word, a camelCase segment, a number, or one character of a script without spaces.
_WORD = re.compile(r"[A-Z]?[^\W\dA-Z_\u0e00-\U0010ffff]+|[A-Z]+|\d+|[^\W_]")


def format_column_labels(
    names: Sequence[str],
    columns: Iterable[int],
    highlighted: Sequence[int] = (),
    width: int = MAX_LABEL_LENGTH,
) -> list[str]:
    """Return escaped Plotly labels for `columns`, with those in `highlighted` in bold.

    >>> format_column_labels(["a<b", "c"], [1, 0], highlighted=[1])
    ['<b>▸ c</b>', 'a&lt;b']
    """
    abbreviations = abbreviate_names(names, width)
    labels = ((column, escape_text(abbreviations[names[column]])) for column in columns)
    return [f"<b>▸ {label}</b>" if column in highlighted else label for column, label in labels]


def abbreviate_names(names: Sequence[str], width: int = MAX_LABEL_LENGTH) -> Mapping[str, str]:
    """Map each name to a unique abbreviation.

    Parameters
    ----------
    names : sequence of str
        All column names of the table, so that an abbreviation does not depend on which are displayed.
    width : int
        The maximum length of an abbreviation. Shorter names are unchanged.

    Examples
    --------
    >>> question = "How satisfied are you with the {} of our product overall?"
    >>> list(abbreviate_names([question.format("price"), question.format("build quality"), "age"]).values())
    ['How…price…', 'How…build quality…', 'age']
    """
    return _abbreviate_names(tuple(names), width)


def truncate_middle(text: str, width: int) -> str:
    """Truncate `text` to `width` characters, keeping the suffix, where long names often differ."""
    return text if len(text) <= width else f"{text[: width - SUFFIX_LENGTH - 1]}…{text[-SUFFIX_LENGTH:]}"


@lru_cache(maxsize=32)
def _abbreviate_names(names: tuple[str, ...], width: int) -> dict[str, str]:
    abbreviations = _disambiguate_labels({name: name for name in names}, width)
    label_counts = Counter(abbreviations.values())
    for number, name in enumerate(names, 1):
        if label_counts[abbreviations[name]] > 1 and len(name) > width:
            abbreviations[name] = f"{truncate_middle(name, width - len(f' #{number}'))} #{number}"
    return {name: abbreviations[name] for name in names}


def _disambiguate_labels(texts: dict[str, str], width: int) -> dict[str, str]:
    """Truncate each text, and resolve collisions by removing the words that the names share."""
    names_by_label = defaultdict(list)
    for name, text in texts.items():
        names_by_label[truncate_middle(text, width)].append(name)
    abbreviations: dict[str, str] = {}
    for label, group in names_by_label.items():
        can_improve = len(group) > 1 and min(map(len, group)) > width
        retry = _remove_shared_words(group) if can_improve else {}
        has_changed = any(text != texts[name] for name, text in retry.items())
        abbreviations |= _disambiguate_labels(retry, width) if has_changed else dict.fromkeys(group, label)
    return abbreviations


def _remove_shared_words(names: list[str]) -> dict[str, str]:
    shared = set.intersection(*(set(_WORD.findall(name)) for name in names))

    def elide_shared_words(name: str) -> str:
        # Keep the first word as a hint of the common prefix.
        start = first.end() if (first := _WORD.search(name)) else 0
        rest = _WORD.sub(lambda word: "…" if word[0] in shared else word[0], name[start:])
        return name[:start] + re.sub(r"[\W_]*…[\W_]*", "…", rest)

    return {name: elide_shared_words(name) for name in names}
