"""Infer each column's type, and record the assumptions made."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import structs

from featsel_core.arrays import Ints
from featsel_core.table.grid import Column, is_text
from featsel_core.table.inference.categories import (
    MAX_NORMALIZED_LEVELS,
    parse_categories,
    to_exact_categories,
    to_trimmed_text,
)
from featsel_core.table.inference.cells import (
    CENSORED_VALUE,
    DATE,
    NUMERIC_MISSING_TOKENS,
    find_currency_symbols,
    normalize_text,
    parse_number,
)
from featsel_core.table.inference.codes import (
    can_contain_codes,
    find_code_collision,
    has_precision_loss,
    parse_large_integers,
)
from featsel_core.table.inference.conversion import Conversion
from featsel_core.table.inference.dates import UTC_OFFSET, find_time_zone, parse_dates
from featsel_core.table.inference.numeric import (
    CLOCK_TIME,
    NUMBER_WITH_UNIT,
    cast_if_integral,
    convert_clock_times,
    fill_censored_values,
    find_common_unit,
    parse_numbers,
    parse_plain_numbers,
)
from featsel_core.table.messages import quote_list, quote_text
from featsel_core.table.options import ReadOptions
from featsel_core.table.plan.records import Finding, FindingKind, build_number_question, build_read_question
from featsel_core.text import format_list

LABEL_SAMPLE_SIZE = 30
MAX_DISCRETE_LEVELS = 10
# Above this ratio of unparsed to parsed cells, the user is asked whether the column is text.
MAX_INVALID_FRACTION = 0.05
NUMBER, CATEGORY = Conversion("number"), Conversion("category")


@dataclass(frozen=True, eq=False)
class TypedColumn:
    """A column's typed values. Each of `notes` completes a sentence that starts with the column's name."""

    values: Any
    conversion: Conversion
    notes: list[str] = field(default_factory=list)
    questions: list[Finding] = field(default_factory=list)
    ambiguous_date: str | None = None
    ambiguous_number: str | None = None


@dataclass(frozen=True, eq=False)
class FactorizedColumn:
    """A dictionary-encoded column. Code -1 is an empty cell, and `row_numbers` refer to the file."""

    name: str
    labels: pa.Array
    codes: Ints
    counts: Ints
    row_numbers: Ints

    def expand_to_rows(self, values: np.ndarray) -> np.ndarray:
        return np.append(values, np.array([None]).astype(values.dtype))[self.codes]


def convert_declared_column(name: str, column: Column) -> TypedColumn:
    """Convert a column whose type the file or the user declared, with no inference."""
    arrow_type = column.type
    if is_text(column):
        return TypedColumn(to_exact_categories(column), CATEGORY)
    if pa.types.is_boolean(arrow_type) and column.null_count:
        return TypedColumn(pd.array(column.to_pylist(), dtype="boolean"), CATEGORY)
    if pa.types.is_duration(arrow_type):
        return TypedColumn(column.to_numpy() / np.timedelta64(1, "s"), Conversion("number", "s", True))
    if pa.types.is_boolean(arrow_type):
        return TypedColumn(column.to_numpy().copy(), CATEGORY)
    if pa.types.is_temporal(arrow_type):
        conversion = Conversion("date", time_zone=getattr(arrow_type, "tz", None))
        return TypedColumn(column.to_numpy().astype("datetime64[us]"), conversion)
    exact = column.cast(pa.string()) if pa.types.is_decimal(arrow_type) else column
    numbers = exact.cast(pa.float64(), safe=False).to_numpy()
    if pa.types.is_floating(arrow_type) or not np.fmax.reduce(np.abs(numbers)) >= 2**53:
        return TypedColumn(cast_if_integral(numbers), NUMBER)
    values = parse_large_integers(name, column, numbers) if getattr(arrow_type, "scale", 0) == 0 else numbers
    if values is None:
        return TypedColumn(to_exact_categories(column.cast(pa.string())), CATEGORY)
    return TypedColumn(values, NUMBER)


def infer_column(name: str, column: Column, row_numbers: Ints, options: ReadOptions) -> TypedColumn:
    """Infer the type of a text column, and convert its values."""
    numbers = parse_plain_numbers(column, options.decimal or ".")
    if numbers is not None and has_precision_loss(column, numbers):
        large_integers = parse_large_integers(name, column, numbers)
        if large_integers is None:
            return _convert_to_categories(_factorize_column(name, column, row_numbers))
        return TypedColumn(large_integers, NUMBER)
    if numbers is not None and not can_contain_codes(name, column, numbers):
        return TypedColumn(cast_if_integral(numbers), Conversion("number", decimal=options.decimal))
    if _is_high_cardinality_text(column):
        return TypedColumn(to_trimmed_text(column), Conversion("category", is_exact=False))
    factorized = _factorize_column(name, column, row_numbers)
    return _convert_to_values(factorized, options) or _convert_to_categories(factorized)


def _sample_labels(labels: pa.Array | Column) -> list[str]:
    step = max(1, len(labels) // LABEL_SAMPLE_SIZE)
    sample = filter(None, (labels[index].as_py() for index in range(0, len(labels), step)))
    return [text for text in map(normalize_text, sample) if text.lower() not in NUMERIC_MISSING_TOKENS]


def _is_high_cardinality_text(column: Column) -> bool:
    """Detect identifiers or free text from the first cells, without factorizing a long column."""
    head = column.slice(0, 2 * MAX_NORMALIZED_LEVELS)
    if len(head) == len(column) or pc.count_distinct(head).as_py() <= MAX_NORMALIZED_LEVELS:
        return False
    sample = _sample_labels(column)
    patterns = (parse_number, DATE.match, NUMBER_WITH_UNIT.fullmatch, CLOCK_TIME.fullmatch)
    return bool(sample) and not any(matches(label) for label in sample for matches in patterns)


def factorize_cells(column: Column) -> tuple[Ints, pa.Array]:
    """Return each cell's code, or -1 if it is empty, and the distinct cells."""
    encoded = pc.dictionary_encode(column).combine_chunks()
    codes = (encoded.indices.fill_null(-1) if encoded.null_count else encoded.indices).to_numpy()
    return codes, encoded.dictionary


def _factorize_column(name: str, column: Column, row_numbers: Ints) -> FactorizedColumn:
    codes, labels = factorize_cells(column)
    counts = np.bincount(codes + 1, minlength=len(labels) + 1)[1:]
    return FactorizedColumn(name, labels, codes, counts, row_numbers)


def _convert_to_values(factorized: FactorizedColumn, options: ReadOptions) -> TypedColumn | None:
    """Convert to numbers or dates if a sample of the labels suggests it, else return None."""
    labels, sample, decimal = factorized.labels, _sample_labels(factorized.labels), options.decimal or "."
    if 2 * sum(bool(parse_number(label)) for label in sample) >= len(sample):
        return _convert_to_numbers(factorized, labels.to_pylist(), decimal)
    if 2 * sum(bool(DATE.match(label)) for label in sample) >= len(sample):
        return _convert_to_dates(factorized, options)
    # With few distinct values, "36 months" and "10:30" are better treated as categories.
    has_many_levels = len(labels) > MAX_DISCRETE_LEVELS
    if has_many_levels and (unit := find_common_unit(sample)):
        without_unit = [label.rstrip().removesuffix(unit) for label in labels.to_pylist()]
        note = f"the unit {quote_text(unit)} was dropped."
        return _convert_to_numbers(factorized, without_unit, decimal, note, unit=normalize_text(unit))
    times = list(filter(CLOCK_TIME.fullmatch, sample))
    if len(times) >= 0.9 * len(sample) and (has_many_levels or all(time.count(":") == 2 for time in times)):
        numbers, example, in_minutes = convert_clock_times(labels.to_pylist())
        note = f"times were read as numbers, so {example}."
        return _convert_to_numbers(
            factorized, numbers, ".", note, unit="h", is_duration=True, clock_in_minutes=in_minutes
        )
    return None


def _convert_to_categories(factorized: FactorizedColumn, reason: str = "") -> TypedColumn:
    """Convert to categories. `reason` explains why number-like cells were not parsed as numbers."""
    values, merged = parse_categories(factorized.labels, factorized.codes, factorized.counts)
    pairs = [f"{quote_text(old)} as {quote_text(new)}" for old, new in merged]
    notes = [f"spellings were merged: {format_list(pairs)}."] if pairs else []
    is_exact = not merged and pd.isna(values).sum() == (factorized.codes < 0).sum()
    questions = [build_number_question(factorized.name, reason)] if reason else []
    return TypedColumn(values, Conversion("category", is_exact=bool(is_exact)), notes, questions)


def _convert_to_numbers(
    factorized: FactorizedColumn, labels: list[str], decimal: str, *notes: str, **conversion_fields: Any
) -> TypedColumn | None:
    """Convert to numbers. `labels` are those of `factorized`, after any rewriting that `notes` describe."""
    values, ambiguous, column_decimal = parse_numbers(labels, decimal)
    limit_indexes = [
        index
        for index in np.flatnonzero(np.isnan(values))
        if CENSORED_VALUE.fullmatch(normalize_text(labels[index]))
    ]
    # In 0, 1, 2, >2 the censored value is one more category. Among measurements it is a number.
    levels = np.unique(values[np.isfinite(values)])
    if len(levels) > (2 if (levels % 1).any() else MAX_DISCRETE_LEVELS) and (
        censored := fill_censored_values(labels, values, decimal)
    ):
        notes = (*notes, f"values beyond a limit were read as that limit: {quote_list(censored)}.")
    if (report := _report_invalid_values(factorized, np.isnan(values), "number")) is None:
        return None
    if has_precision_loss(factorized.labels, values):
        return _convert_to_categories(factorized)
    if collision := find_code_collision(factorized.name, labels, values):
        return _convert_to_categories(
            factorized,
            f"As numbers, {quote_text(collision[0])} and {quote_text(collision[1])} would be one value.",
        )
    symbols = find_currency_symbols(
        label for label, value in zip(labels, values, strict=True) if not np.isnan(value)
    )
    if len(symbols) > 1:
        return _convert_to_categories(
            factorized, f"It mixes {quote_list(symbols)}, which as numbers would all count the same."
        )
    if symbols == ["%"]:
        notes = (*notes, "percent signs were dropped, so 12% is 12.")
    numbers = cast_if_integral(factorized.expand_to_rows(values))
    censored_values = {
        factorized.labels[index].as_py().strip(): None if np.isnan(values[index]) else float(values[index])
        for index in limit_indexes
    }
    conversion = Conversion(
        "number",
        unit="".join(symbols),
        decimal=column_decimal,
        censored_values=censored_values,
        is_exact=not (censored_values or report[0]),
    )
    conversion = structs.replace(conversion, **conversion_fields)
    return TypedColumn(numbers, conversion, [*notes, *report[0]], report[1], ambiguous_number=ambiguous)


def _convert_to_dates(factorized: FactorizedColumn, options: ReadOptions) -> TypedColumn | None:
    labels = pd.Series(factorized.labels, dtype="str").str.strip()
    dates = parse_dates(labels, bool(options.day_first), options.first_year)
    if (report := _report_invalid_values(factorized, np.isnat(dates.values), "date")) is None:
        return None
    notes, questions = report
    if years := dates.expanded_years:
        low, high = years[0], years[-1]
        span = f"{low} to {high}" if high > low else low
        notes.append(f"two-digit years were read as {span}.")
        if options.first_year is None and (high < 1960 or high >= 2030 or low < 1930):
            alternative = low + (100 if high < 1960 or low < 1930 else -100)
            name = quote_text(factorized.name)
            reason = f"In {name}, the year '{low % 100:02}' was read as {low}, not {alternative}."
            questions.append(
                build_read_question(
                    FindingKind.YEAR, reason, f"Read it as {alternative}", first_year=alternative
                )
            )
    zone = find_time_zone(labels)
    is_exact = not (notes or dates.ambiguous_example or (zone and not labels.str.contains(UTC_OFFSET).all()))
    conversion = Conversion("date", day_first=dates.day_first, time_zone=zone, is_exact=is_exact)
    values = factorized.expand_to_rows(dates.values)
    return TypedColumn(values, conversion, notes, questions, dates.ambiguous_example)


def _report_invalid_values(
    factorized: FactorizedColumn, is_unparsed: np.ndarray, type_name: str
) -> tuple[list[str], list[Finding]] | None:
    """Return notes and questions on unparsed cells, or None if too many to be entry errors."""
    words = zip(np.flatnonzero(is_unparsed), factorized.labels.filter(is_unparsed).to_pylist(), strict=True)
    invalid_codes = [
        index for index, word in words if normalize_text(word).lower() not in NUMERIC_MISSING_TOKENS
    ]
    n_invalid = factorized.counts[invalid_codes].sum()
    n_parsed = factorized.counts[~is_unparsed].sum()
    if (~is_unparsed).sum() <= MAX_DISCRETE_LEVELS:
        # In 0, 1, 2, 3+ the unparsed value is one of the categories.
        are_entry_errors = n_parsed > 2 * n_invalid and n_invalid <= max(1, n_parsed // 200)
    else:
        are_entry_errors = n_invalid <= (n_parsed if len(invalid_codes) <= 2 else n_parsed // 9)
    if not are_entry_errors:
        return None
    if not invalid_codes:
        return [], []
    invalid_rows = np.flatnonzero(np.isin(factorized.codes, invalid_codes))
    examples = [
        f"{quote_text(factorized.labels[factorized.codes[index]].as_py())} "
        f"in row {factorized.row_numbers[index]:,}"
        for index in invalid_rows[:5]
    ]
    suffix = f" and {len(invalid_rows) - 5:,} more" if len(invalid_rows) > 5 else ""
    note = f"cells that are not {type_name}s were read as missing: {', '.join(examples)}{suffix}."
    if n_invalid <= max(1, MAX_INVALID_FRACTION * n_parsed):
        return [note], []
    reason, action = f"In {quote_text(factorized.name)}, {note}", "Keep every cell as text"
    return [note], [
        build_read_question(FindingKind.WORDS, reason, action, (factorized.name,), as_text=factorized.name)
    ]
