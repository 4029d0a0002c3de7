"""A fitted model with its table schema: save it, load it, and predict new rows."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from featsel_core.arrays import Floats, Ints
from featsel_core.dataset.survival import encode_event_times
from featsel_core.dataset.target import Target, Task, build_target
from featsel_core.errors import InputError
from featsel_core.metrics.registry import Metric, format_score
from featsel_core.prediction.encoding import ConvertedRows, DataWarning, ObservedScore, convert_rows
from featsel_core.prediction.messages import (
    describe_prediction_column,
    describe_score,
    describe_score_interval,
    describe_warnings,
)
from featsel_core.prediction.model_file import ModelRecord, decode_model, encode_model
from featsel_core.prediction.reading import read_new_rows
from featsel_core.storage.envelope import MAX_FILE_BYTES
from featsel_core.table.limits import create_workers
from featsel_core.table.table import Table
from featsel_core.text import pluralize
from featsel_core.workers import Workers

# A relative risk is the odds of the model's output, which is clipped to this distance from 0 and 1.
MIN_PROBABILITY = 0.01
SAME_FILE_WARNING = "This is the training file, so its score here is optimistic."


@dataclass(frozen=True, eq=False, repr=False)
class Predictions:
    """One prediction for each row of a new table. Messages hold user text: render them as plain text.

    Attributes
    ----------
    frame : `prediction`, and `probability_<class>` for each class, in the new table's row order
    table : the new table, as it was read
    columns : the features that the model used
    threshold : for a binary target, the decision threshold on the positive class's probability
    real : the test score and the cross-validated score, if the new table has the target
    surprises : warnings about unseen categories, out-of-range values and the like, counted by column
    summary, cautions : the results and the warnings as sentences
    """

    frame: pd.DataFrame
    table: Table
    columns: tuple[str, ...]
    threshold: float | None
    real: ObservedScore | None
    surprises: tuple[DataWarning, ...]
    summary: tuple[str, ...]
    cautions: tuple[str, ...]

    def __repr__(self) -> str:
        return "\n".join([*self.summary, *self.cautions])


@dataclass(frozen=True, eq=False, repr=False)
class FittedModel:
    """The result of `fit_model` or `load_model`. It holds no training rows."""

    record: ModelRecord
    metric: Metric

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(feature.name for feature in self.record.schema.features)

    @property
    def required_columns(self) -> tuple[str, ...]:
        """The columns that a new table must have. A calendar feature needs its date column."""
        return tuple(self.record.schema.required_columns)

    @property
    def target(self) -> str:
        return self.record.schema.target.name

    @property
    def task(self) -> Task:
        return self.record.predictor.task

    @property
    def table_name(self) -> str:
        return self.record.table_name

    @property
    def threshold(self) -> float | None:
        """The decision threshold on the positive class's probability, or None unless the target is binary."""
        return self.record.predictor.threshold

    @property
    def cv_score(self) -> float | None:
        """The cross-validated score on `metric`, or None if the run was not validated."""
        return self.record.cross_validation.score if self.record.cross_validation else None

    def __repr__(self) -> str:
        score = (
            ""
            if self.cv_score is None
            else f", cross-validated {self.metric.label} {format_score(self.cv_score)}"
        )
        return f"<FittedModel of “{self.target}” from {pluralize(len(self.features), 'feature')}{score}>"

    def to_bytes(self) -> bytes:
        """Return the content of the model's file."""
        if self.metric.key == "custom":
            raise InputError(
                "A model file cannot hold a scorer function. Give scoring by name, and run again."
            )
        return encode_model(self.record)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model's file to `path`, for `load_model` and `featsel predict`."""
        data = self.to_bytes()
        try:
            Path(path).expanduser().write_bytes(data)
        except OSError as error:
            raise InputError(
                f"The model cannot be written to {path}: {error.strerror}. Choose another path."
            ) from error

    def predict(self, new: Any, *, workers: Workers | None = None, **options: Any) -> Predictions:
        """Predict each row of a new table, and score the predictions if it has the target.

        Parameters
        ----------
        new : path, bytes, Table or data frame
            It needs only `required_columns`, in any order. They are converted as the training table's were.
        **options
            The fields of `ReadOptions` for a file, such as `sheet`.

        Raises
        ------
        InputError
            If `new` cannot be read, or lacks a required column.
        """
        schema, predictor, validation = (
            self.record.schema,
            self.record.predictor,
            self.record.cross_validation,
        )
        table = read_new_rows(new, schema, **options)
        rows, row_count = convert_rows(table, schema), len(table.frame)
        outputs = predictor.blend.predict(rows.values, workers or create_workers(row_count))
        if self.task == "regression" and schema.target.low == 0:
            # A count or an amount whose minimum is 0 cannot be negative, but a least-squares fit can.
            outputs = outputs.clip(min=0)
        observed = self._score_rows(rows, outputs)
        opening = f"Predicted {pluralize(row_count, 'row')} from {pluralize(len(self.features), 'feature')}."
        summary = (
            f"{opening} {describe_prediction_column(predictor, self.target)}",
            *([describe_score(observed), describe_score_interval(observed)] if observed else []),
        )
        cautions = [SAME_FILE_WARNING] if table.digest == schema.digest else []
        if observed and validation and validation.evaluator:
            cautions.append(f"The cross-validated score is that of the run's model: {validation.evaluator}.")
        cautions += describe_warnings(rows.warnings, schema)
        cautions += [question.reason for question in table.questions if not question.columns]
        frame, warnings = self._build_frame(outputs), tuple(rows.warnings)
        return Predictions(
            frame, table, self.features, self.threshold, observed, warnings, summary, tuple(cautions)
        )

    def _score_rows(self, rows: ConvertedRows, outputs: Floats) -> ObservedScore | None:
        if not (labeled := self._build_target(rows)):
            return None
        (y_true, indices), validation = labeled, self.record.cross_validation
        weights = rows.weights[indices] * y_true.weights
        score = self.record.predictor.score(self.metric, outputs[:, indices], y_true, weights)
        row_count = int(np.count_nonzero(weights))
        interval = validation.estimate_interval(self.metric, max(1, row_count)) if validation else None
        return ObservedScore(self.metric, score, row_count, self.cv_score, interval)

    def _build_target(self, rows: ConvertedRows) -> tuple[Target, Ints] | None:
        """Return the target of the labeled rows and their indices, or None if there are too few."""
        predictor, values, events = self.record.predictor, rows.target, rows.events
        if values is None:
            return None
        if self.task != "survival":
            indices = np.flatnonzero(~np.isnan(values))
            target = Target(self.task, values[indices], predictor.classes, predictor.positive_index)
            return (target, indices) if len(indices) else None
        if events is None:
            return None
        indices = np.flatnonzero(~np.isnan(events) & (values >= 0))
        if events[indices].sum() < 2 or not np.ptp(values[indices]):
            return None
        return build_target(
            encode_event_times(pd.Series(values[indices]), pd.Series(events[indices]), 1)
        ), indices

    def _build_frame(self, outputs: Floats) -> pd.DataFrame:
        if self.task == "survival":
            clipped = outputs[0].clip(MIN_PROBABILITY, 1 - MIN_PROBABILITY)
            return pd.DataFrame({"prediction": clipped / (1 - clipped)})
        if self.task == "regression":
            return pd.DataFrame({"prediction": outputs[0]})
        predictor = self.record.predictor
        by_class = (outputs if len(outputs) > 1 else np.concatenate([1 - outputs, outputs])).clip(0, 1)
        probabilities = {
            f"probability_{label}": row for label, row in zip(predictor.classes, by_class, strict=True)
        }
        labels = pd.Index(predictor.classes).take(predictor.predict_labels(outputs))
        return pd.DataFrame({"prediction": labels} | probabilities)


def load_model(source: str | PathLike[str] | bytes) -> FittedModel:
    """Open a model file. It is data, so opening it runs no code from it.

    Parameters
    ----------
    source : path or bytes
        The file that `FittedModel.save` or `featsel run --save-model` wrote, or its content.

    Returns
    -------
    FittedModel

    Raises
    ------
    InputError
        With the reason, if the file is unreadable, corrupt or of a newer format.

    Examples
    --------
    >>> from featsel_core import fit_model, select_columns
    >>> from featsel_core.table import load_example
    >>> wines = load_example("wine").frame
    >>> run = select_columns(wines, "cultivar", genetic=None, check=False, progress=False)
    >>> load_model(fit_model(run, wines).to_bytes()).predict(wines[:3]).frame.shape
    (3, 4)
    """
    record = decode_model(
        bytes(source) if isinstance(source, bytes | bytearray) else _read_model_file(source)
    )
    return FittedModel(record, record.resolve_metric())


def _read_model_file(path: str | PathLike[str]) -> bytes:
    if not isinstance(path, str | PathLike):
        raise InputError(
            f"source must be a model file's path or its bytes, got {type(path).__name__}.", "source"
        )
    try:
        with Path(path).expanduser().open("rb") as file:
            return file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(
            f"The model file {path} cannot be read: {error.strerror}. Check the path."
        ) from error
