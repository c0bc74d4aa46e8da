"""What a sound log looks like. SQLite's own check passes a garbled column name, and a value of the wrong type."""

import sqlite3
from contextlib import closing
from functools import cache
from typing import NamedTuple

from zsx.store.schema import MIGRATIONS, format_version

_TYPES = {"TEXT": str, "INTEGER": int, "BLOB": bytes}


class Column(NamedTuple):
    name: str
    type: str
    is_required: bool
    is_rowid: bool

    def takes(self, value: object) -> bool:
        if value is None:
            return self.is_rowid or not self.is_required
        return not self.is_rowid and isinstance(value, _TYPES[self.type])


class Table(NamedTuple):
    name: str
    root_page: int
    has_rowids: bool
    columns: tuple[Column, ...]


@cache
def tables() -> tuple[Table, ...]:
    with closing(sqlite3.connect(":memory:")) as sql:
        for migration in MIGRATIONS:
            for statement in migration:
                sql.execute(statement)
        listed = sql.execute("SELECT name, rootpage, sql FROM sqlite_master WHERE type = 'table'").fetchall()
        return tuple(_table(sql, name, root, "WITHOUT ROWID" not in text) for name, root, text in listed)


def _table(sql: sqlite3.Connection, table: str, root_page: int, has_rowids: bool) -> Table:
    info = sql.execute(f"PRAGMA table_info({table})").fetchall()
    has_one_key = has_rowids and sum(key for *_, key in info) == 1
    columns = (
        Column(name, kind, bool(not_null or key), bool(key) and has_one_key and kind == "INTEGER")
        for _, name, kind, not_null, _, key in info
    )
    return Table(table, root_page, has_rowids, tuple(columns))


def first_damage(sql: sqlite3.Connection) -> str | None:
    """It reads the whole file. Some damage makes SQLite raise instead."""
    if (problem := sql.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
        return str(problem)
    if 0 < format_version(sql) < len(MIGRATIONS):
        return None
    for table in tables():
        odd = " OR ".join(f"typeof({it.name}) NOT IN ('null', '{it.type.lower()}')" for it in table.columns)
        if sql.execute(f"SELECT 1 FROM {table.name} WHERE {odd}").fetchone():
            return f"a value of the wrong type in {table.name}"
    for table_name in ("streams", "drafts", "partial_replies"):
        sql.execute(f"SELECT * FROM {table_name}").fetchall()  # their text must decode
    counted = "(SELECT count(*) FROM events WHERE stream = streams.id AND seq > base AND seq <= head)"
    if sql.execute(f"SELECT 1 FROM streams WHERE kind != 'removed' AND head - base != {counted}").fetchone():
        return "events are missing"
    garbled = "NOT json_valid(CAST(body AS TEXT))"
    return "an event is garbled" if sql.execute(f"SELECT 1 FROM events WHERE {garbled}").fetchone() else None
