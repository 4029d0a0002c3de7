"""Validate and encode the features, the target, and the per-row groups, weights and times."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse

from featsel_core.arrays import Floats, Ints
from featsel_core.dataset.costs import CostConstraints
from featsel_core.dataset.dependence.detection import RelatedRows, apply_dependence, detect_dependence
from featsel_core.dataset.encoded import EncodedDataset, compute_effective_size
from featsel_core.dataset.frames import normalize_column, to_pandas, to_text
from featsel_core.dataset.subsets import Subset, pack_indices, unpack_indices
from featsel_core.dataset.survival import convert_structured_target
from featsel_core.dataset.target import Task, build_target, is_missing
from featsel_core.errors import InputError

# Weights are rejected if the effective sample size is below both this and a quarter of the rows.
MIN_EFFECTIVE_ROWS = 10
# Relative to the largest weight. A smaller one would round to zero in the kernels' single precision.
MIN_RELATIVE_WEIGHT = 1e-12


def build_dataset(
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    sample_weight: Any = None,
    times: Any = None,
    task: Task | None = None,
    positive: Any = None,
    forced: Iterable[str | int] | None = (),
    related_rows: RelatedRows = "auto",
) -> EncodedDataset:
    """Validate and encode an array or a data frame. Drop and count rows with a missing target."""
    if related_rows not in ("auto", None):
        raise InputError(f"related_rows must be 'auto' or None, got {related_rows!r}.", "related_rows")
    frame = _validate_frame(X)
    if y is None:
        raise InputError(
            "Selection requires y to be passed, but the target y is None. Pass the column to predict."
        )
    labels = _validate_column(convert_structured_target(y), len(frame), "y")
    has_target = ~is_missing(labels).to_numpy()
    weights = _validate_weights(sample_weight, len(frame))
    rows = np.flatnonzero(has_target & (weights > 0))
    names = tuple(str(name) for name in frame.columns)
    target = build_target(labels.iloc[rows], task, positive)
    weights = _normalize_weights(weights[rows], rows) * target.weights
    encoded, category_counts = _encode_features(frame)
    if groups is not None:
        groups = _encode_groups(_validate_column(groups, len(frame), "groups").iloc[rows])
    if times is not None:
        times = _encode_times(_validate_column(times, len(frame), "times").iloc[rows])
    dataset = EncodedDataset(
        names=names,
        X=encoded,
        category_counts=category_counts,
        rows=rows,
        target=target,
        weights=weights / weights.mean(),
        groups=groups,
        times=times,
        forced=resolve_feature_indices(forced, names),
        missing_target_count=int((~has_target).sum()),
        has_explicit_groups=groups is not None,
        source=X if isinstance(X, pd.DataFrame | np.ndarray) else None,
    )
    if related_rows is None:
        return dataset
    return apply_dependence(dataset, detect_dependence(dataset, _find_date_columns(frame)))


def resolve_feature_indices(columns: Iterable[str | int] | None, names: tuple[str, ...]) -> tuple[int, ...]:
    """Return the sorted indices of `columns`, given as names, indices or a boolean mask."""
    keys = [] if columns is None else list(columns) if np.iterable(columns) else [columns]
    keys = [columns] if isinstance(columns, str) else keys
    if any(isinstance(column, bool | np.bool_) for column in keys):
        if len(keys) != len(names) or not all(isinstance(flag, bool | np.bool_) for flag in keys):
            raise InputError(
                f"A feature mask needs one boolean for each of the {len(names):,} columns, got "
                f"{len(keys):,} values. Pass a complete mask, or names or indices."
            )
        return tuple(index for index, flag in enumerate(keys) if flag)
    return tuple(sorted(set(map(_make_index_resolver(names), keys))))


def _make_index_resolver(names: tuple[str, ...]) -> Callable[[Any], int]:
    """Return a function that converts a feature's name or index to a validated index."""
    index_by_name = {name: index for index, name in enumerate(names)}

    def resolve_index(column: Any) -> int:
        if isinstance(column, int | np.integer) and 0 <= column < len(names):
            return int(column)
        if isinstance(column, str) and column in index_by_name:
            return index_by_name[column]
        raise InputError(
            f"There is no candidate column '{column}'. Pass a name, or an index from 0 to {len(names) - 1:,}."
        )

    return resolve_index


def _validate_frame(X: Any) -> pd.DataFrame:
    if sparse.issparse(X):
        raise InputError("Sparse input is not supported. Pass X.toarray().")
    if not isinstance(X, pd.DataFrame):
        array = (
            X if isinstance(X, np.ndarray) else np.asarray(X, dtype=object if isinstance(X, list) else None)
        )
        if array.ndim != 2:
            raise InputError(
                f"X must be 2-dimensional, got shape {array.shape}. Reshape your data with X.reshape(-1, 1).",
                "X",
            )
        X = pd.DataFrame(array, columns=[f"x{index}" for index in range(array.shape[1])], copy=False)
    if X.shape[1] == 0:
        raise InputError(
            f"The table has 0 feature(s) (shape={X.shape}) while a minimum of 1 is required. "
            "Give it at least one candidate column besides the target."
        )
    if len(X) < 2:
        row_description = "no rows" if X.empty else "only one row (1 sample)"
        raise InputError(f"The table has {row_description}. Add rows of data below the header.")
    frame = X.copy(deep=False)
    for index, dtype in enumerate(X.dtypes):
        if isinstance(dtype, pd.ArrowDtype | pd.SparseDtype):
            frame.isetitem(index, normalize_column(X.iloc[:, index]))
    return frame.infer_objects()


def _validate_column(values: Any, n_rows: int, parameter: str) -> pd.Series:
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    elif nw.dependencies.is_into_series(values) and not isinstance(values, pd.Series):
        values = to_pandas(nw.from_native(values, series_only=True).to_frame().to_native()).iloc[:, 0]
    if not isinstance(values, pd.Series):
        array = np.asarray(values, dtype=object if isinstance(values, list) else None)
        if array.ndim not in (1, 2) or array.size != len(array):
            raise InputError(f"{parameter} must be 1-dimensional, got shape {array.shape}.", parameter)
        values = pd.Series(array.ravel())
    if len(values) != n_rows:
        raise InputError(
            f"{parameter} must have one value for each of the {n_rows:,} rows, got {len(values):,}.",
            parameter,
        )
    values = normalize_column(values.reset_index(drop=True))
    # Groups are labels. Inference would convert integers beside a NaN to floats, and merge large ones.
    return values if parameter == "groups" else values.infer_objects()


def _validate_weights(sample_weight: Any, n_rows: int) -> Floats:
    if sample_weight is None:
        return np.ones(n_rows)
    column = pd.to_numeric(_validate_column(sample_weight, n_rows, "sample_weight"), errors="coerce")
    weights = column.to_numpy(dtype=np.float64, na_value=np.nan)
    invalid_rows = np.flatnonzero(~np.isfinite(weights) | (weights < 0))
    if invalid_rows.size:
        raise InputError(
            f"The sample weight in row {invalid_rows[0] + 1:,} must be a finite number of 0 or more, "
            f"got {weights[invalid_rows[0]]:g}. Correct it, or remove the row."
        )
    if not weights.any():
        raise InputError("Every sample weight is zero. Give at least some rows a positive weight.")
    return weights


def _normalize_weights(weights: Floats, rows: Ints) -> Floats:
    """Scale `weights` to a maximum of 1, so no sum overflows. Reject a tiny effective sample size."""
    weights = (weights / weights.max()).clip(min=MIN_RELATIVE_WEIGHT)
    effective_size = compute_effective_size(weights)
    if effective_size < min(MIN_EFFECTIVE_ROWS, len(rows) / 4):
        raise InputError(
            f"The sample weights reduce {len(rows):,} rows to an effective sample size of "
            f"{effective_size:.0f}: row {rows[weights.argmax()] + 1:,} has {1 / weights.sum():.0%} of the "
            "total weight. Correct or cap the largest weights, or use no weights."
        )
    return weights


def _find_date_columns(frame: pd.DataFrame) -> list[int]:
    return [
        index
        for index, dtype in enumerate(frame.dtypes)
        if dtype.kind == "M"
        or (dtype == "object" and pd.api.types.infer_dtype(frame.iloc[:, index]) in ("date", "datetime"))
    ]


def _encode_groups(groups: pd.Series) -> Ints:
    codes, labels = pd.factorize(groups)
    is_ungrouped = codes < 0
    codes[is_ungrouped] = len(labels) + np.arange(is_ungrouped.sum())
    return codes


def _encode_times(times: pd.Series) -> Floats:
    timestamps = _to_numeric(times)
    if timestamps is None:
        raise InputError("The time column holds text. Choose a column of dates or numbers.")
    if np.isnan(timestamps).any():
        raise InputError(
            f"The time column is blank in {np.isnan(timestamps).sum():,} rows, which cannot be put in order. "
            "Fill them in, remove those rows, or use no time column."
        )
    return timestamps


def _to_numeric(column: pd.Series) -> Floats | None:
    """Convert a numeric, date or duration column to floats. Return None for a categorical column."""
    if pd.api.types.is_complex_dtype(column):
        raise InputError(
            f"Complex data not supported: split '{column.name}' into real and imaginary columns."
        )
    if pd.api.types.is_datetime64_any_dtype(column):
        column = column - pd.Timestamp("1970-01-01", tz=column.dt.tz and "UTC")
    if pd.api.types.is_timedelta64_dtype(column):
        column = column.dt.total_seconds()
    elif pd.api.types.is_object_dtype(column):
        inferred_dtype = pd.api.types.infer_dtype(column)
        if inferred_dtype in ("date", "datetime"):
            return _to_numeric(pd.to_datetime(column, utc=True))
        if inferred_dtype in ("integer", "floating", "mixed-integer-float", "decimal"):
            column = pd.to_numeric(column)
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(dtype=np.float64, na_value=np.nan)
    return None


def _encode_features(frame: pd.DataFrame) -> tuple[Floats, Ints]:
    category_counts = np.zeros(frame.shape[1], dtype=np.intp)
    is_numpy_numeric = np.array(
        [isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in frame.dtypes]
    )
    if is_numpy_numeric.all():
        X = frame.to_numpy(dtype=np.float32 if (frame.dtypes == np.float32).all() else np.float64)
    else:
        X = np.empty(frame.shape, order="F")
        for index, (_, column) in enumerate(frame.items()):
            numbers = column.to_numpy() if is_numpy_numeric[index] else _to_numeric(column)
            if numbers is None:
                codes, labels = pd.factorize(to_text(column), sort=True)
                numbers, category_counts[index] = codes + 1, len(labels) + 1
            X[:, index] = numbers
    has_infinity = np.isinf(np.fmax.reduce(X)) | np.isinf(np.fmin.reduce(X))
    if has_infinity.any():
        column = int(has_infinity.argmax())
        raise InputError(
            f"Column '{frame.columns[column]}' holds an infinite value in row "
            f"{np.isinf(X[:, column]).argmax() + 1:,}. Replace it with a number, or leave the cell blank."
        )
    return X, category_counts


def apply_cost_constraints(
    dataset: EncodedDataset,
    feature_groups: Iterable[Iterable[str | int]] | None,
    costs: Mapping[Any, float] | None,
    budget: float | None,
) -> EncodedDataset:
    """Return `dataset` with validated cost constraints. Overlapping groups are merged."""
    resolve_index = _make_index_resolver(dataset.names)
    groups: list[Subset] = []
    for names in feature_groups or ():
        if isinstance(names, str | int):
            raise InputError(f'Feature groups must be a list of lists, such as [["a", "b"]], got {names!r}.')
        group = CostConstraints(tuple(groups)).expand_groups(pack_indices(map(resolve_index, names)))
        groups = [other for other in groups if not other & group] + [group]
    feature_costs = None
    if costs:
        feature_costs = np.ones(dataset.n_features)
        for name, cost in costs.items():
            feature_costs[resolve_index(name)] = _validate_cost(cost, f"The cost of '{name}'")
    if budget is not None:
        budget = _validate_cost(budget, "budget", parameter="budget")
    constraints = CostConstraints(tuple(groups), feature_costs, budget)
    forced = constraints.expand_groups(pack_indices(dataset.forced))
    all_features = (1 << dataset.n_features) - 1
    cheapest = forced or min(constraints.list_groups(all_features), key=constraints.compute_cost)
    if not constraints.is_within_budget(cheapest, budget):
        subject = "the forced features" if forced else "the cheapest feature"
        min_budget = constraints.compute_cost(cheapest)
        raise InputError(
            f"budget must be at least {min_budget:g}, the cost of {subject}, got {budget:g}.", "budget"
        )
    return replace(dataset, constraints=constraints, forced=tuple(unpack_indices(forced).tolist()))


def _validate_cost(value: Any, subject: str, parameter: str | None = None) -> float:
    if not isinstance(value, Real) or not 0 <= float(value) < 1e100:
        raise InputError(f"{subject} must be a number of 0 or more, got {value!r}.", parameter)
    return float(value)
