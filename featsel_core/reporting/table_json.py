"""Serialize a table's file information and its audit for the JSON output."""

from typing import Any

from featsel_core.table import Plan, SecondFile, Table
from featsel_core.table.join import list_unmatched_keys


def serialize_file_info(table: Table) -> dict[str, Any]:
    return {
        "name": table.name,
        "sha256": table.digest,
        "rows": len(table.frame),
        "columns": table.frame.shape[1],
        "options": table.options.to_dict(),
        "sheets": table.sheets,
        "notes": table.notes,
        "joined": table.second and _serialize_second_file(table, table.second),
    }


def _serialize_second_file(table: Table, second: SecondFile) -> dict[str, Any]:
    return {
        "name": second.name,
        "sha256": second.digest,
        "options": second.options.to_dict(),
        "key": second.key,
        "unmatched": list_unmatched_keys(table).to_dict("records"),
    }


def serialize_audit(plan: Plan) -> dict[str, Any]:
    findings = plan.to_dict()["findings"]
    return {
        "target": plan.target,
        "task": plan.task,
        "metric": plan.metric,
        "positive": plan.positive,
        "findings": findings,
        "questions": [finding for finding in findings if finding["question"] and not finding["applied"]],
    }
