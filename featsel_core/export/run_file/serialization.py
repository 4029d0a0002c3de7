"""Save and load a run as JSON. The file contains no rows of the table."""

from featsel_core.analysis.run import Run
from featsel_core.export.run_file.consistency import find_inconsistency
from featsel_core.export.run_file.migration import migrate_run
from featsel_core.export.run_file.schema import from_json_values, to_json_values
from featsel_core.export.serializable import require_serializable_settings
from featsel_core.reporting.environment import collect_versions
from featsel_core.storage.envelope import FileFormat

RUN_FORMAT = FileFormat("run", version=3, size_hint="Use fewer generations or trials.")


def save_run(run: Run) -> bytes:
    """Serialize `run` to JSON that `load_run` and the dashboard can open.

    Parameters
    ----------
    run : Run
        Its models, scorer and folds must be given by name or number.

    Returns
    -------
    bytes

    Examples
    --------
    >>> import json
    >>> from featsel_core import select_columns
    >>> from featsel_core.folders import DATA_FOLDER
    >>> run = select_columns(DATA_FOLDER / "wine.csv", "cultivar", genetic=None, check=False)
    >>> json.loads(save_run(run))["version"]
    3
    """
    require_serializable_settings(run)
    return RUN_FORMAT.encode(to_json_values(run), collect_versions(run))


def load_run(data: bytes) -> Run:
    """Deserialize a run file of the current or any earlier format version.

    Parameters
    ----------
    data : bytes
        The file's content.

    Returns
    -------
    Run

    Raises
    ------
    InputError
        With the reason, if the file is corrupt, too large or of a newer format.

    Examples
    --------
    >>> from featsel_core import select_columns
    >>> from featsel_core.folders import DATA_FOLDER
    >>> run = select_columns(DATA_FOLDER / "wine.csv", "cultivar", genetic=None, check=False)
    >>> load_run(save_run(run)).selected == run.selected
    True
    """
    return RUN_FORMAT.decode(
        data, lambda content, version: from_json_values(migrate_run(content, version)), find_inconsistency
    )
