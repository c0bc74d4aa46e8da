"""The commands of trust."""

import typer

app = typer.Typer()
