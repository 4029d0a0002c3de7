import builtins
import signal
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from featsel_core import __main__ as entry_point
from featsel_core import cli
from featsel_core.analysis import warm_up
from featsel_core.errors import InputError


@pytest.mark.parametrize("error_type", [ImportError, InputError])
def test_exception_caused_by_interrupt_exits_130(monkeypatch, error_type):
    def raise_after_interrupt(*_):
        try:
            signal.raise_signal(signal.SIGINT)
        finally:
            raise error_type("Nothing was predicted.")

    monkeypatch.setattr("featsel_core.cli.inspect_command.inspect_file", raise_after_interrupt)
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        result = CliRunner().invoke(cli.app, ["inspect", "table.csv"])
    finally:
        signal.signal(signal.SIGINT, previous_handler)
    assert (result.exit_code, result.output) == (130, "")


def test_interrupt_during_import_exits_130(monkeypatch):
    def raise_interrupt(*_):
        raise KeyboardInterrupt

    with pytest.raises(SystemExit, match="130"), monkeypatch.context() as patch:
        patch.setattr(builtins, "__import__", raise_interrupt)
        entry_point.main()


def test_entry_point_disables_wildcard_expansion(monkeypatch):
    options = {}
    monkeypatch.setattr(cli, "app", options.update)
    entry_point.main()
    assert options["windows_expand_args"] is False


def test_notice_names_cache_variable_without_writable_cache(monkeypatch):
    kernel = SimpleNamespace(stats=SimpleNamespace(cache_path=None), signatures=[])
    monkeypatch.setattr(warm_up, "compute_label_scores", kernel)
    assert "NUMBA_CACHE_DIR" in warm_up.get_compilation_notice()
    kernel.signatures.append(())
    assert warm_up.get_compilation_notice() is None
