"""The command-line options, grouped as in `--help`. None selects the library's default."""

from collections.abc import Callable
from dataclasses import dataclass, field, make_dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from featsel_core.boruta.settings import BorutaSettings
from featsel_core.genetic.settings import GeneticSettings
from featsel_core.hyperparameters import METHOD_PARAMETERS, Hyperparameter
from featsel_core.models.registry import MODELS

Names = list[str] | None
# The metavar of an option that takes no value. Typer would show <bool>, as if it took one.
FLAG_METAVAR = " "
_METAVARS = {
    int: "N",
    float: "X",
    str: "NAME",
    bool: FLAG_METAVAR,
    list[str]: "COLUMN",
    tuple[int, int]: "LOW HIGH",
}
# The flag of each Python parameter that is not simply its name with hyphens.
FLAGS = {
    "n_jobs": "--jobs",
    "costs": "--cost",
    "keep_rows": "--keep-row",
    "drop_rows": "--drop-row",
    "scoring": "--metric",
} | {
    name: parameter.flag
    for parameters in METHOD_PARAMETERS.values()
    for name, parameter in parameters.items()
    if parameter.flag and name != "model"
}


def _make_option(panel: str, metavar: str, help: str, *flags: str, default: Any = None, **kwargs: Any) -> Any:
    help = help if default is None else f"{help} Default: {default}."
    return Option(*flags, metavar=metavar, help=help, show_default=False, rich_help_panel=panel, **kwargs)


_OUTPUT_PANEL = "Output files (tables as .csv, .xlsx or .parquet)"
_output_option = partial(_make_option, _OUTPUT_PANEL, "PATH", readable=False)
_role_option = partial(_make_option, "Roles (most can be repeated)")
_read_option = partial(_make_option, "Reading the file (each is inferred unless given)")


@dataclass(frozen=True)
class OutputOptions:
    output: Annotated[Path | None, _output_option("Write the reduced table.", "--output", "-o")] = None
    verdicts: Annotated[Path | None, _output_option("Write each feature's results.")] = None
    report: Annotated[Path | None, _output_option("Write an HTML report.")] = None
    script: Annotated[Path | None, _output_option("Write a Python script that reproduces the run.")] = None
    pipeline: Annotated[Path | None, _output_option("Write a scikit-learn pipeline script.")] = None
    save_model: Annotated[Path | None, _output_option("Write the fitted model, for featsel predict.")] = None
    save_run: Annotated[Path | None, _output_option("Write a run file, to reopen in the dashboard.")] = None
    predictions: Annotated[Path | None, _output_option("Write the --predict file with its predictions.")] = (
        None
    )
    force: Annotated[
        bool, _make_option(_OUTPUT_PANEL, FLAG_METAVAR, "Replace files that exist.", "--force")
    ] = False


@dataclass(frozen=True)
class RoleOptions:
    group: Annotated[str | None, _role_option("COLUMN", "Keep each group's rows in one fold.")] = None
    time: Annotated[
        str | None, _role_option("COLUMN", "Time-ordered folds: predict later rows from earlier.")
    ] = None
    weight: Annotated[str | None, _role_option("COLUMN", "Sample weights.")] = None
    event: Annotated[
        str | None, _role_option("COLUMN", "The event indicator. The target is then a duration.")
    ] = None
    event_value: Annotated[
        str | None, _role_option("VALUE", "The value of --event that is the event. Others are censored.")
    ] = None
    always: Annotated[Names, _role_option("COLUMN", "A forced feature: it is in every subset.")] = None
    leave_out: Annotated[Names, _role_option("COLUMN", "Exclude a column. Repeatable.")] = None
    use: Annotated[Names, _role_option("COLUMN", "Make it a candidate, whatever the audit says.")] = None
    accept: Annotated[Names, _role_option("KEY", "Accept one of the audit's questions.")] = None
    undo: Annotated[Names, _role_option("KEY", "Undo a change of the audit, or decline its question.")] = None
    category: Annotated[Names, _role_option("COLUMN", "Treat it as categorical.")] = None
    number: Annotated[Names, _role_option("COLUMN", "Treat it as numeric.")] = None
    missing_code: Annotated[
        Names, _role_option("CODE", "A number that means missing: -999, or age=-999 for one column.")
    ] = None
    task: Annotated[
        Literal["classification", "regression"] | None, _role_option("TASK", "classification or regression.")
    ] = None
    metric: Annotated[
        str | None,
        _role_option(
            "NAME",
            "The metric to optimize and report: roc_auc, "
            "brier_skill, f1, average_precision, accuracy, balanced_accuracy, recall, precision or "
            "log_loss; r2, mae or rmse; concordance.",
        ),
    ] = None
    positive: Annotated[
        str | None, _role_option("CLASS", "The positive class.", default="the case, or the rarer")
    ] = None
    together: Annotated[
        Names, _role_option("A,B", "A feature group, selected all or none. region_* matches a prefix.")
    ] = None
    cost: Annotated[Names, _role_option("A=10", "A feature's cost. The default is 1.")] = None
    budget: Annotated[float | None, _role_option("X", "The maximum total cost of the selected features.")] = (
        None
    )


def get_option_name(method: str, name: str) -> str:
    """Return the name of the field that holds the setting `name`. Both methods have a model."""
    return f"{method}_{name}" if name == "model" else name


def _describe_values(method: str, parameter: Hyperparameter) -> str:
    if parameter.name == "model":
        models = [key for key, model in MODELS.items() if method != "boruta" or model.has_importances]
        return f" One of {', '.join(models)}."
    if parameter.choices:
        values = [*parameter.choices, *(str(value).lower() for value in parameter.special)]
        return f" One of {', '.join(values)}."
    if parameter.special == ("auto", None):
        return " none is no limit."
    return " Repeatable." if parameter.kind == list[str] else ""


def _add_method_options(method: str, panel: str, settings_class: type) -> Callable[[type], Any]:
    """Return a class decorator that adds a field for each parameter of `method` that has a flag."""
    option_fields = []
    for name, parameter in METHOD_PARAMETERS[method].items():
        if parameter.flag:
            default = None if parameter.kind is bool else getattr(settings_class, name)
            help = parameter.help + _describe_values(method, parameter)
            option = _make_option(panel, _METAVARS[parameter.kind], help, parameter.flag, default=default)
            # An integer that can be "auto" or "none" is parsed later.
            kind: Any = str if "auto" in parameter.special else parameter.kind
            option_fields.append(
                (get_option_name(method, name), Annotated[kind | None, option], field(default=None))
            )
    return lambda cls: make_dataclass(cls.__name__, option_fields, frozen=True)


@_add_method_options("genetic", "Genetic algorithm", GeneticSettings)
class GeneticOptions:
    pass


@_add_method_options("boruta", "Boruta", BorutaSettings)
class BorutaOptions:
    pass


@dataclass(frozen=True)
class InputOptions:
    encoding: Annotated[str | None, _read_option("NAME", "Such as utf-8 or cp1252.")] = None
    separator: Annotated[
        str | None, _read_option("MARK", "One character, or comma, semicolon, tab, pipe or space.")
    ] = None
    decimal: Annotated[str | None, _read_option("MARK", "A point or a comma.")] = None
    header_row: Annotated[int | None, _read_option("N", "The row of names, from 1. 0 is none.")] = None
    header_rows: Annotated[int | None, _read_option("N", "Rows from there that are joined into names.")] = (
        None
    )
    keep_rows: Annotated[
        list[int] | None, _read_option("N", "A row that is data. Repeatable.", "--keep-row")
    ] = None
    drop_rows: Annotated[
        list[int] | None, _read_option("N", "A row that is not. Repeatable.", "--drop-row")
    ] = None
    footer_rows: Annotated[int | None, _read_option("N", "Rows at the bottom that are not data.")] = None
    sheet: Annotated[str | None, _read_option("NAME", "The sheet of a workbook.")] = None
    day_first: Annotated[
        bool | None, _read_option(FLAG_METAVAR, "How to read 01/02/2024.", "--day-first/--month-first")
    ] = None
    transpose: Annotated[bool, _read_option(FLAG_METAVAR, "The samples are in columns.", "--transpose")] = (
        False
    )
    as_text: Annotated[Names, _read_option("COLUMN", "Keep its cells exactly as typed. Repeatable.")] = None
    first_year: Annotated[int | None, _read_option("YEAR", "The earliest that two digits can mean.")] = None
    blank_infinite: Annotated[
        bool | None, _read_option(FLAG_METAVAR, "Read inf as missing.", "--blank-infinite")
    ] = None
    stray_quotes: Annotated[
        bool | None,
        _read_option(
            FLAG_METAVAR, "Whether a quote left open on its line is text.", "--stray-quotes/--no-stray-quotes"
        ),
    ] = None
    join: Annotated[
        Path | None, _read_option("FILE", "A second file, such as a sample sheet.", readable=False)
    ] = None
    on: Annotated[
        str | None, _read_option("COLUMN", "The key to join on, or FIRST=SECOND if its names differ.")
    ] = None
