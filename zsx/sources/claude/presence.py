"""Which sessions a living Claude Code has open. A killed one leaves its entry behind, so each is checked."""

import os
import re
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Literal

import msgspec

from zsx.sources.guessing import presence_by_folder
from zsx.sources.process_table import command_of, stat_of
from zsx.sources.source import Presence, Sought, names_in, side_file, tail_of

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
_ROUNDING_S = 2  # `ps` prints a start in whole seconds, and psutil has the time of the boot so


class _Entry(msgspec.Struct, rename="camel"):
    pid: int
    session_id: str
    proc_start: str | int | None = None
    started_at: float | None = None
    status: str | None = None
    status_updated_at: float | None = None
    updated_at: float | None = None
    waiting_for: str | None = None


_last_read: dict[str, dict[str, _Entry]] = {}  # by folder and name, for when an entry is half rewritten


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


def _entries(folder: str) -> Iterable[_Entry]:
    before, entries = _last_read.get(folder, {}), {}
    for name in names_in(folder):
        if name.endswith(".json") and name.removesuffix(".json").isdecimal():
            try:
                entries[name] = msgspec.convert(side_file(os.path.join(folder, name)), _Entry)
            except msgspec.ValidationError:
                if name in before:
                    entries[name] = before[name]
    _last_read[folder] = entries
    return entries.values()


def _is_alive(entry: _Entry) -> bool:
    """`procStart` is in clock ticks since boot on Linux, and as `ps` prints it elsewhere."""
    if (start := str(entry.proc_start or "")).isdecimal():
        stat = stat_of(entry.pid)
        return stat is not None and not stat.has_ended and str(stat.ticks) == start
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
            abs(created - at) <= _ROUNDING_S for at in (calendar.timegm(printed), time.mktime(printed))
        )
    # A process that took over the pid began after the entry was written.
    return entry.started_at is None or created <= entry.started_at / 1000 + _ROUNDING_S


@lru_cache(256)
def _registers(path: str, updated_at: int) -> bool:
    """Whether the version that last wrote the transcript keeps the registry. `updated_at` renews the answer."""
    versions = _VERSION.findall(tail_of(path, _TAIL))
    return bool(versions) and tuple(map(int, versions[-1])) >= _REGISTERS_SINCE


def _is_claude(arguments: list[str]) -> bool:
    """It renames its process to `claude`; until then it may be a script of node's."""
    program = next(iter(command_of(arguments)), "").strip()
    return os.path.basename(program) in ("claude", "claude.exe") or program.endswith("/claude-code/cli.js")
