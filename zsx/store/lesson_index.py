"""The lessons' stream, folded into tables, so that a new process reads only the lessons that it needs.

A `place` is the repository that a lesson belongs to, or "" for one that follows the user.
"""

import sqlite3
import threading
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

import msgspec
from msgspec.structs import replace

from zsx.core import events as ev
from zsx.core.lesson_words import lesson_terms
from zsx.core.values import Lesson
from zsx.store.disposable import DisposableDatabase, Mending
from zsx.store.log import LESSONS, Log

_VERSION = "3"  # raise this when the tables or `lesson_terms` change
_T = TypeVar("_T")
_decoder = msgspec.msgpack.Decoder(Lesson)
_LISTED = "IN (SELECT value FROM json_each(?))"
_HERE = "place IN (?, '')"


class CitedFile(NamedTuple):
    path: str
    stamp: str | None  # of the file in this checkout, when it was last read
    digest: str | None
    has_news: bool  # a lesson that cites it was saved since


class _Tables(DisposableDatabase):
    what = "the lessons' index"
    variable = "ZSX_HOME"
    schema = (
        "CREATE TABLE cursor (seq INTEGER, at INTEGER)",
        "INSERT INTO cursor VALUES (0, 0)",
        # `n` is the seq at which it was first saved.
        """CREATE TABLE lessons (
            n INTEGER PRIMARY KEY, id TEXT UNIQUE, place TEXT, status TEXT, trust TEXT, kind TEXT,
            used_at INTEGER, body BLOB
        )""",
        "CREATE INDEX lessons_by_class ON lessons (place, status, trust, kind)",
        "CREATE INDEX lessons_by_use ON lessons (place, status, used_at)",
        """CREATE TABLE tallies (
            place TEXT, status TEXT, trust TEXT, kind TEXT, number INTEGER,
            PRIMARY KEY (place, status, trust, kind)
        ) WITHOUT ROWID""",
        """CREATE TABLE terms (
            place TEXT, active INTEGER, term TEXT, n INTEGER, PRIMARY KEY (place, active, term, n)
        ) WITHOUT ROWID""",
        """CREATE TABLE cites (
            repository TEXT, path TEXT, n INTEGER, PRIMARY KEY (repository, path, n)
        ) WITHOUT ROWID""",
        """CREATE TABLE cited (
            repository TEXT, path TEXT, seq INTEGER, PRIMARY KEY (repository, path)
        ) WITHOUT ROWID""",
        """CREATE TABLE changed (
            checkout TEXT, n INTEGER, trust TEXT, kind TEXT, PRIMARY KEY (checkout, n)
        ) WITHOUT ROWID""",
        """CREATE TABLE files (
            checkout TEXT, path TEXT, stamp TEXT, digest TEXT, seq INTEGER, PRIMARY KEY (checkout, path)
        ) WITHOUT ROWID""",
    )

    _reached = 0

    def catch_up(self, log: Log, head: int) -> None:
        if head == self._reached:
            return
        ((seq, at),) = self.rows("SELECT seq, at FROM cursor")
        if seq and [record.at for record in log.read(LESSONS, seq - 1, seq)] != [at]:
            raise self._damaged("it is of another log")
        if seq < head:
            with self.large_cache(), self.transaction() as sql:
                (seq,) = sql.execute("SELECT seq FROM cursor").fetchone()
                for record in log.read(LESSONS, seq):
                    self._apply(sql, record)
                    sql.execute("UPDATE cursor SET seq = ?, at = ?", (record.seq, record.at))
        self._reached = head

    def _apply(self, sql: sqlite3.Connection, record: ev.Record) -> None:
        match record.event:
            case ev.LessonSaved(lesson):
                _put(sql, self._take_out(sql, lesson.id) or record.seq, lesson, record.seq)
            case ev.LessonForgotten(id):
                self._take_out(sql, id)
            case ev.LessonsUsed(ids):
                sql.execute(f"UPDATE lessons SET used_at = ? WHERE id {_LISTED}", (record.at, _json(ids)))

    def _take_out(self, sql: sqlite3.Connection, id: str) -> int | None:
        if not (row := sql.execute("SELECT n, body FROM lessons WHERE id = ?", (id,)).fetchone()):
            return None
        n, old = int(row[0]), self.decoded(row[1], _decoder)
        sql.execute("DELETE FROM lessons WHERE n = ?", (n,))
        _tally(sql, old, -1)
        sql.executemany("DELETE FROM terms WHERE (place, active, term, n) = (?, ?, ?, ?)", _terms(n, old))
        sql.executemany(
            "DELETE FROM changed WHERE checkout = ? AND n = ?", [(at, n) for at in old.changed_in]
        )
        for path in old.cites:
            file, where = (old.repository, path), "WHERE repository = ?1 AND path = ?2"
            sql.execute(f"DELETE FROM cites {where} AND n = ?3", (*file, n))
            sql.execute(f"DELETE FROM cited {where} AND NOT EXISTS (SELECT 1 FROM cites {where})", file)
        return n


def _put(sql: sqlite3.Connection, n: int, lesson: Lesson, seq: int) -> None:
    columns = (n, lesson.id, _place(lesson), lesson.status, lesson.trust, lesson.kind, lesson.used_at)
    sql.execute(
        "INSERT INTO lessons VALUES (?, ?, ?, ?, ?, ?, ?, ?)", (*columns, msgspec.msgpack.encode(lesson))
    )
    _tally(sql, lesson, 1)
    sql.executemany("INSERT INTO terms VALUES (?, ?, ?, ?)", _terms(n, lesson))
    if lesson.status == "active":
        for path in lesson.cites:
            sql.execute("INSERT INTO cites VALUES (?, ?, ?)", (lesson.repository, path, n))
            sql.execute("INSERT OR REPLACE INTO cited VALUES (?, ?, ?)", (lesson.repository, path, seq))
        for checkout in lesson.changed_in:
            sql.execute("INSERT INTO changed VALUES (?, ?, ?, ?)", (checkout, n, lesson.trust, lesson.kind))


def _tally(sql: sqlite3.Connection, lesson: Lesson, change: int) -> None:
    sql.execute(
        "INSERT INTO tallies VALUES (?, ?, ?, ?, ?)"
        " ON CONFLICT (place, status, trust, kind) DO UPDATE SET number = number + excluded.number",
        (_place(lesson), lesson.status, lesson.trust, lesson.kind, change),
    )


def _place(lesson: Lesson) -> str:
    return "" if lesson.follows_user else lesson.repository


def _terms(n: int, lesson: Lesson) -> list[tuple[str, bool, str, int]]:
    place, is_active = _place(lesson), lesson.status == "active"
    return [(place, is_active, term, n) for term in lesson_terms(lesson)]


def _json(values: Iterable[object]) -> str:
    return msgspec.json.encode(list(values)).decode()


def head(log: Log) -> int:
    rows = log.database.rows("SELECT head FROM streams WHERE id = ?", (LESSONS,))
    return int(rows[0][0]) if rows else 0


class LessonIndex:
    """Each answer is of the log as it stands, or newer. Lessons come newest first. Threads may share it."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._tables = Mending(_Tables, log.database.path.with_name("lessons-index.db"), _VERSION)
        self._mutex = threading.RLock()

    def all(self, repository: str) -> list[Lesson]:
        return self._lessons(_HERE, repository)

    def vouched(self, repository: str) -> list[Lesson]:
        return self._lessons(f"{_HERE} AND trust != 'unverified'", repository)

    def holds(self, id: str) -> bool:
        return bool(self._rows("SELECT 1 FROM lessons WHERE id = ?", id))

    def with_ids(self, repository: str, ids: Collection[str]) -> list[Lesson]:
        return self._lessons(f"id {_LISTED} AND +{_HERE}", _json(ids), repository) if ids else []

    def starting_with(self, repository: str, prefix: str) -> list[Lesson]:
        return self._lessons(f"id >= ? AND id < ? AND +{_HERE}", prefix, f"{prefix}\U0010ffff", repository)

    def numbered(self, numbers: Collection[int]) -> dict[int, Lesson]:
        return self._numbered(f"n {_LISTED}", [_json(numbers)])

    def sharing(self, repository: str, terms: Collection[str], least: int) -> list[Lesson]:
        """Those of any status that have at least so many of the terms."""
        found = f"SELECT n FROM terms WHERE {_HERE} AND active IN (0, 1) AND term {_LISTED}"
        return self._lessons(
            f"n IN ({found} GROUP BY n HAVING count(*) >= ?)", repository, _json(terms), least
        )

    def holders(self, repository: str, terms: Sequence[str], most: int) -> list[tuple[str, list[int]]]:
        """Each term, with the numbers of the newest active lessons that have it."""
        newest = (
            "SELECT n FROM terms WHERE place = {} AND active = 1 AND term = value ORDER BY n DESC LIMIT ?2"
        )
        here, everywhere = (f"(SELECT json_group_array(n) FROM ({newest.format(at)}))" for at in ("?1", "''"))
        query = f"SELECT value, {here}, {everywhere} FROM json_each(?3)"
        rows = self._rows(query, repository, most, _json(terms))
        return [(term, msgspec.json.decode(one) + msgspec.json.decode(other)) for term, one, other in rows]

    def newest(self, repository: str, classes: Iterable[tuple[str, str]], most: int) -> list[int]:
        """The numbers of active lessons, by the order of the classes: each a trust and a kind."""
        query = "SELECT n FROM lessons WHERE (place, status, trust, kind) = (?, 'active', ?, ?) ORDER BY n DESC LIMIT ?"

        def work(tables: _Tables) -> list[int]:
            found: list[int] = []
            for trust, kind in classes:
                for place in ("", repository) if kind == "user" else (repository,):
                    found += [n for (n,) in tables.rows(query, (place, trust, kind, most - len(found)))]
            return found

        return self._run(work, [])

    def unused_since(self, repository: str, at: int) -> list[Lesson]:
        return self._lessons(f"{_HERE} AND status = 'active' AND used_at < ?", repository, at)

    def stale_though_used_since(self, repository: str, at: int) -> list[Lesson]:
        return self._lessons(f"{_HERE} AND status = 'stale' AND used_at >= ?", repository, at)

    def changed_in(self, checkout: str) -> set[int]:
        return {n for (n,) in self._rows("SELECT n FROM changed WHERE checkout = ?", checkout)}

    def tally(self, repository: str, checkout: str) -> list[tuple[str, str, str, int]]:
        """Status, trust, kind and how many. Active ones whose files differ here come again as "changed"."""
        return self._rows(
            f"SELECT status, trust, kind, number FROM tallies WHERE {_HERE}"
            " UNION ALL SELECT 'changed', trust, kind, count(*) FROM changed WHERE checkout = ? GROUP BY trust, kind",
            repository,
            checkout,
        )

    def citing(self, repository: str, paths: Collection[str]) -> list[Lesson]:
        cites = f"SELECT n FROM cites WHERE repository = ? AND path {_LISTED}"
        return self._lessons(f"n IN ({cites})", repository, _json(paths)) if paths else []

    def cited_files(self, repository: str, checkout: str) -> list[CitedFile]:
        rows = self._rows(
            "SELECT cited.path, stamp, digest, cited.seq > coalesce(files.seq, 0) FROM cited"
            " LEFT JOIN files ON checkout = ? AND files.path = cited.path WHERE repository = ?",
            checkout,
            repository,
        )
        return list(map(CitedFile._make, rows))

    def note_files(self, checkout: str, files: Collection[CitedFile], seq: int) -> None:
        """The lessons up to `seq` have been held against these."""

        def work(tables: _Tables) -> None:
            with tables.transaction() as sql:
                rows = [(checkout, file.path, file.stamp, file.digest, seq) for file in files]
                sql.executemany("INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?, ?)", rows)

        if files:
            self._run(work, None)

    def close(self) -> None:
        with self._mutex:
            self._tables.close()

    def _lessons(self, where: str, *parameters: object) -> list[Lesson]:
        return list(self._numbered(where, parameters).values())

    def _numbered(self, where: str, parameters: Sequence[object]) -> dict[int, Lesson]:
        def work(tables: _Tables) -> dict[int, Lesson]:
            rows = tables.rows(f"SELECT n, used_at, body FROM lessons WHERE {where}", parameters)
            rows.sort(reverse=True)
            return {n: replace(tables.decoded(body, _decoder), used_at=used_at) for n, used_at, body in rows}

        return self._run(work, {})

    def _rows(self, query: str, *parameters: object) -> list[Any]:
        return self._run(lambda tables: tables.rows(query, parameters), [])

    def _run(self, work: Callable[[_Tables], _T], without_lessons: _T) -> _T:
        def caught_up(tables: _Tables) -> _T:
            tables.catch_up(self._log, seq)
            return work(tables)

        with self._mutex:
            return self._tables.run(caught_up) if (seq := head(self._log)) else without_lessons
