"""Arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated, Literal

import typer


def complete_id(incomplete: str) -> list[tuple[str, str]]:
    from zsx.cli.browsing import completions

    return completions(incomplete)


Id = Annotated[
    str,
    typer.Argument(
        metavar="ID",
        help="Any unique prefix of a session's id, or of its agent's own id for it.",
        autocompletion=complete_id,
    ),
]
CallingSession = Annotated[
    str | None,
    typer.Option(
        "--session",
        metavar="ID",
        help="By default, the one that runs this command.",
        autocompletion=complete_id,
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
JsonAtTheEnd = Annotated[bool, typer.Option("--json", help="Print the session at the end, as `show` does.")]
Cwd = Annotated[
    Path | None, typer.Option("--cwd", metavar="FOLDER", help="The project folder of a new session.")
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only show what would change.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")]
NoDetach = Annotated[
    bool, typer.Option("--no-detach", help="Run turns in the app's process, so that they end with it.")
]
Detach = Annotated[bool, typer.Option("--detach", help="Print the session's id, and leave the turn running.")]
InWorktree = Annotated[
    bool, typer.Option("--worktree", help="Give the new session a git worktree and a branch of its own.")
]
Agents = Annotated[
    list[str] | None, typer.Option("--agent", metavar="NAME", help="Only this agent. Can be repeated.")
]
Projects = Annotated[
    list[str] | None,
    typer.Option(
        "--project",
        metavar="FOLDER",
        help="Only this folder and those in it, or the project of this name. Can be repeated.",
    ),
]
ModelOption = Annotated[
    str | None, typer.Option("--model", metavar="PROVIDER/MODEL", help="The model to use.")
]
EffortOption = Annotated[
    Literal["off", "low", "medium", "high", "max", "default"] | None,
    typer.Option("--effort", help="How hard the model thinks, from now on in this session."),
]
ModeOption = Annotated[
    Literal["ask", "edit", "plan", "auto"] | None, typer.Option("--mode", help="What may run without asking.")
]
