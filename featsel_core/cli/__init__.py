"""The `featsel` command. Each command imports its libraries when it runs, so that `--help` is quick."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from featsel_core.cli.decorators import wrap_command
from featsel_core.cli.help import CommonHelpCommand, print_full_help
from featsel_core.cli.options import (
    FLAG_METAVAR,
    BorutaOptions,
    GeneticOptions,
    InputOptions,
    OutputOptions,
    RoleOptions,
)
from featsel_core.table.format_names import READABLE_FORMATS

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)

File = Annotated[Path, Argument(metavar="FILE", help=f"A table: {READABLE_FORMATS}.", readable=False)]
AsJson = Annotated[
    bool, Option("--json", metavar=FLAG_METAVAR, help="Print one JSON object and nothing else.")
]
ShowAll = Annotated[
    bool, Option("--all", metavar=FLAG_METAVAR, help="List every column, however many there are.")
]


@contextmanager
def _suspend_garbage_collection() -> Iterator[None]:
    """Imports allocate many objects and no garbage, so garbage collection would only slow them."""
    gc.disable()
    yield
    gc.freeze()
    gc.enable()
    # Interpreter shutdown would otherwise traverse every object that numba has loaded.
    atexit.register(gc.freeze)


@app.callback(invoke_without_command=True)
@wrap_command
def open_dashboard(
    context: typer.Context,
    port: Annotated[
        int | None, Option(min=1, max=65535, metavar="N", help="Default: the first free one from 8501.")
    ] = None,
    headless: Annotated[
        bool, Option("--headless", metavar=FLAG_METAVAR, help="Do not open a browser.")
    ] = False,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Where to listen. 0.0.0.0 lets other machines in.")
    ] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None, Option(metavar="NAME", help="A name that people will type to get here. Repeatable.")
    ] = None,
) -> None:
    """Feature selection for tables. With no command, this opens the dashboard."""
    if context.invoked_subcommand is None:
        from featsel_core.cli.server import serve_dashboard

        serve_dashboard(host, port, headless, allow_host or [])


@app.command(cls=CommonHelpCommand)
@wrap_command
def run(
    file: File,
    target: Annotated[str, Option(metavar="COLUMN", help="The column to predict.")],
    method: Annotated[
        Literal["genetic", "boruta", "both"], Option(metavar="NAME", help="genetic, boruta or both.")
    ] = "both",
    seed: Annotated[int, Option(metavar="N", help="The random seed.")] = 0,
    no_check: Annotated[
        bool, Option("--no-check", metavar=FLAG_METAVAR, help="Skip nested cross-validation.")
    ] = False,
    tolerance: Annotated[
        float | None, Option(metavar="X", help="Select the fewest features within X of the full score.")
    ] = None,
    size: Annotated[int | None, Option(metavar="N", help="Select the best N features.")] = None,
    fdr: Annotated[
        float | None, Option(metavar="Q", help="Select the features whose q-value is at most Q, such as 0.1.")
    ] = None,
    predict: Annotated[
        Path | None,
        Option(metavar="FILE", help="New rows to score with the selected features.", readable=False),
    ] = None,
    jobs: Annotated[int, Option(metavar="N", help="Threads to use. -1 is every core.")] = -1,
    dask: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run nested cross-validation on this Dask scheduler.")
    ] = None,
    as_json: AsJson = False,
    show_all: ShowAll = False,
    help_all: Annotated[
        bool,
        Option(
            "--help-all",
            metavar=FLAG_METAVAR,
            help="List every option.",
            is_eager=True,
            callback=print_full_help,
        ),
    ] = False,
    *,
    outputs: OutputOptions,
    roles: RoleOptions,
    genetic: GeneticOptions,
    boruta: BorutaOptions,
    reading: InputOptions,
) -> None:
    """Select features and cross-validate them. Ctrl-C keeps the best so far."""
    options = dict(locals())
    del options["help_all"]
    with _suspend_garbage_collection():
        from featsel_core.cli.run_command import RunOptions, execute_run
    execute_run(RunOptions(**options))


@app.command()
@wrap_command
def predict(
    model: Annotated[Path, Argument(metavar="MODEL", help="A file from --save-model.", readable=False)],
    file: File,
    predictions: Annotated[
        Path | None,
        Option(
            metavar="OUT", help="Write FILE with its predictions: .csv, .xlsx or .parquet.", readable=False
        ),
    ] = None,
    force: Annotated[bool, Option("--force", metavar=FLAG_METAVAR, help="Replace OUT if it exists.")] = False,
    as_json: AsJson = False,
    *,
    reading: InputOptions,
) -> None:
    """Score each row of a file with a saved model. The training file is not needed."""
    with _suspend_garbage_collection():
        from featsel_core.cli.predict_command import predict_file
    predict_file(model, file, OutputOptions(predictions=predictions, force=force), reading, as_json)


@app.command()
@wrap_command
def inspect(
    file: File,
    target: Annotated[
        str | None, Option(metavar="COLUMN", help="The column to predict. Default: inferred.")
    ] = None,
    as_json: AsJson = False,
    show_all: ShowAll = False,
    *,
    roles: RoleOptions,
    reading: InputOptions,
) -> None:
    """Show how a file is read, each column's role, and what the audit finds."""
    from featsel_core.cli.inspect_command import inspect_file

    inspect_file(file, target, reading, roles, as_json, show_all)
