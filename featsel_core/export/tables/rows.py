"""Export the input rows, either reduced to the selected columns or extended with predictions."""

from collections.abc import Iterable

import pandas as pd

from featsel_core.export.tables.raw_values import write_raw_values
from featsel_core.prediction.fitted_model import Predictions
from featsel_core.table import Plan, Table, list_reduced_columns
from featsel_core.table.plan.calendar import read_column

PROBABILITY_DECIMALS = 6


def reduced_table(table: Table, plan: Plan, selected: Iterable[str], format: str = "csv") -> bytes:
    """Export the `selected` columns with the id, group, time, weight and target columns.

    A calendar feature is written last, and its date column is kept.

    Parameters
    ----------
    table : Table
    plan : Plan
        Says which columns are kept beside the selection.
    selected : iterable of str
    format : {"csv", "xlsx", "parquet"}

    Returns
    -------
    bytes

    Examples
    --------
    >>> from featsel_core.table import propose_plan, read_table
    >>> table = read_table(b"a,b,y\\n1.50,7,no\\n2,3,yes\\n")
    >>> reduced_table(table, propose_plan(table, "y"), ["a"])
    b'a,y\\r\\n1.50,no\\r\\n2,yes\\r\\n'
    """
    names = list_reduced_columns(plan, selected)
    derived = {name: read_column(table, plan, name).astype("str") for name in names if name in plan.calendar}
    added = pd.DataFrame(derived, index=table.frame.index)
    return write_raw_values(table, [name for name in names if name not in derived], format, added)


def predictions_table(predictions: Predictions, format: str = "csv") -> bytes:
    """Export the raw values of the scored file, followed by the prediction columns.

    Parameters
    ----------
    predictions : Predictions
        From `predict`.
    format : {"csv", "xlsx", "parquet"}

    Returns
    -------
    bytes

    Examples
    --------
    >>> from featsel_core import select_columns
    >>> from featsel_core.analysis import predict
    >>> from featsel_core.table import load_example
    >>> table = load_example("wine")
    >>> run = select_columns(table, "cultivar", genetic=None, check=False, progress=False)
    >>> predictions_table(predict(run, table, table)).split(b"\\r\\n")[0].split(b",")[-4]
    b'prediction'
    """
    table, added = predictions.table, predictions.frame
    added = added.round(dict.fromkeys(added.columns[1:], PROBABILITY_DECIMALS))
    return write_raw_values(table, list(table.frame.columns), format, added)
