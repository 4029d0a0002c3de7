"""Start the dashboard. Streamlit runs as a separate program, and is never imported."""

import errno
import ipaddress
import os
import re
import socket
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import urlsplit

from featsel_core.cli.terminal import print_text, print_warning
from featsel_core.errors import InputError
from featsel_core.folders import APP_DIRECTORY

DEFAULT_PORTS = range(8501, 8601)
WILDCARD_ADDRESSES = ("0.0.0.0", "::")
LOOPBACK_HOSTS = ("localhost", "127.0.0.1")


def serve_dashboard(host: str, port: int | None, headless: bool, allowed: Sequence[str]) -> None:
    host = host.removeprefix("[").removesuffix("]")
    port = find_free_port(host, port)
    command = build_streamlit_command(host, port, headless, allowed)
    print_text(f"The dashboard is starting at http://{format_local_address(host, port)}. Ctrl-C stops it.")
    if not _is_loopback(host):
        print_warning(
            f"Unless sign-in is set up, anyone who can reach this machine on port {port} can use it."
        )
    if sys.platform == "win32":
        sys.exit(subprocess.call(command))
    os.execv(command[0], command)


def format_local_address(host: str, port: int) -> str:
    """Return the host:port at which a local browser reaches a server bound to `host`.

    >>> format_local_address("0.0.0.0", 8501), format_local_address("::1", 8501)
    ('localhost:8501', '[::1]:8501')
    """
    name = "localhost" if host in WILDCARD_ADDRESSES else f"[{host}]" if ":" in host else host
    return f"{name}:{port}"


def build_streamlit_command(host: str, port: int, headless: bool, allowed: Sequence[str]) -> list[str]:
    # -P keeps the working directory off sys.path, so that its files cannot shadow libraries.
    command = [sys.executable, "-P", "-m", "streamlit", "run", str(APP_DIRECTORY / "app.py")]
    command += [f"--server.address={host}", f"--server.port={port}"]
    # Streamlit's welcome message can query a web service for this machine's public IP address.
    command.append("--logger.hideWelcomeMessage=true")
    if headless:
        command.append("--server.headless=true")
    return command + [f"--server.allowedHosts={name}" for name in _list_allowed_hosts(host, allowed)]


def _list_allowed_hosts(host: str, allowed: Sequence[str]) -> list[str]:
    """Return the accepted Host names. An empty list defers to the dashboard's configuration."""
    allowed = [normalize_host_name(value) for value in allowed]
    if host in LOOPBACK_HOSTS and not allowed:
        return []
    if host in WILDCARD_ADDRESSES:
        # On a wildcard address, the names that clients will use are unknown unless `allowed` lists them.
        return [*LOOPBACK_HOSTS, *allowed] if allowed else ["*"]
    return list(dict.fromkeys([*LOOPBACK_HOSTS, normalize_host_name(host), *allowed]))


def normalize_host_name(value: str) -> str:
    """Return the name that a browser sends in the Host header for `value`, without the port.

    >>> normalize_host_name("https://Lab.example.org:8501/featsel")
    'lab.example.org'
    >>> normalize_host_name("[2001:DB8:0::1]:8501")
    '2001:db8::1'
    """
    text = value.strip()
    with suppress(ValueError):
        return str(ipaddress.ip_address(text))
    with suppress(ValueError):
        address = urlsplit(text if "://" in text else f"//{text}")
        name, _ = address.hostname or "", address.port  # Reading the port checks it.
        if ":" in name:
            return str(ipaddress.ip_address(name))
        name = name.encode("idna").decode()
        if re.fullmatch(r"\*|(\*\.)?[\w.-]+", name):
            return name
    raise InputError(
        f"'{value}' is not a name or an address. Give --allow-host one at a time, such as lab.example.org."
    )


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def find_free_port(host: str, requested_port: int | None) -> int:
    if not host.strip():
        raise InputError("--host needs an address, such as 127.0.0.1, or 0.0.0.0 for all of this machine's.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for port in [requested_port] if requested_port else DEFAULT_PORTS:
        try:
            socket.create_server((host, port), family=family).close()
        except OSError as error:
            # Windows reserves whole ranges of ports, and denies access to them.
            if error.errno == errno.EACCES and requested_port:
                raise InputError(
                    f"Port {port} is reserved by the system. Choose another with --port, above 1023."
                ) from error
            if error.errno not in (errno.EADDRINUSE, errno.EACCES):
                raise InputError(
                    f"Cannot listen on {host}, port {port}. Give --host one of this machine's own addresses."
                ) from error
        else:
            return port
    if not requested_port:
        raise InputError(f"No port from {DEFAULT_PORTS[0]} to {port} is free. Choose another with --port.")
    raise InputError(f"Port {port} is in use. Stop the program that has it, or choose another with --port.")
