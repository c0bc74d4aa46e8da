"""`zsx worktree`."""

from typing import Annotated

import typer

from zsx.cli.commands.options import Json, Yes, complete_id

app = typer.Typer()
worktree_app = typer.Typer(help="List and remove the git worktrees of sessions.", rich_markup_mode=None)
app.add_typer(worktree_app, name="worktree")


@worktree_app.callback(invoke_without_command=True)
def worktree(context: typer.Context, as_json: Json = False) -> None:
    if context.invoked_subcommand is None and not context.resilient_parsing:
        worktree_ls(as_json)


@worktree_app.command("ls")
def worktree_ls(as_json: Json = False) -> None:
    """List them, those of deleted sessions too, with the work that each holds."""
    from zsx.cli.worktrees import list_worktrees

    list_worktrees(as_json)


@worktree_app.command("rm")
def worktree_rm(
    session: Annotated[
        str,
        typer.Argument(
            metavar="ID", help="Any unique prefix of its session's id.", autocompletion=complete_id
        ),
    ],
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Remove one, and its branch if that is merged. It asks first if there is work in it."""
    from zsx.cli.worktrees import remove

    remove(session, yes, as_json)
