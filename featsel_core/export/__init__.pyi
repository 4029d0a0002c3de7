from .pipeline import pipeline_script
from .report import html_report
from .run_file.serialization import load_run, save_run
from .script import python_script
from .tables.features import verdict_table
from .tables.rows import predictions_table, reduced_table
from .tables.writers import FORMATS

__all__ = [
    "FORMATS",
    "html_report",
    "load_run",
    "pipeline_script",
    "predictions_table",
    "python_script",
    "reduced_table",
    "save_run",
    "verdict_table",
]
