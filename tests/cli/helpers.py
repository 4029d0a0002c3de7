"""Helpers that invoke the command line, in this process or in a subprocess."""

import json
import socket
import sys

import pytest
from typer.testing import CliRunner

from featsel_core.cli import app

FEATSEL_COMMAND = [sys.executable, "-m", "featsel_core.cli"]
QUICK_GENETIC, QUICK_BORUTA = ("--generations", 6), ("--trials", 14)


def invoke_cli(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def invoke_json(*arguments):
    result = invoke_cli(*arguments, "--json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout, parse_constant=pytest.fail)


def invoke_expecting_error(*arguments):
    result = invoke_cli(*arguments)
    assert (result.exit_code, result.stdout) == (1, "")
    return result.stderr


def find_unused_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
