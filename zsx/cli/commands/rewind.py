"""`zsx rewind`."""

from typing import Annotated

import typer

from zsx.cli.commands.options import DryRun, Id, Json, Yes

app = typer.Typer()


@app.command()
def rewind(
    id: Id,
    to: Annotated[
        int | None, typer.Option(metavar="N", help="Go back to before this prompt, counted from 1.")
    ] = None,
    files: Annotated[bool, typer.Option("--files", help="Put back the files that it edited too.")] = False,
    files_only: Annotated[
        bool, typer.Option("--files-only", help="Put back the files, and leave the conversation.")
    ] = False,
    undo: Annotated[
        bool, typer.Option("--undo", help="Take back the last rewind, or the last undo.")
    ] = False,
    skip_conflicts: Annotated[
        bool, typer.Option("--skip-conflicts", help="Leave the files that something else has changed.")
    ] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Overwrite them. --undo brings back what they held.")
    ] = False,
    dry_run: DryRun = False,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Go back to before a prompt, and print its text. With no --to, list the prompts."""
    from zsx.cli import rewinding
    from zsx.core.errors import UsageError

    if files and files_only:
        raise UsageError("Give --files or --files-only, not both.")
    if skip_conflicts and force:
        raise UsageError("Give --skip-conflicts or --force, not both.")
    if undo and (to is not None or files or files_only):
        raise UsageError("--undo takes back all that the last rewind did. Leave out --to and --files.")
    if (skip_conflicts or force) and not (undo or files or files_only):
        raise UsageError("Only files can conflict. Add --files or --files-only.")
    if to is None and not undo:
        if files or files_only or dry_run:
            raise UsageError("Say how far to go back, with --to N. `zsx rewind ID` lists the prompts.")
        rewinding.list_prompts(id, as_json)
        return
    rewinding.rewind(
        id,
        to,
        "both" if files else "files" if files_only else "conversation",
        "skip" if skip_conflicts else "force" if force else "stop",
        dry_run=dry_run,
        yes=yes,
        as_json=as_json,
    )
