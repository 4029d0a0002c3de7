import subprocess
import sys

import pytest

import start


def test_working_directory_does_not_shadow_libraries(tmp_path, monkeypatch, capfd):
    (tmp_path / "pandas.py").write_text("raise SystemExit(9)")
    (tmp_path / "table.csv").write_text("height,sold\n1,yes\n2,no\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(start, "prepare_environment", lambda *_: sys.executable)
    assert start.main(["inspect", "table.csv"]) == 0
    assert "height" in capfd.readouterr().out


def test_script_runs_in_working_directory_with_arguments(tmp_path, monkeypatch, capfd):
    (tmp_path / "json.py").write_text("raise SystemExit(9)")
    (tmp_path / "mine.py").write_text("import json, sys\nprint(open(sys.argv[1]).read())\nsys.exit(3)")
    (tmp_path / "my table.csv").write_text("height")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(start, "prepare_environment", lambda *_: sys.executable)
    assert start.main(["script", "mine.py", "my table.csv"]) == 3
    assert capfd.readouterr().out.strip() == "height"
    with pytest.raises(SystemExit, match="Name the script's file"):
        start.main(["script", "absent.py"])


@pytest.fixture
def run_install(tmp_path, monkeypatch):
    """A function that calls `prepare_environment` with mock installers, which fail if they are named."""
    monkeypatch.delenv("UV_DEFAULT_INDEX", raising=False)
    settings = subprocess.CompletedProcess([], 0, "")
    monkeypatch.setattr(subprocess, "Popen", lambda *_, **__: None)
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: settings)

    def install_packages(*failing, pip_settings=""):
        calls, settings.stdout = [], pip_settings

        def record_call(command, env, **_):
            calls.append((command[2], (env or {}).get("UV_DEFAULT_INDEX")))
            return int(command[2] in failing)

        monkeypatch.setattr(subprocess, "call", record_call)
        start.prepare_environment(tmp_path / "environment", ".")
        return calls

    return install_packages


def test_uv_installs_once_from_pip_index(run_install):
    settings = "global.extra-index-url='https://extra.test'\nglobal.index-url='https://mirror.test/simple'\n"
    assert run_install(pip_settings=settings) == [("pip", None), ("uv", "https://mirror.test/simple")]
    assert run_install() == []


def test_install_falls_back_to_pip_when_uv_fails(run_install):
    assert [program for program, _ in run_install("uv")] == ["pip", "uv", "pip"]


def test_install_skips_uv_when_pip_has_no_index(run_install):
    assert [program for program, _ in run_install(pip_settings=":env:.no-index='1'\n")] == ["pip"]


def test_failed_installation_is_retried(run_install):
    with pytest.raises(SystemExit, match="The installation failed"):
        run_install("pip")
    assert ("uv", None) in run_install()
