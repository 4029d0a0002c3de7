"""`featsel run`: run the analysis with a progress bar, and stop it on Ctrl-C."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import typer

from featsel_core import export
from featsel_core.analysis import METHODS, Choice, Predictions
from featsel_core.analysis.predicting import fit_model
from featsel_core.analysis.progress_bar import run_with_progress_bar
from featsel_core.analysis.request import RunRequest
from featsel_core.analysis.run import Provenance, Run
from featsel_core.analysis.warm_up import compile_kernels, get_compilation_notice, is_first_start
from featsel_core.boruta.thresholds import check_trial_count
from featsel_core.cli import results
from featsel_core.cli.decorators import EXIT_INTERRUPTED
from featsel_core.cli.inspect_command import print_file_info, print_target
from featsel_core.cli.options import (
    BorutaOptions,
    GeneticOptions,
    InputOptions,
    OutputOptions,
    RoleOptions,
    get_option_name,
)
from featsel_core.cli.outputs import validate_output_paths, write_outputs
from featsel_core.cli.plan import MAX_FINDINGS_SHOWN, apply_role_options, format_accept_hint, print_audit
from featsel_core.cli.predict_command import print_predictions
from featsel_core.cli.terminal import print_json, print_warning
from featsel_core.errors import InputError
from featsel_core.hyperparameters import METHOD_PARAMETERS
from featsel_core.prediction.fitted_model import FittedModel
from featsel_core.prediction.reading import read_with_reference
from featsel_core.table import Table, read_table
from featsel_core.workers import Workers
from featsel_core.workers.backends import use_dask_cluster


@dataclass(frozen=True)
class RunOptions:
    file: Path
    target: str
    method: str
    seed: int
    no_check: bool
    tolerance: float | None
    size: int | None
    fdr: float | None
    predict: Path | None
    jobs: int
    dask: str | None
    as_json: bool
    show_all: bool
    outputs: OutputOptions
    roles: RoleOptions
    genetic: GeneticOptions
    boruta: BorutaOptions
    reading: InputOptions


def execute_run(options: RunOptions) -> None:
    inputs = {options.predict: "the file to predict", options.reading.join: "the second file"}
    validate_output_paths(options.outputs, inputs | {options.file: "the table itself"})
    if options.outputs.predictions and not options.predict:
        raise InputError("--predictions needs rows to score. Name their file with --predict.")
    if options.dask is not None and options.no_check:
        raise InputError(
            "--dask distributes nested cross-validation, which --no-check skips. Drop one of them."
        )
    settings = {method: _build_settings(method, options) for method in METHODS}
    choice, workers = Choice(options.tolerance, options.size, fdr=options.fdr), Workers(options.jobs)
    table = read_table(options.file, **vars(options.reading))
    dataset = apply_role_options(table, options.target, options.roles)
    request = RunRequest.from_options(dataset, settings, options.seed, choice, not options.no_check)
    new_table = options.predict and _read_prediction_input(options.predict, table)
    analysis = request.build_analysis()
    with nullcontext() if options.dask is None else use_dask_cluster(options.dask):
        _print_preamble(table, analysis.result().source, options)
        if settings["boruta"] and (
            warning := check_trial_count(analysis.dataset.n_features, settings["boruta"])
        ):
            print_warning(warning)
        if notice := get_compilation_notice():
            print_warning(notice)
        if is_first_start():
            compile_kernels()
        with _stop_on_interrupt(workers):
            run_with_progress_bar(analysis, workers)
    run, was_stopped = analysis.result(), workers.stop.is_set()
    if run.verdict is None:
        print_warning("Stopped before there was any result.")
        raise typer.Exit(EXIT_INTERRUPTED)
    predictions, outputs, prediction_error = None, options.outputs, None
    get_model = cache(partial(fit_model, run, table, dataset=analysis.dataset, workers=Workers(options.jobs)))
    try:
        if new_table:
            try:
                predictions = get_model().predict(new_table, workers=Workers(options.jobs))
            except InputError as error:
                outputs, prediction_error = replace(outputs, predictions=None), error
        if options.as_json:
            from featsel_core.reporting.json_output import serialize_run

            print_json(serialize_run(table, run, was_stopped, predictions))
        else:
            results.print_run(run, options.show_all)
            if predictions:
                print_predictions(predictions, is_saved=outputs.predictions is not None)
    finally:
        # Write the files even if stdout is a pipe that its reader, such as `head`, has closed.
        write_outputs(outputs, partial(_render_output, options, table, run, get_model, predictions))
    if prediction_error:
        raise InputError(f"Nothing was predicted. {prediction_error}") from prediction_error
    if was_stopped:
        raise typer.Exit(EXIT_INTERRUPTED)


def _render_output(
    options: RunOptions,
    table: Table,
    run: Run,
    get_model: Callable[[], FittedModel],
    predictions: Predictions | None,
    name: str,
    format: str,
) -> bytes:
    match name:
        case "predictions":
            if predictions is None:
                raise InputError("Nothing was predicted.")
            return export.predictions_table(predictions, format)
        case "output":
            return export.reduced_table(table, run.source.plan, run.selected, format)
        case "verdicts":
            return export.verdict_table(run, format)
        case "report":
            return export.html_report(run).encode()
        case "save_model":
            return get_model().to_bytes()
        case "pipeline":
            return export.pipeline_script(run, table).encode()
        case "script":
            paths = (str(path.expanduser()) for path in (options.file, options.reading.join) if path)
            return export.python_script(run, *paths).encode()
    return export.save_run(run)


def _read_prediction_input(path: Path, table: Table) -> Table:
    """Read the `--predict` file. Called before the search, so that a wrong path fails early."""
    try:
        return read_with_reference(path, table)
    except InputError as error:
        raise InputError(f"The file to predict was not read. {error}") from error


def _build_settings(method: str, options: RunOptions) -> Any:
    """Return the settings of `method` from its options, or None if `--method` excludes it."""
    parameters, values = METHOD_PARAMETERS[method], vars(getattr(options, method))
    given = {
        name: _parse_setting(value)
        for name in parameters
        if (value := values.get(get_option_name(method, name))) is not None
    }
    if options.method in (method, "both"):
        try:
            return METHODS[method].settings_class(**given)
        except InputError as error:
            parameter = parameters.get(error.parameter or "")
            raise InputError(error.format_with_label(parameter.flag if parameter else None)) from error
    if given:
        raise InputError(
            f"{parameters[min(given)].flag} is an option of the method '{method}', which --method "
            f"{options.method} does not run. Drop the option, or use --method both."
        )
    return None


def _parse_setting(value: Any) -> Any:
    if isinstance(value, str):
        return None if value.lower() == "none" else int(value) if value.isdecimal() else value
    return value


def _print_preamble(table: Table, source: Provenance, options: RunOptions) -> None:
    """Print the file information, the target and the audit before the search starts."""
    if not options.as_json:
        print_file_info(table)
        print_target(source.plan, source.blank_targets)
        print_audit(source.plan, options.show_all)
        return
    for finding in source.plan.questions[:MAX_FINDINGS_SHOWN]:
        print_warning(f"{finding.reason} {format_accept_hint(finding)}")


@contextmanager
def _stop_on_interrupt(workers: Workers) -> Iterator[None]:
    """Stop `workers` on the first SIGINT, keeping the partial result. A second one terminates."""

    def handle_interrupt(*_: Any) -> None:
        workers.stop.set()
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    previous_handler = signal.signal(signal.SIGINT, handle_interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous_handler)
