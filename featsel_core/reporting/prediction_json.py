"""Serialize the predictions for a new file, for the JSON of `featsel run` and `featsel predict`."""

from typing import Any

from featsel_core.prediction.fitted_model import Predictions
from featsel_core.reporting.table_json import serialize_file_info


def serialize_predictions(predictions: Predictions) -> dict[str, Any]:
    test_score = predictions.real
    return {
        "file": serialize_file_info(predictions.table),
        "rows": len(predictions.frame),
        "threshold": predictions.threshold,
        "real": test_score and vars(test_score) | {"metric": test_score.metric.key},
        "surprises": list(map(vars, predictions.surprises)),
        "notes": [*predictions.summary, *predictions.cautions],
    }
