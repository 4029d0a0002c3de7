"""`python -m featsel_core.cli` is the `featsel` command in a checkout."""

from featsel_core.cli import app

if __name__ == "__main__":
    app(prog_name="featsel", windows_expand_args=False)
