"""What other agents' hooks have said about their sessions: one small file for each session.

Every command may read them, so this module imports next to nothing.
"""

import os
from collections.abc import Callable
from typing import NamedTuple

_MAX_FILE_BYTES = 1 << 20
_MAX_REQUESTS = 16
_KEPT_SECONDS = 7 * 24 * 3600


class Signal(NamedTuple):
    waiting: bool
    at: int  # milliseconds since the epoch
    tool: str
    subject: str
    pid: int | None  # the agent's process


class Request(NamedTuple):
    """What an agent has asked of the user, with no word yet of an answer."""

    key: str  # tells it from the session's other requests
    at: int
    tool: str
    subject: str
    pid: int | None
    command: str  # what a process of the agent runs once this is approved, if anything


def read_signals(folder: str) -> dict[tuple[str, str], Signal]:
    """By agent and native session id. What cannot be read is left out."""
    try:
        names = os.listdir(folder)
    except (OSError, ValueError):
        return {}
    signals = {}
    for name in names:
        agent, _, encoded = name.partition("-")
        try:
            session, path = bytes.fromhex(encoded).decode(), os.path.join(folder, name)
            if session:
                signals[agent, session] = _signal(_load(path), os.stat(path).st_mtime_ns // 1_000_000)
        except (OSError, ValueError):
            continue
    return signals


def update_requests(
    folder: str, agent: str, session: str, change: Callable[[list[Request]], list[Request]]
) -> None:
    """Replace a session's open requests. Hooks of parallel tools run at once, so they take turns."""
    import fcntl
    import json

    path = os.path.join(folder, f"{agent}-{session.encode().hex()}")
    if not os.path.exists(path) and not change([]):
        return
    os.makedirs(os.path.dirname(folder), mode=0o700, exist_ok=True)
    os.makedirs(folder, mode=0o700, exist_ok=True)
    lock = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            before = _load(path)
        except (OSError, ValueError):
            before = []
        after = change(before)[-_MAX_REQUESTS:]
        if after != before:
            draft = os.path.join(folder, ".new")
            with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
                json.dump([request._asdict() for request in after], file)
            os.replace(draft, path)
            _prune(folder, os.stat(path).st_mtime - _KEPT_SECONDS)
    finally:
        os.close(lock)


def _prune(folder: str, oldest: float) -> None:
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_file() and entry.stat().st_mtime < oldest:
                os.unlink(entry.path)


def _load(path: str) -> list[Request]:
    with open(path, "rb") as file:
        data = file.read(_MAX_FILE_BYTES)
    if data == b"[]":
        return []
    import json

    try:
        requests = [Request(**fields) for fields in json.loads(data)]
    except (TypeError, RecursionError) as error:
        raise ValueError(path) from error
    kinds = Request.__annotations__.values()
    if not all(all(map(isinstance, request, kinds)) for request in requests):
        raise ValueError(path)
    return requests


def _signal(requests: list[Request], changed_at: int) -> Signal:
    for request in reversed(requests):
        if not _has_started(request):
            return Signal(True, request.at, request.tool, request.subject, request.pid)
    return Signal(False, changed_at, "", "", None)


def _has_started(request: Request) -> bool:
    if not request.command or request.pid is None or request.pid <= 0:
        return False
    try:
        os.kill(request.pid, 0)  # spares the import below for an agent that is gone
    except (OSError, OverflowError):
        return False
    from zsx.sources.hooks.started import has_started

    return has_started(request.command, request.pid, request.at)
