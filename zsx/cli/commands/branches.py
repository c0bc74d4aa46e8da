"""The commands of branches."""

import typer

app = typer.Typer()
