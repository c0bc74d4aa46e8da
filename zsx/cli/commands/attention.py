"""`zsx attention`."""

from typing import Annotated, Literal

import typer

from zsx.cli.commands.options import CallingSession, Json

app = typer.Typer()


@app.command()
def attention(
    reason: Annotated[
        list[str] | None, typer.Argument(metavar="REASON", help="What is needed, in 500 characters at most.")
    ] = None,
    kind: Annotated[
        Literal["authz", "decision", "blocked", "help"] | None,
        typer.Option("--kind", help="Approval or access, a choice, something in the way, or other help."),
    ] = None,
    session: CallingSession = None,
    clear: Annotated[bool, typer.Option("--clear", help="Take the call back.")] = False,
    test: Annotated[bool, typer.Option("--test", help="Send a sample notification, and say how.")] = False,
    as_json: Json = False,
) -> None:
    """Ask for the user from inside a session, until their next message."""
    from zsx.cli.attention import call_for_attention, send_sample
    from zsx.core.errors import UsageError

    if not test:
        call_for_attention(session, kind, " ".join(reason or ()), clear, as_json)
    elif reason or kind or session or clear:
        raise UsageError("--test is about no session. Give it alone, or with --json.")
    else:
        send_sample(as_json)
