from .audit import propose_plan, suggest_target
from .examples import EXAMPLES, Example, load_example
from .format_names import READABLE_FORMATS
from .formats.text import ENCODINGS
from .limits import MAX_BYTES, MAX_COLUMNS, MAX_ROWS
from .options import SEPARATORS, ReadOptions
from .plan.edits import (
    build_plan_target,
    set_cost_constraints,
    set_finding,
    set_kind,
    set_metric,
    set_positive,
    set_role,
    set_task,
)
from .plan.preparation import build_problem, prepare_column, prepare_features
from .plan.profiles import ColumnProfile, profile_columns
from .plan.records import ROLES, Finding, Plan, Role, find_column, list_reduced_columns
from .reader import read_table
from .table import SecondFile, Table

__all__ = [
    "ENCODINGS",
    "EXAMPLES",
    "MAX_BYTES",
    "MAX_COLUMNS",
    "MAX_ROWS",
    "READABLE_FORMATS",
    "ROLES",
    "SEPARATORS",
    "ColumnProfile",
    "Example",
    "Finding",
    "Plan",
    "ReadOptions",
    "Role",
    "SecondFile",
    "Table",
    "build_plan_target",
    "build_problem",
    "find_column",
    "list_reduced_columns",
    "load_example",
    "prepare_column",
    "prepare_features",
    "profile_columns",
    "propose_plan",
    "read_table",
    "set_cost_constraints",
    "set_finding",
    "set_kind",
    "set_metric",
    "set_positive",
    "set_role",
    "set_task",
    "suggest_target",
]
