"""Encode a new table's rows like the training dataset, and record warnings about unexpected values."""

from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np
import pandas as pd

from featsel_core.arrays import Bools, Floats, Ints
from featsel_core.metrics.registry import Metric
from featsel_core.prediction.conversion import ColumnConverter
from featsel_core.prediction.reading import match_column_names
from featsel_core.prediction.schema import ColumnSchema, TableSchema
from featsel_core.table.inference.categories import normalize_label
from featsel_core.table.inference.cells import MISSING_TOKENS, normalize_text, parse_number
from featsel_core.table.plan.calendar import extract_calendar_part
from featsel_core.table.table import Table

# A value is out of range if it exceeds the training range by this fraction of that range.
RANGE_MARGIN = 0.5
MAX_EXAMPLES = 3
MISSING_INDEX, UNSEEN_INDEX = -1, -2
BOOLEAN_SYNONYMS: dict[str | float, str | float] = {"true": 1, "false": 0, 1: "true", 0: "false"}


class WarningKind(StrEnum):
    UNSEEN = "unseen"
    UNPARSED = "unreadable"
    OUT_OF_RANGE = "far"
    MISSING = "blank"
    CONVERTED = "converted"


@dataclass(frozen=True)
class DataWarning:
    """Unexpected values of one `kind` in `column`, found in `rows` new rows.

    Attributes
    ----------
    kind : "unseen" for an unknown category, "unreadable" for a value that is not a number or a date, "far"
        for a value out of range, "blank" for a missing value in a column that had none, or "converted" for
        a unit, a time zone or a date order that was converted or assumed, which `examples` describes
    """

    column: str
    kind: WarningKind
    rows: int
    examples: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class ConvertedRows:
    """`values` is indexed [feature, row]. `target` and `events` are NaN if unlabeled, and None if absent."""

    values: Floats
    warnings: tuple[DataWarning, ...]
    target: Floats | None
    events: Floats | None
    weights: Floats


def convert_rows(new: Table, schema: TableSchema) -> ConvertedRows:
    """Encode `new` as the training table was. Raises `InputError` for a missing column or another unit."""
    # The copy caches the raw cells, so they are freed on return.
    new = replace(new)
    names = match_column_names(new, schema)
    warnings: list[DataWarning] = []

    def encode_column(column: ColumnSchema | None, is_feature: bool = False) -> Floats | None:
        if column is None or column.source not in names:
            return None
        encoder = _ColumnEncoder(new, names[column.source], column, schema)
        encoded = encoder.encode_numbers(is_feature) if column.levels is None else encoder.encode_categories()
        warnings.extend(encoder.list_warnings())
        return encoded

    values = np.empty((len(schema.features), len(new.frame)))
    for index, feature in enumerate(schema.features):
        values[index] = encode_column(feature, is_feature=True)
    target, events = encode_column(schema.target), encode_column(schema.event)
    if target is None or (schema.event and events is None):
        return ConvertedRows(values, tuple(warnings), None, None, np.ones(len(new.frame)))
    weights = encode_column(schema.weight)
    weights = np.ones(len(new.frame)) if weights is None else np.fmax(weights, 0)
    return ConvertedRows(values, tuple(warnings), target, events, weights)


class _ColumnEncoder:
    def __init__(self, new: Table, name: str, column: ColumnSchema, schema: TableSchema) -> None:
        self._new, self._name, self._column = new, name, column
        self._converter = ColumnConverter(new, name, column, schema.file)
        self._rows_by_warning: dict[WarningKind, Bools] = {}

    def list_warnings(self) -> list[DataWarning]:
        name, converter = self._column.name, self._converter
        warnings = [
            DataWarning(name, WarningKind.CONVERTED, int(rows.sum()), (description,))
            for description, rows in converter.assumptions
        ]
        for kind, rows in self._rows_by_warning.items():
            if rows.any():
                is_missing = kind == WarningKind.MISSING
                examples = () if is_missing else converter.list_distinct_cells(rows, MAX_EXAMPLES)
                warnings.append(DataWarning(name, kind, int(rows.sum()), examples))
        return warnings

    def encode_numbers(self, is_feature: bool) -> Floats:
        column, (values, is_unparsed) = self._column, self._converter.convert_values()
        self._rows_by_warning[WarningKind.UNPARSED] = is_unparsed
        if is_feature:
            margin = RANGE_MARGIN * (column.high - column.low)
            is_far = (values < column.low - margin) | (values > column.high + margin)
            self._rows_by_warning[WarningKind.OUT_OF_RANGE] = is_far
        if column.is_imputed and (is_missing := np.isnan(values)).any():
            self._rows_by_warning[WarningKind.MISSING] = is_missing & ~is_unparsed
            return np.where(is_missing, np.array(column.missing_value, np.float64), values)
        return values

    def encode_categories(self) -> Floats:
        column = self._column
        indexes = self._match_labels() if column.conversion.kind == "category" else self._match_values()
        self._rows_by_warning[WarningKind.UNSEEN] = indexes == UNSEEN_INDEX
        if column.is_imputed:
            self._rows_by_warning[WarningKind.MISSING] = indexes == MISSING_INDEX
        return np.array([*column.codes, column.unseen_value, column.missing_value], np.float64)[indexes]

    def _match_values(self) -> Ints:
        """Return each row's index into the levels, which are numbers, dates or calendar parts."""
        values, is_unparsed = self._converter.convert_values()
        cells = pd.Series(values)
        if part := self._column.calendar_part:
            cells = extract_calendar_part(pd.Series(np.floor(values).astype("datetime64[s]")), part)
        codes, distinct = pd.factorize(cells)
        indexes = pd.Index(self._column.levels, dtype=object).get_indexer(distinct.astype(object))
        indexes = np.append(np.where(indexes < 0, UNSEEN_INDEX, indexes), MISSING_INDEX)[codes]
        return np.where(is_unparsed, UNSEEN_INDEX, indexes)

    def _match_labels(self) -> Ints:
        """Return each row's index into the levels. An inexact spelling matches the most frequent level."""
        levels, actual = list(map(str, self._column.levels or ())), self._new.conversions[self._name]
        exact = {level: index for index, level in enumerate(levels)}
        cells, decimal = self._new.frame[self._name], self._new.options.decimal or "."
        if actual.kind == "category" and actual.is_exact:
            codes, distinct = pd.factorize(cells)
            labels = list(map(str, distinct.tolist()))
        else:
            codes, labels = self._converter.factorize_cells()
        inexact = [label for label in labels if label not in exact]
        training_decimal = self._column.conversion.decimal or "."
        normalized = {_get_match_key(level, training_decimal): exact[level] for level in levels if inexact}
        codebook = self._column.conversion.value_labels
        training_labels = {_get_match_key(code, "."): label for code, label in codebook.items()}
        new_codes = {label: code for code, label in actual.value_labels.items()}

        def find_index(label: str) -> int:
            key = _get_match_key(label, decimal)
            keys = [key, BOOLEAN_SYNONYMS.get(key, key)]
            if (code := new_codes.get(label)) is not None:
                # A label that two codes share has its code appended, but only if the file uses both.
                variants = (f"{label} ({code})", label.removesuffix(f" ({code})"), code)
                keys += [_get_match_key(variant, ".") for variant in variants]
            elif key in training_labels:
                keys.append(_get_match_key(training_labels[key], training_decimal))
            default = MISSING_INDEX if normalize_text(label).lower() in MISSING_TOKENS else UNSEEN_INDEX
            return exact.get(label.strip(), next((normalized[k] for k in keys if k in normalized), default))

        matches = exact | {label: find_index(label) for label in inexact}
        return np.array([*(matches[label] for label in labels), MISSING_INDEX])[codes]


def _get_match_key(label: str, decimal: str) -> str | float:
    """Return `label` as the reader compares spellings or, if it is a number with no unit, its value."""
    number = parse_number(label) if label.strip()[-1:].isdigit() and label.isascii() else None
    is_exact_number = number and abs(number.get_value(decimal)) < 2**53
    return number.get_value(decimal) if number and is_exact_number else normalize_label(label)


@dataclass(frozen=True)
class ObservedScore:
    """The test score on the labeled new rows.

    `promised` is the cross-validated score, and `usual` the 95% prediction interval for that many `rows`.
    """

    metric: Metric
    score: float
    rows: int
    promised: float | None
    usual: tuple[float, float] | None
