"""`zsx status`."""

import typer

app = typer.Typer()
