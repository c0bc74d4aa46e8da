"""The commands of mcp."""

import typer

app = typer.Typer()
