"""`zsx pane` and `zsx attach`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from zsx.cli.commands.options import Id, Json

app = typer.Typer()
pane_app = typer.Typer(help="Run agents' own interfaces in terminal panes.", rich_markup_mode=None)
app.add_typer(pane_app, name="pane")

_Backend = Annotated[
    Literal["tmux", "zellij", "herdr"] | None, typer.Option(help="The multiplexer, if not `panes.backend`.")
]
_Title = Annotated[str, typer.Option(metavar="TEXT", help="The session's title.", show_default=False)]


@pane_app.callback(invoke_without_command=True)
def pane(context: typer.Context, as_json: Json = False) -> None:
    if context.invoked_subcommand is None and not context.resilient_parsing:
        pane_ls(as_json)


@pane_app.command("start", context_settings={"allow_interspersed_args": False})
def pane_start(
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND", help="The agent's own command line.")],
    cwd: Annotated[Path | None, typer.Option(metavar="FOLDER", help="Where it runs.")] = None,
    title: _Title = "",
    backend: _Backend = None,
    slice: Annotated[str | None, typer.Option(metavar="NAME", help="Put it in this systemd slice.")] = None,
    as_json: Json = False,
) -> None:
    """Start an agent in a new pane, as a session."""
    from zsx.cli.panes import start

    start(command, cwd, title, backend, slice, as_json)


@pane_app.command("ls")
def pane_ls(as_json: Json = False) -> None:
    """List the running panes that could be adopted."""
    from zsx.cli.panes import list_adoptable

    list_adoptable(as_json)


@pane_app.command("adopt")
def pane_adopt(
    target: Annotated[str, typer.Argument(help="As `zsx pane ls` or the multiplexer names it.")],
    title: _Title = "",
    backend: _Backend = None,
    as_json: Json = False,
) -> None:
    """Take in an agent that is already running in a pane."""
    from zsx.cli.panes import adopt_target

    adopt_target(target, title, backend, as_json)


@pane_app.command("revive")
def pane_revive(session: Id, as_json: Json = False) -> None:
    """Start a dead pane again, on its own conversation."""
    from zsx.cli.panes import revive_pane

    revive_pane(session, as_json)


@pane_app.command("screen")
def pane_screen(session: Id, as_json: Json = False) -> None:
    """Print what its pane shows now, as text."""
    from zsx.cli.panes import print_screen

    print_screen(session, as_json)


@app.command()
def attach(session: Id) -> None:
    """Give this terminal to a session's pane, which is revived if it has died."""
    from zsx.cli.panes import attach_to

    raise typer.Exit(attach_to(session))
