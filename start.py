"""Set up a private environment if needed, then open the dashboard or run the tests.

python start.py [--port N] [--headless]    the dashboard; any `featsel` command works here too
python start.py script FILE [ARGS]         an exported script, with the project's Python
python start.py test [pytest options]      the tests
python start.py lint                       ruff, mypy and the import rules
"""

import hashlib
import os
import re
import subprocess
import sys
import venv
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
UV_REQUIREMENT = "uv>=0.14,<0.15"
PIP_INSTALL = ("install", "--quiet", "--disable-pip-version-check", "--no-compile")


def prepare_environment(environment: Path, project: str, *extra_packages: str) -> Path:
    """Install the project into `environment` unless these dependencies are in it. Return its Python."""
    python = environment / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    digest = hashlib.sha256(
        (ROOT / "pyproject.toml").read_bytes() + f"{ROOT}{project}{extra_packages}".encode()
    )
    marker_file = environment / f"installed-{digest.hexdigest()[:12]}"
    if not marker_file.exists():
        print(f"Installing into {environment.name}, once.", file=sys.stderr, flush=True)
        if not python.exists():
            venv.create(environment, symlinks=os.name != "nt")
        pip, packages = _get_pip_command(python), ["--editable", project, *extra_packages]
        if not (_install_with_uv(python, pip, packages) or _try_command(*pip, *PIP_INSTALL, *packages)):
            sys.exit("The installation failed. Mend the cause shown above, and run this again.")
        marker_file.touch()
        # The first import is slow, so a background process compiles the numerical libraries' bytecode.
        imports = "import scipy.stats, featsel_core.analysis"
        subprocess.Popen(
            [python, "-P", "-c", imports], env=_build_child_environment(), stderr=subprocess.DEVNULL
        )
    return python


def _get_pip_command(python: Path) -> list[str | Path]:
    """Return a pip command for `python`. Reusing this interpreter's pip avoids running ensurepip."""
    if find_spec("pip"):
        return [sys.executable, "-m", "pip", "--python", python]
    subprocess.run([python, "-m", "ensurepip"], stdout=subprocess.DEVNULL)
    return [python, "-m", "pip"]


def _install_with_uv(python: Path, pip: list[str | Path], packages: list[str]) -> bool:
    """Install `packages` with uv and return whether it succeeded. uv is given pip's index URL."""
    settings = subprocess.run([*pip, "config", "list"], capture_output=True, text=True, errors="replace")
    indexes = dict(re.findall(r"^(\S+)\.index-url='(.*)'$", settings.stdout, re.MULTILINE))
    if settings.returncode or ".no-index=" in settings.stdout:
        return False
    index = indexes.get(":env:") or indexes.get("install") or indexes.get("global")
    # An environment variable keeps any password in the URL out of the process list.
    variables = ({"UV_DEFAULT_INDEX": index} if index else {}) | dict(os.environ)
    uv = (python, "-m", "uv", "pip", "install", "--quiet", "--system-certs", "--python", python)
    return _try_command(*pip, *PIP_INSTALL, UV_REQUIREMENT) and _try_command(
        *uv, "pip", *packages, variables=variables
    )


def _try_command(*command: str | Path, variables: dict[str, str] | None = None) -> bool:
    return subprocess.call(command, cwd=ROOT, env=variables, stdout=sys.stderr) == 0


def _build_child_environment() -> dict[str, str]:
    """Return os.environ with bytecode caching enabled, since installation precompiles nothing."""
    return {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}


def run_program(program: Path, *arguments: str, cwd: Path | None = ROOT) -> int:
    with subprocess.Popen([program, *arguments], cwd=cwd, env=_build_child_environment()) as child:
        while True:
            try:
                return child.wait()
            except KeyboardInterrupt:
                # The child got the same Ctrl-C, and may have a result to print first.
                continue


def run_tests(python: Path, options: list[str]) -> int:
    """Run pytest with one worker per core. `options` may override that with `-n 0`."""
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        # With a limit of 1, the tests of native thread limits could not fail.
        os.environ.setdefault(name, "2")
    # Idle native threads would otherwise spin on the other workers' cores.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    # Otherwise every worker and test server would compile the same kernels.
    warm_up = "from featsel_core.analysis.warm_up import compile_kernels; compile_kernels()"
    return run_program(python, "-c", warm_up) or run_program(
        python, "-m", "pytest", "--numprocesses=auto", "--maxprocesses=8", "--dist=loadfile", *options
    )


def run_linters(python: Path) -> int:
    checks = [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"]]
    return max(run_program(python.with_name(program), *options) for program, *options in checks)


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("This needs Python 3.11 or newer. Run it with a newer Python.")
    if arguments[:1] == ["test"]:
        return run_tests(prepare_environment(ENVIRONMENT, ".[test]"), arguments[1:])
    if arguments[:1] == ["lint"]:
        return run_linters(prepare_environment(ENVIRONMENT, ".[test,lint]"))
    if arguments[:1] == ["script"]:
        if not (arguments[1:] and Path(arguments[1]).is_file()):
            sys.exit("Name the script's file, as in: python start.py script ~/Downloads/selection.py")
        return run_program(prepare_environment(ENVIRONMENT, "."), "-P", "--", *arguments[1:], cwd=None)
    # -P keeps the working directory off sys.path, so that its files cannot shadow libraries.
    command = ["-P", "-m", "featsel_core"]
    return run_program(prepare_environment(ENVIRONMENT, "."), *command, *arguments, cwd=None)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
