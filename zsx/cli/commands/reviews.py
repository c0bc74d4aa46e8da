"""`zsx review` and `zsx findings`."""

from typing import Annotated

import typer

from zsx.cli.commands.options import Id, Json, ModelOption

app = typer.Typer()


@app.command()
def review(id: Id, model: ModelOption = None, as_json: Json = False) -> None:
    """Review a session's edits now, whichever agent made them, and print the findings."""
    from zsx.cli.reviewing import review_session

    raise typer.Exit(review_session(id, model or "", as_json))


@app.command()
def findings(
    id: Id,
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[FINDING]...", help="Ids such as f3. With none, all that are open."),
    ] = None,
    send: Annotated[bool, typer.Option("--send", help="Send them to the agent, as one prompt.")] = False,
    dismiss: Annotated[bool, typer.Option("--dismiss", help="Dismiss them.")] = False,
    all_too: Annotated[
        bool, typer.Option("--all", "-a", help="List the sent and dismissed ones too.")
    ] = False,
    as_json: Json = False,
) -> None:
    """List, send or dismiss what a session's reviews have found."""
    from zsx.cli.findings import use_findings

    use_findings(id, names or [], send, dismiss, all_too, as_json)
