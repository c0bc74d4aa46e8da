"""Filling a new log with the rows that a damaged one still holds, and patching what is missing between them."""

import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec

from zsx.core import events as ev
from zsx.core.figures import plural
from zsx.store import codec
from zsx.store.checkpoints import RUNTIMES
from zsx.store.log import LESSONS, Stream, StreamKind, kind_and_owner
from zsx.store.pages import Pages, Row
from zsx.store.soundness import Table, tables

# A number past these is garbled.
_MOST_EVENTS = 10_000_000
_LATEST_MS = 1 << 43
_KINDS = ("session", "subagent", "watched", "lessons", "removed")


class Salvaged(NamedTuple):
    sessions: int
    events: int
    lost: dict[str, int]  # how many events of each stream, as far as anything shows that they were there


def salvage(pages: Pages, sql: sqlite3.Connection, stand_in: ev.SessionStarted) -> Salvaged:
    """`stand_in` begins a session of whose start nothing is left."""
    partial_replies = pages.of_table(next(it.root_page for it in tables() if it.name == "partial_replies"))
    for row in pages.rows():
        for table in tables():
            # Drafts and partial replies alone have the same shape.
            if (table.name == "partial_replies") == (row.page in partial_replies) and _fits(row, table):
                _insert(sql, table, row)
    streams = _streams(sql)
    sql.execute("DELETE FROM streams")
    sql.executemany(
        "INSERT INTO streams (id, kind, head, owner, parent, base) VALUES (?, ?, ?, ?, ?, ?)",
        streams.values(),
    )
    for name in ("events", "snapshots", "blobs", "partial_replies"):
        sql.execute(f"DELETE FROM {name} WHERE stream NOT IN (SELECT id FROM streams)")
    sql.execute("DELETE FROM events WHERE seq <= (SELECT base FROM streams WHERE streams.id = stream)")
    ((events,),) = sql.execute("SELECT count(*) FROM events")
    lost = {id: count for id, stream in streams.items() if (count := _patch(sql, stream, stand_in))}
    return Salvaged(sum(stream.kind == "session" for stream in streams.values()), events, lost)


def _fits(row: Row, table: Table) -> bool:
    if table.has_rowids != (row.rowid is not None) or len(row.values) != len(table.columns):
        return False
    if not all(column.takes(value) for column, value in zip(table.columns, row.values, strict=True)):
        return False
    it: dict[str, Any] = {column.name: value for column, value in zip(table.columns, row.values, strict=True)}
    if not all(0 <= it.get(name, 0) <= _MOST_EVENTS for name in ("seq", "head", "base")):
        return False
    with suppress(ValueError, zlib.error, KeyError, TypeError):
        if table.name == "events":  # one that a newer zsx wrote is kept too
            return bool(0 <= it["at"] < _LATEST_MS and msgspec.json.decode(it["body"])["type"] == it["type"])
        if table.name == "blobs":
            zlib.decompress(it["content"])
        return table.name != "streams" or it["kind"] in _KINDS
    return False


def _insert(sql: sqlite3.Connection, table: Table, row: Row) -> None:
    """Under its old rowid, which gives the order, unless a garbled row has taken that."""
    values = {it.name: value for it, value in zip(table.columns, row.values, strict=True) if not it.is_rowid}
    has_rowid = row.rowid is not None and row.rowid < _LATEST_MS
    for each in (values | {"rowid": row.rowid}, values) if has_rowid else (values,):
        query = (
            f"INSERT OR IGNORE INTO {table.name} ({', '.join(each)}) VALUES ({', '.join('?' * len(each))})"
        )
        if sql.execute(query, list(each.values())).rowcount:
            return


def _streams(sql: sqlite3.Connection) -> dict[str, Stream]:
    """Where a stream's own row is lost, its events tell the same."""
    listed = sql.execute("SELECT id, kind, head, owner, parent, base FROM streams")
    streams = {row[0]: Stream(*row) for row in listed}
    query = "SELECT stream, min(seq), max(seq), count(*) FROM events GROUP BY stream"
    for id, first, last, count in sql.execute(query).fetchall():
        if stream := _told_by_events(sql, id, first, streams.get(id), is_alone=count == 1):
            streams[id] = stream._replace(head=max(stream.head, last))
    for id, seq, *snapshot in sql.execute("SELECT stream, seq, checksum, body FROM snapshots").fetchall():
        if id in streams and RUNTIMES.is_sound(seq, *snapshot):
            streams[id] = streams[id]._replace(head=max(streams[id].head, seq))
    for fork in [stream for stream in streams.values() if stream.parent]:
        id, shared = str(fork.parent), fork.base
        parent = streams.get(id, Stream(id, "session", 0, None))
        streams[id] = parent._replace(head=max(parent.head, shared))
    return {id: stream for id, stream in streams.items() if stream.head > stream.base}


def _told_by_events(
    sql: sqlite3.Connection, id: str, first: int, listed: Stream | None, *, is_alone: bool
) -> Stream | None:
    row = sql.execute("SELECT seq, at, body FROM events WHERE stream = ? AND seq = ?", (id, first)).fetchone()
    event = codec.record(id, *row).event
    if isinstance(event, ev.Forked):
        kind: StreamKind = listed.kind if listed else "session"
        return Stream(id, kind, listed.head if listed else 0, None, event.parent, first - 1)
    if listed:
        return listed._replace(parent=None, base=0) if first <= listed.base else listed
    if id == LESSONS or isinstance(event, ev.SessionStarted):
        kind, owner = kind_and_owner(id, event if isinstance(event, ev.SessionStarted) else ev.SessionRead())
        return Stream(id, kind, 0, owner)
    return None if is_alone else Stream(id, "session", 0, None)  # one event alone has a garbled id


def _patch(sql: sqlite3.Connection, stream: Stream, stand_in: ev.SessionStarted) -> int:
    """Readers count on seqs without gaps. Gives how many it filled."""
    lost = 0
    for seqs, at in list(_gaps(sql, stream)):
        events: list[ev.StoredEvent] = []
        if seqs[0] == stream.base + 1 and stream.id != LESSONS:
            events.append(ev.Forked(stream.parent) if stream.parent else _start(sql, stream, stand_in))
        events.append(ev.SystemNote("warning", f"{plural(len(seqs), 'event')} here could not be recovered."))
        for seq in seqs:
            event, body = codec.encoded(events.pop(0) if events else ev.SessionRead())
            query = "INSERT INTO events (stream, seq, at, type, body) VALUES (?, ?, ?, ?, ?)"
            sql.execute(query, (stream.id, seq, at, codec.tag(type(event)), body))
        lost += len(seqs)
    return lost


def _gaps(sql: sqlite3.Connection, stream: Stream) -> Iterator[tuple[range, int]]:
    """Each with the time of an event beside it."""
    last, at = stream.base, 0
    for seq, at in sql.execute("SELECT seq, at FROM events WHERE stream = ? ORDER BY seq", (stream.id,)):
        if seq > last + 1:
            yield range(last + 1, seq), at
        last = seq
    if stream.head > last:
        at = at or sql.execute("SELECT coalesce(max(at), 0) FROM events").fetchone()[0]
        yield range(last + 1, stream.head + 1), at


def _start(sql: sqlite3.Connection, stream: Stream, stand_in: ev.SessionStarted) -> ev.SessionStarted:
    query = "SELECT seq, checksum, body FROM snapshots WHERE stream = ? AND kind = ?"
    for row in sql.execute(query, (stream.id, RUNTIMES.kind)):
        if it := RUNTIMES.decoded(*row):
            said = (it.cwd, it.model, it.mode, it.title, it.kind, it.agent, it.owner, it.native_id)
            return ev.SessionStarted(*said, worktree=it.worktree)
    kind = "watched" if stream.kind == "watched" else stand_in.kind
    return msgspec.structs.replace(stand_in, kind=kind, owner=stream.owner)
