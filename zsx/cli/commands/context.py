"""Commands about the model's history, and the data that scripts keep with a session."""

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


@app.command()
def data(
    session: Id,
    key: Annotated[str | None, typer.Argument(metavar="[KEY]", help="With none, print them all.")] = None,
    value: Annotated[
        str | None, typer.Argument(metavar="[VALUE]", help="With none, print the key's.")
    ] = None,
    delete: Annotated[bool, typer.Option("--delete", help="Delete the key.")] = False,
    once: Annotated[
        str | None,
        typer.Option(metavar="TOKEN", help="Do nothing if this change was made with TOKEN before."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Read or set a script's own notes on a session, such as its ticket."""
    from zsx.cli.session_data import use_data

    use_data(session, key, value, delete, once, as_json)
