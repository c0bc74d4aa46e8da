"""The commands of context."""

import typer

app = typer.Typer()
