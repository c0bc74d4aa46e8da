"""One SQLite connection: opening it, its transactions, and its errors in plain words."""

import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from zsx.core.errors import ZsxError
from zsx.store.schema import format_version, migrate

_BUSY_TIMEOUT_S = 20
_ADVICE = {
    sqlite3.SQLITE_FULL: "Free some disk space, then try again.",
    sqlite3.SQLITE_BUSY: "Another program holds it. Close that program, then try again.",
    sqlite3.SQLITE_CORRUPT: "Restore it from a backup, or move it aside to start afresh.",
    sqlite3.SQLITE_NOTADB: "Restore it from a backup, or move it aside to start afresh.",
}


class StoreError(ZsxError):
    pass


def _tries(patience_s: float) -> Iterator[bool]:
    """Pauses between them, for longer each time. True for the last."""
    start = time.monotonic()
    while (waited := time.monotonic() - start) < patience_s:
        yield False
        time.sleep(min(0.05, 0.001 + waited / 4))
    yield True


class Database:
    """Safe to share between threads, though a thread that writes much should open its own."""

    what = "the session log"
    advice = "Check the disk and the folder's permissions, or set ZSX_HOME to another folder."
    _why_read_only = ""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._mutex = threading.RLock()
        with self._explained():
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            # Closing any descriptor of a file drops the process's locks on it, so only make it when absent.
            if not path.exists():
                path.touch(mode=0o600)
            self._connection = sqlite3.connect(
                path, timeout=_BUSY_TIMEOUT_S, isolation_level=None, check_same_thread=False
            )
            try:
                self._prepare()
            except BaseException:
                self._connection.close()
                raise

    def rows(self, query: str, parameters: Sequence[Any] = ()) -> list[Any]:
        with self._mutex, self._explained():
            return self._connection.execute(query, parameters).fetchall()

    @contextmanager
    def transaction(self, *, durable: bool = False, waits: bool = True) -> Iterator[sqlite3.Connection]:
        """Every transaction survives the death of the process; a durable one survives a power cut too.

        The wait for another writer is outside the mutex, so that other threads go on reading meanwhile.
        """
        if self._why_read_only:
            raise StoreError(self._why_read_only)
        with self._explained():
            for is_last_try in _tries(_BUSY_TIMEOUT_S if waits else 0):
                with self._mutex:
                    if self._begin(durable, is_last_try):
                        with self._connection:
                            yield self._connection
                        return

    def refuse_writes(self, reason: str) -> None:
        self.rows("PRAGMA query_only = ON")
        self._why_read_only = reason

    @property
    def format_version(self) -> int:
        with self._mutex, self._explained():
            return format_version(self._connection)

    @property
    def change_count(self) -> int:
        """Differs from its last value when another connection has written since."""
        return int(self.rows("PRAGMA data_version")[0][0])

    def damage(self) -> list[str]:
        return [problem for (problem,) in self.rows("PRAGMA quick_check") if problem != "ok"]

    def close(self) -> None:
        with self._mutex:
            self._connection.close()

    def _begin(self, durable: bool, must: bool) -> bool:
        self._connection.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
        self._connection.execute("PRAGMA busy_timeout = 0")
        try:
            return self._ran("BEGIN IMMEDIATE", must)
        finally:
            self._connection.execute(f"PRAGMA busy_timeout = {int(_BUSY_TIMEOUT_S * 1000)}")

    def _ran(self, statement: str, must: bool) -> bool:
        """False when another connection was in the way."""
        try:
            self._connection.execute(statement)
        except sqlite3.OperationalError as error:
            if must or error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
                raise
            return False
        return True

    def _prepare(self) -> None:
        # macOS's plain fsync stops at the drive's cache.
        self._connection.execute("PRAGMA fullfsync = ON")
        migrate(self._connection, self.path)
        self._use_wal()  # last, as it writes to a file that `migrate` may refuse

    def _use_wal(self) -> None:
        """SQLite does not wait its turn for this switch when two processes make the file together."""
        for is_last_try in _tries(_BUSY_TIMEOUT_S):
            if self._ran("PRAGMA journal_mode = WAL", is_last_try):
                return

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            advice = _ADVICE.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, self.advice)
            raise StoreError(f"Cannot use {self.what} {self.path}: {error}. {advice}") from error
        except OSError as error:
            raise StoreError(
                f"Cannot open {self.what} {self.path}: {error.strerror}. {self.advice}"
            ) from error
