"""Serialize a finished run as the JSON of `featsel run --json`."""

from typing import Any

from featsel_core.analysis.run import Run
from featsel_core.prediction.fitted_model import Predictions
from featsel_core.reporting.prediction_json import serialize_predictions
from featsel_core.reporting.summary import RunSummary
from featsel_core.reporting.table_json import serialize_audit, serialize_file_info
from featsel_core.table import Table


def serialize_run(
    table: Table, run: Run, was_stopped: bool, predictions: Predictions | None
) -> dict[str, Any]:
    source = run.source
    return RunSummary(run).values | {
        "stopped": was_stopped,
        "rows": source.rows,
        "blank_targets": source.blank_targets,
        **serialize_audit(source.plan),
        "roles": {name: role for name, role in source.plan.roles.items() if role != "candidate"},
        "file": serialize_file_info(table),
        "predictions": predictions and serialize_predictions(predictions),
    }
