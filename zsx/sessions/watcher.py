"""Noticing what other processes do: new events in the log, workers that died, edited settings."""

import threading
from collections.abc import Callable
from contextlib import closing, suppress
from math import inf
from pathlib import Path

from zsx.core.errors import ZsxError
from zsx.sessions.board import Board
from zsx.sessions.event_queue import Moved
from zsx.sessions.file_changes import FileChanges
from zsx.sessions.host import Sessions
from zsx.sessions.recovery import recover_if_abandoned
from zsx.store.log import Log

_PAUSE_S = 0.05  # lets a save finish, and bounds the work during a stream of commits
# SQLite shows a commit some time after writing it, through shared memory, which notifies nobody.
_LOOK_AGAIN_S = (0.05, 0.2, 1, 4)
_LOOK_ANYWAY_MS = 2000  # a dead worker changes no file


class Watcher:
    def __init__(self, sessions: Sessions, board: Board, on_settings: Callable[[], object]) -> None:
        """`on_settings` is called on the watcher's thread when config.toml or a theme is saved."""
        self._sessions = sessions
        self._board = board
        self._on_settings = on_settings
        self._heads = {session: state.seq for session, state in board.sessions.items()}
        self._settings_stamp = self._stamp_settings()
        self._reported: dict[str, int] = {}  # sessions' heads that the board may not have reached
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
        with (
            suppress(ZsxError),
            closing(Log(folders.database)) as log,
            closing(FileChanges(places)) as changes,
        ):
            self._changes, delays = changes, iter(_LOOK_AGAIN_S)
            while not self._stop.wait(_PAUSE_S):
                self._look(log)
                delay_s = next(delays, None)
                if self._has_open_session():
                    delay_s = min(delay_s or inf, _LOOK_ANYWAY_MS / 1000)
                if changes.wait(delay_s):
                    delays = iter(_LOOK_AGAIN_S)

    def _look(self, log: Log) -> None:
        if (stamp := self._stamp_settings()) != self._settings_stamp:
            self._settings_stamp = stamp
            self._on_settings()
        with suppress(ZsxError):  # try again at the next look
            self._recover_abandoned(log)
            if (version := log.database.change_count) != self._log_version:
                self._report_heads(log)
                self._log_version = version

    def _has_open_session(self) -> bool:
        """Or may have: the board can be behind the log."""
        known = self._board.sessions
        self._reported = {
            session: head
            for session, head in self._reported.items()
            if self._heads.get(session) and not ((state := known.get(session)) and state.seq >= head)
        }
        return bool(self._reported or self._board.own_open_sessions)

    def _stamp_settings(self) -> list[tuple[Path, int, int]]:
        folders, stamp = self._sessions.folders, []
        for path in (folders.config_file, *sorted(folders.themes.glob("*.toml"))):
            with suppress(OSError):
                status = path.stat()
                stamp.append((path, status.st_mtime_ns, status.st_size))
        return stamp

    def _recover_abandoned(self, log: Log) -> None:
        sessions = self._sessions
        for session in self._board.own_open_sessions:
            if not sessions.hosts(session):
                recover_if_abandoned(log, sessions.folders, session, sessions.queue.put)

    def _report_heads(self, log: Log) -> None:
        put = self._sessions.queue.put
        streams = [stream for stream in log.streams() if stream.kind != "lessons"]
        for stream in streams:
            if self._heads.pop(stream.id, None) != stream.head:
                put(Moved(stream.id, stream.head, stream.kind))
                if stream.kind == "session":
                    self._reported[stream.id] = stream.head
        for removed in self._heads:
            put(Moved(removed, None))
        self._heads = {stream.id: stream.head for stream in streams}
