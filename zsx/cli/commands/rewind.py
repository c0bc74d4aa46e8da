"""The commands of rewind."""

import typer

app = typer.Typer()
