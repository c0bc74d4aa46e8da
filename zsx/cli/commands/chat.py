"""`zsx lark` and `zsx reply`."""

from typing import Annotated

import typer

from zsx.cli.commands.options import CallingSession, Json

app = typer.Typer()


@app.command()
def lark() -> None:
    """Run the Lark or Feishu bridge, in which each thread is a session."""
    from zsx.cli.chat import bridge_lark

    bridge_lark()


@app.command()
def reply(
    text: Annotated[list[str], typer.Argument(metavar="TEXT", help="Markdown, or - to read it from stdin.")],
    session: CallingSession = None,
    as_json: Json = False,
) -> None:
    """Post to a session's chat thread, from inside the session."""
    from zsx.cli.chat import post_reply

    post_reply(session, " ".join(text), as_json)
