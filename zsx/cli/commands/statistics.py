"""`zsx stats`."""

import typer

from zsx.cli.commands.options import Id, Json

app = typer.Typer()


@app.command()
def stats(id: Id, as_json: Json = False) -> None:
    """Print a session's turns, costs, tools, commands, files and errors."""
    from zsx.cli.statistics import print_statistics

    print_statistics(id, as_json)
