"""`zsx agents` and `zsx continue`."""

from typing import Annotated

import typer

from zsx.cli.commands.options import Detach, Id, Json, ModelOption, ModeOption

app = typer.Typer()


@app.command()
def agents(as_json: Json = False) -> None:
    """List the agents that zsx can run, and how to get those that are not installed."""
    from zsx.cli.agents import list_agents

    list_agents(as_json)


@app.command("continue")
def continue_(
    session: Id,
    prompt: Annotated[
        str | None, typer.Argument(metavar="[PROMPT]", help="What to do next; - reads it from stdin.")
    ] = None,
    model: ModelOption = None,
    mode: ModeOption = None,
    detach: Detach = False,
    as_json: Json = False,
) -> None:
    """Go on with a watched session in its own agent, from zsx."""
    from zsx.cli.agents import go_on

    raise typer.Exit(go_on(session, prompt, model, mode, detach, as_json))
