"""Commands that open, run, show and tidy sessions."""

from typing import Annotated

import typer

from zsx.cli.commands.options import (
    Cwd,
    Detach,
    EffortOption,
    Id,
    InWorktree,
    Json,
    JsonAtTheEnd,
    ModelOption,
    ModeOption,
    NoDetach,
    Yes,
    complete_id,
)

app = typer.Typer()


@app.command("open")
def open_session(context: typer.Context, session: Id, no_detach: NoDetach = False) -> None:
    """Open the app on a session."""
    from zsx.cli.screen import open_app

    open_app(session, detaches=not (no_detach or context.obj))


@app.command()
def demo() -> None:
    """Open the app on a scratch project and a scripted model. Needs no key."""
    from zsx.cli.screen import play_demo

    play_demo()


@app.command()
def run(
    prompt: Annotated[str, typer.Argument(metavar="PROMPT", help="What to do; - reads it from stdin.")],
    session: Annotated[
        str | None, typer.Option(metavar="ID", help="Continue this session.", autocompletion=complete_id)
    ] = None,
    agent: Annotated[
        str | None,
        typer.Option("--agent", metavar="NAME", help="The agent of a new session: see `zsx agents`."),
    ] = None,
    model: ModelOption = None,
    effort: EffortOption = None,
    cwd: Cwd = None,
    mode: ModeOption = None,
    max_steps: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Stop after N model requests.")
    ] = None,
    max_cost: Annotated[
        float | None, typer.Option(metavar="DOLLARS", help="Stop once the turn has cost this.")
    ] = None,
    worktree: InWorktree = False,
    detach: Detach = False,
    as_json: JsonAtTheEnd = False,
    events: Annotated[bool, typer.Option("--events", help="Stream the events as JSON lines.")] = False,
) -> None:
    """Run one turn without the app. It ends with this command, unless you give --detach."""
    from zsx.cli.running import Run, run_turn

    wanted = Run(
        prompt, session, model, cwd, mode, max_steps, max_cost, worktree, detach, as_json, events, effort
    )
    raise typer.Exit(run_turn(wanted._replace(agent=agent)))


@app.command()
def ls(
    hidden_too: Annotated[
        bool, typer.Option("--all", "-a", help="Also the watched sessions that `rm` hid.")
    ] = False,
    as_json: Json = False,
) -> None:
    """List the sessions of all agents, newest first."""
    from zsx.cli.browsing import list_sessions

    list_sessions(hidden_too, as_json)


@app.command()
def show(
    session: Id,
    at: Annotated[
        int | None, typer.Option(min=1, metavar="SEQ", help="As it stood after this event.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Print a session in full."""
    from zsx.cli.browsing import show_session

    show_session(session, at, as_json)


@app.command()
def log(
    session: Id,
    follow: Annotated[
        bool, typer.Option("--follow", "-f", help="Go on printing events as they come.")
    ] = False,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print JSON: a list, or with --follow one a line.")
    ] = False,
) -> None:
    """Print a session's events."""
    from zsx.cli.browsing import print_log

    print_log(session, follow, as_json)


@app.command()
def rename(
    session: Id, title: Annotated[list[str], typer.Argument(metavar="TITLE")], as_json: Json = False
) -> None:
    """Give a session a title."""
    from zsx.cli.housekeeping import rename_session

    rename_session(session, " ".join(title), as_json)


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


@app.command()
def archive(
    session: Id,
    reason: Annotated[str, typer.Option(help="Why it ends.")] = "archived",
    as_json: Json = False,
) -> None:
    """End a session. It stays readable, and a prompt takes it up again."""
    from zsx.cli.housekeeping import archive_session

    archive_session(session, reason, as_json)


@app.command()
def rm(
    session: Id,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Delete a session for good. A worktree with work in it stays. Another agent's session is only hidden."""
    from zsx.cli.housekeeping import remove_session

    remove_session(session, yes, as_json)
