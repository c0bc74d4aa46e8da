"""Which threads a living Codex has loaded. Taking a thread's lock to find out could turn Codex away."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress

from zsx.sources.process_table import open_files, processes
from zsx.sources.source import Presence, Sought, names_in

LOCK_TABLE = "/proc/locks"
_ID_LENGTH = 36
_QUICKEST_START_S = 0.3


def presence(lock_folders: Iterable[str], sought: Sequence[Sought]) -> dict[str, Presence]:
    folders = [folder for folder in lock_folders if os.path.isdir(folder)]
    lock_files = {name: os.path.join(folder, name) for folder in folders for name in names_in(folder)}
    table = _lock_table() if lock_files else {}
    latest = {_thread(each.native_id): each for each in sorted(sought, key=lambda each: each.updated_at)}
    found: dict[str, Presence] = {}
    maybe_open: dict[str, Sought] = {}  # by the file that Codex would have open
    for thread, session in latest.items():
        if (lock := lock_files.get(f"{thread}.lock")) is None:
            if session.at_work or not folders:  # versions without locks keep the rollout open
                maybe_open[os.path.realpath(session.path)] = session
        elif table is None:
            maybe_open[os.path.realpath(lock)] = session
        elif holder := _holder(lock, table):
            found[session.native_id] = holder._replace(opened_at=_resumed_at(lock, session.path))
    if maybe_open:
        opened = _opened_by_codex()
        for path, session in maybe_open.items():
            if path in opened:
                found[session.native_id] = Presence(
                    pid=opened[path], opened_at=_resumed_at(path, session.path)
                )
    return found


def _resumed_at(lock: str, rollout: str) -> int:
    """Resuming a thread makes its lock file anew, and adds nothing to its rollout. 0 if that has not happened."""
    with suppress(OSError):
        if (locked := os.stat(lock).st_mtime) > os.stat(rollout).st_mtime + _QUICKEST_START_S:
            return round(locked * 1000)
    return 0


def _thread(native_id: str) -> str:
    """A thread that went on in a new file has that file's id appended."""
    return native_id[:_ID_LENGTH] if native_id[_ID_LENGTH:].startswith("_") else native_id


def _lock_table() -> dict[int, list[tuple[int, int]]] | None:
    """The device and the holder of each locked inode. None where the system does not list them, as on macOS."""
    try:
        with open(LOCK_TABLE, encoding="ascii") as file:
            lines = [line.split() for line in file]
    except OSError:
        return None
    table: dict[int, list[tuple[int, int]]] = {}
    for fields in lines:
        with suppress(ValueError):  # the line of a process that only waits for a lock has one more field
            _, _, _, _, pid, file_id, _, _ = fields
            major, minor, inode = file_id.split(":")
            table.setdefault(int(inode), []).append((os.makedev(int(major, 16), int(minor, 16)), int(pid)))
    return table


def _holder(lock: str, table: dict[int, list[tuple[int, int]]]) -> Presence | None:
    try:
        status = os.stat(lock)
    except OSError:
        return None
    for device, pid in table.get(status.st_ino, ()):
        # On btrfs and overlayfs, the table and `stat` name different devices.
        if device == status.st_dev or os.path.realpath(lock) in open_files(pid):
            return Presence(pid=pid if pid > 0 else None)
    return None


def _opened_by_codex() -> dict[str, int]:
    running = processes(lambda arguments: os.path.basename(arguments[0]).startswith("codex"))
    return {path: process.pid for process in running for path in open_files(process.pid)}
