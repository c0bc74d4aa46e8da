"""`zsx hive`."""

from typing import Annotated

import typer

from zsx.cli.commands.options import Cwd, JsonAtTheEnd, complete_id

app = typer.Typer()


@app.command()
def hive(
    question: Annotated[str, typer.Argument(metavar="QUESTION", help="In quotes; - reads it from stdin.")],
    members: Annotated[int | None, typer.Option(metavar="N", help="How many answer: 2 to 16.")] = None,
    rounds: Annotated[int | None, typer.Option(metavar="N", help="The most rounds: 1 to 10.")] = None,
    models: Annotated[
        list[str] | None,
        typer.Option("--model", metavar="PROVIDER/MODEL", help="A member's model. Can be repeated."),
    ] = None,
    session: Annotated[
        str | None, typer.Option(metavar="ID", help="Ask in this session.", autocompletion=complete_id)
    ] = None,
    cwd: Cwd = None,
    max_cost: Annotated[
        float | None, typer.Option(metavar="DOLLARS", help="Stop once the hive has cost this.")
    ] = None,
    detach: Annotated[
        bool, typer.Option("--detach", help="Print the session's id, and leave the hive running.")
    ] = False,
    as_json: JsonAtTheEnd = False,
) -> None:
    """Have several subagents answer a question, and revise until most agree."""
    from zsx.cli.hive import ask_hive
    from zsx.cli.running import Run
    from zsx.core.errands import HiveErrand

    errand = HiveErrand(tuple(models or ()), members, rounds)
    run = Run(question, session, cwd=cwd, max_cost=max_cost, detach=detach, as_json=as_json)
    raise typer.Exit(ask_hive(run, errand))
