"""Waiting for files to change: by the system's notification where that works, and by polling elsewhere."""

import os
import selectors
import socket
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from math import inf
from typing import TYPE_CHECKING

from zsx.sessions.file_changes.polling import PolledFolder

if TYPE_CHECKING:
    from zsx.sessions.file_changes.fsevents import FsEvents
    from zsx.sessions.file_changes.inotify import Inotify

_SYSTEM = sys.platform
_POLL_S = 0.125
_BURST_S = 0.003
_LONGEST_SLEEP_S = 86_400  # the system takes a 32-bit count of milliseconds
# These report only what this machine writes, if anything.
_REMOTE_FILE_SYSTEMS = {
    *("9p", "afs", "ceph", "cifs", "drvfs", "fuse.rclone", "fuse.sshfs"),
    *("lustre", "nfs", "nfs4", "smb3", "vboxsf", "virtiofs"),
}


class FileChanges:
    """One thread waits. Any may call `wake` and `close`."""

    def __init__(self, places: Sequence[tuple[str, bool]], *, poll: bool = False) -> None:
        """A place is a folder, which need not exist, and whether its subfolders count."""
        places = list(dict.fromkeys((folder.rstrip(os.sep) or folder, deep) for folder, deep in places))
        self._polled: list[PolledFolder] = []
        self._inotify: Inotify | None = None
        self._fsevents: FsEvents | None = None
        if _SYSTEM == "linux" and not poll:
            with suppress(OSError):  # the user has no descriptors left
                from zsx.sessions.file_changes import inotify

                self._inotify = inotify.Inotify(give_up=self._poll)
        mounts = _mounts() if self._inotify else {}
        for place in places:
            if self._inotify and not _is_remote(place[0], mounts):
                self._inotify.watch(place)
            else:
                self._poll(place)
        if _SYSTEM == "darwin" and not poll:
            from zsx.sessions.file_changes import fsevents

            self._fsevents = fsevents.FsEvents(self._polled)
        self._notifier = self._inotify or self._fsevents
        self._bell, self._ringer = socket.socketpair()
        self._ringer.setblocking(False)
        self._ready = selectors.DefaultSelector()
        for source in filter(None, (self._bell, self._notifier)):
            self._ready.register(source, selectors.EVENT_READ)
        self._next_poll = 0.0
        self._closed = False
        self._waiting = threading.Lock()

    @property
    def method(self) -> str:
        """One of "inotify", "fsevents" and "polling", which it is as soon as any place has nothing better."""
        if self._notifier is None or (self._inotify and self._polled):
            return "polling"
        return self._notifier.method

    def wait(self, timeout_s: float | None) -> set[str]:
        """The paths that changed, or none after the timeout or a `wake`. A folder stands for all under it."""
        deadline = inf if timeout_s is None else time.monotonic() + timeout_s
        with self._waiting:
            while not self._closed:
                until = min(deadline, self._next_poll if self._polled else inf)
                sleep_s = min(max(until - time.monotonic(), 0), _LONGEST_SLEEP_S)
                ready = {key.fd for key, _ in self._ready.select(None if until == inf else sleep_s)}
                changed: set[str] = set()
                if self._notifier and self._notifier.fileno() in ready:
                    time.sleep(_BURST_S)
                    changed = self._notifier.changes()
                changed |= self._poll_if_due()
                woken = self._bell.fileno() in ready and self._bell.recv(65536)
                if changed or woken or self._has_other_news(ready) or time.monotonic() >= deadline:
                    return changed
        return set()

    def wake(self) -> None:
        """Ends the wait that is under way, or else the next one."""
        with suppress(OSError):  # closed, or rung often enough
            self._ringer.send(b"!")

    def close(self) -> None:
        self._closed = True
        self.wake()
        with self._waiting:
            for part in filter(None, (self._ready, self._notifier, self._ringer, self._bell)):
                part.close()

    def _has_other_news(self, ready: set[int]) -> bool:
        """For a subclass that waits for descriptors of its own."""
        return False

    def _poll(self, place: tuple[str, bool]) -> None:
        self._polled.append(PolledFolder(*place))

    def _poll_if_due(self) -> set[str]:
        if (now := time.monotonic()) < self._next_poll:
            return set()
        self._next_poll = now + _POLL_S
        changed = {path for polled in self._polled for path in polled.changes()}
        if self._fsevents:
            self._fsevents.renew()
        return changed


def is_on_network(folder: str) -> bool:
    """False where the system does not list its mounts in /proc."""
    return _is_remote(folder, _mounts())


def _mounts() -> dict[str, str]:
    """Each mount point, with a slash at its end, and its kind of file system."""
    with suppress(OSError), open("/proc/self/mounts", "rb") as lines:
        fields = (os.fsdecode(line).split(" ") for line in lines)
        return {os.path.join(point.replace("\\040", " "), ""): kind for _, point, kind, *_ in fields}
    return {}


def _is_remote(folder: str, mounts: dict[str, str]) -> bool:
    with suppress(OSError, ValueError):
        real = os.path.join(os.path.realpath(folder), "")
        return mounts[max(filter(real.startswith, mounts), key=len)] in _REMOTE_FILE_SYSTEMS
    return False
