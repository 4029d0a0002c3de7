"""Migrate the JSON of a run file to the next version, preserving its values and messages."""

from typing import Any

import numpy as np

from featsel_core.dataset.subsets import unpack_indices
from featsel_core.metrics.registry import METRICS
from featsel_core.storage.packed import Bitset, FloatArray, Score

JsonObject = dict[str, Any]
METHOD_KEYS = ("genetic", "boruta")
FACT_KEYS = ("band", "hits", "trials", "genetic_chose", "boruta_frequency", "genetic_frequency")
CHILD_KEYS = ("subset", "parents", "from_second", "cut", "mutated", "flipped", "adjusted")


def migrate_run(run: JsonObject, version: int) -> JsonObject:
    """Return `run`, which has format `version`, in the current format."""
    for migrate in (_migrate_version_1, _migrate_version_2)[version - 1 :]:
        run = migrate(run)
    return run


def _migrate_version_2(run: JsonObject) -> JsonObject:
    if genetic := run["searches"].get("genetic"):
        _add_fitness(genetic)
        genetic["pool"] = list(range(len(genetic["names"])))
        genetic["settings"]["init"] = "random" if genetic["settings"]["strategy"] == "classic" else "ranked"
    if recommendation := run["verdict"]:
        # Version 1 could list one subset at two sizes.
        points = {
            tuple(point["columns"]) or point["limit"]: point for point in reversed(recommendation["ladder"])
        }
        recommendation["ladder"] = list(reversed(points.values()))
        for row in recommendation["columns"]:
            if row.get("worth_with"):
                row["group_worth"] = row["worth"]
    return run | {"is_migrated": True}


def _add_fitness(genetic: JsonObject) -> None:
    """Derive each generation's fitness from version 2's scores and feature penalties."""
    sign = METRICS[key].sign if (key := genetic["metric"]["key"]) in METRICS else 1
    penalties = sign * FloatArray.unpack(genetic["column_penalties"])[0]

    def compute_fitness(subset: Any, score: Any) -> float | str:
        features = unpack_indices(Bitset.unpack(subset)[0])
        return Score(Score.unpack(score)[0] - penalties[features].sum()).pack()

    for generation in genetic["history"]:
        generation["fitness"] = list(map(compute_fitness, generation["population"], generation["scores"]))
        if penalties.any():
            generation["best_so_far"] = compute_fitness(generation["chosen"], generation["chosen_score"])
        del generation["best_score"], generation["mean_score"], generation["best_subset"]


def _migrate_version_1(run: JsonObject) -> JsonObject:
    plan = run["source"]["plan"] | {"findings": _to_records(run["source"]["plan"]["findings"])}
    roles = [role for role in plan["roles"].values() if role in ("candidate", "always in")]
    searches = {
        key: run[key] | {"history": _to_records(run[key]["history"])} for key in METHOD_KEYS if run[key]
    }
    if genetic := searches.get("genetic"):
        for generation in genetic["history"]:
            generation["children"] = [
                [child[key] for key in CHILD_KEYS] for child in _to_records(generation["children"])
            ]
        genetic["model"] = genetic["settings"]["model"]
        genetic["always"] = [index for index, role in enumerate(roles) if role == "always in"]
        genetic["column_penalties"] = FloatArray(np.zeros(len(roles))).pack()
    validations = {
        key: _migrate_validation(run[f"{key}_check"]) for key in METHOD_KEYS if run[f"{key}_check"]
    }
    # Version 1 detected duplicate rows, but no other dependent samples.
    plan["related_rows"] = (
        "auto" if any(validation["grouping"] == "copies" for validation in validations.values()) else None
    )
    recommendation = run["verdict"] and _migrate_recommendation(
        run["verdict"], validations, plan, "boruta" in searches
    )
    return {
        "source": run["source"] | {"plan": plan},
        "searches": searches,
        "checks": validations,
        "verdict": recommendation,
    }


def _to_records(columns: Any) -> list[JsonObject]:
    """Convert version 1's columnar layout (one list for each field) to a list of records."""
    if columns == []:
        return []
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _migrate_size_curve(points: Any) -> list[JsonObject]:
    return [
        {"limit": point["size"], "estimate": point["estimate"], "columns": point["columns"]}
        | {"explained": "nan", "labels": None, "cost": None}
        for point in _to_records(points)
    ]


def _migrate_validation(validation: JsonObject) -> JsonObject:
    notes = " ".join(validation["notes"])
    return {key: value for key, value in validation.items() if key != "notes"} | {
        "labels": None,
        "all_columns_explained": "nan",
        "by_size": _migrate_size_curve(validation["by_size"]),
        "is_forward": "later rows" in notes,
        "grouping": "given" if "group" in notes else "copies" if "copies" in notes else "",
    }


def _migrate_recommendation(
    recommendation: JsonObject, validations: dict[str, JsonObject], plan: JsonObject, has_boruta: bool
) -> JsonObject:
    validation = validations.get(recommendation["method"])
    outcome = (
        "unchecked" if validation is None else "recommended" if validation["has_signal"] else "no signal"
    )
    columns = [
        {key: row[key] for key in ("name", "recommended", "reason")}
        | {"facts": {key: row[key] for key in FACT_KEYS if row[key] is not None}}
        | {"is_always": plan["roles"][row["name"]] == "always in"}
        | {"is_relevant": row["band"] == "keep" and outcome != "no signal"}
        for row in _to_records(recommendation["columns"])
    ]
    return {
        key: recommendation[key] for key in ("headline", "explanation", "selected", "method", "stand_ins")
    } | {
        "outcome": outcome,
        "choice": {"tolerance": None, "size": None, "columns": None},
        "relevant": [row["name"] for row in columns if row["is_relevant"]] if has_boruta else None,
        "check": validation,
        "columns": columns,
        "ladder": _migrate_size_curve(recommendation["by_size"]),
        "is_held_out": True,
        "suspects": [],
        "without_suspects": None,
        "why_unchecked": "",
    }
