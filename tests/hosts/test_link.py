"""The link to another machine, through real ssh and sshd."""

import threading
from contextlib import closing

import msgspec
import pytest

from tests.support.model_steps import Call, Say
from tests.support.rig import until
from zsx.config.hosts import HostSettings
from zsx.core import commands as cmd
from zsx.core import events as ev
from zsx.core.errors import UsageError
from zsx.sessions.board import Board
from zsx.sessions.machines import calls, wire
from zsx.sessions.machines.connection import HostDownError
from zsx.sessions.machines.everywhere import Everywhere


class Here:
    def __init__(self, folders, table):
        self.sessions = Everywhere(folders, hosts={"box": msgspec.convert(table, HostSettings)})
        self.box, self.board, self.close = (
            self.sessions.machines["box"],
            Board(self.sessions),
            self.sessions.close,
        )

    def wait(self, session, condition):
        def look():
            self.board.drain()
            return (state := self.board.sessions.get(session)) and condition(state)

        return until(look)


@pytest.fixture
def here(folders, sshd):
    with closing(Here(folders, sshd.table)) as here:
        here.sessions.follow_machines()
        yield here


def texts(records):
    return [
        each.event.text for each in records if isinstance(each.event, ev.UserMessage | ev.AssistantMessage)
    ]


def test_start_prompt_stream_approve_and_stop(here, there):
    there.script(Call("bash", command="touch made"), Say("Half a reply", hold=threading.Event()))
    session = here.box.note(here.box.call(calls.create, "project", "")).id
    here.sessions.put_on_screen(session)
    here.sessions.send(session, cmd.Prompt("Make it"))
    (item,) = here.wait(session, lambda state: state.requests)
    here.sessions.send(session, cmd.Answer(item.request.id, "allow")).wait()
    here.wait(session, lambda state: state.live.reply and "".join(state.live.reply.text) == "Half a reply")
    here.sessions.send(session, cmd.Interrupt())
    state = here.wait(
        session,
        lambda state: state.outcome == "cancelled" and state.messages[-1].seq == state.seq - 1 and state,
    )
    assert (state.host, state.live.reply, (there.project / "made").exists()) == ("box", None, True)
    assert state.messages == there.sessions.runtime(session).messages


@pytest.mark.parametrize("lost", ["up", "down"])
def test_a_dropped_link_catches_up_and_a_prompt_in_flight_is_taken_once(here, there, sshd, lost):
    removed, session = there.start(), there.start()
    there.turn("one", "One.")
    here.wait(session, lambda state: state.prompts == 1)
    here.sessions.put_on_screen(session)
    here.wait(session, lambda state: state.messages)
    there.script("Two.", "Three.")
    sshd.holds.add(lost)
    delivery = here.sessions.send(session, cmd.Prompt("two"))
    if lost == "down":
        until(lambda: len(there.outcomes()) == 2)
    sshd.cut()
    until(lambda: here.box.status == "down")
    with pytest.raises(HostDownError):
        here.sessions.send(session, cmd.Prompt("never")).wait()
    there.sessions.remove(removed)
    sshd.restore()
    here.box.hurry()
    delivery.wait()
    here.sessions.send(session, cmd.Prompt("three"))
    expected = ["one", "One.", "two", "Two.", "three", "Three."]
    here.wait(session, lambda state: texts(state.messages) == expected and removed not in here.board.sessions)
    assert texts(here.sessions.read(session)) == expected


def test_a_session_that_two_hosts_have_is_shown_from_the_one_that_gets_its_commands(here, there):
    there.turn("one", "One.")
    here.wait(there.session, lambda state: state.host == "box")
    here.sessions.link_to({"twin": here.box.host, "box": here.box.host})
    until(lambda: here.sessions.host_of(there.session) == "twin")
    here.sessions.put_on_screen(there.session)
    here.wait(there.session, lambda state: (state.host, texts(state.messages)) == ("twin", ["one", "One."]))


def test_a_prompt_in_flight_comes_back_when_its_host_is_taken_out_of_the_config(here, there, sshd):
    here.wait(session := there.start(), bool)
    sshd.holds.add("up")
    here.sessions.send(session, cmd.Prompt("Keep me"))
    here.sessions.link_to({})
    (back,) = here.board.drain().undelivered
    assert back.command.text == "Keep me" and "may or may not" in back.message


def test_a_link_that_goes_silent_is_dropped(here, sshd, monkeypatch):
    monkeypatch.setattr(wire, "PULSE_S", 0.05)
    assert here.box.wait_until_up(30)
    sshd.holds.add("down")
    until(lambda: "silent" in here.box.problem)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (None, "Cannot reach box"),
        ("no-such-zsx", "box has no zsx"),
        ("yes; :", "sent over 1 MB before zsx answered"),
        ("echo broken >&2; exit 3; :", "status 3 (broken)"),
    ],
)
def test_a_host_that_cannot_be_had_says_why(folders, sshd, command, words):
    sshd.is_up = bool(command)
    with (
        closing(Here(folders, sshd.table | {"command": command})) as here,
        pytest.raises(HostDownError) as raised,
    ):
        here.box.call(calls.runtimes, 0, False)
    assert words in str(raised.value)


def test_a_prompt_is_checked_against_the_model_that_the_session_has_now(here, there):
    here.wait(session := there.start(), bool)
    there.sessions.send(session, cmd.SetModel(there.add_providers()[0])).wait()
    there.use_key("KEY_THAT_IS_GONE")
    there.script("Done.")
    here.sessions.send(session, cmd.Prompt("go")).wait()
    here.wait(session, lambda state: state.outcome == "success")


def test_a_session_cannot_start_in_the_home_of_an_unknown_user(here, there):
    with pytest.raises(UsageError, match="~nobody-at-all/src is not a folder"):
        here.box.call(calls.create, "~nobody-at-all/src", "")
