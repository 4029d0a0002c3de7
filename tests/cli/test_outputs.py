import os

import pytest

from featsel_core.cli import outputs
from featsel_core.cli.options import OutputOptions
from featsel_core.errors import InputError


@pytest.fixture
def existing_file(tmp_path):
    path = tmp_path / "out.csv"
    path.write_bytes(b"old")
    path.chmod(0o600)
    return path


def test_existing_file_is_replaced_only_with_force(existing_file):
    source, mode = existing_file.with_name("in.csv"), existing_file.stat().st_mode
    with pytest.raises(InputError, match="--force"):
        outputs.validate_output_paths(OutputOptions(existing_file), {source: "the table itself"})
    with pytest.raises(InputError, match="--force"):
        outputs.write_outputs(OutputOptions(existing_file), lambda *_: b"new")
    with pytest.raises(InputError, match="the second file"):
        outputs.validate_output_paths(
            OutputOptions(existing_file, force=True), {existing_file: "the second file"}
        )
    outputs.validate_output_paths(OutputOptions(existing_file, force=True), {source: "the table itself"})
    assert existing_file.read_bytes() == b"old"
    outputs.write_outputs(OutputOptions(existing_file, force=True), lambda *_: b"new")
    assert (
        existing_file.read_bytes(),
        existing_file.stat().st_mode,
        list(existing_file.parent.iterdir()),
    ) == (b"new", mode, [existing_file])


def test_failed_write_preserves_existing_file(existing_file, monkeypatch):
    def raise_disk_full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with pytest.raises(InputError, match=r"was not written.*No space"):
        outputs.write_outputs(OutputOptions(existing_file, force=True), lambda *_: b"new")
    assert (existing_file.read_bytes(), list(existing_file.parent.iterdir())) == (b"old", [existing_file])
