"""Noticing what other processes do: new events in the log, orphaned jobs that end, edited settings."""

import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from math import inf
from pathlib import Path

from zsx.agent.configuration import config_owner
from zsx.config.layers import REPOSITORY_FILE
from zsx.config.trust import trust_file
from zsx.core.errors import ZsxError
from zsx.sessions.board import Board
from zsx.sessions.event_queue import Moved
from zsx.sessions.file_changes.waiting import FileChanges
from zsx.sessions.host import Sessions
from zsx.sessions.workers.recovery import recover_if_abandoned
from zsx.store.log import Log

_PAUSE_S = 0.05  # lets a save finish, and bounds the work during a stream of commits
# SQLite shows a commit some time after writing it, through shared memory, which notifies nobody.
_LOOK_AGAIN_S = (0.05, 0.2, 1, 4)
_OPEN_AGAIN_S = 1.0
_LOOK_FOR_ORPHANS_S = 2.0  # one that ends changes no file


class Watcher:
    def __init__(self, sessions: Sessions, board: Board, on_settings: Callable[[], object]) -> None:
        """`on_settings` is called on the watcher's thread when config.toml or a theme is saved."""
        self._sessions = sessions
        self._board = board
        self._on_settings = on_settings
        self._heads = {session: state.seq for session, state in board.sessions.items()}
        checkout, repository = config_owner(sessions.started_in or Path("/"))
        self._of_repository = checkout / REPOSITORY_FILE, trust_file(sessions.folders, repository)
        self._settings_stamp = self._stamp_settings()
        self._orphans_due = 0.0
        self._log_version: int | None = None
        self._changes: FileChanges | None = None
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name="zsx-watcher", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stop.set()
        if changes := self._changes:
            changes.wake()
        if self._thread.is_alive():
            self._thread.join()

    def _run(self) -> None:
        folders = self._sessions.folders
        with suppress(OSError):
            folders.themes.mkdir(parents=True, exist_ok=True)
        places = [(str(folder), False) for folder in (folders.data, folders.config, folders.themes)]
        places += [(str(path.parent), False) for path in self._of_repository]
        if (log := self._opened_log()) is None:
            return
        with closing(log), closing(FileChanges(places)) as changes:
            self._changes, delays = changes, iter(_LOOK_AGAIN_S)
            while not self._stop.wait(_PAUSE_S):
                self._look(log)
                delay_s = next(delays, None)
                if self._board.with_orphans:
                    delay_s = min(delay_s or inf, _LOOK_FOR_ORPHANS_S)
                if changes.wait(delay_s):
                    delays = iter(_LOOK_AGAIN_S)

    def _opened_log(self) -> Log | None:
        """To give up would leave the app blind to other processes, long after the obstacle has gone."""
        while True:
            with suppress(ZsxError):
                return Log(self._sessions.folders.database)
            if self._stop.wait(_OPEN_AGAIN_S):
                return None

    def _look(self, log: Log) -> None:
        if (stamp := self._stamp_settings()) != self._settings_stamp:
            self._settings_stamp = stamp
            self._on_settings()
        with suppress(ZsxError):  # try again at the next look
            self._look_for_orphans(log)
            if (version := log.database.change_count) != self._log_version:
                self._report_heads(log)
                self._log_version = version

    def _stamp_settings(self) -> list[tuple[Path, int, int]]:
        folders, stamp = self._sessions.folders, []
        for path in (folders.config_file, *self._of_repository, *sorted(folders.themes.glob("*.toml"))):
            with suppress(OSError):
                status = path.stat()
                stamp.append((path, status.st_mtime_ns, status.st_size))
        return stamp

    def _look_for_orphans(self, log: Log) -> None:
        if time.monotonic() >= self._orphans_due:
            self._orphans_due = time.monotonic() + _LOOK_FOR_ORPHANS_S
            for session in self._board.with_orphans:
                recover_if_abandoned(log, self._sessions.folders, session, self._sessions.queue.put)

    def _report_heads(self, log: Log) -> None:
        put = self._sessions.queue.put
        streams = log.streams()
        for stream in streams:
            if self._heads.pop(stream.id, None) != stream.head:
                put(Moved(stream.id, stream.head, stream.kind))
        for removed in self._heads:
            put(Moved(removed, None))
        self._heads = {stream.id: stream.head for stream in streams}
