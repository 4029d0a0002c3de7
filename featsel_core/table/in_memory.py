"""Convert a data frame to a `Table`."""

import hashlib
import io
import json
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from featsel_core.dataset.frames import is_frame, normalize_column, to_pandas, to_text
from featsel_core.table.reader import read_table
from featsel_core.table.table import Table

FRAME_TABLE_NAME = "table.parquet"
LEGACY_PYARROW_VERSIONS = [b"%d.0.%d" % (major, patch) for major in range(20, 31) for patch in range(3)]


def as_table(source: Any, **options: Any) -> Table:
    """Return a `Table` unchanged, read a file, or convert a data frame, keeping its types.

    `options` are the read options for a file. A frame's digest covers its names, types and values.
    """
    if isinstance(source, Table):
        return source
    if not is_frame(source):
        return read_table(source, **options)
    frame = to_pandas(source)
    columns = {str(name): _as_arrow(_prepare_column(column)) for name, column in frame.items()}
    # Dictionary encoding keeps a Categorical or a period a category, even if its labels are dates.
    categories = {
        str(name): columns[str(name)].dictionary_encode()
        for name, dtype in frame.dtypes.items()
        if isinstance(dtype, pd.CategoricalDtype | pd.PeriodDtype)
    }
    table = read_table(_write_parquet(columns | categories), name=FRAME_TABLE_NAME)
    return replace(table, digest=_compute_digest(columns))


def match_legacy_frame(source: Any, digest: str) -> Table | None:
    """Return the table that version 0.2 made of a frame, or None unless it had `digest`.

    That digest is of a Parquet file, whose footer names the pyarrow version, so each version is tried.
    """
    try:
        data = _write_parquet({str(name): _as_arrow(column) for name, column in to_pandas(source).items()})
    except pa.ArrowException:
        return None
    head, installed, tail = data.rpartition(pa.cpp_version.encode())
    head_digest = hashlib.sha256(head)
    for version in (installed, *LEGACY_PYARROW_VERSIONS):
        (candidate := head_digest.copy()).update(version + tail)
        if candidate.hexdigest() == digest:
            return replace(read_table(data, name=FRAME_TABLE_NAME), digest=digest)
    return None


def _write_parquet(columns: dict[str, pa.Array]) -> bytes:
    file = io.BytesIO()
    parquet.write_table(pa.table(columns), file, compression="none")
    return file.getvalue()


def _prepare_column(column: pd.Series) -> pd.Series:
    """Parquet keeps only text categories, so other categories, except booleans, become their labels."""
    column = normalize_column(column)
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.astype("boolean") if column.dtype.categories.dtype.kind == "b" else to_text(column)
    return to_text(column) if isinstance(column.dtype, pd.PeriodDtype | pd.IntervalDtype) else column


def _as_arrow(column: pd.Series) -> pa.Array:
    """Convert `column` to Arrow. Mixed types, and intervals from `pd.cut`, become text."""
    if not isinstance(getattr(column.dtype, "categories", None), pd.IntervalIndex):
        try:
            return pa.array(column, from_pandas=True)
        except (pa.ArrowException, OverflowError, TypeError):
            pass
    return pa.array(column.astype("str"), from_pandas=True)


def _compute_digest(columns: dict[str, pa.Array]) -> str:
    """Hash the logical content, so that no serialization format or memory layout affects the digest."""
    digest = hashlib.sha256()
    for name, column in columns.items():
        present, zone = column.drop_null(), getattr(column.type, "tz", None)
        if pa.types.is_primitive(column.type) and not pa.types.is_time(column.type):
            values = present.to_numpy(zero_copy_only=False)
            values = values.astype(values.dtype.newbyteorder("<"), copy=False)
            type_name, content = values.dtype.str, values.tobytes()
        else:
            is_text = column.type in (pa.string(), pa.large_string(), pa.string_view())
            cells = present if is_text else pa.array(map(str, present.to_pylist()), pa.large_string())
            lengths = np.asarray(pc.binary_length(cells.cast(pa.large_string())), "<i8")
            type_name = "text" if is_text else "object"
            content = lengths.tobytes() + "".join(cells.to_pylist()).encode()
        digest.update(json.dumps([name, type_name, zone, len(column), len(content)]).encode())
        digest.update(column.is_null().to_numpy(zero_copy_only=False).tobytes())
        digest.update(content)
    return digest.hexdigest()
