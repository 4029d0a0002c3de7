"""Validate and write a command's output files."""

import os
import secrets
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from featsel_core import export
from featsel_core.cli.options import OutputOptions
from featsel_core.cli.terminal import print_warning
from featsel_core.errors import InputError

TABLE_OUTPUTS = ("output", "verdicts", "predictions")


def _get_requested_paths(outputs: OutputOptions) -> dict[str, Path]:
    return {name: path.expanduser() for name, path in vars(outputs).items() if isinstance(path, Path)}


def _get_format(path: Path) -> str:
    return path.suffix.lower().removeprefix(".")


@contextmanager
def _translate_os_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write '{path}': {error.strerror}. Choose another path.") from error


def validate_output_paths(outputs: OutputOptions, inputs: Mapping[Path | None, str]) -> None:
    """Raise InputError if an output cannot be written, or is one of the described `inputs`."""
    reserved = {path.expanduser(): description for path, description in inputs.items() if path}
    for name, path in _get_requested_paths(outputs).items():
        flag = f"--{name.replace('_', '-')}"
        with _translate_os_errors(path):
            for other, description in reserved.items():
                if _is_same_file(path, other):
                    raise InputError(f"{flag} '{path}' would overwrite {description}. Choose another name.")
            if name in TABLE_OUTPUTS and _get_format(path) not in export.FORMATS:
                raise InputError(f"{flag} '{path}' must end in .csv, .xlsx or .parquet.")
            _check_writable(path)
        reserved[path] = f"the file for {flag}"
    for path in _get_requested_paths(outputs).values():
        _check_overwrite(path, outputs.force)


def _is_same_file(path: Path, other: Path) -> bool:
    return path.samefile(other) if path.exists() and other.exists() else path.resolve() == other.resolve()


def _check_overwrite(path: Path, force: bool) -> None:
    if path.is_file() and not force:
        raise InputError(f"'{path}' already exists. Choose another name, or add --force to replace it.")


def _is_stream(path: Path) -> bool:
    return path.exists() and not path.is_file()


def _check_writable(path: Path) -> None:
    # Opening and closing a FIFO would send EOF to its reader.
    if path.exists() and not path.is_fifo():
        path.open("ab").close()
    if not _is_stream(path):
        with _reserve_temporary_path(path.resolve()) as temporary_path:
            temporary_path.touch()


@contextmanager
def _reserve_temporary_path(path: Path) -> Iterator[Path]:
    temporary_path = path.with_name(f".featsel-{secrets.token_hex(8)}.part")
    try:
        yield temporary_path
    finally:
        temporary_path.unlink(missing_ok=True)


def _write_atomically(path: Path, content: bytes) -> None:
    """Write `content` to a temporary file and rename it to `path`. A stream is written directly."""
    if _is_stream(path):
        path.write_bytes(content)
        return
    path = path.resolve()
    with _reserve_temporary_path(path) as temporary_path:
        with temporary_path.open("xb") as file:
            if path.exists():
                shutil.copymode(path, temporary_path)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        temporary_path.replace(path)


def write_outputs(outputs: OutputOptions, render: Callable[[str, str], bytes]) -> None:
    """Write `render(name, format)` for each requested output, and raise one InputError for all failures."""
    failures = []
    for name, path in _get_requested_paths(outputs).items():
        try:
            with _translate_os_errors(path):
                _check_overwrite(path, outputs.force)
                _write_atomically(path, render(name, _get_format(path)))
            print_warning(f"Wrote {path}", "green")
        except InputError as error:
            failures.append(f"'{path}' was not written. {error}")
    if failures:
        raise InputError(" ".join(failures))
