"""Forks: whose rows hold a stream's events, and which rows a removed session must leave behind."""

import sqlite3
from typing import NamedTuple

from zsx.core import events as ev
from zsx.store import codec
from zsx.store.database import Database


class Span(NamedTuple):
    """The events in (after, to] are in the rows of `stream`."""

    stream: str
    after: int
    to: int


def spans(database: Database, stream: str, to: int) -> list[Span]:
    """Oldest first. An ancestor has none if its child forked below its own fork point."""
    found = []
    while rows := database.rows("SELECT parent, base FROM streams WHERE id = ?", (stream,)):
        ((parent, base),) = rows
        if base < to:
            found.append(Span(stream, base, to))
        if parent is None:
            break
        stream, to = parent, min(to, base)
    return found[::-1]


def remove(sql: sqlite3.Connection, session: str) -> None:
    """What forks share stays under a stream of the kind `removed`, until the last of them goes."""
    sql.execute("UPDATE streams SET kind = 'removed' WHERE id = ?", (session,))
    for table in ("partial_replies", "append_keys"):
        sql.execute(f"DELETE FROM {table} WHERE stream = ?", (session,))
    subagents = {id for (id,) in sql.execute("SELECT id FROM streams WHERE owner = ?", (session,))}
    ancestor: str | None = session
    query = "SELECT parent, kind FROM streams WHERE id = ?"
    while ancestor and (row := sql.execute(query, (ancestor,)).fetchone()):
        parent, kind = row
        if kind == "removed":
            shared, heir = _heir(sql, ancestor)
            _cut(sql, ancestor, shared)
            subagents -= _hand_on(sql, ancestor, subagents, heir)
        ancestor = parent
    for subagent in subagents:
        _cut(sql, subagent, 0)


def _heir(sql: sqlite3.Connection, stream: str) -> tuple[int, str | None]:
    """The living descendant that shares most with the stream, and how many events that is."""
    query = """
        WITH RECURSIVE line (id, kind, shared) AS (
            SELECT id, kind, base FROM streams WHERE parent = ?
            UNION ALL
            SELECT streams.id, streams.kind, min(base, shared) FROM streams JOIN line ON parent = line.id
        )
        SELECT shared, id FROM line WHERE kind != 'removed' ORDER BY shared DESC LIMIT 1"""
    shared, heir = sql.execute(query, (stream,)).fetchone() or (0, None)
    return shared, heir


def _cut(sql: sqlite3.Connection, stream: str, last: int) -> None:
    for table in ("events", "snapshots", "blobs"):
        sql.execute(f"DELETE FROM {table} WHERE stream = ? AND seq > ?", (stream, last))
    if not last:
        sql.execute("DELETE FROM partial_replies WHERE stream = ?", (stream,))
        sql.execute("DELETE FROM streams WHERE id = ?", (stream,))


def _hand_on(sql: sqlite3.Connection, stream: str, subagents: set[str], heir: str | None) -> set[str]:
    """Give the heir those of the subagents that began in what is left of the stream."""
    if not subagents:
        return set()
    query = "SELECT seq, at, body FROM events WHERE stream = ? AND type = ?"
    rows = sql.execute(query, (stream, codec.tag(ev.SubagentUpdated))).fetchall()
    events = (record.event for record in codec.records(stream, rows))
    kept = subagents & {event.id for event in events if isinstance(event, ev.SubagentUpdated)}
    sql.executemany("UPDATE streams SET owner = ? WHERE id = ?", [(heir, subagent) for subagent in kept])
    return kept
