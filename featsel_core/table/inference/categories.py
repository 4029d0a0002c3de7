"""Parse a text column as categories, merging the spelling variants of each."""

import re
import unicodedata
from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from featsel_core.arrays import Ints
from featsel_core.table.inference.cells import MISSING_TOKENS, normalize_text, strip_formula_escape
from featsel_core.table.inference.numeric import MISSING_SPELLINGS, NULL_STRING

# With more distinct values than this, a column holds identifiers or free text, and spellings are not merged.
MAX_NORMALIZED_LEVELS = 20_000
BOOLEAN_WORDS = {"yes", "no", "true", "false"}
CASE_INSENSITIVE_CODES = {"y", "n", "no", "m", "f", "ok"}


def parse_categories(labels: pa.Array, codes: Ints, counts: Ints) -> tuple[Any, list[tuple[str, str]]]:
    """Return the column and the merged (spelling, label) pairs. Code -1 is an empty cell."""
    if len(labels) > MAX_NORMALIZED_LEVELS:
        return to_trimmed_text(labels.take(pa.array(codes, mask=codes < 0))), []
    spellings = labels.to_pylist()
    canonical = _choose_canonical_spellings(spellings, counts)
    merged = [
        (old, new)
        for old, new in zip(spellings, canonical, strict=True)
        if new and new != strip_formula_escape(old.strip())
    ]
    levels = sorted({label for label in canonical if label is not None})
    code_by_label: dict[str | None, int] = {label: code for code, label in enumerate(levels)}
    codes = np.array([*(code_by_label.get(label, -1) for label in canonical), -1])[codes]
    if levels and {level.lower() for level in levels} <= {"true", "false"}:
        booleans = np.array([level.lower() == "true" for level in levels])[codes]
        return (pd.arrays.BooleanArray(booleans, codes < 0) if (codes < 0).any() else booleans), []
    return pd.Categorical.from_codes(
        codes, dtype=pd.CategoricalDtype(pd.Index(levels, dtype=object)), validate=False
    ), merged


def to_exact_categories(cells: pa.ChunkedArray) -> Any:
    """Convert `cells` to categories without merging spellings."""
    text = pd.array(cells, dtype="str")
    if len(levels := pc.unique(cells).drop_null()) > MAX_NORMALIZED_LEVELS:
        return text
    return pd.Categorical(text, pd.Index(sorted(levels.to_pylist()), dtype=object))


def to_trimmed_text(cells: pa.Array | pa.ChunkedArray) -> Any:
    trimmed = pc.utf8_trim_whitespace(cells)
    return pd.array(pc.if_else(pc.is_in(trimmed, MISSING_SPELLINGS), NULL_STRING, trimmed), dtype="str")


def normalize_label(label: str) -> str:
    """Return the key that the spelling variants of `label` share."""
    return " ".join(strip_formula_escape(normalize_text(label)).casefold().split()).removesuffix(".")


def _choose_canonical_spellings(spellings: list[str], counts: Ints) -> list[str | None]:
    normalized = [unicodedata.normalize("NFC", spelling).replace("\0", "").strip() for spelling in spellings]
    normalized = list(map(strip_formula_escape, normalized))
    missing = _find_missing_labels(set(normalized))
    counts_by_key: defaultdict[str, defaultdict[str, int]] = defaultdict(lambda: defaultdict(int))
    for label, count in zip(normalized, counts.tolist(), strict=True):
        if label not in missing:
            counts_by_key[normalize_label(label)][label] += count
    canonical = {}
    for key, variants in counts_by_key.items():
        most_frequent = max(variants, key=variants.__getitem__)
        for variant, count in variants.items():
            canonical[variant] = (
                variant if _is_case_sensitive(key, count / variants[most_frequent]) else most_frequent
            )
    return [canonical.get(label) for label in normalized]


def _is_case_sensitive(key: str, relative_frequency: float) -> bool:
    """Return whether case is significant, as in genotypes (AA, Aa) and generated keys (x7Ab)."""
    is_generated_key = len(key) >= 8 and " " not in key and re.search(r"\d[a-z].*\d[a-z]", key) is not None
    return is_generated_key or (
        len(key) <= 2 and key not in CASE_INSENSITIVE_CODES and relative_frequency >= 0.1
    )


def _find_missing_labels(labels: set[str]) -> set[str]:
    missing = {label for label in labels if label.lower() in MISSING_TOKENS}
    others = labels - missing
    if "+" in others:
        missing -= {"-", "--"}
    if {label.lower() for label in others} <= BOOLEAN_WORDS:
        return missing
    # Na is sodium and Nan is a name. Among codes such as EU and APAC, NA is a region.
    missing -= {label for label in missing if label.isalpha() and label.istitle()}
    for spelling, pattern in (("NA", "[A-Z]{1,5}"), ("na", "[a-z]{1,2}")):
        if sum(len(label) > 1 for label in others) > 1 and all(
            re.fullmatch(pattern, label) for label in others
        ):
            missing -= {spelling}
    return missing
