"""The commands of statistics."""

import typer

app = typer.Typer()
