"""The index of other agents' files: how far each was read, and what was found in it.

It holds no messages. A page is a bookmark, from which they are read again out of the file itself.
"""

import os
from array import array
from collections.abc import Collection, Iterable
from typing import Literal, NamedTuple

from zsx.store.disposable import DisposableDatabase

# A file is read twice: quickly for its usage, and in full for its sessions.
Pass = Literal["tally", "fold"]

_NOW = "CAST((julianday('now') - 2440587.5) * 86400000 AS INTEGER)"
IN_LIST = "IN (SELECT value FROM json_each(?1))"
HOLDERS = ("claims", "rivals")


class FileRow(NamedTuple):
    id: int
    agent: str
    path: str
    part: str
    tally: str | None  # the stamp that it had when each pass last read it
    fold: str | None
    position: int  # of the fold
    problem: str | None
    failed: str | None  # the stamp that it had when that problem arose
    whole: bool

    @property
    def key(self) -> tuple[str, str, str]:
        return self.agent, self.path, self.part


class Progress(NamedTuple):
    """What a pass needs in order to go on."""

    revision: int | None  # None for a file that the index does not know
    stamp: str | None
    cursor: bytes | None
    foreign: frozenset[int]


class ThreadRow(NamedTuple):
    id: str
    file: int
    owner: str | None
    is_shown: bool  # false for an aside
    epoch: int
    head: int
    updated_at: int
    facts: bytes
    state: bytes


class Page(NamedTuple):
    thread: str
    position: int
    seq: int  # of its first record
    bookmark: bytes


class SpendRow(NamedTuple):
    """One thread's requests to one model in one quarter hour."""

    thread: str
    at: int
    model: str
    is_subagent: bool
    incomplete: bool
    input: int
    output: int
    cache_read: int
    cache_write: int
    cost_ticks: int
    calls: int
    unpriced_calls: int


class Spender(NamedTuple):
    thread: str
    owner: str | None
    cwd: str


class Claimant(NamedTuple):
    """A file that holds requests. Where two hold the same one, these decide whose it is."""

    standing: int  # 0 for a session, 1 for a subagent, 2 for an import or a driven session's own log
    begun_at: int
    modified: int


class Index(DisposableDatabase):
    schema = (
        "CREATE TABLE clock (version INTEGER NOT NULL, built_at INTEGER NOT NULL)",
        f"INSERT INTO clock VALUES (0, {_NOW})",
        """CREATE TABLE files (
            id INTEGER PRIMARY KEY, agent TEXT NOT NULL, path BLOB NOT NULL, part TEXT NOT NULL,
            revision INTEGER NOT NULL DEFAULT 0, tally TEXT, fold TEXT, position INTEGER NOT NULL DEFAULT 0,
            problem TEXT, failed TEXT, whole INTEGER, standing INTEGER, begun_at INTEGER, modified INTEGER,
            has_rivals INTEGER NOT NULL DEFAULT 0, elsewhere BLOB NOT NULL DEFAULT x''
        )""",
        "CREATE INDEX files_by_path ON files (path)",
        "CREATE TABLE cursors (file INTEGER, pass TEXT, body BLOB NOT NULL, UNIQUE (file, pass))",
        "CREATE TABLE seen (file INTEGER, pass TEXT, keys BLOB NOT NULL)",
        "CREATE INDEX seen_by_file ON seen (file, pass)",
        # One holder of each request, and any others. Few have others, and one insert then shows it.
        "CREATE TABLE claims (request INTEGER PRIMARY KEY, file INTEGER)",
        "CREATE TABLE rivals (request INTEGER, file INTEGER, PRIMARY KEY (request, file)) WITHOUT ROWID",
        "CREATE TABLE requests (file INTEGER, keys_and_times BLOB NOT NULL)",
        "CREATE INDEX requests_by_file ON requests (file)",
        """CREATE TABLE spenders (
            file INTEGER, thread TEXT, owner TEXT, cwd TEXT, PRIMARY KEY (file, thread)
        ) WITHOUT ROWID""",
        """CREATE TABLE spend (
            file INTEGER, thread TEXT, at INTEGER, model TEXT, is_subagent INTEGER, incomplete INTEGER,
            input INTEGER, output INTEGER, cache_read INTEGER, cache_write INTEGER,
            cost_ticks INTEGER, calls INTEGER, unpriced_calls INTEGER,
            PRIMARY KEY (file, thread, at, model, is_subagent)
        ) WITHOUT ROWID""",
        """CREATE TABLE threads (
            id TEXT, file INTEGER, owner TEXT, is_shown INTEGER, epoch INTEGER, head INTEGER, updated_at INTEGER,
            facts BLOB NOT NULL, state BLOB NOT NULL, UNIQUE (id, file)
        )""",
        "CREATE INDEX threads_by_file ON threads (file)",
        "CREATE INDEX threads_by_owner ON threads (owner) WHERE owner IS NOT NULL",
        """CREATE TABLE pages (
            file INTEGER, thread TEXT, position INTEGER, seq INTEGER, bookmark BLOB NOT NULL,
            UNIQUE (file, thread, position)
        )""",
        # A session that is gone stays without a state, so that whoever follows `version` learns of it.
        """CREATE TABLE sessions (
            id TEXT PRIMARY KEY, native_id TEXT, file INTEGER, version INTEGER, updated_at INTEGER,
            at_work INTEGER, cwd TEXT, started_at INTEGER, state BLOB
        )""",
        "CREATE INDEX sessions_by_version ON sessions (version)",
        "CREATE INDEX sessions_by_time ON sessions (updated_at)",
        """CREATE INDEX sessions_at_work ON sessions (updated_at, id, native_id, file, cwd, started_at, at_work)
            WHERE at_work""",
    )

    def clock(self) -> tuple[int, int]:
        """The version of the latest change to a session, and when the index was begun."""
        version, built_at = self.rows("SELECT version, built_at FROM clock")[0]
        return version, built_at

    def files(self, under: str | None = None) -> list[FileRow]:
        """All of them, or the one at this path with those below it."""
        if under is None:
            return self._files("TRUE")
        path = os.fsencode(under)
        return self._files("path = ? OR (path > ? AND path < ?)", path, path + b"/", path + b"0")

    def files_of(self, agent: str) -> list[FileRow]:
        return self._files("agent = ?", agent)

    def file(self, file: int) -> FileRow | None:
        return next(iter(self._files("id = ?", file)), None)

    def progress(self, file: int, of: Pass) -> Progress:
        rows = self.rows(
            f"SELECT revision, {of}, body, elsewhere FROM files LEFT JOIN cursors ON file = id AND pass = ?"
            " WHERE id = ?",
            (of, file),
        )
        revision, stamp, cursor, foreign = rows[0] if rows else (None, None, None, b"")
        return Progress(revision, stamp, cursor, frozenset(self._numbers([foreign])))

    def cursors(self, of: Pass) -> dict[int, bytes]:
        return dict(self.rows("SELECT file, body FROM cursors WHERE pass = ?", (of,)))

    def seen(self, file: int, of: Pass) -> "array[int]":
        rows = self.rows("SELECT keys FROM seen WHERE file = ? AND pass = ? ORDER BY rowid", (file, of))
        return self._numbers(keys for (keys,) in rows)

    def requests(self, file: int) -> dict[int, int]:
        """When each of the file's requests was made."""
        rows = self.rows("SELECT keys_and_times FROM requests WHERE file = ?", (file,))
        numbers = self._numbers(body for (body,) in rows)
        return dict(zip(numbers[::2], numbers[1::2], strict=False))

    def claimants(self, requests: Collection[int]) -> set[int]:
        query = " UNION ".join(f"SELECT file FROM {table} WHERE request {IN_LIST}" for table in HOLDERS)
        rows = self.rows(query, (str(list(requests)),))
        return {file for (file,) in rows}

    def claimant(self, file: int) -> Claimant:
        return Claimant(*self.rows("SELECT standing, begun_at, modified FROM files WHERE id = ?", (file,))[0])

    def has_rivals(self, file: int) -> bool:
        return bool(self.rows("SELECT 1 FROM files WHERE id = ? AND has_rivals", (file,)))

    def spend(self, since: int, until: int) -> list[SpendRow]:
        query = f"SELECT {', '.join(SpendRow._fields)} FROM spend WHERE at >= ? AND at < ?"
        return [SpendRow(*row) for row in self.rows(query, (since, until))]

    def files_that_spent(self, since: int, until: int) -> list[tuple[int, str]]:
        """Each with its threads."""
        return self.rows("SELECT DISTINCT file, thread FROM spend WHERE at >= ? AND at < ?", (since, until))

    def spenders(self) -> list[tuple[str, Spender]]:
        """Each with its agent."""
        rows = self.rows("SELECT agent, thread, owner, cwd FROM spenders JOIN files ON id = file")
        return [(agent, Spender(*rest)) for agent, *rest in rows]

    def threads(self, id: str) -> list[ThreadRow]:
        """Its copies and its asides."""
        return self._threads("id = ?", id)

    def threads_in(self, file: int) -> list[ThreadRow]:
        return self._threads("file = ?", file)

    def children(self, owner: str) -> list[str]:
        return [id for (id,) in self.rows("SELECT DISTINCT id FROM threads WHERE owner = ?", (owner,))]

    def owner(self, id: str) -> str | None:
        rows = self.rows(
            "SELECT owner FROM threads WHERE id = ? AND owner != id ORDER BY is_shown DESC", (id,)
        )
        return rows[0][0] if rows else None

    def heads(self) -> list[ThreadRow]:
        """Every shown thread of a file that has been read, without its facts and state."""
        rows = self.rows(
            "SELECT threads.id, file, owner, is_shown, epoch, head, updated_at, x'', x'' FROM threads"
            " JOIN files ON files.id = file WHERE is_shown AND fold IS NOT NULL"
        )
        return [ThreadRow(*row) for row in rows]

    def page(self, file: int, thread: str, seq: int) -> tuple[Page, int | None] | None:
        """The page that holds this record, and the seq that the next page starts with."""
        of_thread = "FROM pages WHERE file = ? AND thread = ? AND seq"
        query = f"SELECT thread, position, seq, bookmark {of_thread} <= ? ORDER BY position DESC LIMIT 1"
        if not (rows := self.rows(query, (file, thread, seq))):
            return None
        return Page(*rows[0]), self.rows(f"SELECT min(seq) {of_thread} > ?", (file, thread, seq))[0][0]

    def sessions(
        self, *, after: int = 0, since: int = 0, latest: int = 0
    ) -> list[tuple[str, bytes, bytes | None]]:
        """Id, path and state of those changed `after` a version, newest first.

        With `since`, only those active from then on, and the `latest` few.
        """
        recent = (
            "sessions.id IN (SELECT id FROM sessions WHERE updated_at >= ?2"
            " UNION SELECT * FROM (SELECT id FROM sessions ORDER BY updated_at DESC LIMIT ?3))"
        )
        if since:
            return self._sessions(f"+version > ?1 AND {recent}", after, since, latest)
        return self._sessions("version > ?", after)

    def left_at_work(self, before: int) -> list[tuple[str, str, str, str, bytes, int, int]]:
        """Id, agent, native id, folder, path and both times of those that have been silent since then."""
        return self.rows(
            "SELECT sessions.id, agent, coalesce(native_id, ''), cwd, path, started_at, updated_at"
            " FROM sessions INDEXED BY sessions_at_work CROSS JOIN files ON files.id = file"
            " WHERE at_work AND updated_at < ?",
            (before,),
        )

    def session(self, id: str) -> list[tuple[str, bytes, bytes | None]]:
        return self._sessions("sessions.id = ?", id)

    def ids_starting_with(self, prefix: str) -> list[str]:
        """Sessions and subagents by zsx's id, and sessions by their agent's own. A whole id beats a prefix."""
        found = self.rows(
            "SELECT id, native_id FROM sessions WHERE state IS NOT NULL"
            " AND ?2 IN (substr(id, 1, ?1), substr(native_id, 1, ?1))"
            " UNION SELECT id, '' FROM threads WHERE is_shown AND owner IS NOT NULL AND substr(id, 1, ?1) = ?2",
            (len(prefix), prefix),
        )
        return sorted({row[0] for row in found if prefix in row} or {row[0] for row in found})

    def _files(self, condition: str, *values: object) -> list[FileRow]:
        rows = self.rows(f"SELECT {', '.join(FileRow._fields)} FROM files WHERE {condition}", values)
        return [FileRow(id, agent, os.fsdecode(path), *rest) for id, agent, path, *rest in rows]

    def _threads(self, condition: str, value: object) -> list[ThreadRow]:
        query = f"SELECT {', '.join(ThreadRow._fields)} FROM threads WHERE {condition}"
        return [ThreadRow(*row) for row in self.rows(query, (value,))]

    def _sessions(self, condition: str, *values: object) -> list[tuple[str, bytes, bytes | None]]:
        rows = self.rows(
            "SELECT updated_at, sessions.id, coalesce(path, x''), state FROM sessions"
            f" LEFT JOIN files ON files.id = file WHERE {condition}",
            values,
        )
        # SQLite would sort the states in a temporary file.
        return [row[1:] for row in sorted(rows, key=lambda row: row[:2], reverse=True)]

    def _numbers(self, bodies: Iterable[bytes]) -> "array[int]":
        try:
            return array("q", b"".join(bodies))
        except (ValueError, TypeError) as error:
            raise self._damaged(error) from error
