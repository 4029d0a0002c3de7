"""The decorator of every command: option groups, and InputError as a message with exit code 1."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from functools import wraps
from inspect import Parameter, Signature, signature
from threading import Event, current_thread, main_thread
from typing import Any

import typer

from featsel_core.cli.options import FLAGS
from featsel_core.errors import InputError

EXIT_INTERRUPTED = 130


@contextmanager
def _exit_on_interrupt() -> Iterator[None]:
    """Exit with 130 on any exception after SIGINT. C extensions turn KeyboardInterrupt into other types."""
    if current_thread() is not main_thread() or signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
        yield
        return
    interrupted = Event()

    def handle_interrupt(*_: Any) -> None:
        interrupted.set()
        raise KeyboardInterrupt

    previous_handler = signal.signal(signal.SIGINT, handle_interrupt)
    try:
        yield
    except Exception:
        if interrupted.is_set():
            raise typer.Exit(EXIT_INTERRUPTED) from None
        raise
    finally:
        signal.signal(signal.SIGINT, previous_handler)


def wrap_command(function: Callable[..., None]) -> Callable[..., None]:
    """Expose each field of a dataclass parameter of `function` to Typer as a separate option."""
    declared = signature(function).parameters.values()
    groups: dict[str, Any] = {
        parameter.name: parameter.annotation for parameter in declared if is_dataclass(parameter.annotation)
    }
    parameters = [parameter for parameter in declared if parameter.name not in groups]
    parameters += [
        Parameter(field.name, Parameter.KEYWORD_ONLY, default=field.default, annotation=field.type)
        for group in groups.values()
        for field in fields(group)
    ]
    flags = {
        option.name: "--" + option.name.replace("_", "-") for option in parameters if option.name != "file"
    }
    flags |= FLAGS

    @wraps(function)
    def wrapper(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{field.name: values.pop(field.name) for field in fields(group)})
        try:
            with _exit_on_interrupt():
                function(**values)
        except InputError as error:
            from featsel_core.cli.terminal import print_warning

            print_warning(f"Error: {error.format_with_label(flags.get(error.parameter or ''))}", "red")
            raise typer.Exit(1) from None

    vars(wrapper)["__signature__"] = Signature(parameters)
    return wrapper
