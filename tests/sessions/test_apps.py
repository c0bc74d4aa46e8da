"""Real apps on ptys, and the detached workers that they start."""

import os
import signal
import sqlite3
import threading
from contextlib import closing

import pytest

from tests.support.model_server import Call, Say
from tests.support.rig import HANG, MODEL, is_gone, until, written_pid
from tests.ui.terminal import Terminal
from zsx.core import events as ev
from zsx.sessions.workers.locks import holder

CTRL_T, CTRL_Q = "\x14", "\x11"


@pytest.fixture
def auto(rig):
    rig.configure(mode="auto")
    return rig


def prompted(rig, *arguments):
    terminal = Terminal(rig.project, *arguments)
    rig.defer(terminal)
    terminal.see(MODEL)
    terminal.type("go\r")
    rig.adopt()
    return terminal


def opened(rig):
    return rig.defer(Terminal(rig.project, "open", rig.session))


def lose(terminal, how):
    terminal.hang_up() if how == "hang up" else os.killpg(terminal.process.pid, signal.SIGKILL)
    terminal.exit_status()


@pytest.mark.parametrize("how", ["hang up", "kill -9"])
def test_the_stream_the_job_and_the_approval_outlive_the_app(rig, project, how):
    release = threading.Event()
    rig.configure(permissions={"allow": ["bash(./serve)"]})
    (project / "serve").write_text(f"#!/bin/bash\n{HANG}\n")
    (project / "serve").chmod(0o755)
    touch = Call("bash", command="touch made")
    rig.script(
        Call("bash", command="./serve", background=True), Say("Half a reply", touch, hold=release), "Over."
    )
    first = prompted(rig)
    first.see("Half a reply")
    lose(first, how)

    second = opened(rig)
    second.see("Half a reply")
    assert rig.sessions.runtime(rig.session).step_open
    release.set()
    second.see("ctrl+t to answer")
    lose(second, how)

    third = opened(rig)
    third.see("ctrl+t to answer")
    third.type(CTRL_T)
    third.see("wants to run")
    third.type("y")
    third.see("Over.")
    assert (project / "made").exists() and not is_gone(written_pid(project / "pid"))
    assert until(rig.outcomes) == ["success"] and len(rig.requests) == 3


def test_a_prompt_is_not_lost_when_the_terminal_goes_right_after_it(rig):
    rig.script("Heard.")
    prompted(rig).hang_up()
    assert until(rig.outcomes) == ["success"]


def test_a_killed_worker_shows_and_a_prompt_goes_on(auto):
    auto.script(Say("Half a reply", hold=threading.Event()), "Back again.")
    terminal = prompted(auto)
    terminal.see("Half a reply")
    os.kill(holder(auto.folders, auto.session), signal.SIGKILL)
    terminal.see("✗ interrupted")
    assert auto.outcomes() == ["interrupted"]
    terminal.type("go on\r")
    terminal.see("Back again.")


def test_of_two_apps_that_answer_one_request_the_first_wins(rig, project):
    rig.script(Call("bash", command="echo ran >> made"), "Over.")
    apps = prompted(rig), opened(rig)
    for app in apps:
        app.see("ctrl+t to answer")
        app.type(CTRL_T)
        app.see("wants to run")
    worker = holder(rig.folders, rig.session)
    os.kill(worker, signal.SIGSTOP)  # so that each answers before it can hear of the other
    for app, key in zip(apps, "yn", strict=True):
        app.type(key)
        app.until(lambda app=app: "wants to run" not in app.text, "the inbox closing")
    os.kill(worker, signal.SIGCONT)
    for app in apps:
        app.see("Over.")
    (closed,) = rig.events(ev.RequestClosed)
    winner, loser = apps if closed.choice == "allow" else apps[::-1]
    loser.see("no longer open")
    assert "no longer open" not in winner.text
    assert [path.read_text() for path in project.glob("made")] == ["ran\n"] * (closed.choice == "allow")


def test_two_apps_see_one_stream_and_both_can_prompt(rig):
    release = threading.Event()
    rig.script(Say("Half a reply", hold=release), "Second answer.")
    first, second = prompted(rig, "--no-detach"), opened(rig)
    second.see("Half a reply")
    second.type("mine too\r")
    first.see("queued: mine too")
    release.set()
    for app in (first, second):
        app.see("Second answer.")


@pytest.mark.parametrize("key", ["y", "x"])
def test_quitting_says_what_goes_on_and_offers_to_stop_it(auto, project, key):
    auto.script(Call("bash", command=HANG))
    terminal = prompted(auto)
    pid = written_pid(project / "pid")
    terminal.type(CTRL_Q)
    terminal.see("1 session will go on running")
    terminal.type(key)
    assert terminal.exit_status() == 0
    assert (b"1 session still running" in terminal.output) == (key == "y")
    status = auto.sessions.runtime(auto.session).status
    assert (status, is_gone(pid)) == (("working", False) if key == "y" else ("idle", True))


def test_a_prompt_that_the_worker_refuses_comes_back_into_the_draft(auto, monkeypatch):
    auto.start()
    auto.zsx("send", auto.session, "--shell", "sleep 300")
    auto.use_key("LATE_KEY")
    monkeypatch.setenv("LATE_KEY", "made-up")
    terminal = opened(auto)
    terminal.see("jobs 1")
    terminal.type("keep these words\r")
    terminal.see("LATE_KEY was not set where")
    terminal.see("› keep these words")


def test_quitting_keeps_a_prompt_that_a_suspended_worker_has_not_taken(auto):
    auto.zsx("send", auto.start(), "--shell", "sleep 300")
    impatient = "import zsx.sessions.workers.links as links; links._SENDING_PATIENCE_S = 0"
    terminal = auto.defer(Terminal(auto.project, "open", auto.session, prelude=impatient))
    terminal.see("jobs 1")
    os.kill(holder(auto.folders, auto.session), signal.SIGSTOP)
    auto.script("Heard late.")
    terminal.type("keep me\r")
    terminal.see("sending: keep me")
    terminal.type(CTRL_Q + "y")
    assert terminal.exit_status() == 0 and b"kept as its draft" in terminal.output
    assert auto.sessions.log.drafts() == {auto.session: "keep me"}


@pytest.mark.parametrize("is_first", [True, False], ids=["new session", "old session"])
def test_a_prompt_comes_back_if_the_app_is_killed_while_the_database_is_held(rig, is_first):
    arguments = () if is_first else ("open", rig.start())
    terminal = rig.defer(Terminal(rig.project, "--no-detach", *arguments))
    terminal.see(MODEL)
    with closing(sqlite3.connect(rig.folders.database, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        terminal.type("keep these words\r")
        terminal.see("Starting the session" if is_first else "sending: keep these words")
        lose(terminal, "kill -9")
    rig.script("Heard.")
    terminal = rig.defer(Terminal(rig.project, *arguments))
    terminal.see("› keep these words")
    terminal.type("\r")
    terminal.see("Heard.")
    assert rig.requests[0].messages == [("user", "keep these words")]
    until(lambda: not any((rig.folders.data / "outbox").iterdir()))
