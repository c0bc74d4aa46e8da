"""A disk that is full or read-only, and a log that is locked, newer or gone."""

import json
import resource
import shutil
import sqlite3
import threading
from contextlib import closing, contextmanager

import pytest

from tests.support.claude_session import ClaudeSession
from tests.support.model_server import Say
from tests.support.rig import MODEL, until
from tests.ui.terminal import Terminal
from zsx.config.folders import Folders
from zsx.core import events as ev
from zsx.core.commands import Interrupt, Prompt
from zsx.core.errors import ZsxError
from zsx.remote.web.tokens import load_secrets
from zsx.store import database
from zsx.store.database import wal_file
from zsx.store.log import Log


@contextmanager
def locked(path):
    with closing(sqlite3.connect(path)) as other:
        other.execute("BEGIN IMMEDIATE")
        yield


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(database, "_BUSY_TIMEOUT_S", 0.2)


@pytest.mark.parametrize("fault", ["full", "read-only"])
def test_all_can_be_read_where_nothing_can_be_written(rig, disk, on_disk, fault):
    with closing(Log(seed := rig.project / "zsx.db")) as log:
        log.append("own", [ev.SessionStarted(str(rig.project), MODEL), ev.UserMessage("kiwi one")])
    shutil.copy(seed, disk.from_outside)
    ClaudeSession().turn("kiwi two")
    disk.fill() if fault == "full" else disk.remount("ro")
    out, err = on_disk("search", "kiwi", "--json")
    assert "kiwi one" in out and "kiwi two" in out and "zsx does without it" in err
    assert f"disk is {fault}" in on_disk("rename", "own", "Named", status=1)[1]
    disk.free() if fault == "full" else disk.remount("rw")
    assert json.loads(on_disk("rename", "own", "Named", "--json")[0])["title"] == "Named"


def test_the_web_views_token_is_read_from_a_read_only_disk(disk):
    made = load_secrets(folders := Folders.under(disk.from_outside), read_only=False)
    disk.remount("ro")
    assert load_secrets(folders, read_only=False).token == made.token


def test_a_worker_keeps_its_reply_until_the_disk_has_room(rig, disk, on_disk):
    rig.script(Say("The whole reply.", hold=(release := threading.Event())))
    session = on_disk("run", "go", "--detach")[0].strip()
    rig.server.wait_for_requests(1)
    disk.fill()
    release.set()
    assert "disk is full" in (err := on_disk("wait", session, status=1)[1]) and "goes on by itself" in err
    disk.free()
    until(lambda: json.loads(on_disk("show", session, "--json")[0])["outcome"] == "success")
    assert on_disk("wait", session)[0] == "The whole reply.\n"


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_the_app_says_why_it_cannot_save_and_prints_the_draft(rig, folders):
    with Terminal(rig.project) as terminal:
        terminal.see("F1")
        resource.prlimit(terminal.process.pid, resource.RLIMIT_FSIZE, (1, 1))
        terminal.type("my only copy\r")
        terminal.see("✗ Cannot use the")  # the log, or the index, whichever it met last
        terminal.type("\x03\x03")
        assert terminal.exit_status() == 0
        assert b"could not be saved:\r\n\r\nmy only copy" in terminal.output


@pytest.mark.parametrize("is_interrupted", [False, True])
def test_a_turn_waits_for_a_lock_unless_it_is_interrupted(impatient, rig, folders, is_interrupted):
    rig.script(Say("Kept.", hold=(release := threading.Event())))
    rig.start("go")
    rig.streamed("Kept.")
    with locked(folders.database):
        release.set()
        assert "Close the program that holds it" in rig.wait(lambda _: rig.failures)[0]
        with pytest.raises(ZsxError, match="locked"):
            rig.sessions.send(rig.session, Prompt("returns to its sender")).wait()
        if is_interrupted:
            rig.send(Interrupt())
            rig.settle()
            assert "has stopped" in rig.board.retry_stranded()
    rig.wait(lambda state: rig.board.retry_stranded() is None and not state.in_turn)
    assert rig.outcomes() == ["interrupted" if is_interrupted else "success"]
    assert is_interrupted or rig.events(ev.AssistantMessage)[0].text == "Kept."
    rig.failures.clear()


@pytest.mark.parametrize(("fault", "said"), [("newer", "Upgrade zsx"), ("moved", "moved or deleted")])
def test_nothing_is_written_to_a_log_that_has_changed_hands(folders, fault, said):
    with closing(Log(path := folders.database)) as log:
        log.append("s", [ev.SessionStarted("/", MODEL)])
        if fault == "moved":
            path.rename(path.with_name("old.db"))
        else:
            with closing(sqlite3.connect(path)) as newer:
                newer.execute("PRAGMA user_version = 99")
        before = wal_file(path).read_bytes()
        with pytest.raises(ZsxError, match=said):
            log.append("s", [ev.UserMessage("would be lost")])
        assert wal_file(path).read_bytes() == before


def test_a_home_too_long_for_sqlite_is_named(tmp_path):
    with pytest.raises(ZsxError, match="Set ZSX_HOME to a shorter one"):
        Log(tmp_path / ("a" * 250) / ("b" * 250) / "zsx.db")


def test_a_turn_does_without_the_lessons_index(rig, folders, project):
    (folders.data / "lessons-index.db").mkdir()
    rig.sessions.lessons(project).add("Kiwis are peeled before each commit.", "project", trust="human")
    assert rig.turn("peel the kiwis", "Done.").outcome == "success"
    assert "Kiwis are peeled" in json.dumps(rig.requests[0].body)
