"""The Jinja environment, and the library versions that reports and exports record."""

import platform

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from featsel_core.analysis.run import Run
from featsel_core.models.registry import MODELS
from featsel_core.storage.envelope import get_library_version

LIBRARIES = ("featsel-dashboard", "numba", "numpy", "pandas", "scikit-learn", "scipy", "plotly")
TEMPLATES = Environment(
    loader=PackageLoader("featsel_core.reporting"),
    autoescape=select_autoescape(["html"]),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)


def collect_versions(run: Run) -> dict[str, str]:
    """Return the installed versions of Python and of the libraries that can affect `run`."""
    models = [MODELS.get(str(result.settings.model)) for result in run.searches.values()]
    extras = [model.package for model in models if model and model.package]
    return {"Python": platform.python_version()} | {
        name: get_library_version(name) for name in (*LIBRARIES, *extras)
    }
