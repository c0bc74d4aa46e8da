"""Changing the index."""

import os
import sqlite3
from array import array
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain

import msgspec

from zsx.core.runtime import SessionRuntime
from zsx.store.index import HOLDERS, IN_LIST, Claimant, Index, Page, Pass, Spender, SpendRow, ThreadRow

_OF_A_PASS = {"tally": ("spenders", "spend"), "fold": ("threads", "pages")}


@contextmanager
def writing(index: Index) -> Iterator["IndexWriter"]:
    with index.transaction() as sql:
        yield IndexWriter(index, sql)


class IndexWriter:
    """The changes of one transaction."""

    def __init__(self, index: Index, sql: sqlite3.Connection) -> None:
        self.index, self._sql = index, sql

    def take_turn(self, file: int, revision: int | None, agent: str, path: str, part: str) -> bool:
        """False when another process has written of the file since it had this revision."""
        if revision is None:
            insert = "INSERT OR IGNORE INTO files (id, agent, path, part) VALUES (?, ?, ?, ?)"
            return self._sql.execute(insert, (file, agent, os.fsencode(path), part)).rowcount == 1
        update = "UPDATE files SET revision = revision + 1, problem = NULL WHERE id = ? AND revision = ?"
        return self._sql.execute(update, (file, revision)).rowcount == 1

    def set_problem(self, file: int, problem: str, stamp: str) -> None:
        self._sql.execute("UPDATE files SET problem = ?, failed = ? WHERE id = ?", (problem, stamp, file))

    def restart(self, file: int, of: Pass) -> None:
        for table in ("cursors", "seen"):
            self._sql.execute(f"DELETE FROM {table} WHERE file = ? AND pass = ?", (file, of))
        for table in _OF_A_PASS[of]:
            self._sql.execute(f"DELETE FROM {table} WHERE file = ?", (file,))

    def advance(self, file: int, of: Pass, stamp: str | None, cursor: bytes, seen: Collection[int]) -> None:
        self._sql.execute(f"UPDATE files SET {of} = ? WHERE id = ?", (stamp, file))
        self._sql.execute("INSERT OR REPLACE INTO cursors VALUES (?, ?, ?)", (file, of, cursor))
        if seen:
            self._sql.execute("INSERT INTO seen VALUES (?, ?, ?)", (file, of, array("q", seen).tobytes()))

    def claim(self, file: int, claimant: Claimant, requests: dict[int, int]) -> bool:
        """Whether any of them was claimed before."""
        update = "UPDATE files SET standing = ?, begun_at = ?, modified = ? WHERE id = ?"
        self._sql.execute(update, (*claimant, file))
        if not requests:
            return False
        numbers = array("q", list(chain.from_iterable(requests.items())))
        self._sql.execute("INSERT INTO requests VALUES (?, ?)", (file, numbers.tobytes()))
        values = (msgspec.json.encode(list(requests)).decode(), file)
        insert = "INSERT OR IGNORE INTO claims SELECT value, ?2 FROM json_each(?1)"
        if is_shared := self._sql.execute(insert, values).rowcount < len(requests):
            self._sql.execute(
                f"INSERT OR IGNORE INTO rivals SELECT request, ?2 FROM claims WHERE request {IN_LIST} AND file != ?2",
                values,
            )
        return is_shared

    def drop_claims(self, file: int) -> set[int]:
        """Gives the files that shared any of them."""
        if not (requests := self.index.requests(file)):
            return set()
        listed = str(list(requests))
        for table in HOLDERS:
            self._sql.execute(f"DELETE FROM {table} WHERE request {IN_LIST} AND file = ?2", (listed, file))
        self._sql.execute(
            f"INSERT OR IGNORE INTO claims SELECT * FROM rivals WHERE request {IN_LIST}", (listed,)
        )
        self._sql.execute("DELETE FROM requests WHERE file = ?", (file,))
        return self.index.claimants(requests)

    def set_has_rivals(self, file: int, has_rivals: bool) -> None:
        self._sql.execute("UPDATE files SET has_rivals = ? WHERE id = ?", (has_rivals, file))

    def set_foreign(self, file: int, foreign: Collection[int]) -> None:
        """These of its requests count in other files. Both passes must read it again."""
        self._sql.execute(
            "UPDATE files SET elsewhere = ?, tally = NULL, fold = NULL, revision = revision + 1 WHERE id = ?",
            (array("q", foreign).tobytes(), file),
        )

    def add_spend(self, file: int, spenders: Iterable[Spender], rows: Iterable[SpendRow]) -> None:
        self._sql.executemany(
            "INSERT OR REPLACE INTO spenders VALUES (?, ?, ?, ?)", [(file, *s) for s in spenders]
        )
        sums = ", ".join(f"{name} = {name} + excluded.{name}" for name in SpendRow._fields[4:])
        self._sql.executemany(
            f"INSERT INTO spend VALUES (?{', ?' * len(SpendRow._fields)})"
            f" ON CONFLICT (file, thread, at, model, is_subagent) DO UPDATE SET {sums}",
            [(file, *row) for row in rows],
        )

    def put_threads(
        self, file: int, position: int, whole: bool, threads: Iterable[ThreadRow], pages: Iterable[Page]
    ) -> None:
        self._sql.execute("UPDATE files SET position = ?, whole = ? WHERE id = ?", (position, whole, file))
        self._sql.executemany(f"INSERT OR REPLACE INTO threads VALUES (?{', ?' * 8})", threads)
        self._sql.executemany(
            "INSERT OR IGNORE INTO pages VALUES (?, ?, ?, ?, ?)", [(file, *p) for p in pages]
        )

    def put_session(self, state: SessionRuntime, file: int) -> None:
        place = state.id, state.native_id, file, self._next_version()
        facts = state.updated_at, state.needs_worker, state.cwd, state.started_at
        self._sql.execute(
            f"INSERT OR REPLACE INTO sessions VALUES (?{', ?' * 8})",
            (*place, *facts, msgspec.msgpack.encode(state)),
        )

    def drop_session(self, id: str) -> None:
        self._sql.execute(
            "UPDATE sessions SET state = NULL, at_work = 0, updated_at = 0, version = ? WHERE id = ?",
            (self._next_version(), id),
        )

    def drop_file(self, file: int) -> None:
        self.restart(file, "tally")
        self.restart(file, "fold")
        self._sql.execute("DELETE FROM files WHERE id = ?", (file,))

    def _next_version(self) -> int:
        self._sql.execute("UPDATE clock SET version = version + 1")
        return self.index.clock()[0]
