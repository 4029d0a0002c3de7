"""The model file, format 1: JSON with no training rows. Opening one runs no code from it.

The top-level keys are `format` ("featsel-model"), `version`, `made_with`, `checksum` (the SHA-256 of `model`
as compact JSON) and `model`, which holds a `ModelRecord`. An array is an object with `shape`, `type` and
`data` (zlib, then base64), and a non-finite number is "nan", "inf" or "-inf". A new field needs a default.
Any other change to the record's structs needs a new version and a migration.
"""

from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from featsel_core.dataset.target import Target
from featsel_core.metrics.registry import Metric, resolve_metric
from featsel_core.models.fitted.columns import FittedRecord
from featsel_core.prediction.final_model import CrossValidatedScore, FinalModel
from featsel_core.prediction.schema import ColumnSchema, TableSchema
from featsel_core.storage.envelope import FileFormat, get_library_version
from featsel_core.storage.packed import Score, ShapedArray, Unpacker

MODEL_FORMAT = FileFormat(
    "model", version=1, size_hint="Choose fewer features, or ones with fewer categories."
)


class ModelRecord(FittedRecord):
    """`cross_validation` is None if the run was not validated. `metric` is a key or a scorer's name."""

    table_name: str
    schema: TableSchema
    metric: str
    cross_validation: CrossValidatedScore | None
    predictor: FinalModel

    def resolve_metric(self) -> Metric:
        return resolve_metric(self.metric, Target(self.predictor.task, np.empty(0), self.predictor.classes))


def encode_model(record: ModelRecord) -> bytes:
    content = msgspec.to_builtins(record, enc_hook=_pack_numpy_value)
    library_versions = {name: get_library_version(name) for name in ("featsel-dashboard", "numpy", "pandas")}
    return MODEL_FORMAT.encode(_pack_floats(content), library_versions)


def decode_model(data: bytes) -> ModelRecord:
    return MODEL_FORMAT.decode(data, _restore_record, _find_inconsistency)


def _pack_numpy_value(value: Any) -> Any:
    return ShapedArray(value).pack() if isinstance(value, np.ndarray) else value.item()


def _pack_floats(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _pack_floats(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_pack_floats, value))
    return Score(value).pack() if isinstance(value, float) else value


def _restore_record(content: Any, _version: int) -> ModelRecord:
    unpack = Unpacker()
    # Lax mode reads the non-finite numbers from their strings.
    record = msgspec.convert(
        content, ModelRecord, strict=False, dec_hook=lambda _, stored: unpack(ShapedArray, stored).value
    )
    record.resolve_metric()
    return record


def _find_inconsistency(record: ModelRecord) -> str | None:
    return next((name for name, is_valid in _iter_invariants(record) if not is_valid), None)


def _iter_invariants(record: ModelRecord) -> Iterator[tuple[str, bool]]:
    schema, predictor = record.schema, record.predictor
    columns = (*schema.features, schema.target, schema.event, schema.weight)
    yield "the columns", len(schema.features) > 0 and all(map(_has_code_per_level, filter(None, columns)))
    yield "the classes", predictor.has_valid_decision_rule()
    yield "the target", (schema.event is not None) == (predictor.task == "survival")
    yield "the target", (schema.target.levels is not None) == (predictor.task == "classification")
    yield "the target", set(schema.target.codes) <= set(range(len(predictor.classes)))
    yield "the fitted parameters", predictor.blend.is_valid(len(schema.features), predictor.output_count)
    yield "the cross-validated score", record.cross_validation is None or record.cross_validation.is_valid()


def _has_code_per_level(column: ColumnSchema) -> bool:
    return len(column.levels or ()) == len(column.codes)
