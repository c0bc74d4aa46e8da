"""Commands about the model's history."""

from typing import Annotated

import typer

from zsx.cli.commands.options import DryRun, Id, Json

app = typer.Typer()


@app.command()
def context(session: Id, as_json: Json = False) -> None:
    """Show what fills the model's window."""
    from zsx.cli.context import print_context

    print_context(session, as_json)


@app.command()
def compact(
    session: Id,
    focus: Annotated[
        list[str] | None, typer.Argument(metavar="[FOCUS]", help="What the summary should keep above all.")
    ] = None,
    no_model: Annotated[
        bool, typer.Option("--no-model", help="Ask no model: keep only the prompts and replies, shortened.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Summarise the older part of a conversation for the model. The transcript keeps it all."""
    from zsx.cli.context import compact_session

    raise typer.Exit(compact_session(session, " ".join(focus or ()), no_model, as_json))


@app.command()
def repair(
    session: Id,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Report and mend calls and results that do not pair up."""
    from zsx.cli.context import repair_session

    repair_session(session, dry_run, as_json)
