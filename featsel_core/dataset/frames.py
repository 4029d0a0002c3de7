"""Convert other libraries' data frames, and sparse matrices, for the selectors."""

import sys
import warnings
from collections import Counter
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import pyarrow as pa

from featsel_core.errors import InputError

# The kernels need dense columns. A matrix of this size takes 800 MB as float32, twice that as float64.
MAX_SPARSE_CELLS = 200_000_000


def is_frame(X: Any) -> bool:
    return isinstance(X, pd.DataFrame) or nw.dependencies.is_into_dataframe(X)


def to_pandas(X: Any) -> Any:
    """Convert a Polars or Arrow table to pandas, and a sparse matrix to an array. Keep other input."""
    # A sparse matrix implies that scipy.sparse is loaded, and importing it here would slow every start.
    if (sparse := sys.modules.get("scipy.sparse")) and sparse.issparse(X):
        if np.prod(X.shape, dtype=np.int64) > MAX_SPARSE_CELLS:
            raise InputError(
                f"This sparse matrix has {X.shape[0]:,} × {X.shape[-1]:,} cells, and the limit is "
                f"{MAX_SPARSE_CELLS:,}. Drop its rarest columns, or take a sample of its rows."
            )
        values = X.tocoo().data
        with np.errstate(over="ignore"):
            fits_float32 = np.array_equal(values.astype(np.float32), values, equal_nan=True)
        return X.astype(np.float32 if fits_float32 else np.float64).toarray()
    if not is_frame(X):
        return X
    names = getattr(X, "column_names", None) if not isinstance(X, pd.DataFrame) else None
    counts = Counter(map(str, X.columns if names is None else names))
    if duplicates := [name for name, count in counts.items() if count > 1]:
        raise InputError(f"More than one column is named '{duplicates[0]}'. Give each column a unique name.")
    if isinstance(X, pd.DataFrame):
        return X
    native = nw.from_native(X, eager_only=True)
    frame = native.to_pandas()
    # Integers with nulls were converted to floats, which merges those above 2**53.
    for name, dtype in native.schema.items():
        if dtype.is_integer() and frame[name].dtype.kind == "f" and frame[name].abs().max() >= 2**53:
            frame[name] = pd.arrays.ArrowExtensionArray(native[name].to_arrow())
    return frame


def normalize_column(column: pd.Series) -> pd.Series:
    """Convert a sparse column, and Arrow's temporal, decimal and dictionary types, to pandas' own types."""
    dtype = column.dtype
    if isinstance(dtype, pd.SparseDtype):
        if dtype.subtype.kind in "iub" and pd.isna(dtype.fill_value):
            return column.astype(object)
        return column.sparse.to_dense()
    if isinstance(dtype, pd.ArrowDtype) and any(
        has_type(dtype.pyarrow_dtype)
        for has_type in (pa.types.is_temporal, pa.types.is_decimal, pa.types.is_dictionary)
    ):
        return pa.array(column).to_pandas().set_axis(column.index).rename(column.name)
    return column


def to_text(column: pd.Series) -> pd.Series:
    """Convert to text. With a missing value, `astype` alone would pass integer categories through float."""
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return column.astype("str")
    labels = column.cat.categories.astype("str").array
    return pd.Series(labels.take(column.cat.codes.to_numpy(), allow_fill=True), column.index)


def warn_if_misaligned(X: Any, **row_values: Any) -> None:
    """Warn about each of `row_values` whose pandas index differs from that of `X`."""
    if not isinstance(X, pd.DataFrame):
        return
    for name, values in row_values.items():
        is_comparable = isinstance(values, pd.Series | pd.DataFrame) and len(values) == len(X)
        if is_comparable and not values.index.equals(X.index):
            warnings.warn(
                f"X and {name} have different pandas indexes, and their rows are paired by position. Pass "
                f"{name}.loc[X.index] to pair them by label, or {name}.to_numpy() if the order is correct.",
                stacklevel=4,
            )


def take_columns(X: Any, indices: list[int]) -> Any:
    """Return the columns at `indices`, keeping the data frame's library and dtypes."""
    if isinstance(X, pd.DataFrame):
        return X.iloc[:, indices]
    return nw.from_native(X, eager_only=True)[:, indices].to_native()
