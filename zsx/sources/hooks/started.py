"""Most agents have no hook for "approved". For a shell command, its process is the proof."""

import os
import re

import psutil

from zsx.sources.process_table import stat_of

_WORD = re.compile(r"[^\W_]+")
_CLOCK_TICK_MS = 10
_seen: set[tuple[str, int, int]] = set()


def has_started(command: str, agent_pid: int, since: int) -> bool:
    """It stays true once the process ends, which is a moment before the agent's hook says so."""
    request = command, agent_pid, since
    if command and request not in _seen and _is_running(*request):
        _seen.add(request)
    return request in _seen


def _is_running(command: str, agent_pid: int, since: int) -> bool:
    """Whether the agent has a process, started after `since`, that runs the command.

    Any new child would not do: agents also start other hooks, status lines and other sessions' commands.
    """
    wanted = _words(command)
    try:
        descendants = psutil.Process(agent_pid).children(recursive=True)
    except psutil.Error:
        return False
    for process in descendants:
        try:
            if _started_at(process) + _CLOCK_TICK_MS < since or not (arguments := process.cmdline()):
                continue
        except psutil.Error:
            continue
        # A shell holds the whole command, until it replaces itself with the command's last program.
        program = _words(" ".join([os.path.basename(arguments[0]), *arguments[1:]]))
        if wanted in _words(" ".join(arguments)) or wanted.endswith(program):
            return True
    return False


def _words(text: str) -> str:
    """Without punctuation, since every shell that a command passes through quotes it anew."""
    return f" {' '.join(_WORD.findall(text))} "


def _started_at(process: psutil.Process) -> float:
    return stat.started if (stat := stat_of(process.pid)) else process.create_time() * 1000
