"""Every command with its options. These modules import little: the work is done in those of `zsx.cli`."""

from typing import Annotated

import typer

from zsx import __version__
from zsx.cli.commands import (
    agents,
    attention,
    branches,
    changes,
    chat,
    context,
    driving,
    hive,
    hooks,
    hosts,
    jobs,
    lessons,
    mcp,
    panes,
    reviews,
    rewind,
    search,
    sessions,
    setup,
    statistics,
    status,
    transfer,
    trust,
    usage,
    web,
    workflows,
    worktrees,
)
from zsx.cli.commands.help_pages import list_under
from zsx.cli.commands.options import InWorktree, NoDetach

app = typer.Typer(
    cls=hosts.RoutingGroup,
    help="One terminal screen for all your coding-agent sessions. With no command, opens the app.",
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _heading, _families in {
    "Sessions": (sessions, search, transfer),
    "Driving a session": (driving, jobs, attention),
    "Other agents": (agents, panes, hooks),
    "Cost and status": (usage, statistics, status),
    "Changes and lessons": (changes, reviews, worktrees, lessons),
    "History": (branches, rewind, context),
    "Several subagents": (hive, workflows),
    "From elsewhere": (hosts, web, chat),
    "Set-up": (setup, mcp, trust),
}.items():
    for _family in _families:
        list_under(_heading, _family.app)
        app.add_typer(_family.app)


def _version(wanted: bool) -> None:
    if wanted:
        print(f"zsx {__version__}")
        raise typer.Exit


@app.callback(invoke_without_command=True)
def root(
    context: typer.Context,
    no_detach: NoDetach = False,
    worktree: InWorktree = False,
    agent: Annotated[
        str | None, typer.Option("--agent", metavar="NAME", help="Start new sessions with this agent.")
    ] = None,
    hosts: hosts.Hosts = None,
    no_hosts: hosts.NoHosts = False,
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    if context.invoked_subcommand is None and not context.resilient_parsing:
        from zsx.cli.screen import open_app

        open_app(detaches=not no_detach, in_worktree=worktree, agent=agent)
    context.obj = no_detach
