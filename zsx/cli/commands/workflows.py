"""The command that lists, checks, runs and resumes workflows."""

from typing import Annotated

import typer

from zsx.cli.commands.options import Cwd, InWorktree, Json, ModelOption, ModeOption, complete_id

app = typer.Typer()


@app.command()
def workflow(
    name: Annotated[
        str | None, typer.Argument(metavar="[FILE|NAME]", help="Left out, the workflows are listed.")
    ] = None,
    inputs: Annotated[
        list[str] | None, typer.Option("--input", metavar="NAME=VALUE", help="An input. Can be repeated.")
    ] = None,
    check: Annotated[bool, typer.Option("--check", help="Check the file, and run nothing.")] = False,
    resume: Annotated[
        str | None,
        typer.Option(metavar="ID", help="Go on with this session's last run.", autocompletion=complete_id),
    ] = None,
    session: Annotated[
        str | None,
        typer.Option(
            metavar="ID", help="Run in this session, keeping unchanged steps.", autocompletion=complete_id
        ),
    ] = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Run every step, and keep no result.")] = False,
    model: ModelOption = None,
    mode: ModeOption = None,
    cwd: Cwd = None,
    worktree: InWorktree = False,
    max_steps: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Stop a step after N model requests.")
    ] = None,
    max_cost: Annotated[
        float | None, typer.Option(metavar="DOLLARS", help="Stop once the run has cost this.")
    ] = None,
    detach: Annotated[
        bool, typer.Option("--detach", help="Print the session's id, and leave it running.")
    ] = False,
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Let a project's workflow use other providers.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Run a file of subagent steps, side by side where they can be."""
    from zsx.cli.running import Run
    from zsx.cli.workflows import Wanted, workflow_command

    run = Run("", session, model, cwd, mode, max_steps, max_cost, worktree, detach, as_json)
    raise typer.Exit(workflow_command(Wanted(name, inputs or [], check, resume, fresh, yes), run))
