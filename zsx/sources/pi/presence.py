"""Which sessions a living pi has open. It leaves no pid or lock that says so."""

import os
import time
from collections.abc import Sequence

from zsx.sources.guessing import presence_among, was_idle
from zsx.sources.process_table import Process, children_of, command_of, processes
from zsx.sources.source import Presence, Sought, tail_of

_TAIL = 1 << 16
_SPAWN_MS = 1000


def presence(sought: Sequence[Sought]) -> dict[str, Presence]:
    return presence_among(processes(_is_pi), sought, _fits)


def _is_pi(arguments: list[str]) -> bool:
    """It renames its process, which wipes the arguments. Older versions stay a script of node's."""
    program = next(iter(command_of(arguments)), "")
    name = os.path.basename(program)
    return name in ("pi", "pi-rpc") or (name == "cli.js" and "coding-agent/dist/" in program)


def _fits(agent: Process, session: Sought) -> bool:
    """pi asks no approval, so while it works its spinner turns, and a command that it called is running."""
    now = int(time.time() * 1000)
    if not session.at_work or now - session.updated_at < _SPAWN_MS:
        return True
    if _ends_in_command(session.path):
        return any(child.started > session.updated_at - _SPAWN_MS for child in children_of(agent.pid))
    return not was_idle(agent, now)


def _ends_in_command(path: str) -> bool:
    return b'"name":"bash","arguments"' in tail_of(path, _TAIL).rstrip().rpartition(b"\n")[2]
