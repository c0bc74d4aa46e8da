"""`hooks`, `hooks install` and `hooks uninstall`."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from zsx.cli.output import confirm, note, say, say_json, say_table
from zsx.config.folders import Folders
from zsx.config.toml_files import suggestion
from zsx.core.errors import UsageError
from zsx.sources.hooks import installing
from zsx.sources.hooks.agents import Agent, agents
from zsx.sources.hooks.installing import Change


class Options(NamedTuple):
    yes: bool
    dry_run: bool
    as_json: bool


def show_hooks(as_json: bool) -> None:
    statuses = installing.hook_statuses(Folders.from_environment())
    if as_json:
        say_json([status._asdict() for status in statuses])
    else:
        say_table([(status.agent, status.state, status.detail) for status in statuses])


def install_hooks(names: Sequence[str], options: Options) -> None:
    folders = Folders.from_environment()
    chosen = _named(names) or [agent for agent in agents().values() if installing.wants_hooks(agent)]
    changes = [installing.plan_install(agent, folders) for agent in chosen]
    installing.require_runnable()
    if not changes and not options.as_json:
        say("Found no agent that needs hooks. `zsx hooks` says where it looked.")
    else:
        _carry_out(changes, folders, options, installs=True)


def uninstall_hooks(names: Sequence[str], options: Options) -> None:
    folders = Folders.from_environment()
    chosen = _named(names) or [agent for agent in agents().values() if installing.has_hooks(agent)]
    changes = [installing.plan_uninstall(agent, folders) for agent in chosen]
    if not changes and not options.as_json:
        say("No hooks are installed.")
    else:
        _carry_out(changes, folders, options, installs=False)


def _named(names: Sequence[str]) -> list[Agent]:
    known = agents()
    for name in names:
        if name == "pi":
            raise UsageError("pi never asks for approval, so it needs no hooks. Leave it out.")
        if name not in known:
            raise UsageError(f'zsx has no hooks for "{name}". {suggestion(name, known)}')
    return [known[name] for name in dict.fromkeys(names)]


def _carry_out(changes: list[Change], folders: Folders, options: Options, installs: bool) -> None:
    needed = [change for change in changes if change.is_needed]
    asks = bool(needed) and not (options.yes or options.dry_run)
    if asks or not options.as_json:
        for change in needed:
            (note if asks else say)(change.diff())
    if asks:
        names = " and ".join(change.agent.label for change in needed)
        confirm(
            f"{'Add the hooks to' if installs else 'Take the hooks out of'} {names}, as shown above?",
            "Nothing was changed, as there is no terminal to ask on. Add --yes, or --dry-run.",
        )
    results = []
    for change in changes:
        applies = change.is_needed and not options.dry_run
        backup = installing.apply(change, folders) if applies else None
        next_step = change.agent.next_step if installs and applies else None
        results.append(
            {
                "agent": change.agent.name,
                "file": str(change.agent.file),
                "changed": applies,
                "diff": change.diff(),
                "backup": backup and str(backup),
                "next_step": next_step,
            }
        )
        if not options.as_json:
            say(_outcome(change, options.dry_run, installs, backup, next_step))
    if options.as_json:
        say_json(results)


def _outcome(
    change: Change, dry_run: bool, installs: bool, backup: Path | None, next_step: str | None
) -> str:
    label, file = change.agent.label, change.agent.file
    if not change.is_needed:
        return f"{label}: {'already' if installs else 'not'} installed in {file}"
    if dry_run:
        return f"{label}: would {'delete' if change.after is None else 'write'} {file}"
    headline = f"{label}: {'installed in' if installs else 'removed from'} {file}"
    return "\n  ".join(filter(None, [headline, f"Backup: {backup}" if backup else None, next_step]))
