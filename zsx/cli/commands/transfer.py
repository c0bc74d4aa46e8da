"""`zsx export` and `zsx import`."""

import typer

app = typer.Typer()
