"""One-time setup of the server process."""

import os
import sys
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import streamlit as st
import typer
from starlette.formparsers import MultiPartParser
from streamlit import net_util

from featsel_core.analysis.warm_up import compile_kernels
from featsel_core.cli.server import format_local_address


@asynccontextmanager
async def lifespan(_app: st.App) -> AsyncIterator[None]:
    _configure_process()
    if not st.get_option("server.headless"):
        scheme = "https" if st.get_option("server.sslCertFile") else "http"
        address = format_local_address(st.get_option("server.address"), st.get_option("server.port"))
        typer.launch(f"{scheme}://{address}{get_base_path()}")
    yield
    # There is no state to save, and running searches would print tracebacks at interpreter shutdown.
    os._exit(0)


def _configure_process() -> None:
    """Keep uploads in memory, disable IP address lookups, and start compiling the kernels."""
    # Starlette moves an upload to a temporary file once it passes this size. 0 means never.
    MultiPartParser.spool_max_size = 0
    # To validate a cross-origin WebSocket, Streamlit asks a web service for this machine's IP address,
    # and no option disables that. With no address to match, the origin is rejected.
    net_util.get_external_ip = net_util.get_internal_ip = lambda: None  # type: ignore[assignment]
    # A kernel reacquires the GIL after each short task, and the default switch interval is 5 ms.
    sys.setswitchinterval(0.0005)
    threading.Thread(target=compile_kernels, name="featsel-warm-up", daemon=True).start()


def get_base_path() -> str:
    """Return the dashboard's URL prefix: "", or a path such as "/featsel"."""
    return f"/{st.get_option('server.baseUrlPath').strip('/')}".rstrip("/")
