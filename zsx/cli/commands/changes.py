"""`zsx changes`."""

from typing import Annotated, Literal

import typer

from zsx.cli.commands.options import Id, Json

app = typer.Typer()


@app.command()
def changes(
    id: Id,
    scope: Annotated[
        Literal["branch", "edits", "uncommitted"] | None,
        typer.Option(
            help="All on its worktree's branch, as is the default with one; what its edit tools did,"
            " as is the default without; or all that is uncommitted in its checkout, by anyone.",
        ),
    ] = None,
    stat: Annotated[bool, typer.Option("--stat", help="Only the files and their counts of lines.")] = False,
    as_json: Json = False,
) -> None:
    """Print a session's diff, by file."""
    from zsx.cli.changes import print_changes

    print_changes(id, scope, stat, as_json)
