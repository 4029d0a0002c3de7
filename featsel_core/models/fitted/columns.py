"""Fitted transforms, each of which computes one design column from one encoded feature."""

import msgspec
import numpy as np

from featsel_core.arrays import Floats


class FittedRecord(msgspec.Struct, eq=False, forbid_unknown_fields=True):
    """The base of the structs in a model file. A change to their fields needs a new format version."""


def is_finite_array(array: Floats, *shape: int) -> bool:
    return array.shape == shape and array.dtype.kind == "f" and bool(np.isfinite(array).all())


class RawColumn(FittedRecord, tag="raw"):
    feature: int

    def transform(self, values: Floats) -> Floats:
        return values[self.feature]


class ScaledColumn(FittedRecord, tag="scaled"):
    """A standardized number, imputed with `fill_value`, or its missing indicator if that is None."""

    feature: int
    fill_value: float | None
    max_abs: float
    mean: float
    std: float

    def transform(self, values: Floats) -> Floats:
        is_missing = np.isnan(values[self.feature])
        imputed = (
            is_missing
            if self.fill_value is None
            else np.where(is_missing, self.fill_value, values[self.feature])
        )
        return (imputed / self.max_abs - self.mean) / self.std


class LookupColumn(FittedRecord, tag="lookup"):
    """`table` has a value for each category code, then one for any other code."""

    feature: int
    table: Floats

    def transform(self, values: Floats) -> Floats:
        return self.table[values[self.feature].astype(np.intp).clip(-1, len(self.table) - 1)]


DesignColumn = RawColumn | ScaledColumn | LookupColumn


def is_valid_column(column: DesignColumn, feature_count: int) -> bool:
    if not 0 <= column.feature < feature_count:
        return False
    if isinstance(column, LookupColumn):
        return is_finite_array(column.table, max(1, column.table.size))
    if isinstance(column, ScaledColumn):
        is_finite = np.isfinite([column.fill_value or 0, column.mean]).all()
        return bool(is_finite) and column.max_abs > 0 and column.std > 0
    return True
