"""Telling an agent's commands from the user's by their ancestors. An adopted agent has no variable to mark them."""

from contextlib import closing

from zsx.config.folders import Folders
from zsx.core import commands as cmd
from zsx.core.errors import UsageError
from zsx.sessions.workers.locks import is_locked
from zsx.store.checkpoints import load_runtime
from zsx.store.log import Log


def check_sender(folders: Folders, command: cmd.Command, pid: int) -> None:
    if isinstance(command, cmd.ONLY_FROM_THE_USER):
        from zsx.tools.processes import is_run_by_tool

        if is_run_by_tool(pid) or is_from_a_pane(folders, pid):
            raise UsageError(cmd.NOT_THE_USER)


def is_from_a_pane(folders: Folders, pid: int) -> bool:
    """Whether the agent of any session's pane has started that process."""
    at_work = [path.stem for path in folders.locks.glob("*.sock") if is_locked(folders, path.stem)]
    if not at_work:
        return False
    with closing(Log(folders.database)) as log:
        panes = [pane for id in filter(log.holds, at_work) if (pane := load_runtime(log, id).open_pane)]
    if not panes:
        return False
    from zsx.drivers.panes.processes import is_inside

    return any(is_inside(pane, pid) for pane in panes)
