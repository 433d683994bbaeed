"""The `perception` commands and their options."""

import typer

app = typer.Typer(help="Judge perception output against a reference.", no_args_is_help=True)
