"""Mount the scripts in browser/ as Streamlit components. The app serves them and Plotly itself."""

from pathlib import Path
from typing import Any

import plotly
import streamlit as st
from streamlit.components.v1 import declare_component

from pages.server.process import get_base_path

BROWSER_DIRECTORY = Path(__file__).parent / "browser"
_PLOTLY_DIRECTORY = Path(plotly.__file__).parent / "package_data"

# Inline code is sent with every update, so it only imports the real script, which is fetched once.
_component = st.components.v2.component(
    "featsel",
    js="export default async (it) => (await import(new URL(it.data.script, location))).default(it);",
    isolate_styles=False,
)


def mount_component(script: str, key: str, data: dict[str, Any], **callbacks: Any) -> None:
    """Run `browser/<script>.js` with `data`. The same key keeps the same element."""
    scripts_url, plotly_url = _register_static_directories()
    urls = {"script": f"{scripts_url}/{script}.js", "plotly": f"{plotly_url}/plotly.min.js"}
    _component(key=key, data=data | urls, **callbacks)


@st.cache_resource(show_spinner=False)
def _register_static_directories() -> tuple[str, str]:
    """Return the URLs of both directories. Streamlit serves one only as a declared component."""
    scripts = declare_component("browser", path=BROWSER_DIRECTORY)
    library = declare_component("plotly", path=_PLOTLY_DIRECTORY)
    return f"{get_base_path()}/component/{scripts.name}", f"{get_base_path()}/component/{library.name}"
