"""`zsx usage`."""

import typer

app = typer.Typer()
