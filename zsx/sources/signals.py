"""What other agents' hooks have said: one small file for each session that has asked the user something.

Every command may read them, so this module imports next to nothing.
"""

import os
from collections.abc import Callable, Iterator
from typing import NamedTuple

from zsx.sources.process_table import is_alive

_MAX_FILE_BYTES = 1 << 20
_MAX_REQUESTS = 16


class Signal(NamedTuple):
    waiting: bool  # false once the command that was asked about has started
    at: int  # milliseconds since the epoch
    tool: str
    subject: str
    pid: int  # the agent's process


class Request(NamedTuple):
    """What an agent has asked of the user, with no word yet of an answer."""

    key: str  # tells it from the session's other requests
    at: int
    tool: str
    subject: str
    pid: int
    command: str  # what a process of the agent runs once this is approved, if anything


Change = Callable[[list[Request]], list[Request]]


def read_signals(folder: str) -> dict[tuple[str, str], Signal]:
    """By agent and native session id. What cannot be read is left out."""
    return {key: _signal(requests) for key, path in _files(folder) if (requests := _load(path))}


def open_flag(folder: str, agent: str) -> str:
    """A file that exists while the agent has a request open. Without it, an answer's hook need not start Python."""
    return os.path.join(folder, f"{agent}.open")


def update_requests(folder: str, agent: str, session: str, change: Change) -> None:
    """Replace a session's open requests. Hooks of parallel tools run at once, so they take turns."""
    import fcntl

    os.makedirs(os.path.dirname(folder), mode=0o700, exist_ok=True)
    os.makedirs(folder, mode=0o700, exist_ok=True)
    lock = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        path = os.path.join(folder, f"{agent}-{session.encode().hex()}")
        before = _load(path)
        if (after := change(before)[-_MAX_REQUESTS:]) != before:
            _save(path, after)
        _tidy(folder, agent)
    finally:
        os.close(lock)


def _tidy(folder: str, agent: str) -> None:
    paths = {path for (owner, _), path in _files(folder) if owner == agent}
    closed = {path for path in paths if not _load(path)}
    for path in closed:
        os.unlink(path)
    flag = open_flag(folder, agent)
    if paths != closed:
        os.close(os.open(flag, os.O_WRONLY | os.O_CREAT, 0o600))
    elif os.path.exists(flag):
        os.unlink(flag)


def _files(folder: str) -> Iterator[tuple[tuple[str, str], str]]:
    try:
        names = os.listdir(folder)
    except (OSError, ValueError):
        return
    for name in names:
        agent, _, encoded = name.partition("-")
        try:
            session = bytes.fromhex(encoded).decode()
        except ValueError:
            continue
        if session:
            yield (agent, session), os.path.join(folder, name)


def _save(path: str, requests: list[Request]) -> None:
    import json

    draft = os.path.join(os.path.dirname(path), ".new")
    with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
        json.dump([request._asdict() for request in requests], file)
    os.replace(draft, path)


def _load(path: str) -> list[Request]:
    """Without those of an agent that has died: the one that resumes its session is not asking."""
    import json

    try:
        with open(path, "rb") as file:
            requests = [Request(**fields) for fields in json.loads(file.read(_MAX_FILE_BYTES))]
    except (OSError, ValueError, TypeError, RecursionError):
        return []
    kinds = Request.__annotations__.values()
    return [each for each in requests if all(map(isinstance, each, kinds)) and is_alive(each.pid)]


def _signal(requests: list[Request]) -> Signal:
    from zsx.sources.hooks.started import has_started

    waiting = [each for each in requests if not has_started(each.command, each.pid, each.at)]
    request = (waiting or requests)[-1]
    return Signal(bool(waiting), request.at, request.tool, request.subject, request.pid)
