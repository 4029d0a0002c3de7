"""The schema of a training table: what is needed to read and encode new rows without that table."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from msgspec import Struct, structs

from featsel_core.arrays import Floats
from featsel_core.table.inference.conversion import Conversion
from featsel_core.table.plan.calendar import read_column
from featsel_core.table.plan.records import CalendarPart, Plan
from featsel_core.table.table import Table

if TYPE_CHECKING:
    from featsel_core.dataset import EncodedDataset

UNSEEN_CODE = -1
INHERITED_OPTIONS = ("decimal", "day_first", "first_year", "transpose", "header_rows")


class ColumnSchema(Struct, frozen=True, omit_defaults=True):
    """How the column `source` becomes the encoded column `name`.

    Attributes
    ----------
    median, low, high : statistics of the training values. `magnitude` is the median nonzero absolute value.
    levels : the categories, least frequent first, or None for a number or a date
    codes : the encoded value of each of `levels`
    missing_value, unseen_value : the encoded value of a missing cell and of an unknown category. None is NaN.
    is_imputed : the training column had no missing value, so one is reported
    """

    name: str
    source: str
    conversion: Conversion
    calendar_part: CalendarPart | None = None
    missing_codes: tuple[float, ...] = ()
    low: float = 0
    median: float = 0
    high: float = 0
    magnitude: float = 0
    levels: tuple[str | float, ...] | None = None
    codes: tuple[float, ...] = ()
    missing_value: float | None = None
    unseen_value: float | None = None
    is_imputed: bool = False


class FileSchema(Struct, frozen=True):
    """The training file's column names, and the read options that a new file inherits."""

    names: tuple[str, ...]
    has_header: bool
    is_delimited: bool
    options: dict[str, str | int | bool | None]


class TableSchema(Struct, frozen=True):
    """The conversions of a model's features and of its target, event and weight columns."""

    file: FileSchema
    digest: str
    features: tuple[ColumnSchema, ...]
    target: ColumnSchema
    event: ColumnSchema | None = None
    weight: ColumnSchema | None = None

    @property
    def required_columns(self) -> list[str]:
        return list(dict.fromkeys(feature.source for feature in self.features))


def build_file_schema(table: Table) -> FileSchema:
    options = table.options
    inherited = {name: getattr(options, name) for name in INHERITED_OPTIONS}
    return FileSchema(tuple(table.frame.columns), options.header_row != 0, bool(options.separator), inherited)


def build_schema(table: Table, plan: Plan, dataset: "EncodedDataset", features: Sequence[str]) -> TableSchema:
    """Return the schema of `features`, in that order. `dataset` is `table` as encoded under `plan`."""
    # Imported here, so that loading a saved model does not import the training code.
    from featsel_core.dataset.survival import resolve_event_label
    from featsel_core.table.plan.preparation import prepare_column

    def describe_column(name: str, encoded: Floats | None = None, **fields: Any) -> ColumnSchema:
        prepared = prepare_column(table, plan, name)
        return _build_column_schema(table, plan, prepared, encoded, **fields)

    def describe_feature(name: str) -> ColumnSchema:
        index = dataset.names.index(name)
        values = dataset.get_columns(np.array([index]))[0]
        encoded = np.full(len(table.frame), np.nan)
        encoded[dataset.source_rows] = values
        is_category = bool(dataset.category_counts[index])
        has_missing = bool((values == 0).any() if is_category else np.isnan(values).any())
        missing_value: float | None
        fill_value: float | None = UNSEEN_CODE
        if not is_category:
            fill_value = None if has_missing else float(np.median(values))
        if prepare_column(table, plan, name).dtype.kind == "b":
            # A boolean is encoded as 0 or 1, and its median would be its most frequent level.
            missing_value, fill_value = None if has_missing else UNSEEN_CODE, UNSEEN_CODE
        else:
            missing_value = 0 if is_category and has_missing else fill_value
        return describe_column(
            name, encoded, missing_value=missing_value, unseen_value=fill_value, is_imputed=not has_missing
        )

    target, class_indexes, event = prepare_column(table, plan, plan.target), None, None
    if dataset.target.is_classification:
        indexes = pd.Index(dataset.target.classes, dtype=object).get_indexer(target.astype(object))
        class_indexes = np.where(indexes < 0, np.nan, indexes)
    if event_name := plan.get_column("event"):
        status = prepare_column(table, plan, event_name)
        is_event = status.isin([resolve_event_label(target, status, plan.positive)]).to_numpy(np.float64)
        event = describe_column(event_name, is_event, is_label=True)
    weight_name = plan.get_column("weight")
    return TableSchema(
        build_file_schema(table),
        table.digest,
        tuple(map(describe_feature, features)),
        describe_column(plan.target, class_indexes, is_label=class_indexes is not None),
        event,
        describe_column(weight_name) if weight_name else None,
    )


def to_floats(column: pd.Series) -> Floats:
    """Return numbers as floats, and timestamps as Unix seconds."""
    if column.dtype.kind == "M":
        column = (column - pd.Timestamp("1970-01-01")).dt.total_seconds()
    return column.to_numpy(np.float64, na_value=np.nan)


def _build_column_schema(
    table: Table,
    plan: Plan,
    prepared: pd.Series,
    encoded: Floats | None,
    is_label: bool = False,
    **fields: Any,
) -> ColumnSchema:
    """Describe `prepared`. For a category, `encoded` has each row's code, or NaN if the row is not used."""
    name = str(prepared.name)
    source, part = plan.calendar.get(name, (name, None))
    conversion, values = table.conversions[source], table.frame[source]
    if conversion.kind == "category" and prepared.dtype.kind in "iuf":
        conversion = structs.replace(conversion, kind="number", decimal=table.options.decimal)
        values = prepared
    missing_codes = tuple(map(float, plan.missing_codes.get(name, ())))
    if conversion.kind != "category":
        numbers = to_floats(values)
        numbers = numbers[np.isfinite(numbers) & ~np.isin(numbers, missing_codes)]
        if numbers.any():
            fields |= zip(("low", "median", "high"), np.quantile(numbers, [0, 0.5, 1]).tolist(), strict=True)
            fields["magnitude"] = float(np.median(np.abs(numbers[numbers != 0])))
    if encoded is not None and (is_label or prepared.dtype.kind not in "iufM"):
        rows = np.flatnonzero(prepared.notna().to_numpy() & ~np.isnan(encoded))
        cells = read_column(table, plan, name) if part else values
        _, first, counts = np.unique(pd.factorize(cells)[0][rows], return_index=True, return_counts=True)
        rows = rows[first[np.argsort(counts, kind="stable")]]
        is_text = part or conversion.kind == "category"
        levels = map(str, cells.iloc[rows]) if is_text else to_floats(cells.iloc[rows]).tolist()
        fields |= {"levels": tuple(levels), "codes": tuple(encoded[rows].tolist())}
    return ColumnSchema(name, source, conversion, part, missing_codes, **fields)
