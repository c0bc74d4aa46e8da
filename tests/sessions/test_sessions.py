import sqlite3
import threading
from contextlib import closing

import pytest

from tests.support.model_server import Call, Say
from tests.support.rig import HANG, MODEL, is_gone, until, written_pid
from zsx.core import events as ev
from zsx.core.commands import Prompt, RunShell, SetMode, Steer
from zsx.core.errors import UsageError
from zsx.sessions.board import Board
from zsx.sessions.host import Sessions
from zsx.sessions.inputs import MAX_PROMPT_CHARACTERS


def busy(rig):
    """A session with a job, an open reply and a queued prompt. Gives the job's pid."""
    rig.script(Call("bash", command=HANG, background=True), Say("So far", hold=threading.Event()))
    rig.start("go")
    rig.streamed("So far")
    rig.send(Prompt("later"))
    return written_pid(rig.project / "pid")


def test_quitting_stops_everything_and_loses_nothing(rig, folders):
    pid = busy(rig)
    rig.sessions.close()
    assert is_gone(pid)
    with closing(Sessions(folders)) as rig.sessions:
        rig.board = Board(rig.sessions)
        state = rig.settle()
        assert (state.status, state.outcome, state.needs_worker) == ("idle", "cancelled", False)
        assert [prompt.text for prompt in rig.turn("go on", "Done.", "Done later.").queue] == ["later"]
        rig.send(Steer())
        rig.settle()
    assert "So far" in rig.requests[2].text and rig.requests[3].last == "later"


def test_archiving_stops_a_session_and_a_prompt_takes_it_up_again(rig):
    pid = busy(rig)
    rig.sessions.archive(rig.session, "enough")
    state = rig.settle()
    assert (state.status, state.ended_reason, is_gone(pid)) == ("ended", "enough", True)
    assert rig.turn("more", "Done.", "Done later.").status == "idle"


def test_removing_a_working_session_leaves_nothing_behind(rig, folders):
    pid = busy(rig)
    rig.sessions.remove(rig.session)
    assert (rig.board.drain().removed, rig.board.sessions, is_gone(pid)) == ([rig.session], {}, True)
    with pytest.raises(UsageError, match="no longer exists"):
        rig.send(RunShell("true"))
    assert not folders.job_output(rig.session).exists() and list(folders.locks.iterdir()) == []


def test_a_subagent_takes_no_commands_of_its_own(rig):
    (child,) = rig.turn("go", Call("task", prompt="child"), "Report.", "Done.").subagents
    with pytest.raises(UsageError, match=f"subagent. Give its session, {rig.session}"):
        rig.sessions.send(child, Prompt("hello"))


@pytest.mark.parametrize("size", [0, MAX_PROMPT_CHARACTERS + 1])
def test_a_blank_or_huge_prompt_is_refused(rig, size):
    rig.start()
    with pytest.raises(UsageError, match="The prompt is"):
        rig.send(Prompt("x" * size + "\n"))


def test_an_id_is_any_unique_prefix(rig):
    for id in ("abc1", "abd2"):
        rig.sessions.log.append(id, [ev.SessionStarted("/p", MODEL)])
    assert rig.sessions.find("abc") == "abc1"
    for prefix, problem in [("ab", "could be abc1, abd2"), ("", "No session"), ("a%", "No session")]:
        with pytest.raises(UsageError, match=problem):
            rig.sessions.find(prefix)


def test_no_command_is_lost_while_workers_come_and_go(rig):
    rig.start()
    for number in range(60):
        rig.send(SetMode("plan"))
        if number % 2:
            rig.wait(lambda _, sent=number + 1: len(rig.events(ev.ModeChanged)) == sent)
    rig.settle()
    assert len(rig.events(ev.ModeChanged)) == 60


@pytest.mark.prevents("locked database")
def test_a_turn_waits_for_another_writer_without_holding_up_readers(rig, folders):
    rig.start()
    rig.script("Done.")
    with closing(sqlite3.connect(folders.database)) as other:
        other.execute("BEGIN IMMEDIATE")
        rig.send(Prompt("go"))
        assert [state.prompts for state in rig.sessions.runtimes()] == [0]
    assert rig.settle().outcome == "success"


@pytest.mark.prevents("no disk space")
@pytest.mark.parametrize("refused", ["turn_started", "tool_started", "tool_result", "usage", "turn_ended"])
def test_a_write_that_fails_is_visible_and_the_session_goes_on(rig, project, refused):
    rig.script(
        Call("write", path="a", content="x"), "Done.", when=lambda request: "again" not in request.text
    )
    rig.start()
    with rig.refusing(refused):
        state = rig.turn("go")
    assert "no room" in (rig.failures.pop() if rig.failures else state.outcome_detail)
    assert (project / "a").exists() == (refused in ("tool_result", "turn_ended"))
    assert rig.turn("again", "Done.").outcome == "success"


def test_a_turn_is_unread_until_it_is_marked(rig):
    assert rig.turn("go", "Done.").unread
    rig.sessions.mark_read(rig.session)
    assert not rig.settle().unread


def test_a_board_that_opens_late_ignores_the_tokens_of_finished_replies(rig):
    rig.script(Say("Old news", Call("ask", question="Well?")))
    rig.start("go")
    until(lambda: rig.events(ev.RequestOpened))
    rig.board = Board(rig.sessions)
    assert rig.caught_up().live.reply is None


def test_renaming_mid_stream_loses_no_token(rig):
    release = threading.Event()
    rig.script(lambda _: release.wait() and Say("So far", hold=threading.Event()))
    rig.start("go")
    rig.server.wait_for_requests(1)
    rig.sessions.rename(rig.session, "new\nname")
    release.set()
    rig.streamed("So far")
    assert rig.board.get(rig.session).title == "new name"
