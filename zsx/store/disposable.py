"""A database that holds nothing of its own, and so is thrown away when it is damaged or out of date."""

import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Generic, TypeVar
from weakref import WeakValueDictionary

import msgspec

from zsx.store.database import (
    DamagedError,
    Database,
    StoreError,
    connect,
    connect_to_still,
    size_of,
    wal_file,
)

_LARGE_CACHE_KB = 16_000  # the claims of about 6 GB of transcripts
_T = TypeVar("_T")
_D = TypeVar("_D", bound="DisposableDatabase")
# Threads share these, as they would the files.
_stand_ins: "WeakValueDictionary[Path, Any]" = WeakValueDictionary()
_stand_ins_mutex = threading.Lock()


class DisposableDatabase(Database):
    """One that was built under another `stamp` is emptied."""

    what = "the index"
    variable = "XDG_CACHE_HOME"
    schema: Sequence[str] = ()

    def __init__(self, path: Path, stamp: str, obstacle: StoreError | None = None) -> None:
        """With an `obstacle` to using the file, it lives in memory, and begins as a copy of a sound file."""
        self._stamp, self.obstacle = stamp, obstacle
        super().__init__(path)

    def decoded(self, body: bytes, decoder: msgspec.msgpack.Decoder[_T]) -> _T:
        try:
            return decoder.decode(body)
        except (msgspec.DecodeError, UnicodeError, TypeError) as error:
            raise self._damaged(error) from error

    @contextmanager
    def large_cache(self) -> Iterator[None]:
        """For a long scan. Rows land all over a table, and once that outgrows the cache each costs a write."""
        ((usual,),) = self.rows("PRAGMA cache_size")
        self.rows(f"PRAGMA cache_size = -{_LARGE_CACHE_KB}")
        try:
            yield
        finally:
            self.rows(f"PRAGMA cache_size = {usual}")

    def _open(self) -> None:
        if self.obstacle is None:
            super()._open()
            return
        self._connection = connect(":memory:")
        if not isinstance(self.obstacle, DamagedError) and size_of(self.path):
            self._copy_file()
        with self._explained():
            self._prepare()

    def _copy_file(self) -> None:
        has_wal, uri = size_of(wal_file(self.path)), f"{self.path.absolute().as_uri()}?mode=ro"
        with (
            suppress(sqlite3.Error),
            closing(connect(uri) if has_wal else connect_to_still(self.path)) as file,
        ):
            file.execute("PRAGMA schema_version")  # a backup would wait for ever for a lock
            file.backup(self._connection)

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

    def _damaged(self, sign: object) -> DamagedError:
        message = f"The index {self.path} is damaged ({sign}). Delete it; zsx builds it again."
        return DamagedError(message, self.path)


class Mending(Generic[_D]):
    """Opens a disposable database when it is first needed, and starts it afresh when it proves damaged.

    Where its file cannot be used, as on a full disk, one in memory stands in for as long as anything uses it.
    """

    may_stand_in = True  # false in a process whose only job is the file

    def __init__(self, kind: type[_D], path: Path, stamp: str) -> None:
        self._kind, self.path, self._stamp = kind, path, stamp
        self._database: _D | None = None

    @property
    def obstacle(self) -> StoreError | None:
        """Why it is not being saved."""
        return self._database.obstacle if self._database else None

    def run(self, work: Callable[[_D], _T]) -> _T:
        """`work` may be run again, on an empty database or on a copy."""
        was_discarded = False
        while True:
            try:
                return work(self._opened())
            except StoreError as error:
                is_damage, obstacle = isinstance(error, DamagedError), self.obstacle
                if error.path != self.path or isinstance(obstacle, DamagedError):
                    raise
                if is_damage and not (was_discarded or obstacle):
                    self.discard()
                    was_discarded = True
                elif self.may_stand_in and (is_damage or not obstacle):
                    self._stand_in(error)
                else:
                    raise

    def discard(self) -> None:
        if self._database is None or self._database.is_current:
            for suffix in ("-wal", "-shm", ""):
                with suppress(OSError):
                    Path(f"{self.path}{suffix}").unlink()
        self.close()

    def close(self) -> None:
        database, self._database = self._database, None
        if database and not database.obstacle:
            database.close()

    def _stand_in(self, obstacle: StoreError) -> None:
        failed = self._database
        self.close()
        with _stand_ins_mutex:
            if (database := _stand_ins.get(self.path)) in (None, failed):
                database = _stand_ins[self.path] = self._kind(self.path, self._stamp, obstacle)
        self._database = database

    def _opened(self) -> _D:
        stand_in = _stand_ins.get(self.path)
        if self._database and (self._database is not stand_in if stand_in else not self._database.is_current):
            self.close()
        if self._database is None:
            self._database = stand_in or self._kind(self.path, self._stamp)
        return self._database
