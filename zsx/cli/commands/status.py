"""`zsx status`."""

from typing import Annotated

import typer

from zsx.cli.commands.options import Json

app = typer.Typer()


@app.command()
def status(
    template: Annotated[
        str | None,
        typer.Option(
            "--format",
            metavar="FORMAT",
            help="Text with {waiting}, {failed}, {working}, {limited}, {unread}, {idle}, today's {cost} and"
            " {tokens}, and {reading}. {waiting?TEXT} shows TEXT unless that field is zero.",
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Print one line for tmux or a shell prompt."""
    from zsx.cli.status import print_status

    print_status(template, as_json)
