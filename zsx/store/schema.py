"""The database's format, as the steps that build it. The number of steps taken is its format version."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from zsx.core.errors import ZsxError

Migration = Sequence[str]
_MOST_FORMATS = 255  # a higher number is damage

# A released step never changes: a new format is one more step at the end.
MIGRATIONS: list[Migration] = [
    (
        """CREATE TABLE streams (
            id TEXT PRIMARY KEY, kind TEXT NOT NULL, owner TEXT, head INTEGER NOT NULL
        ) WITHOUT ROWID""",
        """CREATE TABLE events (
            id INTEGER PRIMARY KEY,
            stream TEXT NOT NULL, seq INTEGER NOT NULL, at INTEGER NOT NULL,
            type TEXT NOT NULL, body BLOB NOT NULL,
            UNIQUE (stream, seq)
        )""",
        """CREATE TRIGGER events_are_final BEFORE UPDATE ON events
            BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END""",
        """CREATE TABLE checkpoints (
            stream TEXT PRIMARY KEY, seq INTEGER NOT NULL, version INTEGER NOT NULL, state BLOB NOT NULL
        )""",
        "CREATE TABLE partial_replies (stream TEXT NOT NULL, text TEXT NOT NULL)",
        "CREATE TABLE drafts (key TEXT PRIMARY KEY, text TEXT NOT NULL)",
    ),
    (
        # A fork's events up to `base` are those of `parent`.
        "ALTER TABLE streams ADD COLUMN parent TEXT",
        "ALTER TABLE streams ADD COLUMN base INTEGER NOT NULL DEFAULT 0",
        "CREATE INDEX streams_by_parent ON streams (parent) WHERE parent IS NOT NULL",
        "DROP TABLE checkpoints",
        """CREATE TABLE snapshots (
            stream TEXT NOT NULL, kind TEXT NOT NULL, seq INTEGER NOT NULL,
            version INTEGER NOT NULL, checksum INTEGER NOT NULL, body BLOB NOT NULL,
            PRIMARY KEY (stream, kind, seq)
        )""",
        """CREATE TABLE blobs (
            stream TEXT NOT NULL, digest TEXT NOT NULL, seq INTEGER NOT NULL, content BLOB NOT NULL,
            PRIMARY KEY (stream, digest)
        )""",
        "CREATE INDEX blobs_by_digest ON blobs (digest)",
        """CREATE TABLE append_keys (
            stream TEXT NOT NULL, key TEXT NOT NULL, digest BLOB NOT NULL, seq INTEGER NOT NULL,
            PRIMARY KEY (stream, key)
        ) WITHOUT ROWID""",
    ),
    (
        """CREATE TABLE chat_threads (
            id INTEGER PRIMARY KEY, app TEXT NOT NULL, chat TEXT NOT NULL, scope TEXT NOT NULL,
            anchor TEXT NOT NULL, root TEXT NOT NULL, thread TEXT NOT NULL, session TEXT,
            UNIQUE (app, chat, scope, anchor)
        )""",
        """CREATE TABLE chat_messages (
            prompt TEXT PRIMARY KEY, thread INTEGER NOT NULL, message TEXT NOT NULL, sender TEXT NOT NULL, body BLOB
        )""",
        "CREATE INDEX unhandled_chat_messages ON chat_messages (thread) WHERE body IS NOT NULL",
        """CREATE TABLE chat_outlets (
            session TEXT PRIMARY KEY, thread INTEGER NOT NULL, cursor INTEGER NOT NULL, progress BLOB NOT NULL
        )""",
    ),
]


class NewerFormatError(ZsxError):
    pass


def format_version(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def known_version(connection: sqlite3.Connection, path: Path) -> int:
    if not 0 <= (version := format_version(connection)) <= _MOST_FORMATS:
        raise sqlite3.DatabaseError(f"no zsx writes format {version}")
    if version > len(MIGRATIONS):
        raise NewerFormatError(
            f"{path} has format {version}, and this zsx reads formats up to {len(MIGRATIONS)}."
            " Upgrade zsx, and start it again."
        )
    return version


def migrate(connection: sqlite3.Connection, path: Path) -> None:
    """Bring the database to the current format, all at once or not at all, keeping a copy of the old one."""
    if known_version(connection, path) == len(MIGRATIONS):
        return
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        version = known_version(connection, path)  # another process may have got here first
        if 0 < version < len(MIGRATIONS):
            _back_up(path, path.with_name(f"{path.name}.format-{version}"))
        for migration in MIGRATIONS[version:]:
            for statement in migration:
                connection.execute(statement)
        connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")


def _back_up(path: Path, copy: Path) -> None:
    copy.touch(mode=0o600)
    with closing(sqlite3.connect(path)) as source, closing(sqlite3.connect(copy)) as target:
        source.backup(target)
