"""The first release's Python examples run unchanged."""

import pytest

from featsel_core.folders import APP_DIRECTORY
from tests.test_docs import extract_examples

PROGRAMS = extract_examples(APP_DIRECTORY / "tests" / "fixtures" / "released_examples.md")


@pytest.mark.parametrize("program", PROGRAMS, ids=range(len(PROGRAMS)))
def test_released_example_runs(program, tmp_path, monkeypatch):
    (tmp_path / "data").symlink_to(APP_DIRECTORY / "data")
    monkeypatch.chdir(tmp_path)
    exec(program, {})
