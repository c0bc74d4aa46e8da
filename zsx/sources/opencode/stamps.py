"""The sessions in a database, each with a stamp that costs a few index look-ups however long it is."""

import sqlite3
import time
import zlib
from contextlib import suppress
from typing import NamedTuple

from zsx.core.errors import ZsxError
from zsx.sources.opencode.database import Marks, columns, marks_of, query
from zsx.sources.source import Transcript

_SETTLED_NS = 500_000_000  # a commit shows a moment after its last write to the -wal

# Version 2 has tables of its own, and leaves the others as they were.
SESSION_TABLES = ("session", "session_v2")

# Rows change in place, but only those of the latest messages, and not once a turn has come to its end.
# Event numbers tell the rest, in the versions that keep them.
_ACTIVITY = {
    "session": """
        SELECT s.id, s.time_updated, m.time_updated, s.title, s.directory, {archived}, {sequence},
            m.id, length(m.data), (SELECT max(rowid) FROM part WHERE session_id = s.id),
            CASE WHEN instr(m.data, '"finish":"stop"') AND instr(m.data, '"completed":') THEN 0 ELSE (
                SELECT total(late.time_updated + length(late.data) + (
                    SELECT total(time_updated + length(data)) FROM part WHERE message_id = late.id))
                FROM (SELECT id, time_updated, data FROM message WHERE session_id = s.id
                    ORDER BY time_created DESC, id DESC LIMIT 4) late) END
        FROM session s LEFT JOIN message m ON m.rowid = (
            SELECT rowid FROM message WHERE session_id = s.id ORDER BY time_created DESC, id DESC LIMIT 1)""",
    "session_v2": """
        SELECT s.id, s.time_updated, m.time_updated, s.title, s.directory, {archived}, {sequence}, m.seq
        FROM session_v2 s LEFT JOIN session_message m ON m.rowid = (
            SELECT rowid FROM session_message WHERE session_id = s.id ORDER BY seq DESC LIMIT 1)""",
}
_SEQUENCE = "(SELECT seq FROM event_sequence WHERE aggregate_id = s.id)"


class _Look(NamedTuple):
    holds_for: Marks | None
    sessions: dict[str, Transcript]
    failure: str | None = None


# Run by root, SQLite sets the owner of each -wal that it opens, which a watcher takes for one more change.
_looks: dict[str, _Look] = {}


def sessions_in(path: str) -> dict[str, Transcript]:
    marks = marks_of(path)
    if (look := _looks.setdefault(path, _Look(None, {}))).holds_for == marks:
        if look.failure:
            raise ZsxError(look.failure)
        return look.sessions
    is_settled = all(abs(time.time_ns() - mark.modified_ns) > _SETTLED_NS for mark in marks)
    try:
        sessions = query(path, lambda connection: _sessions(connection, path))
    except ZsxError as error:
        if is_settled and any(sign in str(error) for sign in ("malformed", "not a database")):
            _looks[path] = _Look(marks, look.sessions, str(error))
        raise
    _looks[path] = _Look(marks if is_settled else None, sessions)
    return sessions


def last_seen_in(path: str) -> dict[str, Transcript]:
    """For a caller that asks thousands of times, and can do with an old answer or none."""
    if path not in _looks:
        with suppress(ZsxError, OSError):
            sessions_in(path)
    return _looks[path].sessions if path in _looks else {}


def newest_family(path: str) -> list[Transcript]:
    """The session that was last active, then its subagents. Nothing for another program's database."""
    if not (owners := query(path, _owners)):
        return []
    sessions = sessions_in(path)
    heads = [each for each in sessions.values() if owners.get(each.part) not in sessions]
    family = sorted(heads, key=lambda each: each.modified)[-1:]
    for member in family:
        family += [each for each in sessions.values() if owners.get(each.part) == member.part]
    return family


def _owners(connection: sqlite3.Connection) -> dict[str, str | None]:
    tables = [table for table in SESSION_TABLES if {"parent_id", "directory"} <= columns(connection, table)]
    return dict(row for table in tables for row in connection.execute(f"SELECT id, parent_id FROM {table}"))


def _sessions(connection: sqlite3.Connection, path: str) -> dict[str, Transcript]:
    found: dict[str, Transcript] = {}
    sequence = _SEQUENCE if columns(connection, "event_sequence") else "0"
    for table in SESSION_TABLES:
        if not (names := columns(connection, table)):
            continue
        archived = "s.time_archived" if "time_archived" in names else "0"
        for row in connection.execute(_ACTIVITY[table].format(archived=archived, sequence=sequence)):
            stamp = f"{zlib.crc32(repr(row).encode()):x}"
            modified = max((at for at in row[1:3] if isinstance(at, int)), default=0)
            if before := found.get(row[0]):
                stamp, modified = f"{before.stamp} {stamp}", max(modified, before.modified)
            found[row[0]] = Transcript(path, stamp, modified, 0, row[0], whole=True)
    return found
