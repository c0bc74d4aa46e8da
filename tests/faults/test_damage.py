"""Bytes of zsx.db and its WAL are overwritten or cut off. ZSX_TEST_DAMAGES=300 tries many more."""

import os
import random
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.model_server import Call
from tests.support.rig import MODEL
from zsx.core import events as ev
from zsx.core.errors import Refusal
from zsx.sessions.board import Board
from zsx.sessions.crashes import report_crash
from zsx.sessions.host import Sessions
from zsx.store.checkpoints import load_all_runtimes, load_runtime
from zsx.store.database import DamagedError, wal_file
from zsx.store.histories import load_history
from zsx.store.log import Log
from zsx.store.pages import PAGE
from zsx.store.recovery import recover
from zsx.store.soundness import tables

STAND_IN = ev.SessionStarted("/", MODEL, "plan")
FRAME = 24 + PAGE


def overwrite(path, at, data):
    with path.open("r+b") as file:
        file.seek(at)
        file.write(data)


def everything(path):
    with closing(sqlite3.connect(path)) as sql:
        return {
            table.name: sorted(sql.execute(f"SELECT * FROM {table.name}"), key=repr) for table in tables()
        }


def prompts(path):
    with closing(Log(path)) as log:
        records = (record for stream in log.streams() for record in log.read(stream.id, stream.base))
        return {record.event.text for record in records if isinstance(record.event, ev.UserMessage)}


def fill(log):
    for name in "abc":
        log.append(
            name, [ev.SessionStarted("/project", MODEL)], contents={name: random.Random(1).randbytes(9000)}
        )
        for number in range(30):
            log.append(name, [ev.UserMessage(f"{name}{number} é" + "x" * number**2 * 7)])
    log.fork("a", 10, "fork", [ev.UserMessage("forked")])
    log.append("a", [ev.SessionRenamed("Named")], key="once")
    log.append("gone", [STAND_IN, *(ev.UserMessage("deleted" * 99) for _ in range(40))])
    log.remove("gone")
    log.save_draft("a", "a draft")
    log.extend_partial_reply("b", "half a reply")


@pytest.fixture
def path(folders):
    with closing(Log(folders.database)) as log:
        fill(log)
    return folders.database


@pytest.mark.parametrize(
    ("at", "size"), [(0, 16), (60, 4), (100, PAGE - 100)], ids=["magic", "format", "schema"]
)
def test_a_damaged_first_page_costs_nothing_and_is_kept_aside(path, at, size):
    before = everything(path)
    overwrite(path, at, b"\x7f" * size)
    damaged = path.read_bytes()
    with pytest.raises(DamagedError, match="zsx recover"), closing(Log(path)) as log:
        log.streams()
    kept_in, salvaged = recover(path, STAND_IN)
    assert (kept_in / "zsx.db").read_bytes() == damaged
    assert everything(path) == before and (salvaged.sessions, salvaged.lost) == (4, {})
    assert recover(path, STAND_IN) is None


def test_the_tables_are_found_without_their_first_pages(path):
    before = everything(path)
    for table in tables():
        if table.name in ("streams", "events"):
            overwrite(path, (table.root_page - 1) * PAGE, bytes(PAGE))
    assert recover(path, STAND_IN).salvaged.lost == {} and everything(path) == before


@pytest.mark.parametrize("at", [4, 32 + 40 * FRAME + 100, None], ids=["header", "middle", "no database"])
def test_sqlite_is_not_left_to_drop_a_damaged_wal(folders, tmp_path, at):
    with closing(Log(source := tmp_path / "source" / "zsx.db")) as log:
        fill(log)
        shutil.copytree(source.parent, folders.data)  # as a crash leaves it
    path, wal = folders.database, wal_file(folders.database)
    overwrite(wal, at, b"\xff\xff") if at else path.unlink()
    damaged = wal.read_bytes()
    with pytest.raises(DamagedError, match=r"zsx\.db-wal.*zsx recover"):
        Log(path)
    assert (recover(path, STAND_IN).kept_in / wal.name).read_bytes() == damaged
    assert prompts(path) == prompts(source)


def test_a_wal_that_a_crash_has_torn_is_no_damage(folders, tmp_path):
    with closing(Log(source := tmp_path / "source" / "zsx.db")) as log:
        fill(log)
        shutil.copytree(source.parent, folders.data)
    wal = wal_file(folders.database)
    overwrite(wal, wal.stat().st_size - 100, b"torn")
    assert prompts(folders.database) == prompts(source)


def test_what_a_writer_that_was_killed_in_a_commit_left_is_no_damage(folders, tmp_path):
    with closing(Log(source := tmp_path / "source" / "zsx.db")) as log:
        fill(log)
        shutil.copytree(source.parent, other := tmp_path / "other")
        log.append("a", [ev.UserMessage("never committed" * 9000)])
        shutil.copytree(source.parent, folders.data)
    with closing(Log(other / "zsx.db")) as log:  # another process writes over its start, and dies too
        log.append("b", [ev.UserMessage("short")])
        overwrite(wal_file(folders.database), 0, wal_file(other / "zsx.db").read_bytes())
    assert recover(folders.database, STAND_IN) is None
    assert prompts(folders.database) == prompts(other / "zsx.db")


def test_the_lock_on_the_logs_folder_keeps_no_edit_out(rig):
    rig.turn("Go", Call("write", path=str(note := rig.folders.data / "note"), content="x"), "Done.")
    assert note.read_text() == "x"


@pytest.mark.parametrize("seed", range(int(os.environ.get("ZSX_TEST_DAMAGES", 4))))
def test_any_damage_is_named_and_costs_only_what_it_hit(path, folders, seed):
    before, chance, size = prompts(path), random.Random(seed), path.stat().st_size
    for _ in range(hits := chance.choice([1, 3, 10])):
        overwrite(path, chance.randrange(size), chance.randbytes(chance.choice([1, 2, 16, 600])))

    def read_all():
        with closing(Log(path)) as log:
            log.drafts()
            for state in load_all_runtimes(log):
                load_history(log, load_runtime(log, state.id))

    try:
        read_all()
    except Exception as error:
        assert "zsx recover" in report_crash(error, folders)
    recover(path, STAND_IN)
    read_all()
    after = prompts(path)
    assert len(before - after) <= hits * 15 and not any("deleted" in text for text in after)
    assert recover(path, STAND_IN) is None


@pytest.mark.parametrize("damage", ["start", "middle", "end"])
def test_a_session_goes_on_after_zsx_recover(rig, folders, project, damage):
    for number in range(4):
        rig.turn(
            f"prompt {number}", Call("write", path=f"{number}", content="x" * 900), f"reply {number} " * 90
        )
    with pytest.raises(Refusal, match=f"kill {os.getpid()}"):
        recover(path := folders.database, STAND_IN)
    rig.sessions.close()
    data = path.read_bytes()
    if damage == "end":
        path.write_bytes(data[: data.index(b"reply 3")])
    else:
        at = data.rindex(b'{"type":"session_started"' if damage == "start" else b'"text":"prompt 2"')
        overwrite(path, at // PAGE * PAGE, bytes(PAGE))
    assert "zsx recover" in rig.zsx("doctor", status=1)[0]
    report = rig.json("recover")
    assert report["lost"][rig.session] > 0 and Path(report["kept_in"], "zsx.db").exists()
    rig.sessions = rig.defer(closing(Sessions(folders)))
    rig.board = Board(rig.sessions)
    state = rig.turn("go on", "Done.")
    assert (state.outcome, state.cwd) == ("success", str(project))
    assert "could not be recovered" in rig.notes("warning")[0]
