"""`zsx usage`."""

from typing import Annotated, Literal

import typer

from zsx.cli.commands.options import Agents, Json, Projects

app = typer.Typer()


@app.command()
def usage(
    by: Annotated[
        Literal["day", "week", "month", "project", "agent", "model", "session", "host"],
        typer.Option(help="What a row is."),
    ] = "day",
    since: Annotated[
        str | None,
        typer.Option(
            metavar="DATE",
            help="The first day, in local time: 2026-01-31, 2026-01, today, yesterday, week, month, 7d or 4w.",
        ),
    ] = None,
    until: Annotated[
        str | None, typer.Option(metavar="DATE", help="The last day, which is included.")
    ] = None,
    agents: Agents = None,
    projects: Projects = None,
    as_json: Json = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
) -> None:
    """Print the tokens and cost of all agents."""
    from zsx.cli.usage import Query, report_usage

    report_usage(Query(by, since, until, agents or [], projects or []), as_json, as_csv)
