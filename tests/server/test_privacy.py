"""Run a real server with stubs that log IP address lookups and temporary file creation."""

import sys
from urllib.parse import urlsplit

from featsel_core.folders import APP_DIRECTORY
from tests.browser.harness import BrowserUser, run_server
from tests.browser.websocket_client import get_handshake_status

STUBBED_STREAMLIT = """
import io, os, tempfile
from streamlit import net_util
from streamlit.web.cli import main

def log_call(name):
    with open(os.environ["NOTES"], "a") as notes:
        print(name, file=notes)

net_util.get_external_ip = net_util.get_internal_ip = lambda: log_call("look-up")
# numba makes an empty file in an explicit directory, to test whether its cache is writable.
tempfile.TemporaryFile = lambda dir=None, **_: (None if dir else log_call("file")) or io.BytesIO()
main(prog_name="streamlit")
"""
LARGE_CSV = b"height,sold\n" + b"1.5,yes\n2.5,no\n" * 140_000


def run_stubbed_server(script, log_path):
    log_path.touch()
    options = ["--server.headless=true", "--server.address=127.0.0.1", "--browser.gatherUsageStats=false"]
    return run_server(
        [sys.executable, "-c", STUBBED_STREAMLIT, "run", script, *options, "--server.port"],
        NOTES=str(log_path),
    )


def get_cross_origin_status(server):
    return get_handshake_status(
        "127.0.0.1", urlsplit(server.url).port, "127.0.0.1", Origin="https://foreign.test"
    )


def test_plain_streamlit_calls_both_stubs(browser, tmp_path):
    script = tmp_path / "bare.py"
    script.write_text("import streamlit as st\nst.text('got it' if st.file_uploader('featsel') else '')")
    with run_stubbed_server(script, tmp_path / "notes") as server:
        assert get_cross_origin_status(server) == 403
        user = BrowserUser(browser, server.url)
        user.open()
        user.upload("long.csv", LARGE_CSV)
        user.expect_text("got it")
        user.close()
    assert set((tmp_path / "notes").read_text().split()) == {"look-up", "file"}


def test_dashboard_makes_no_ip_lookup_or_temporary_file(browser, tmp_path):
    with run_stubbed_server(APP_DIRECTORY / "app.py", tmp_path / "notes") as server:
        assert get_cross_origin_status(server) == 403
        user = BrowserUser(browser, server.url)
        user.open()
        user.upload("long.csv", LARGE_CSV)
        user.expect_text("predicting sold")
        assert get_cross_origin_status(server) == 403
        other_user = BrowserUser(browser, server.url)
        other_user.open("Boruta?example=wine&trials=10")
        other_user.wait_for_frame_after(9)
        assert user.close() + other_user.close() == []
    assert (tmp_path / "notes").read_text() == ""
