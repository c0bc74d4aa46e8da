"""Noticing what other processes do: new events in the log, workers that died, edited settings."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path

from zsx.core.errors import ZsxError
from zsx.sessions.board import Board
from zsx.sessions.event_queue import Moved
from zsx.sessions.host import Sessions
from zsx.sessions.recovery import recover_if_abandoned
from zsx.store.log import Log

_STEP_MS = 200
# A dead worker changes no file, and macOS may not report writes to a file that stays open.
_LOOK_ANYWAY_MS = 2000


def file_changes(folders: Sequence[Path], stop: threading.Event) -> Iterator[set[Path]]:
    """The files that changed in these folders. An empty set comes every few seconds regardless."""
    import watchfiles

    for polling in (False, True):  # polling is for when the system has no more watches to give
        with suppress(OSError, watchfiles._rust_notify.WatchfilesRustInternalError):
            for changes in watchfiles.watch(
                *{folder for folder in folders if folder.is_dir()},
                watch_filter=None,
                debounce=_STEP_MS,
                step=_STEP_MS,
                rust_timeout=_LOOK_ANYWAY_MS,
                yield_on_timeout=True,
                stop_event=stop,
                recursive=False,
                force_polling=polling or None,
            ):
                yield {Path(path) for _, path in changes}
            return


class Watcher:
    def __init__(self, sessions: Sessions, board: Board, on_settings: Callable[[], object]) -> None:
        """`on_settings` is called on the watcher's thread when config.toml or a theme is saved."""
        self._sessions = sessions
        self._board = board
        self._on_settings = on_settings
        self._heads = {session: state.seq for session, state in board.sessions.items()}
        self._settings_stamp = self._stamp_settings()
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name="zsx-watcher", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stop.set()
        if self._thread.is_alive():
            self._thread.join()

    def _run(self) -> None:
        folders = self._sessions.folders
        with suppress(OSError):
            folders.themes.mkdir(parents=True, exist_ok=True)
        with suppress(ZsxError), closing(Log(folders.database)) as log:
            log_version = None
            for _ in file_changes([folders.data, folders.config, folders.themes], self._stop):
                if (stamp := self._stamp_settings()) != self._settings_stamp:
                    self._settings_stamp = stamp
                    self._on_settings()
                with suppress(ZsxError):  # try again at the next change
                    self._recover_abandoned(log)
                    if (version := log.database.change_count) != log_version:
                        self._report_heads(log)
                        log_version = version

    def _stamp_settings(self) -> list[tuple[Path, int, int]]:
        folders, stamp = self._sessions.folders, []
        for path in (folders.config_file, *sorted(folders.themes.glob("*.toml"))):
            with suppress(OSError):
                status = path.stat()
                stamp.append((path, status.st_mtime_ns, status.st_size))
        return stamp

    def _recover_abandoned(self, log: Log) -> None:
        sessions = self._sessions
        for session in self._board.open_sessions:
            if not sessions.hosts(session):
                recover_if_abandoned(log, sessions.folders, session, sessions.queue.put)

    def _report_heads(self, log: Log) -> None:
        put = self._sessions.queue.put
        streams = [stream for stream in log.streams() if stream.kind != "lessons"]
        for stream in streams:
            if self._heads.pop(stream.id, None) != stream.head:
                put(Moved(stream.id, stream.head, stream.kind == "subagent"))
        for removed in self._heads:
            put(Moved(removed, None))
        self._heads = {stream.id: stream.head for stream in streams}
