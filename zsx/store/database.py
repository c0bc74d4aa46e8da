"""One SQLite connection: opening it, its transactions, and its errors in plain words."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from zsx.core.errors import FREE_SPACE, ZsxError, fix_for
from zsx.core.text import one_line

_BUSY_TIMEOUT_S = 20
_LONGEST_PATH = 504  # bytes: SQLite's 512, less the ending of a journal's name
_LITTLE_ROOM = 64 << 10  # bytes, about what opening a database takes
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_PASSING = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_BUSY, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_READONLY)
# zsx's own statements are sound, so a plain error means that the tables are not.
_SIGNS_OF_DAMAGE = ("no such ", "Could not decode", "unsupported file", "table ", "duplicate ", "no zsx ")


class StoreError(ZsxError):
    def __init__(self, message: str, path: Path | None = None) -> None:
        super().__init__(message)
        self.path = path  # of the database, when its file is at fault


class DamagedError(StoreError):
    pass


class PassingError(StoreError):
    """The same may work later, as once the disk has room or a lock has gone."""


def tries(patience_s: float | None = None) -> Iterator[bool]:
    """Pauses between them, for longer each time. True for the last."""
    start = time.monotonic()
    while (waited := time.monotonic() - start) < (_BUSY_TIMEOUT_S if patience_s is None else patience_s):
        yield False
        time.sleep(min(0.05, 0.001 + waited / 4))
    yield True


class Database:
    """Safe to share between threads, though a thread that writes much should open its own."""

    what: str
    variable = "ZSX_HOME"  # which moves it
    _connection: sqlite3.Connection

    def __init__(self, path: Path) -> None:
        self.path = path
        self._mutex = threading.RLock()
        self._open()
        self._inode = _inode(path)

    @property
    def is_current(self) -> bool:
        """False once its file has been moved or deleted."""
        return _inode(self.path) == self._inode

    def rows(self, query: str, parameters: Sequence[Any] = ()) -> list[Any]:
        with self._mutex, self._explained():
            return self._connection.execute(query, parameters).fetchall()

    @contextmanager
    def transaction(self, *, durable: bool = False, waits: bool = True) -> Iterator[sqlite3.Connection]:
        """Every transaction survives the death of the process; a durable one survives a power cut too.

        The wait for another writer is outside the mutex, so that other threads go on reading meanwhile.
        """
        with self._explained():
            for is_last_try in tries(None if waits else 0):
                with self._mutex:
                    if self._begin(durable, is_last_try):
                        with self._connection:
                            self._check_before_writing()
                            yield self._connection
                        return

    def damage(self) -> list[str]:
        return [problem for (problem,) in self.rows("PRAGMA integrity_check(1)") if problem != "ok"]

    def verify(self) -> None:
        if damage := self.damage():
            raise self._damaged(damage[0].removeprefix("*** in database main ***\n"))

    def close(self) -> None:
        with self._mutex:
            self._connection.close()

    def _open(self) -> None:
        with self._explained():
            self.path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            # Closing any descriptor of a file drops the process's locks on it, so only make it when absent.
            if not self.path.exists():
                self.path.touch(mode=0o600)
            self._connection = connect(self.path)
            try:
                self._prepare()
            except BaseException:
                self._connection.close()
                raise

    def _check_before_writing(self) -> None:
        pass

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
        raise NotImplementedError

    def _damaged(self, sign: object) -> DamagedError:
        raise NotImplementedError

    def _use_wal(self) -> None:
        """SQLite does not wait its turn for this switch when two processes make the file together."""
        for is_last_try in tries():
            if self._ran("PRAGMA journal_mode = WAL", is_last_try):
                return

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except UnicodeDecodeError as error:  # of SQLite's own message, which quotes a damaged schema
            raise self._damaged("its tables cannot be read") from error
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code in _DAMAGE or str(error).startswith(_SIGNS_OF_DAMAGE):
                raise self._damaged(error) from error
            kind = PassingError if code in _PASSING else StoreError
            raise self._unusable(self._cause_and_fix(code, error), kind) from error
        except OSError as error:
            otherwise = f"Check that path, or set {self.variable} to another folder."
            raise self._unusable(f"{error.strerror}. {fix_for(error, otherwise)}") from error

    def _unusable(self, cause_and_fix: str, kind: type[StoreError] = StoreError) -> StoreError:
        return kind(f"Cannot use {self.what} {self.path}: {cause_and_fix}", self.path)

    def _cause_and_fix(self, code: int, error: sqlite3.Error) -> str:
        """SQLite has the same few words for most faults, so this looks for itself."""
        elsewhere, folder = f"set {self.variable} to another folder", self.path.parent
        if code == sqlite3.SQLITE_BUSY:
            return (
                f"it has been locked for {_BUSY_TIMEOUT_S} s. Close the program that holds it,"
                " or resume a zsx that is suspended, then try again."
            )
        if (length := len(os.fsencode(self.path))) > _LONGEST_PATH:
            return (
                f"that path has {length} bytes, and SQLite takes {_LONGEST_PATH}."
                f" Set {self.variable} to a shorter one."
            )
        with suppress(OSError):
            disk = os.statvfs(folder)
            if disk.f_flag & os.ST_RDONLY:
                return f"its disk is read-only. Mount it for writing, or {elsewhere}."
            if code == sqlite3.SQLITE_FULL or disk.f_bavail * disk.f_frsize < _LITTLE_ROOM:
                return f"the disk is full. {FREE_SPACE}"
        if self.path.is_dir():
            return "it is a folder. Move that away."
        for path in (folder, self.path):
            if not os.access(path, os.R_OK | os.W_OK):
                return f"you may not write to {path}. Check its owner and permissions, or {elsewhere}."
        return f"{one_line(str(error), 200)}. Check the disk, your quota and `ulimit`, or {elsewhere}."


def connect(target: Path | str) -> sqlite3.Connection:
    """To a file, or to a URI."""
    return sqlite3.connect(
        target,
        timeout=_BUSY_TIMEOUT_S,
        isolation_level=None,
        check_same_thread=False,
        uri=isinstance(target, str),
    )


def connect_to_still(path: Path) -> sqlite3.Connection:
    """It makes no file and takes no lock, so it is right only while nobody writes, and there is no WAL."""
    return connect(f"{path.absolute().as_uri()}?immutable=1")


def wal_file(path: Path) -> Path:
    return Path(f"{path}-wal")


def size_of(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError:
        return 0


def _inode(path: Path) -> int | None:
    try:
        return path.stat().st_ino
    except OSError:
        return None
