import sqlite3
from contextlib import closing

import pytest

from zsx.core.errors import ZsxError
from zsx.store import schema
from zsx.store.checkpoints import load_runtime
from zsx.store.log import Log

CURRENT = len(schema.MIGRATIONS)
NEW_STEP = "CREATE TABLE added AS SELECT id FROM streams"


def contents(path):
    with closing(sqlite3.connect(path)) as sql:
        return schema.format_version(sql), list(sql.iterdump())


def test_an_older_format_is_migrated_and_kept_as_a_private_copy(log, folders, monkeypatch):
    before = contents(folders.database)
    monkeypatch.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, (NEW_STEP,)])
    with closing(Log(folders.database)) as new:
        assert (new.database.format_version, new.database.rows("SELECT * FROM added")) == (
            CURRENT + 1,
            [("s",)],
        )
        assert load_runtime(new, "s").cwd == "/p"
    copy = folders.data / f"zsx.db.format-{CURRENT}"
    assert contents(copy) == before and copy.stat().st_mode & 0o777 == 0o600


def test_a_migration_that_fails_changes_nothing(log, folders, monkeypatch):
    before = contents(folders.database)
    monkeypatch.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, (NEW_STEP,), ("DROP TABLE missing",)])
    with pytest.raises(ZsxError, match="no such table"):
        Log(folders.database)
    assert contents(folders.database) == before


def newer(path):
    with closing(sqlite3.connect(path)) as sql:
        sql.executescript("PRAGMA journal_mode = DELETE; PRAGMA user_version = 99")


@pytest.mark.parametrize(
    ("change", "advice"),
    [
        (newer, "has format 99.*Upgrade zsx"),
        (lambda path: path.write_bytes(b"no database " * 500), "not a database.*zsx recover"),
        (lambda path: path.write_bytes(path.read_bytes()[:5000]), "malformed.*zsx recover"),
    ],
)
def test_a_newer_or_damaged_file_is_refused_untouched(log, folders, change, advice):
    log.close()
    change(folders.database)
    before = folders.database.read_bytes()
    with pytest.raises(ZsxError, match=advice), closing(Log(folders.database)) as opened:
        opened.streams()
    assert folders.database.read_bytes() == before


def test_a_database_of_format_1_opens_whole(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "old.db")) as sql, sql:
        for statement in (*schema.MIGRATIONS[0], "PRAGMA user_version = 1"):
            sql.execute(statement)
        sql.execute("INSERT INTO streams VALUES ('s', 'session', NULL, 2)")
        sql.execute("INSERT INTO checkpoints VALUES ('s', 2, 3, '{}')")
        bodies = (
            b'{"type":"session_started","cwd":"/p","model":"a/b"}',
            b'{"type":"user_message","text":"hi"}',
        )
        for seq, (kind, body) in enumerate(zip(("session_started", "user_message"), bodies, strict=True), 1):
            sql.execute("INSERT INTO events VALUES (NULL, 's', ?, 5, ?, ?)", (seq, kind, body))
    with closing(Log(path)) as log:
        log.fork("s", 2, "f")
        assert [load_runtime(log, id).messages[0].event.text for id in "sf"] == ["hi", "hi"]
