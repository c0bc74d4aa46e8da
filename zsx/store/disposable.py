"""A database that holds nothing of its own, and so is thrown away when it is damaged or out of date."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from zsx.store.database import Database, StoreError

_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_T = TypeVar("_T")
_D = TypeVar("_D", bound="DisposableDatabase")


class DamagedError(StoreError):
    pass


class DisposableDatabase(Database):
    """One that was built under another `stamp` is emptied."""

    what = "the index"
    advice = "Check the disk and the folder's permissions, or set XDG_CACHE_HOME to another folder."
    schema: Sequence[str] = ()

    def __init__(self, path: Path, stamp: str) -> None:
        self._stamp = stamp
        super().__init__(path)
        self._inode = _inode(path)

    @property
    def is_current(self) -> bool:
        """False once another process has thrown it away."""
        return _inode(self.path) == self._inode

    def verify(self) -> None:
        if damage := self.damage():
            raise self._damaged(damage[0])

    def decoded(self, body: bytes, decoder: msgspec.msgpack.Decoder[_T]) -> _T:
        try:
            return decoder.decode(body)
        except (msgspec.DecodeError, UnicodeError, TypeError) as error:
            raise self._damaged(error) from error

    def _prepare(self) -> None:
        sql = self._connection
        sql.execute("PRAGMA synchronous = OFF")  # only while it is made: a new file has nothing to lose
        self._use_wal()
        if self._is_built():
            return
        with sql:
            sql.execute("BEGIN IMMEDIATE")
            if self._is_built():
                return
            # A virtual table goes first, and takes its own tables with it.
            tables = "SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY rootpage"
            for (table,) in sql.execute(tables).fetchall():
                sql.execute(f'DROP TABLE IF EXISTS "{table}"')
            for statement in ("CREATE TABLE built (stamp TEXT)", *self.schema):
                sql.execute(statement)
            sql.execute("INSERT INTO built VALUES (?)", (self._stamp,))

    def _is_built(self) -> bool:
        sql = self._connection
        if not sql.execute("SELECT 1 FROM sqlite_master WHERE name = 'built'").fetchall():
            return False
        return sql.execute("SELECT stamp FROM built").fetchall() == [(self._stamp,)]

    def _damaged(self, error: object) -> DamagedError:
        return DamagedError(f"The index {self.path} is damaged ({error}). Delete it; zsx builds it again.")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        with super()._explained():
            try:
                yield
            except UnicodeDecodeError as error:  # of SQLite's own message, which quotes a damaged schema
                raise self._damaged(error) from error
            except sqlite3.Error as error:
                code = getattr(error, "sqlite_errorcode", 0) & 0xFF
                if code in _DAMAGE or str(error).startswith(("no such ", "Could not decode")):
                    raise self._damaged(error) from error
                raise


class Mending(Generic[_D]):
    """Opens a disposable database when it is first needed, and starts it afresh when it proves damaged."""

    def __init__(self, kind: type[_D], path: Path, stamp: str) -> None:
        self._kind, self.path, self._stamp = kind, path, stamp
        self._database: _D | None = None

    def run(self, work: Callable[[_D], _T]) -> _T:
        """`work` may be run twice, the second time on an empty database."""
        try:
            return work(self._opened())
        except DamagedError:
            self.discard()
        return work(self._opened())

    def discard(self) -> None:
        if self._database is None or self._database.is_current:
            for suffix in ("-wal", "-shm", ""):
                with suppress(OSError):
                    Path(f"{self.path}{suffix}").unlink()
        self.close()

    def close(self) -> None:
        if database := self._database:
            self._database = None
            database.close()

    def _opened(self) -> _D:
        if self._database and not self._database.is_current:
            self.close()
        if self._database is None:
            self._database = self._kind(self.path, self._stamp)
        return self._database


def _inode(path: Path) -> int | None:
    try:
        return path.stat().st_ino
    except OSError:
        return None
