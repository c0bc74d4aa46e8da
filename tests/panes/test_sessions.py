"""Pane sessions, on a mock of Claude Code in real tmux."""

import json
import os
import signal
import sys
from pathlib import Path

import pytest
from msgspec.structs import replace

from tests.support import mock_claude
from tests.support.claude_session import ClaudeSession
from tests.support.mock_tui import ALWAYS, entries
from tests.support.multiplexers import tmux
from tests.support.rig import is_gone, until
from zsx.core import commands as cmd
from zsx.core import events as ev
from zsx.core.errors import Refusal, UsageError
from zsx.drivers.panes.processes import is_alive
from zsx.sessions import panes
from zsx.sessions.workers.locks import holder


@pytest.fixture(autouse=True)
def claude(scratch_environment, need, tmp_path, monkeypatch):
    need("tmux")
    monkeypatch.setenv("PATH", f"{mock_claude.install(tmp_path / 'bin')}{os.pathsep}{os.environ['PATH']}")


def logged(kind, name="claude"):
    return entries(Path.home() / name, kind)


def start(rig, *options):
    rig.session = panes.start_pane(rig.sessions, ["claude", *options], rig.project)
    return rig.session


def turn(rig, prompt):
    ended = len(rig.outcomes())
    rig.send(cmd.Prompt(prompt))
    return over(rig, ended + 1)


def over(rig, turns):
    until(lambda: len(rig.outcomes()) >= turns)
    return rig.caught_up()


def conversation(rig):
    kinds = (ev.UserMessage, ev.AssistantMessage)
    return [text for each in rig.sessions.log.read(rig.session, only=kinds) if (text := each.event.text)]


def type_in(pane, text):
    tmux("send-keys", "-t", pane, "-l", text, ";", "send-keys", "-t", pane, "Enter")


def test_prompts_arrive_whole_and_once_and_the_transcript_comes_back_as_one_row(rig):
    start(rig)
    lines = "one; `two`\n$three 日本語\n#{four}"
    rig.send(cmd.Prompt(lines), cmd.Prompt("and this is queued"))
    state = over(rig, 2)
    assert logged("submit") == [lines, "and this is queued"]
    assert conversation(rig) == [lines, "Noted.", "and this is queued", "Noted."]
    assert (state.status, [state.native_id], rig.outcomes()) == (
        "idle",
        logged("conversation"),
        ["success"] * 2,
    )
    (row,) = rig.sessions.runtimes()
    assert (row.id, row.kind, row.prompts, row.usage.main.output) == (rig.session, "pane", 2, 20)


def test_menus_become_requests_and_answers_press_their_keys(rig):
    start(rig)
    answers = [("approve", "always", ""), ("approve", "deny", ""), ("several", "reply", "Cheese\nOlives")]
    for number, (prompt, choice, text) in enumerate(answers, 1):
        rig.send(cmd.Prompt(prompt))
        request = rig.open_request()
        assert (request.kind, request.multiple) == (("question", True) if text else ("approval", False))
        rig.send(cmd.Answer(request.id, choice, text))
        over(rig, number)
    assert logged("choice") == [[ALWAYS], ["No"], ["Cheese", "Olives"]]
    assert rig.outcomes() == ["success", "cancelled", "success"]


def test_a_menu_that_was_answered_in_the_pane_gets_no_key(rig):
    start(rig)
    rig.send(cmd.Prompt("approve"))
    request = rig.open_request()
    tmux("send-keys", "-t", rig.caught_up().open_pane.id, "Escape")
    until(lambda: logged("end"))
    with pytest.raises(Refusal, match="no longer"):
        rig.sessions.send(rig.session, cmd.Answer(request.id, "allow")).wait()
    assert (over(rig, 1).requests, logged("choice"), logged("submit")) == ([], [[]], ["approve"])
    rig.failures.clear()


def test_a_turn_typed_in_the_pane_shows_and_can_be_interrupted_and_steered(rig):
    start(rig)
    until(lambda: "shortcuts" in panes.screen_of(rig.caught_up()))
    type_in(rig.caught_up().open_pane.id, "hold on")
    rig.wait(lambda state: state.status == "working" and state.title == "hold on")
    rig.send(cmd.Prompt("hold that too"), cmd.Steer())
    until(lambda: len(logged("submit")) == 2)
    rig.send(cmd.Interrupt())
    assert (over(rig, 1).outcome, logged("end")) == ("cancelled", ["interrupted"])
    assert conversation(rig) == ["hold on", "hold that too"]


def test_a_limit_has_its_reset_time_holds_the_queue_and_is_old_news_in_the_next_turn(rig):
    start(rig)
    rig.send(cmd.Prompt("limit"), cmd.Prompt("later"))
    state = over(rig, 1)
    assert (state.status, state.limit.resets_at % 86_400_000) == ("limited", 15 * 3_600_000)
    assert [each.text for each in state.queue] == ["later"]
    rig.send(cmd.Steer())
    assert over(rig, 2).status == "idle"


def test_a_prompt_that_cannot_be_delivered_fails_its_turn(rig):
    start(rig)
    until(lambda: "shortcuts" in panes.screen_of(rig.caught_up()))
    tmux("send-keys", "-t", rig.caught_up().open_pane.id, "-l", "half a thought")
    until(lambda: "half" in panes.screen_of(rig.caught_up()))
    state = turn(rig, "mine")
    assert (state.status, logged("submit")) == ("failed", []) and "draft" in state.outcome_detail
    type_in(state.open_pane.id, " of mine")
    over(rig, 2)
    assert conversation(rig) == ["mine", "half a thought of mine", "Noted."]


def test_a_conversation_that_is_returned_to_is_not_copied_again(rig):
    start(rig)
    back = f"/resume {turn(rig, 'first').native_id}"
    for prompt in ("/clear", "other", back, "second"):
        turn(rig, prompt)
    assert conversation(rig) == ["first", "Noted.", "/clear", "other", "Noted.", back, "second", "Noted."]


def test_an_agent_cannot_answer_its_own_menu_and_a_stop_holds_what_was_steered(rig):
    answer = f"until [ -s id ]; do sleep 0.05; done; {sys.executable} -m zsx answer $(cat id) allow"
    script = f"unset ZSX_SESSION; ({answer}; echo over) >said 2>&1 & claude; true"
    rig.session = panes.start_pane(rig.sessions, ["sh", "-c", script], rig.project)
    rig.send(cmd.Prompt("approve"))
    (rig.project / "id").write_text(rig.open_request().id)
    until(lambda: "over" in (rig.project / "said").read_text())
    assert "your own terminal" in (rig.project / "said").read_text()
    with pytest.raises(UsageError, match="already"):
        panes.adopt(rig.sessions, panes.find_pane(rig.sessions, rig.caught_up().open_pane.id))
    rig.send(cmd.Prompt("steered"), cmd.Steer(), cmd.Interrupt())
    assert ([each.text for each in over(rig, 1).queue], logged("submit")) == (["steered"], ["approve"])


def test_nothing_is_typed_at_a_shell_that_a_script_leaves_behind(rig):
    rig.session = panes.start_pane(rig.sessions, ["sh", "-c", "sh -i; true"], rig.project)
    assert "a shell has the pane" in turn(rig, "touch ran").outcome_detail
    assert not (rig.project / "ran").exists()


@pytest.mark.prevents("misread pane")
def test_the_status_holds_through_narrowing_and_a_split_and_a_kill_ends_that_session_alone(rig):
    other = start(rig, "--name=other")
    start(rig, "--bare")
    rig.send(cmd.Prompt("hold"))
    until(lambda: logged("submit"))
    pane = rig.wait(lambda state: state.native_id and state.open_pane)
    tmux("resize-window", "-t", pane.id, "-x", "50", ";", "split-window", "-h", "-t", pane.id, "cat")
    until(lambda: max(map(len, panes.screen_of(rig.caught_up()).splitlines())) < 50)
    assert rig.caught_up().status == "working"
    os.kill(pane.pid, signal.SIGKILL)
    state = rig.wait(lambda state: state.status == "ended" and state)
    assert rig.outcomes() == ["interrupted"] and "esc to interrupt" in rig.notes("agent")[0]
    rig.session = other
    assert (turn(rig, "still there?").status, logged("submit", "other")) == ("idle", ["still there?"])
    assert state.open_pane is None


@pytest.mark.prevents("mismatched conversation")
def test_each_of_two_in_one_folder_is_revived_on_its_own_current_conversation(rig):
    sessions = {name: start(rig, f"--name={name}") for name in ("kept", "cleared")}
    for name, rig.session in sessions.items():
        for prompt in ("same words", "/clear", "anew")[: 1 if name == "kept" else 3]:
            turn(rig, prompt)
    tmux("kill-server")
    for name, rig.session in sessions.items():
        rig.wait(lambda state: state.status == "ended")
        turn(rig, "back")
        current = logged("conversation", name)[-2]
        assert logged("arguments", name)[1] == ["--resume", current, f"--name={name}"]
    assert conversation(rig) == ["same words", "Noted.", "/clear", "anew", "Noted.", "back", "Noted."]
    assert {each.id: each.usage.main.calls for each in rig.sessions.runtimes()} == {
        sessions["kept"]: 2,
        sessions["cleared"]: 3,
    }


def test_a_script_that_hands_its_arguments_on_is_revived_on_its_conversation(rig):
    (script := rig.project / "work.sh").write_text('#!/bin/sh\nexec claude --name=work "$@"\n')
    script.chmod(0o755)
    rig.session = panes.start_pane(rig.sessions, ["./work.sh"], rig.project)
    first = turn(rig, "first").native_id
    tmux("kill-server")
    rig.wait(lambda state: state.status == "ended")
    assert turn(rig, "back").native_id == first
    assert logged("arguments", "work")[1] == ["--name=work", "--resume", first]


@pytest.mark.prevents("mismatched conversation")
def test_a_match_that_is_in_doubt_is_not_made(rig):
    start(rig, "--bare")
    until(lambda: logged("conversation"))
    rival = ClaudeSession(rig.project).turn("hold the line")
    rig.send(cmd.Prompt("hold the line"))
    until(lambda: rival.turn("hold the line") and logged("submit"))
    (Path.home() / "claude.release").touch()
    assert over(rig, 1).native_id is None
    assert [turn(rig, "words of its own").native_id] == logged("conversation")


def test_an_adopted_agent_brings_its_history_and_is_left_alive(rig):
    pane = tmux("new-session", "-dP", "-F#{pane_id}", "-swork", "-c", str(rig.project), "sh").strip()
    with pytest.raises(UsageError, match="No agent runs"):
        panes.adopt(rig.sessions, panes.find_pane(rig.sessions, "work"))
    type_in(pane, "claude")
    until(lambda: "shortcuts" in tmux("capture-pane", "-p", "-t", pane))
    type_in(pane, "from before")
    until(lambda: logged("end"))
    (found,) = rig.json("pane", "ls")
    assert (found["target"], found["agent"], found["cwd"]) == ("work:0.0", "claude", str(rig.project))
    assert rig.zsx("pane", "ls")[0].split("\n")[1].split()[:3] == ["work:0.0", "tmux", "claude"]
    rig.session = panes.adopt(rig.sessions, panes.find_pane(rig.sessions, "work"))
    assert "already" in rig.zsx("pane", "adopt", "work", status=2)[1] and not panes.adoptable(rig.sessions)
    turn(rig, "and now")
    assert conversation(rig) == ["from before", "Noted.", "and now", "Noted."]
    rig.sessions.archive(rig.session, "done")
    assert not is_gone(found["pid"]) and rig.caught_up().status == "ended"
    turn(rig, "exit")
    rig.wait(lambda state: state.status == "ended")
    assert len(logged("arguments")) == 1 and tmux("list-panes", "-a", "-F#{pane_id}").split() == [pane]


@pytest.mark.detached
def test_one_process_keeps_all_panes_and_the_next_takes_up_an_open_request(rig):
    first = json.loads(rig.zsx("pane", "start", "--json", "--", "claude")[0])["id"]
    second = start(rig, "--name=second")
    keeper = holder(rig.folders, first)
    assert keeper == holder(rig.folders, second) != os.getpid()
    rig.zsx("send", first, "approve")
    (request,) = until(lambda: rig.sessions.runtime(first).requests)
    os.kill(keeper, signal.SIGKILL)
    until(lambda: is_gone(keeper))
    rig.zsx("answer", request.request.id, "allow")
    assert rig.zsx("wait", first)[0] == "You chose Yes.\n"
    assert "You chose Yes." in rig.zsx("pane", "screen", first)[0]
    keeper = holder(rig.folders, first)
    rig.zsx("stop", "--all")
    assert {each["status"] for each in rig.json("ls")} == {"ended"}
    until(lambda: is_gone(keeper))


def test_a_pane_lives_through_a_change_of_the_clock(rig):
    pane = rig.sessions.runtime(start(rig)).open_pane
    moved = replace(pane, process_started=pane.process_started - 3600)
    assert is_alive(moved) == (sys.platform == "linux") and not is_alive(replace(moved, process_ticks=1))


def test_wrong_calls_name_the_cause(rig):
    assert "nowhere-to-be-found" in rig.zsx("pane", "start", "--", "nowhere-to-be-found", status=2)[1]
    assert "no running pane" in rig.zsx("pane", "adopt", "nothing", status=2)[1]
    assert "has no pane" in rig.zsx("attach", native := rig.start(), status=2)[1]
    rig.session = panes.start_pane(rig.sessions, ["sh", "-c", "echo not logged in; exit 1"], rig.project)
    rig.wait(lambda state: state.status == "ended")
    assert "not logged in" in rig.notes("agent")[0]
    assert {each.id for each in rig.sessions.runtimes()} == {native, rig.session}
