"""macOS's file notification, through watchfiles.

It says nothing of writes to a file that stays open, so it only tells polled folders where to look at once.
"""

import os
import socket
import threading
from collections.abc import Sequence
from contextlib import suppress
from queue import SimpleQueue

from watchfiles._rust_notify import RustNotify, WatchfilesRustInternalError

from zsx.sessions.file_changes.polling import PolledFolder

_STEP_MS = 10


class FsEvents:
    method = "fsevents"

    def __init__(self, folders: Sequence[PolledFolder]) -> None:
        self._folders = folders
        self._reported: SimpleQueue[str] = SimpleQueue()
        self._bell, self._ringer = socket.socketpair()
        self._bell.setblocking(False)
        self._ringer.setblocking(False)
        self._stop = threading.Event()
        self._thread: threading.Thread | None = None
        self._identities: list[int | None] = []
        self._real_paths: list[tuple[str, PolledFolder]] = []
        self.renew()

    def fileno(self) -> int:
        return self._bell.fileno()

    def close(self) -> None:
        self._stop_listening()
        self._bell.close()
        self._ringer.close()

    def renew(self) -> None:
        """Only a folder that exists can be watched, so this starts again when one comes or goes."""
        if (identities := [polled.identity for polled in self._folders]) == self._identities:
            return
        self._stop_listening()
        self._identities, self.method = identities, FsEvents.method
        self._real_paths = [(os.path.realpath(p.folder), p) for p in self._folders if p.identity is not None]
        if readable := [path for path, _ in self._real_paths if os.access(path, os.R_OK)]:
            try:
                notify = RustNotify(readable, False, False, 0, recursive=True, ignore_permission_denied=True)
            except (OSError, ValueError, WatchfilesRustInternalError):
                self.method = "polling"
                return
            self._thread = threading.Thread(target=self._listen, args=[notify], name="zsx-files", daemon=True)
            self._thread.start()

    def changes(self) -> set[str]:
        with suppress(BlockingIOError):
            self._bell.recv(4096)
        changed: set[str] = set()
        for path in {self._reported.get() for _ in range(self._reported.qsize())}:
            for real, polled in self._real_paths:
                if (path + os.sep).startswith(real + os.sep):
                    changed |= polled.changes_at(polled.folder + path.removeprefix(real))
        return changed

    def _listen(self, notify: RustNotify) -> None:
        try:
            with notify:
                while isinstance(events := notify.watch(1, _STEP_MS, 0, self._stop), set):
                    for _, path in events:
                        self._reported.put(path)
                    with suppress(BlockingIOError):
                        self._ringer.send(b"!")
        except (OSError, WatchfilesRustInternalError):
            self.method = "polling"

    def _stop_listening(self) -> None:
        if self._thread:
            self._stop.set()
            self._thread.join()
            self._stop.clear()
            self._thread = None
