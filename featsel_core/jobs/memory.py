"""A quick estimate of the memory that tables and results hold."""

import dataclasses
import sys
from typing import Any

import numpy as np
import pandas as pd

SAMPLE_SIZE = 16


def estimate_bytes(value: Any) -> int:
    """Estimate the deep size of `value` in bytes. Long sequences are sampled at a fixed stride."""
    if isinstance(value, np.ndarray):
        return value.nbytes + sys.getsizeof(np.empty(0))
    if isinstance(value, pd.DataFrame):
        step = max(1, value.shape[1] // 200)
        return int(value.iloc[:, ::step].memory_usage(index=False, deep=True).sum()) * step
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        parts = (getattr(value, field.name) for field in dataclasses.fields(value))
        return sys.getsizeof(value) + sum(map(estimate_bytes, parts))
    if isinstance(value, dict):
        return sys.getsizeof(value) + estimate_bytes(list(value.values()))
    if isinstance(value, list | tuple) and value:
        sample = value[:: max(1, len(value) // SAMPLE_SIZE)]
        return sys.getsizeof(value) + sum(map(estimate_bytes, sample)) * len(value) // len(sample)
    return sys.getsizeof(value)
