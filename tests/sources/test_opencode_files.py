"""Finding OpenCode's sessions, noticing their changes, and leaving its folder as it was."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

from tests.sources.helpers import read, read_all, transcripts_of
from tests.sources.opencode_data import DATA, T, execute, reply, save, save_2, save_files, text, tool, user
from zsx.core import events as ev
from zsx.core.errors import ZsxError
from zsx.sources.opencode import OpenCodeSource
from zsx.sources.source import Sought

SOURCE = OpenCodeSource()
TURN = (user(1, "Go"), reply(2, 3, text("Yes"), path={"cwd": "/work"}))
WRITER = """
import sqlite3, sys
connection = sqlite3.connect(sys.argv[1], isolation_level=None)
connection.executescript(sys.argv[2])
print(flush=True)
sys.stdin.read()
"""


@contextmanager
def running(arguments, **options):
    """Once it has printed a line. It is killed at the end."""
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options) as process:
        try:
            assert process.stdout.readline()
            yield process
        finally:
            process.kill()


def writer(path, script="UPDATE session SET title = 'Only in the log'"):
    return running([sys.executable, "-c", WRITER, path, script])


def stamps(home, environment=None):
    return {each.part or each.path: each.stamp for each in transcripts_of(SOURCE, home, environment)}


def title_read_without_a_trace(home):
    def traces():
        # Another process reads the bytes: closing a file here would drop SQLite's locks on it.
        files = sorted((home / DATA).iterdir())
        digests = subprocess.run(["cksum", *files], capture_output=True, check=True).stdout
        return digests, [path.stat().st_mtime_ns for path in (home / DATA, *files)]

    before = traces()
    (found,) = read_all(SOURCE, home)
    assert traces() == before
    return found.state.title


@pytest.fixture
def home(tmp_path):
    return tmp_path / "a ?b#c%41"


@pytest.mark.prevents("locked database")
@pytest.mark.parametrize("mode", [0o755, 0o555])
@pytest.mark.parametrize("state", ["closed", "killed", "killed, no -shm", "empty -wal"])
def test_reading_leaves_no_trace(home, state, mode):
    path = save(home, *TURN, title="Saved")
    if state.startswith("killed"):
        with writer(path):
            pass
    if state == "killed, no -shm":
        path.with_suffix(".db-shm").unlink()
    if state == "empty -wal":
        path.with_suffix(".db-wal").touch()
    for each in (*path.parent.iterdir(), path.parent):
        each.chmod(mode)
    assert title_read_without_a_trace(home) == ("Only in the log" if "killed" in state else "Saved")
    path.parent.chmod(0o755)


def test_a_live_writer_is_read_up_to_its_last_commit(home):
    script = "UPDATE session SET title = 'Kept'; BEGIN IMMEDIATE; UPDATE session SET title = 'Not yet'"
    with writer(save(home, *TURN), script):
        assert title_read_without_a_trace(home) == "Kept"


@pytest.mark.prevents("locked database")
def test_a_locked_database_says_so_and_is_read_afterwards(home):
    path = save(home, *TURN)
    script = "SELECT * FROM session; PRAGMA locking_mode = EXCLUSIVE; UPDATE session SET title = 'Late'"
    with writer(path, script), pytest.raises(ZsxError, match="locked by another program"):
        stamps(home)
    assert title_read_without_a_trace(home) == "Late"


@pytest.mark.parametrize("kept", [0, 5000])
def test_a_damaged_database_says_so(home, kept):
    path = save(home, *TURN)
    path.write_bytes(path.read_bytes()[:kept] + b"rubbish" * 2000)
    with pytest.raises(ZsxError, match="database cannot be read"):
        stamps(home)


def test_where_databases_are_found(home):
    for number, name in enumerate(
        ["opencode.db", "opencode-dev.db", "own.sqlite", "far/own", "far/opencode.db"]
    ):
        save(home, *TURN, id=f"ses_{number}", name=name)
    (home / DATA / "auth.json").write_text("{}")
    assert sorted(stamps(home)) == ["ses_0", "ses_1"]
    for chosen, extra in {
        "own.sqlite": "ses_2",
        str(home / DATA / "far/own"): "ses_3",
        ":memory:": "",
    }.items():
        assert set(stamps(home, {"OPENCODE_DB": chosen})) == {"ses_0", "ses_1", extra} - {""}
    assert len(transcripts_of(SOURCE, home, {"OPENCODE_DB": "opencode.db"})) == 2
    assert sorted(stamps("/nowhere", {"XDG_DATA_HOME": str(home / ".local/share")})) == ["ses_0", "ses_1"]
    root = str(home / DATA)
    assert SOURCE.concerns(root, f"{root}/opencode-dev.db-wal") == f"{root}/opencode-dev.db"
    assert [place.path for place in SOURCE.places(root)] == [root, f"{root}/storage/session"]


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE session SET title = 'New' WHERE id = 'ses_a'",
        "UPDATE session SET time_archived = 1 WHERE id = 'ses_a'",
        "UPDATE part SET time_updated = time_updated + 1 WHERE message_id = 'msg_ses_a_001'",
        "UPDATE message SET time_updated = time_updated + 1 WHERE id = 'msg_ses_a_001'",
        "DELETE FROM message WHERE id = 'msg_ses_a_002'",
        "UPDATE event_sequence SET seq = 2",
    ],
)
def test_a_change_moves_one_stamp(home, change):
    save(home, *TURN, id="ses_b")
    path = save(home, user(1, "Go"), reply(2, None, tool("bash", 3)), user(4, "Queued"))
    execute(path, "CREATE TABLE event_sequence AS SELECT 'ses_a' aggregate_id, 1 seq")
    os.utime(path, (1, 1))
    before = stamps(home)
    execute(path, change)
    assert [id for id, stamp in stamps(home).items() if stamp != before[id]] == ["ses_a"]


def test_a_stamp_moves_in_version_2(home):
    save_2(home, ("user", 1, {"text": "Go"}))
    before = stamps(home)
    save_2(home, ("user", 1, {"text": "Go"}), ("idle", 2, {}))
    assert stamps(home) != before
    assert transcripts_of(SOURCE, home)[0].modified == T + 2


@pytest.mark.parametrize("oldest", [False, True])
def test_files_read_like_the_database_and_yield_to_it(home, oldest):
    save_files(home, *TURN, oldest=oldest)
    (from_files,) = read_all(SOURCE, home)
    save_files(home, *TURN)
    assert len(stamps(home)) == 1
    save(home, *TURN)
    (migrated,) = read_all(SOURCE, home)
    assert (from_files.records, from_files.problems) == (migrated.records, [])
    save_files(home, *TURN, id="ses_left_behind")
    assert len(stamps(home)) == 2


def test_a_changed_file_leads_to_its_session(home):
    session, *others = save_files(home, user(1, "Go"), reply(2, None, tool("bash", 3)))
    root, before = str(home / DATA), stamps(home)
    assert {SOURCE.concerns(root, str(path)) for path in others} == {str(session)}
    assert all(any(path.is_relative_to(place.path) for place in SOURCE.places(root)[1:]) for path in others)
    others[-1].write_text("\ufeff" + json.dumps(tool("bash", 3, 4, output="Done")))
    assert stamps(home) != before
    assert read_all(SOURCE, home)[0].events(ev.ToolResult)[0].output == "Done"


def recognised(path):
    return [
        found
        for each in SOURCE.recognise(str(path), path.read_bytes()[:4096])
        for found in read(SOURCE, each)
    ]


def test_importing_a_database_takes_its_latest_session(home):
    save(home, *TURN, id="ses_old")
    save(home, *TURN, id="ses_child", parent_id="ses_a", time_updated=T + 99)
    path = shutil.copy(save(home, *TURN, time_updated=T + 50), home / "copy")
    assert [each.thread.native_id for each in recognised(path)] == ["ses_a", "ses_child"]
    execute(home / "other", "CREATE TABLE session (token)")
    assert recognised(home / "other") == []


@pytest.mark.parametrize("start", ["", "\ufeff", "Exporting session: ses_a\n"])
def test_importing_an_export(home, start):
    save(home, *TURN)
    messages = [
        {"info": info | {"id": f"msg_ses_a_00{at}"}, "parts": parts} for at, (info, parts) in enumerate(TURN)
    ]
    export = json.dumps({"info": {"id": "ses_a", "directory": "/work"}, "messages": messages}, indent=2)
    (path := home / "export.json").write_text(start + export)
    assert recognised(path)[0].records == read_all(SOURCE, home)[0].records
    path.write_text(export[:-20])
    with pytest.raises(ZsxError, match="cut short"):
        recognised(path)
    path.write_text('{"info": {"title": "An API"}}')
    assert recognised(path) == []


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [(["run"], ["here"]), (["serve"], ["here", "elsewhere"]), (["serve", "--stdio"], [])],
)
def test_presence_ends_with_the_process(home, project, arguments, expected):
    path = save(home, *TURN)
    (project / arguments[0]).write_text(f"exec 3< '{path}'; echo; read line")
    with running(["opencode", *arguments], executable="/bin/bash", cwd=project) as process:
        now, database = int(time.time() * 1000), str(path)
        sought = [
            Sought("here", str(project), database, now, now, True),
            Sought("elsewhere", "/work", database, now, now, True),
            Sought("died before", "/work", database, 1, now - 60_000, True),
            Sought("in another database", "/work", f"{database}2", now, now, True),
        ]
        found = SOURCE.presence([], sought)
        assert {id: each.pid for id, each in found.items()} == dict.fromkeys(expected, process.pid)
    assert SOURCE.presence([], sought) == {}
