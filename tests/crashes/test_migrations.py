"""A command is killed while it brings the database from an older format to today's."""

import shutil
import sqlite3
from contextlib import closing, suppress

import pytest

from tests.crashes.killing import OUTSIDE, Victim, batches, check_integrity, is_being_written
from tests.support.model_server import Call
from tests.support.rig import MODEL
from zsx.config.folders import Folders
from zsx.core.commands import Prompt
from zsx.sessions.following import wait_for_rest
from zsx.sessions.host import Sessions
from zsx.store.schema import MIGRATIONS, format_version

OLDER = range(1, len(MIGRATIONS))
BALLAST = (
    "SELECT 'ballast ' || value, hex(zeroblob(100000)) FROM json_each(?)"  # so that the copy takes a while
)


def make_older(path, version, source):
    with closing(sqlite3.connect(path, isolation_level=None)) as sql:
        sql.execute("PRAGMA journal_mode = WAL")
        for statement in (statement for migration in MIGRATIONS[:version] for statement in migration):
            sql.execute(statement)
        sql.execute(f"PRAGMA user_version = {version}")
        sql.execute("ATTACH ? AS today", (str(source),))
        sql.execute(
            "INSERT INTO streams (id, kind, owner, head) SELECT id, kind, owner, head FROM today.streams"
        )
        sql.execute("INSERT INTO events SELECT * FROM today.events")
        sql.execute(f"INSERT INTO drafts {BALLAST}", (str(list(range(10))),))
    return path


def contents(path):
    """Its format, its tables, and the rows that every format has."""
    check_integrity(path)
    with closing(sqlite3.connect(path)) as sql:
        tables = sql.execute("SELECT sql FROM sqlite_master WHERE sql IS NOT NULL ORDER BY name").fetchall()
        rows = [sql.execute(f"SELECT * FROM {table}").fetchall() for table in ("events", "drafts")]
        return format_version(sql), tables, rows


@pytest.mark.timeout(900)
@batches("migration", "app in a migration")
def test_a_kill_in_a_migration(rig, batch, tmp_path, monkeypatch):
    rig.turn("first", Call("bash", command="echo once >> ran"), "Kept.")
    olds = {
        version: make_older(tmp_path / f"{version}.db", version, rig.folders.database) for version in OLDER
    }
    folders = Folders.under(tmp_path / "home/upgraded")
    monkeypatch.setenv("ZSX_HOME", str(folders.data))
    today, rig.server.default = contents(rig.folders.database)[:2], "Done."
    for attempt in batch:
        version = OLDER[attempt % len(OLDER)]
        shutil.rmtree(folders.data, ignore_errors=True)
        folders.data.mkdir()
        shutil.copy(rig.folders.config_file, folders.config_file)
        shutil.copy(olds[version], folders.database)
        kill(batch, folders, version, tmp_path / "output")

        # On a copy, so that zsx meets the files as the kill left them.
        left, old = shutil.copytree(folders.data, tmp_path / "left"), contents(olds[version])
        assert contents(left / "zsx.db") in (old, (*today, old[2])), "it is half migrated"
        shutil.rmtree(left)
        with closing(Sessions(folders)) as sessions:
            assert contents(folders.database) == (*today, old[2])
            sessions.send(rig.session, Prompt("go on")).wait()
            assert wait_for_rest(sessions, rig.session, 60)
            state = sessions.runtime(rig.session)
        assert (state.outcome, state.model) == ("success", MODEL), rig.server.rejections
        assert rig.requests[-1].messages[-2:] == [("assistant", "Kept."), ("user", "go on")]
        assert (rig.project / "ran").read_text() == "once\n"
        assert [path.name for path in folders.data.glob("*.format-*")] == [f"zsx.db.format-{version}"]
        assert contents(folders.data / f"zsx.db.format-{version}") == old, "the copy is not the old database"


def kill(batch, folders, version, output):
    copy, size = folders.data / f"zsx.db.format-{version}", folders.database.stat().st_size

    def is_copied():
        return copy.exists() and copy.stat().st_size == size and not any(folders.data.glob(f"{copy.name}-*"))

    def is_committing():
        with suppress(FileNotFoundError):
            return (folders.data / "zsx.db-wal").stat().st_size > 0

    def look():
        if not is_being_written(folders.database):
            return OUTSIDE
        phase = "committing" if is_committing() else "changing tables" if is_copied() else "copying"
        return f"from format {version}: {phase}"

    is_due, spread_s = batch.random.choice([(copy.exists, 0.01), (is_copied, 0.003), (is_committing, 0.002)])
    is_app = batch.victim.startswith("app")
    with Victim(output.parent) if is_app else Victim(output.parent, "ls", output=output) as victim:
        batch.strike(victim.pid, is_due, spread_s, look)
