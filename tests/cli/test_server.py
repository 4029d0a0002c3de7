import errno
import socket
import subprocess
import sys
import time

import pytest
from streamlit.testing.v1.util import patch_config_options
from streamlit.web.server.starlette.starlette_websocket import is_host_allowed

from featsel_core.cli import server
from featsel_core.errors import InputError
from tests.browser.websocket_client import get_handshake_status
from tests.cli.helpers import FEATSEL_COMMAND, find_unused_port, invoke_expecting_error


@pytest.mark.skipif(sys.platform != "linux", reason="needs a second loopback address")
@pytest.mark.parametrize(
    ("options", "address", "other", "expected_status"),
    [
        ([], "127.0.0.1", "127.0.0.2", 403),
        (["--host", "127.0.0.2", "--allow-host", "https://Class.test:8501/"], "127.0.0.2", "127.0.0.1", 101),
    ],
)
def test_server_binds_given_host_and_checks_host_header(options, address, other, expected_status):
    port = find_unused_port()
    command = [*FEATSEL_COMMAND, "--headless", "--port", str(port), *options]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex((address, port)) == 0:
                        break
                time.sleep(0.1)
            statuses = [
                get_handshake_status(address, port, name) for name in (address, "class.test", "else.test")
            ]
            assert statuses == [101, expected_status, 403]
            with pytest.raises(ConnectionRefusedError):
                get_handshake_status(other, port, other)
        finally:
            server.kill()


@pytest.mark.parametrize(
    ("allowed", "names"), [([], ["*"]), (["a.test"], ["localhost", "127.0.0.1", "a.test"])]
)
def test_allowed_hosts_for_wildcard_address(allowed, names):
    command = server.build_streamlit_command("0.0.0.0", 8501, False, allowed)
    assert [part.partition("=")[2] for part in command if "allowedHosts" in part] == names


def test_busy_port_is_rejected_or_skipped(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port, spare = busy.getsockname()[1], find_unused_port()
        assert f"Port {port} is in use" in invoke_expecting_error("--port", port)
        monkeypatch.setattr(server, "DEFAULT_PORTS", [port, spare])
        assert server.find_free_port("127.0.0.1", None) == spare


def test_empty_host_is_rejected():
    assert "--host needs an address" in invoke_expecting_error("--host", "")


@pytest.mark.parametrize(
    ("value", "host_header"),
    [
        ("lab.test:8501", "lab.test:8501"),
        ("https://Lab.test", "lab.test"),
        (" http://lab.test:8501/featsel/?a=1 ", "lab.test:8501"),
        ("[2001:DB8:0:0::1]", "[2001:db8::1]:8501"),
        ("http://[::1]:8501", "[::1]:8501"),
        ("2001:db8::1", "[2001:db8::1]"),
        ("192.0.2.7:8501", "192.0.2.7:8501"),
        ("bücher.test", "xn--bcher-kva.test"),
        ("*.lab.test", "a.lab.test"),
    ],
)
def test_allow_host_matches_browser_host_header(value, host_header):
    command = server.build_streamlit_command("0.0.0.0", 8501, False, [value])
    names = [part.partition("=")[2] for part in command if "allowedHosts" in part]
    with patch_config_options({"server.allowedHosts": names}):
        assert is_host_allowed(host_header) and not is_host_allowed("else.test")


@pytest.mark.parametrize(
    "value", ["", "a.test,b.test", "a.test b.test", "https://", "a.test:port", "[a]", "a..b"]
)
def test_normalize_host_name_rejects_invalid_value(value):
    with pytest.raises(InputError, match="is not a name or an address"):
        server.normalize_host_name(value)


def test_reserved_port_is_skipped_unless_requested(monkeypatch):
    def create_server(address, family):
        if address[1] < 8503:
            raise OSError(errno.EACCES, "reserved")
        return socket.socket()

    monkeypatch.setattr(socket, "create_server", create_server)
    assert server.find_free_port("127.0.0.1", None) == 8503
    with pytest.raises(InputError, match="Port 8502 is reserved"):
        server.find_free_port("127.0.0.1", 8502)
