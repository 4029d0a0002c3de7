"""`featsel run --help` lists the common options, and `--help-all` lists every option by group."""

from typing import Any

import typer
from typer.core import TyperCommand, TyperOption

COMMON_OPTIONS = frozenset(
    {"target", "method", "size", "seed", "group", "leave_out", "output", "report", "as_json", "help_all"}
)


class CommonHelpCommand(TyperCommand):
    """A command whose help fits on one screen, unless `--help-all` asked for it."""

    def format_help(self, ctx: Any, formatter: Any) -> None:
        if not ctx.meta.get("help_all"):
            for option in self.params:
                if isinstance(option, TyperOption):
                    option.hidden, option.rich_help_panel = option.name not in COMMON_OPTIONS, None
        super().format_help(ctx, formatter)


def print_full_help(context: typer.Context, is_requested: bool) -> None:
    if is_requested:
        context.meta["help_all"] = True
        typer.echo(context.get_help())
        raise typer.Exit
