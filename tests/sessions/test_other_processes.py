import threading

import pytest

from tests.support.model_server import Call, Say
from tests.support.rig import until
from zsx.core.commands import Prompt
from zsx.sessions.watcher import Watcher
from zsx.store.database import StoreError
from zsx.store.log import Log


@pytest.fixture
def settings_saved(rig):
    """Runs a watcher, which sets this event."""
    saved = threading.Event()
    watcher = Watcher(rig.sessions, rig.board, saved.set)
    watcher.start()
    yield saved
    watcher.stop()


def board_shows(rig, rows):
    def shown():
        rig.board.drain()
        return [(state.title, state.status) for state in rig.board.sessions.values()] == rows

    until(shown)


@pytest.mark.prevents("rival workers")
def test_two_processes_take_turns_on_one_session(rig):
    release = threading.Event()
    rig.script("One.", Say("Two.", hold=release), "Three.")
    rig.turn("one")
    process = rig.spawn("run", "two", "--session", rig.session)
    rig.server.wait_for_requests(2)
    rig.sessions.send(rig.session, Prompt("three")).wait()
    release.set()
    assert process.wait() == 0 and process.stdout.read() == "Two.\n"
    assert rig.settle().prompts == 3 and not rig.sessions.hosts(rig.session)
    assert [text for _, text in rig.requests[2].messages] == ["one", "One.", "two", "Two.", "three"]


def test_the_board_follows_another_process_through_start_rename_death_and_removal(rig, settings_saved):
    rig.script(Call("task", prompt="child"), "Report.", Say(hold=threading.Event()))
    process = rig.spawn("run", "theirs")
    rig.server.wait_for_requests(3)
    board_shows(rig, [("theirs", "working")])
    rig.zsx("rename", rig.adopt(), "renamed")
    board_shows(rig, [("renamed", "working")])
    process.kill()
    board_shows(rig, [("renamed", "failed")])
    rig.zsx("rm", rig.session, "--yes")
    board_shows(rig, [])
    assert not settings_saved.is_set()


def test_a_saved_config_is_noticed(rig, settings_saved):
    rig.configure(limits={"max_steps": 5})
    assert settings_saved.wait(30)


def test_a_watcher_that_cannot_open_the_log_at_first_tries_again(rig, monkeypatch, request):
    obstacles = [StoreError("Another zsx is recovering it.")]

    def open_log(path):
        if obstacles:
            raise obstacles.pop()
        return Log(path)

    monkeypatch.setattr("zsx.sessions.watcher.Log", open_log)
    request.getfixturevalue("settings_saved")
    rig.script("Done.")
    rig.zsx("run", "From elsewhere")
    board_shows(rig, [("From elsewhere", "idle")])
