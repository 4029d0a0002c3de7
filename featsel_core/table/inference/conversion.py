"""The record of how a column's cells were converted, which is applied again to new rows."""

from typing import Literal

import msgspec


class Conversion(msgspec.Struct, frozen=True, omit_defaults=True):
    """How cells become values.

    Attributes
    ----------
    unit : the unit, currency or percent sign of the numbers, or "" if the cells show none
    is_duration : the cells are durations or clock times, and `unit` is "s" or "h"
    clock_in_minutes : whether 45:30 is minutes and seconds. None unless the cells are clock times.
    decimal : the decimal separator. None if the file stores typed numbers.
    censored_values : the value of each cell such as <0.1, or None if it was read as missing
    day_first : the date order that the cells prove, or None
    time_zone : the name or UTC offset of the cells' time zone. The values are in UTC.
    value_labels : the text of each code in the file's codebook
    is_exact : no cell was ambiguous, invalid or merged with another spelling
    """

    kind: Literal["number", "date", "category"]
    unit: str = ""
    is_duration: bool = False
    clock_in_minutes: bool | None = None
    decimal: str | None = None
    censored_values: dict[str, float | None] = {}
    day_first: bool | None = None
    time_zone: str | None = None
    value_labels: dict[str, str] = {}
    is_exact: bool = True
