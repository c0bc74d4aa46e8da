"""`zsx fork`, `zsx branches` and `zsx diff`."""

from typing import Annotated

import typer

from zsx.cli.commands.options import Id, Json, ModelOption, complete_id

app = typer.Typer()


@app.command()
def fork(
    session: Id,
    at: Annotated[
        int | None,
        typer.Option(min=1, metavar="SEQ", help="Go on after this event of `zsx log`, and not from the end."),
    ] = None,
    model: ModelOption = None,
    as_json: Json = False,
) -> None:
    """Start a session that goes on from another, of any agent."""
    from zsx.cli.branches import fork_session

    fork_session(session, at, model, as_json)


@app.command()
def branches(session: Id, as_json: Json = False) -> None:
    """Print a session's ancestors and forks, as a tree."""
    from zsx.cli.branches import print_branches

    print_branches(session, as_json)


@app.command()
def diff(
    one: Annotated[str, typer.Argument(metavar="A", help="A session's id.", autocompletion=complete_id)],
    other: Annotated[str, typer.Argument(metavar="B", help="Another's.", autocompletion=complete_id)],
    as_json: Json = False,
) -> None:
    """Print two sessions side by side, from where they part."""
    from zsx.cli.comparing import print_comparison

    print_comparison(one, other, as_json)
