"""The keys of the command line's JSON are public, so each released key must remain."""

import json

import pytest

from featsel_core.folders import APP_DIRECTORY, DATA_FOLDER
from tests.cli.helpers import invoke_json

RELEASED_KEYS = json.loads((APP_DIRECTORY / "tests" / "fixtures" / "json_keys.json").read_text())


def collect_keys(value, path=""):
    """Return the dotted path of every key in `value`. The items of a list share the list's path."""
    if isinstance(value, list):
        return {key for item in value for key in collect_keys(item, path)}
    if not isinstance(value, dict):
        return set()
    return {
        key for name, item in value.items() for key in {path + name} | collect_keys(item, f"{path}{name}.")
    }


@pytest.mark.parametrize("command", RELEASED_KEYS)
def test_json_has_every_released_key(command, monkeypatch):
    monkeypatch.chdir(DATA_FOLDER)
    expected = {
        f"{parent}.{name}".lstrip(".")
        for parent, names in RELEASED_KEYS[command].items()
        for name in names.split()
    }
    assert sorted(expected - collect_keys(invoke_json(*command.split()))) == []
