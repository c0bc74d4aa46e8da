"""`zsx jobs` and `zsx kill`."""

from typing import Annotated

import typer

from zsx.cli.commands.options import Json, complete_id

app = typer.Typer()


def _complete_job(incomplete: str) -> list[tuple[str, str]]:
    from zsx.cli.jobs import completions

    return completions(incomplete)


@app.command()
def jobs(
    session: Annotated[
        str | None,
        typer.Argument(
            metavar="[ID]", help="Only this session's, ended ones too.", autocompletion=complete_id
        ),
    ] = None,
    ended_too: Annotated[bool, typer.Option("--all", "-a", help="List ended ones too.")] = False,
    subagents: Annotated[
        bool, typer.Option("--subagents", help="Put subagents in the JSON too. The table always has them.")
    ] = False,
    output: Annotated[
        str | None, typer.Option(metavar="JOB", help="Print this job's output.", autocompletion=_complete_job)
    ] = None,
    follow: Annotated[
        bool, typer.Option("--follow", "-f", help="With --output, go on until the job ends.")
    ] = False,
    as_json: Json = False,
) -> None:
    """List the running jobs and subagents of all sessions, with their ports."""
    from zsx.cli.jobs import list_jobs, print_output
    from zsx.core.errors import UsageError

    if output is not None:
        print_output(output, session, follow, as_json)
    elif follow:
        raise UsageError("--follow needs a job. Give one with --output JOB.")
    else:
        list_jobs(session, ended_too, subagents, as_json)


@app.command()
def kill(
    job: Annotated[
        str,
        typer.Argument(
            metavar="JOB",
            help="Any unique prefix of a job's or a subagent's id.",
            autocompletion=_complete_job,
        ),
    ],
    as_json: Json = False,
) -> None:
    """Stop a job or a subagent, and wait until it has ended."""
    from zsx.cli.jobs import kill_job

    kill_job(job, as_json)
