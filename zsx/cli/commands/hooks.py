"""`zsx hooks`."""

from typing import Annotated

import typer

from zsx.cli.commands.options import DryRun, Json, Yes

app = typer.Typer()
hooks_app = typer.Typer(help="Let other agents tell zsx when they wait for you.", rich_markup_mode=None)
app.add_typer(hooks_app, name="hooks")

HookedAgents = Annotated[
    list[str] | None, typer.Argument(metavar="[AGENT]...", help="claude, codex, gemini or opencode.")
]


@hooks_app.callback(invoke_without_command=True)
def hooks(context: typer.Context, as_json: Json = False) -> None:
    if context.invoked_subcommand is None and not context.resilient_parsing:
        hooks_status(as_json)


@hooks_app.command("status")
def hooks_status(as_json: Json = False) -> None:
    """Say which agents have the hooks."""
    from zsx.cli.hooks import show_hooks

    show_hooks(as_json)


@hooks_app.command("install")
def hooks_install(
    agents: HookedAgents = None, yes: Yes = False, dry_run: DryRun = False, as_json: Json = False
) -> None:
    """Add the hooks, after a preview and a backup. By default, to each agent here that needs them."""
    from zsx.cli.hooks import Options, install_hooks

    install_hooks(agents or [], Options(yes, dry_run, as_json))


@hooks_app.command("uninstall")
def hooks_uninstall(
    agents: HookedAgents = None, yes: Yes = False, dry_run: DryRun = False, as_json: Json = False
) -> None:
    """Take the hooks out again, after a preview and a backup."""
    from zsx.cli.hooks import Options, uninstall_hooks

    uninstall_hooks(agents or [], Options(yes, dry_run, as_json))
