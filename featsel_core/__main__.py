"""The entry point of the `featsel` command, which also handles SIGINT while Typer is imported."""

import sys


def main() -> None:
    try:
        from featsel_core.cli import app

        # Wildcards in arguments match column names, so Typer must not expand them to file names.
        app(prog_name="featsel", windows_expand_args=False)
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
