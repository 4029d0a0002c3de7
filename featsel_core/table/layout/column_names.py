"""Derive a unique name for every column from the header's cells."""

import re
import unicodedata
from collections import Counter

from featsel_core.table.inference.cells import strip_formula_escape
from featsel_core.table.messages import quote_list


def normalize_name(header: str) -> str:
    return strip_formula_escape(re.sub(r"\s+", " ", unicodedata.normalize("NFC", header)).strip())


def make_unique_names(headers: list[str], notes: list[str]) -> list[str]:
    normalized = list(map(normalize_name, headers))
    reserved, seen = set(normalized), Counter[str]()
    names, duplicates = [], []
    for number, name in enumerate(normalized, start=1):
        base = unique = name or f"column {number}"
        if seen[base] or (not name and base in reserved):
            while unique in reserved:
                seen[base] = max(seen[base], 1) + 1
                unique = f"{base} ({seen[base]})"
            duplicates.append(unique)
        seen[base] = max(seen[base], 1)
        reserved.add(unique)
        names.append(unique)
    if duplicates:
        notes.append(f"Repeated column names were numbered: {quote_list(duplicates)}.")
    if any(normalized) and not all(normalized):
        blank = [name for name, header in zip(names, normalized, strict=True) if not header]
        notes.append(f"Columns without a name were called {quote_list(blank)}.")
    return names
