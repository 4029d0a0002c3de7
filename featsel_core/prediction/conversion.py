"""Convert a new table's column with the training column's `Conversion` and the reader's parsers."""

from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from featsel_core.arrays import Bools, Floats, Ints
from featsel_core.errors import InputError
from featsel_core.prediction.schema import ColumnSchema, FileSchema, to_floats
from featsel_core.table.grid import Column, is_text
from featsel_core.table.inference.cells import NUMERIC_MISSING_TOKENS, normalize_text
from featsel_core.table.inference.columns import factorize_cells
from featsel_core.table.inference.dates import UTC_OFFSET, parse_dates
from featsel_core.table.inference.numeric import (
    CLOCK_TIME,
    convert_clock_times,
    fill_censored_values,
    parse_numbers,
    parse_plain_numbers,
)
from featsel_core.table.inference.units import get_linear_map, split_unit
from featsel_core.table.messages import quote_text
from featsel_core.table.table import Table

# Fewer rows than this can all be small percentages by chance.
MIN_ROWS_FOR_SCALE_ERROR = 5
SECONDS_PER_YEAR = 31_556_952
# A spreadsheet counts days from 1899-12-30. Such numbers are dates only if they are near the training dates.
UNIX_EPOCH_SERIAL, SERIAL_MARGIN_YEARS = 25_569, 10


class ColumnConverter:
    """Convert the column `name` of `new`. `assumptions` holds a description and a row mask for each."""

    def __init__(self, new: Table, name: str, column: ColumnSchema, file: FileSchema) -> None:
        self._new, self._name, self._column, self._file = new, name, column, file
        self._expected, self._actual = column.conversion, new.conversions[name]
        self._values = new.frame[name]
        self.assumptions: list[tuple[str, Bools]] = []

    @cached_property
    def _cells(self) -> Column:
        return self._new.read_cells(self._name)

    def factorize_cells(self, rows: Bools | None = None) -> tuple[Ints, list[str]]:
        """Return each row's index into the distinct raw cells, or -1 if it is empty, and those cells."""
        cells = self._cells if rows is None else self._cells.filter(rows)
        codes, labels = factorize_cells(cells.cast(pa.string()))
        return codes, labels.to_pylist()

    def list_distinct_cells(self, rows: Bools, max_count: int) -> tuple[str, ...]:
        cells = self._cells.filter(rows).slice(0, 2_000).unique().drop_null()
        return tuple(map(str, cells[:max_count].to_pylist()))

    def convert_values(self) -> tuple[Floats, Bools]:
        """Return numbers, or dates as Unix seconds, and a mask of the cells that failed to parse."""
        values, is_unparsed = (
            self._convert_dates() if self._expected.kind == "date" else self._convert_numbers()
        )
        is_unparsed = is_unparsed | np.isinf(values)
        is_missing = is_unparsed | np.isin(values, self._column.missing_codes)
        return np.where(is_missing, np.nan, values) if is_missing.any() else values, is_unparsed

    def _resolve_option(self, name: str) -> object:
        """Return the training column's convention, unless the new file has another than the training file."""
        option, own = getattr(self._new.options, name), getattr(self._expected, name)
        is_inherited = option is None or option == self._file.options[name]
        return own if is_inherited and own is not None else option

    def _convert_numbers(self) -> tuple[Floats, Bools]:
        actual, decimal = self._actual, str(self._resolve_option("decimal") or ".")
        is_parsed = (
            self._values.dtype.kind in "iufb"
            and not actual.censored_values
            and actual.decimal in (None, decimal)
            and actual.clock_in_minutes in (None, self._expected.clock_in_minutes)
        )
        values = to_floats(self._values) if is_parsed else np.full(len(self._values), np.nan)
        is_pending, is_unparsed = np.isnan(values), np.zeros(len(values), np.bool_)
        rows_by_unit = {actual.unit: ~is_pending}
        if is_parsed and actual.is_exact:
            return self._convert_units(values, rows_by_unit, is_unparsed)
        if not is_parsed and is_text(self._cells):
            plain = parse_plain_numbers(self._cells, decimal)
            if plain is not None:
                return self._convert_units(plain, {"": ~np.isnan(plain)}, is_unparsed)
        codes, labels = self.factorize_cells(is_pending)
        distinct, units = self._parse_numbers(labels, decimal)
        values = values.copy()
        values[is_pending] = np.append(distinct, np.nan)[codes]
        is_unparsed[is_pending] = _find_unparsed(labels, distinct)[codes]
        for unit in dict.fromkeys(units[~np.isnan(distinct)]):
            rows = rows_by_unit.setdefault(unit, np.zeros(len(values), np.bool_))
            rows[is_pending] = np.append((units == unit) & ~np.isnan(distinct), False)[codes]
        return self._convert_units(values, rows_by_unit, is_unparsed)

    def _parse_numbers(self, labels: list[str], decimal: str) -> tuple[Floats, np.ndarray]:
        """Return the number and the unit of each label."""
        expected = self._expected
        codebook = expected.value_labels | self._actual.value_labels
        code_by_label = {label: code for code, label in codebook.items()}
        pairs = [split_unit(code_by_label.get(label, label)) for label in labels]
        numbers, units = [pair[0] for pair in pairs], np.array([pair[1] for pair in pairs], object)
        values = parse_numbers(numbers, decimal)[0]
        is_number = ~np.isnan(values)
        fill_censored_values(numbers, values, decimal)
        units[~is_number] = expected.unit
        for index in np.flatnonzero(~is_number) if expected.censored_values else ():
            values[index] = expected.censored_values.get(labels[index].strip(), values[index])
        unparsed = np.flatnonzero(np.isnan(values))
        if clocks := [index for index in unparsed if CLOCK_TIME.fullmatch(numbers[index])]:
            hours = convert_clock_times([numbers[index] for index in clocks], expected.clock_in_minutes)[0]
            values[clocks], units[clocks] = list(map(float, hours)), "h"
        if expected.is_duration and (unparsed := np.flatnonzero(np.isnan(values))).size:
            durations = pd.to_timedelta([labels[index] for index in unparsed], errors="coerce")
            values[unparsed], units[unparsed] = durations.total_seconds(), "s"
        return values, units

    def _convert_units(
        self, values: Floats, rows_by_unit: dict[str, Bools], is_unparsed: Bools
    ) -> tuple[Floats, Bools]:
        """Convert to the training unit. A unit with no conversion is an error, or unparsed if it is rare."""
        expected = self._expected.unit
        for unit, rows in rows_by_unit.items():
            if unit == expected or not (rows := rows & ~np.isin(values, self._column.missing_codes)).any():
                continue
            if linear_map := self._find_linear_map(unit, values[rows], rows):
                values = np.where(rows, values * linear_map[0] + linear_map[1], values)
            elif 2 * rows.sum() > sum(other.sum() for other in rows_by_unit.values()):
                raise InputError(
                    f"Column {quote_text(self._name)} of {self._new.name} is in {quote_text(unit)}, but the "
                    f"training column {f'is in {quote_text(expected)}' if expected else 'has no unit'}. "
                    "Convert the values, and write them as in the training table."
                )
            else:
                is_unparsed = is_unparsed | rows
        return values, is_unparsed

    def _find_linear_map(self, unit: str, values: Floats, rows: Bools) -> tuple[float, float] | None:
        expected = self._expected.unit
        if {unit, expected} == {"%", ""}:
            return self._find_percent_scale(unit, values, rows), 0
        # A currency sign is display formatting, which a workbook's cells do not include.
        if not unit or (not expected and split_unit(f"{unit}1")[1] == unit):
            if self._expected.is_duration:
                self.assumptions.append((f"numbers with no unit read as {expected}", rows))
            return 1, 0
        linear_map = get_linear_map(unit, expected)
        if linear_map not in (None, (1, 0)) and not (self._expected.is_duration and unit in ("s", "h")):
            self.assumptions.append((f"{unit} converted to {expected}", rows))
        return linear_map

    def _find_percent_scale(self, unit: str, values: Floats, rows: Bools) -> float:
        """Return the scale between 35% and a plain number, which is 0.35 in a workbook's percent cell."""
        scale, nonzero = 0.01 if unit else 100, np.abs(values[values != 0])
        if not nonzero.size or not self._column.magnitude:
            return 1
        log_ratio = np.log(np.median(nonzero) / self._column.magnitude)
        if unit:
            is_scaled = self._column.high <= 1 or (self._column.magnitude <= 1 and log_ratio > np.log(10))
            self.assumptions.append((f"35% read as {0.35 if is_scaled else 35}", rows))
            return scale if is_scaled else 1
        is_workbook = self._new.options.sheet is not None
        is_fraction = log_ratio < -np.log(10) or (nonzero.max() <= 1 < self._column.magnitude)
        if is_fraction and is_workbook:
            self.assumptions.append(("0.35 read as 35%", rows))
            return scale
        if is_fraction and nonzero.size >= MIN_ROWS_FOR_SCALE_ERROR:
            raise InputError(
                f"Column {quote_text(self._name)} of {self._new.name} has values such as {nonzero[0]:g}, "
                f"which look like fractions, but the training column has percentages such as "
                f"{self._column.magnitude:g}%. Multiply them by 100, or write them with a percent sign."
            )
        if is_fraction or is_workbook:
            self.assumptions.append((f"{nonzero[0]:g} read as {nonzero[0]:g}%", rows))
        return 1

    def _convert_dates(self) -> tuple[Floats, Bools]:
        if self._actual.kind == "number" and not self._actual.unit:
            seconds = np.round((to_floats(self._values) - UNIX_EPOCH_SERIAL) * 86_400)
            is_present, margin = ~np.isnan(seconds), SERIAL_MARGIN_YEARS * SECONDS_PER_YEAR
            is_far = (seconds < self._column.low - margin) | (seconds > self._column.high + margin)
            if is_present.any() and not is_far.any():
                self.assumptions.append(("numbers read as spreadsheet serial dates", is_present))
                no_rows = np.zeros(len(seconds), np.bool_)
                return self._convert_time_zone(pd.Series(seconds.astype("datetime64[s]")), no_rows), no_rows
        if self._actual.kind == "date" and self._actual.is_exact:
            timestamps, is_unparsed = self._values, np.zeros(len(self._values), np.bool_)
            has_zone = np.full(len(timestamps), self._actual.time_zone is not None)
        else:
            codes, labels = self.factorize_cells()
            text = pd.Series(labels, dtype="str").str.strip()
            # Two-digit years take the century that is nearest to the training dates.
            middle_year = 1970 + int((self._column.low + self._column.high) / 2 // SECONDS_PER_YEAR)
            day_first = self._resolve_option("day_first")
            dates = parse_dates(text, bool(day_first), self._new.options.first_year or middle_year - 49)
            timestamps = pd.Series(np.append(dates.values, np.datetime64("NaT", "us"))[codes])
            is_unparsed = _find_unparsed(labels, to_floats(pd.Series(dates.values)))[codes]
            has_zone = np.append(text.str.contains(UTC_OFFSET), False)[codes]
            if dates.ambiguous_example and self._file.options["day_first"] is None:
                order = "day" if day_first else "month"
                description = f"{dates.ambiguous_example} read with the {order} first"
                self.assumptions.append((description, timestamps.notna().to_numpy()))
        return self._convert_time_zone(timestamps, has_zone), is_unparsed

    def _convert_time_zone(self, timestamps: pd.Series, has_zone: Bools) -> Floats:
        """Return Unix seconds. A time with no zone is in the training column's zone."""
        seconds, zone = to_floats(timestamps), self._expected.time_zone
        rows = (has_zone == (zone is None)) & ~np.isnan(seconds)
        if not rows.any():
            return seconds
        if zone is None:
            if self._actual.time_zone != "UTC":
                raise InputError(
                    f"Column {quote_text(self._name)} of {self._new.name} has a time zone, but the training "
                    "column has none. Convert it to the training table's local time, and remove the zone."
                )
            self.assumptions.append(("UTC read as the training table's local time", rows))
            return seconds
        self.assumptions.append((f"times with no zone read as {zone}", rows))
        local = timestamps.dt.tz_localize(zone, np.ones(len(rows), np.bool_), "shift_forward")
        return np.where(rows, to_floats(local.dt.tz_convert(None)), seconds)


def _find_unparsed(labels: list[str], values: Floats) -> Bools:
    """Mark the labels that are neither a value nor a missing token. Index -1 is for an empty cell."""
    is_unparsed = np.zeros(len(labels) + 1, np.bool_)
    for index in np.flatnonzero(np.isnan(values)):
        is_unparsed[index] = normalize_text(labels[index]).lower() not in NUMERIC_MISSING_TOKENS
    return is_unparsed
