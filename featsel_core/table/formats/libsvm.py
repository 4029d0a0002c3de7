"""Read the libsvm (svmlight) text format: a label, then index:value pairs."""

import io
import re

import pyarrow as pa

from featsel_core.errors import InputError
from featsel_core.table import limits
from featsel_core.table.grid import Grid, build_declared_grid

NUMBER = rb"[-+]?[\d.]++(?:[eE][-+]?\d++)?"
# The lookahead rejects a row of clock times, such as "1 10:30 11:45".
LIBSVM_START = re.compile(
    rb"(?:#.*\n)*+%b(?!(?: +\d\d?:[0-5]\d)+\s*\n)(?: +qid:\d+)?(?: +\d+:%b)++ *[#\r\n]" % (NUMBER, NUMBER)
)


def read_libsvm(data: bytes) -> Grid:
    from sklearn.datasets import load_svmlight_file

    try:
        features, labels = load_svmlight_file(io.BytesIO(data), zero_based=True)
    except (ValueError, OverflowError) as error:
        raise InputError(f"The libsvm file cannot be read ({error}). Fix it, or save it as CSV.") from error
    limits.check_shape(*features.shape)
    indexes = range(0 if 0 in features.indices else 1, features.shape[1])
    dense = features.toarray(order="F")
    columns = [pa.chunked_array([values]) for values in (*(dense[:, index] for index in indexes), labels)]
    return build_declared_grid(columns, [*(f"feature {index}" for index in indexes), "label"], "libsvm", [])
