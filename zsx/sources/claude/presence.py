"""Which sessions a living Claude Code has open. A killed one leaves its entry behind, so each is checked."""

import os
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Literal

import msgspec

from zsx.sources.processes import presence_by_folder
from zsx.sources.source import Presence, Sought, side_file

_DOING: dict[str | None, Literal["working", "waiting", "idle"]] = {
    "busy": "working",
    "waiting": "waiting",
    "shell": "idle",
    "idle": "idle",
}
_URGENCY = (None, "idle", "working", "waiting")
# Earlier versions keep no registry, or one that goes stale on /clear and --continue.
_REGISTERS_SINCE = (2, 1, 119)
_VERSION = re.compile(rb'"version": ?"(\d{1,6})\.(\d{1,6})\.(\d{1,6})')
_TAIL = 1 << 17
_SOUGHT_FOR_MS = 24 * 3600 * 1000  # a look at every process is not worth it for an older session
_CLOCK_SLACK = 2


class _Entry(msgspec.Struct, rename="camel"):
    pid: int
    session_id: str
    proc_start: str | int | None = None
    started_at: float | None = None
    status: str | None = None
    status_updated_at: float | None = None
    updated_at: float | None = None
    waiting_for: str | None = None


_last_read: dict[str, _Entry] = {}  # by path, for the moment in which an entry is half rewritten


def presence(registries: Iterable[str], sought: Sequence[Sought]) -> dict[str, Presence]:
    living = [entry for folder in registries for entry in _entries(folder) if _is_alive(entry)]
    found = {}
    for entry in sorted(living, key=lambda entry: _URGENCY.index(_DOING.get(entry.status))):
        since = int(entry.status_updated_at or entry.updated_at or 0)
        doing = _DOING.get(entry.status)
        opened_at = int(entry.started_at or 0) if doing == "idle" else 0  # else it is itself at the open turn
        found[entry.session_id] = Presence(doing, since, entry.waiting_for or "", entry.pid, opened_at)
    oldest = time.time() * 1000 - _SOUGHT_FOR_MS
    recent = [each for each in sought if each.updated_at > oldest and each.native_id not in found]
    if unregistered := [each for each in recent if not _registers(each.path, each.updated_at)]:
        placed = {entry.pid for entry in living if entry.status}
        guessed = presence_by_folder(_is_claude, unregistered)
        found |= {id: guess for id, guess in guessed.items() if guess.pid not in placed}
    return found


def _entries(folder: str) -> Iterator[_Entry]:
    with suppress(OSError):
        for name in os.listdir(folder):
            if name.endswith(".json") and name.removesuffix(".json").isdecimal():
                path = os.path.join(folder, name)
                with suppress(msgspec.ValidationError):
                    _last_read[path] = msgspec.convert(side_file(path), _Entry)
                if path in _last_read:
                    yield _last_read[path]


def _is_alive(entry: _Entry) -> bool:
    """`procStart` is in clock ticks since boot on Linux, and as `ps` prints it elsewhere."""
    if (start := str(entry.proc_start or "")).isdecimal():
        with suppress(OSError, IndexError), open(f"/proc/{entry.pid}/stat", "rb") as file:
            fields = file.read().rpartition(b")")[2].split()
            return fields[0] not in (b"Z", b"X") and fields[19] == start.encode()
        return False
    import calendar

    import psutil

    try:
        process = psutil.Process(entry.pid)
        if process.status() == psutil.STATUS_ZOMBIE:
            return False
        created = process.create_time()
    except (psutil.Error, ValueError, OverflowError):
        return False
    with suppress(ValueError):
        printed = time.strptime(start, "%a %b %d %H:%M:%S %Y")
        return any(
            abs(created - at) <= _CLOCK_SLACK for at in (calendar.timegm(printed), time.mktime(printed))
        )
    # A process that took over the pid began after the entry was written.
    return entry.started_at is None or created <= entry.started_at / 1000 + _CLOCK_SLACK


@lru_cache(256)
def _registers(path: str, updated_at: int) -> bool:
    """Whether the version that last wrote the transcript keeps the registry. `updated_at` renews the answer."""
    with suppress(OSError), open(path, "rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL))
        if versions := _VERSION.findall(file.read(_TAIL)):
            return tuple(map(int, versions[-1])) >= _REGISTERS_SINCE
    return False


def _is_claude(arguments: list[str]) -> bool:
    """It renames its process to `claude`; until then it may be a script of node's."""
    names = [os.path.basename(argument.strip()) for argument in arguments[:2]]
    if names and names[0] in ("node", "bun"):
        return "claude" in names or any(each.endswith("/claude-code/cli.js") for each in arguments[1:2])
    return names[:1] in (["claude"], ["claude.exe"])
