"""The notebook display hook for a run or a fitted selector."""

from pkgutil import resolve_name
from typing import Any


def render_notebook_html(result: Any) -> str:
    """Render `result` as HTML. The renderer is in a higher layer, so it is resolved at call time."""
    return str(resolve_name("featsel_core.reporting.notebook:render_notebook_html")(result))
