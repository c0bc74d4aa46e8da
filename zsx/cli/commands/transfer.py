"""`zsx export` and `zsx import`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from zsx.cli.commands.options import Id, Json

app = typer.Typer()


@app.command()
def export(
    session: Id,
    format: Annotated[
        Literal["md", "html", "jsonl"] | None,
        typer.Option("--format", help="By default, what the file's extension says, or md."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write here, not to stdout.", readable=False),
    ] = None,
    no_mask: Annotated[bool, typer.Option("--no-mask", help="Leave likely secrets as they are.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Replace the file without asking.")] = False,
    as_json: Json = False,
) -> None:
    """Write a session out, with its subagents, and with likely secrets masked."""
    from zsx.cli.transferring import export_session

    export_session(session, format, output, masks=not no_mask, yes=yes, as_json=as_json)


@app.command("import")
def import_(
    file: Annotated[
        str, typer.Argument(metavar="FILE", help="A JSONL export, or an agent's transcript; - reads stdin.")
    ],
    model: Annotated[
        str | None, typer.Option(metavar="PROVIDER/MODEL", help="The model to go on with.")
    ] = None,
    cwd: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="The project folder to go on in.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Make a session of a file, to read or to go on with."""
    from zsx.cli.transferring import import_session

    import_session(file, model, cwd, as_json)
