"""Split a cell into its number and unit, and convert between units of one dimension."""

import re
from functools import lru_cache

from featsel_core.table.inference.cells import CURRENCY_ALIASES, CURRENCY_OR_PERCENT, normalize_text
from featsel_core.table.inference.numeric import NUMBER_WITH_UNIT

_POUND, _HOUR = 453.59237, 3600
# For each dimension, the size of each unit in a common base unit. Synonyms are separated by spaces.
_DIMENSIONS: list[dict[str, float]] = [
    {"μg ug mcg": 1e-6, "mg": 1e-3, "g": 1, "kg kgs": 1e3, "oz": _POUND / 16, "lb lbs": _POUND},
    {"mm": 1e-3, "cm": 0.01, "m": 1, "km": 1e3, "in inches": 0.0254, "ft feet": 0.3048, "mi miles": 1609.344},
    {"μl": 1e-6, "ml": 1e-3, "cl": 0.01, "dl": 0.1, "l": 1},
    {"ms": 1e-3, "s sec seconds": 1, "min minutes": 60, "h hr hour hours": _HOUR, "day days": 24 * _HOUR},
    {"month months": 1, "year years": 12},
    {"°c": 1, "°f": 5 / 9},
]
_ZERO_POINTS = {"°f": 32}
_ATTACHED_UNIT = re.compile(r"[-+]?\d[\d.,]*([A-Za-z]+)")


@lru_cache(maxsize=256)
def _find_unit(unit: str) -> tuple[int, float, float] | None:
    """Return the dimension index, size and zero point of `unit`. M is not m, since it can mean mega."""
    key = unit if unit.startswith("M") else unit.lower()
    for dimension, sizes in enumerate(_DIMENSIONS):
        for names, size in sizes.items():
            if key in names.split():
                return dimension, size, _ZERO_POINTS.get(key, 0)
    return None


def get_linear_map(source: str, target: str) -> tuple[float, float] | None:
    """Return the scale and offset that convert unit `source` to `target`, or None if there are none.

    >>> get_linear_map("kg", "g"), get_linear_map("kg", "cm")
    ((1000.0, 0.0), None)
    """
    old, new = _find_unit(source), _find_unit(target)
    if not old or not new or old[0] != new[0]:
        return None
    scale = old[1] / new[1]
    return scale, new[2] - old[2] * scale


def split_unit(label: str) -> tuple[str, str]:
    """Return text that `parse_number` accepts, and the unit, currency or percent sign of `label`.

    >>> split_unit("12 kg"), split_unit("5 USD"), split_unit("7")
    (('12', 'kg'), ('5 USD', '$'), ('7', ''))
    """
    text = label.strip()
    match = NUMBER_WITH_UNIT.fullmatch(text)
    if not match and (attached := _ATTACHED_UNIT.fullmatch(text)) and _find_unit(attached[1]):
        match = attached
    if match and not CURRENCY_OR_PERCENT.fullmatch(unit := normalize_text(match[1])):
        return text[: match.start(1)], unit
    symbol = CURRENCY_OR_PERCENT.search(normalize_text(text))
    return text, CURRENCY_ALIASES.get(symbol[0], symbol[0]) if symbol else ""
