"""The directories of the dashboard's scripts and the example tables, in a checkout or a wheel."""

from pathlib import Path

_ROOT = Path(__file__).resolve().parent.parent
APP_DIRECTORY = _ROOT / "featsel_app" if (_ROOT / "featsel_app").is_dir() else _ROOT
DATA_FOLDER = APP_DIRECTORY / "data"
