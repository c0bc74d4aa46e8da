"""What runs in a pane."""

from contextlib import suppress

import psutil
from msgspec.structs import replace

from zsx.core.driven import Pane
from zsx.drivers.panes.processes import ancestors, in_front_of, terminal_of
from zsx.drivers.panes.screens.commands import agent_of


def with_occupant(pane: Pane) -> tuple[Pane, str | None]:
    """The pane with the outermost known agent in it, and that agent's name; or else with what is in front."""
    with suppress(psutil.Error):
        first = psutil.Process(pane.pid)
        family = (first, *first.children(recursive=True))
        depths = {each: depth for each in family if (depth := depth_in(pane, each.pid))}
        inside = sorted(depths, key=depths.__getitem__)
        for process in inside:
            if agent := agent_of(_command(process)):
                return _occupied(pane, process), agent
        return _occupied(pane, inside[1] if len(inside) > 1 and _is_shell(first) else first), None
    return pane, None


def depth_in(pane: Pane, pid: int) -> int | None:
    """1 for the pane's own process, and None for one on another terminal, as a shared service is."""
    line = [pid, *ancestors(pid)]
    is_in_it = pane.pid in line and terminal_of(pid) == terminal_of(pane.pid)
    return line.index(pane.pid) + 1 if is_in_it else None


def is_suspended(pane: Pane) -> bool:
    with suppress(psutil.Error):
        return psutil.Process(pane.pid).status() == psutil.STATUS_STOPPED
    return False


def is_at_shell(pane: Pane) -> bool:
    with suppress(psutil.Error):
        return any(_is_shell(psutil.Process(pid)) for pid in (pane.pid, in_front_of(pane.pid)))
    return False


def _is_shell(process: psutil.Process) -> bool:
    """One that waits for commands, and runs no script."""
    is_one = process.name() in ("sh", "bash", "dash", "zsh", "fish", "ksh", "tcsh", "csh", "nu")
    return is_one and all(word.startswith("-") for word in _command(process)[1:])


def _command(process: psutil.Process) -> list[str]:
    """A process that renames itself pads the name."""
    return [word for word in process.cmdline() if word.strip()]


def _occupied(pane: Pane, process: psutil.Process) -> Pane:
    """The session ends with this process, though the shell that started it lives on."""
    started, command = process.create_time(), tuple(_command(process))
    return replace(pane, pid=process.pid, process_started=started, command=command, cwd=process.cwd())
