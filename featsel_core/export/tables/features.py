"""Export the table of results, with one row for each candidate feature."""

import pandas as pd

from featsel_core.analysis.run import Run
from featsel_core.export.tables.writers import FORMATS, WRITERS
from featsel_core.parameters import validate_choice
from featsel_core.reporting.summary import RunSummary


def verdict_table(run: Run, format: str = "csv") -> bytes:
    """Export one row for each candidate feature, by importance, without unmeasured columns.

    Parameters
    ----------
    run : Run
    format : {"csv", "xlsx", "parquet"}

    Returns
    -------
    bytes

    Examples
    --------
    >>> from featsel_core import select_columns
    >>> from featsel_core.folders import DATA_FOLDER
    >>> run = select_columns(DATA_FOLDER / "wine.csv", "cultivar", genetic=None, check=False)
    >>> verdict_table(run).decode("utf-8-sig").split(",")[:3]
    ['Feature', 'Recommended', 'Relevant']
    """
    validate_choice("format", format, FORMATS)
    summary = RunSummary(run)
    headings = summary.feature_headings
    frame = pd.DataFrame([row.values for row in summary.features], columns=list(headings))
    frame = frame.dropna(axis="columns", how="all")
    return WRITERS[format]([headings[field] for field in frame.columns], frame)
