import os
import signal

import pytest

from tests.acp.helpers import finished, said, start, turn
from tests.support.acp_agent import ScriptedAgent, say, update, wait_for
from tests.support.rig import is_gone, until
from zsx.core import commands as cmd
from zsx.core import events as ev
from zsx.core.errors import UsageError
from zsx.drivers.acp import session
from zsx.store.log import now_ms

COMPLAINT = {"stderr": "cannot reach the server with api_key=Zx81kQp02LmNs7Vb4RtY"}
MASKED = "  cannot reach the server with api_key=[masked]"


def test_a_missing_agent_is_refused_before_a_session_is_made(rig):
    rig.configure(agents={"codex": {"command": "no-such-program"}})
    with pytest.raises(UsageError, match=r'no program "no-such-program".*npm install -g'):
        start(rig, agent="codex")
    assert rig.sessions.log.streams() == []


@pytest.mark.parametrize(
    ("habits", "words"),
    [
        ({"start": [COMPLAINT, {"exit": 3}]}, "Codex exited with status 3."),
        ({"start": [COMPLAINT, wait_for("never")]}, "did not answer initialize within 1 s"),
        ({"start": [{"stdout": "junk " * 50 + "\n", "times": 5000}]}, "keeps printing what is not ACP"),
        ({"new": [COMPLAINT, {"error": {"code": -32000, "message": "No"}}]}, "Log in with `codex login`"),
        ({"new": [COMPLAINT, {"result": {"sessionId": []}}]}, "an answer to session/new that is not ACP"),
        ({"version": 2}, "speaks version 2 of ACP"),
    ],
)
def test_an_agent_that_cannot_start_says_why_and_the_prompt_is_kept(rig, habits, words):
    hangs = "within" in words
    agent = ScriptedAgent(rig, "codex", {"start_timeout": 1 if hangs else 60}, **habits)
    start(rig, agent="codex")
    state = turn(rig, "Mend the parser")
    assert state.status == "failed" and words in state.outcome_detail
    assert (MASKED in state.outcome_detail) == (COMPLAINT in habits.get("start", habits.get("new", [])))
    assert is_gone(agent.process["pid"])

    agent.change(start=[], new=[], version=1)
    rig.configure(agents={"codex": agent.table})
    assert turn(rig, "Go on").outcome == "success"
    assert agent.prompts() == ["Mend the parser\n\nGo on"]


@pytest.mark.prevents("record split at a separator", "ACP overflow or echo")
def test_junk_and_huge_or_broken_updates_leave_the_connection_whole(rig):
    agent, huge = ScriptedAgent(rig), "é" * 1_500_000
    junk = [
        "Loaded credentials.",
        "{not json",
        '{"level": "info"}',
        '{"jsonrpc": "2.0", "id": 1, "error": 5}',
    ]
    agent.script(
        "go",
        *({"stdout": line} for line in junk),
        update("tool_call", toolCallId=None),
        update("plan", entries=3),
        {"request": "fs/read_text_file"},
        say(huge),
        say(" \ud800\u2028\x85."),
    )
    assert turn(rig, "go").outcome == "success"
    assert said(rig) == ["go", f"{huge} \ufffd\u2028\x85."]


def test_death_in_a_turn_keeps_what_was_said_and_the_conversation(rig):
    agent = ScriptedAgent(rig, loads="resume")
    running = update("tool_call", toolCallId="x", title="Build", status="in_progress")
    agent.script("go", running, say("Half of"), COMPLAINT, {"exit": 9})
    state = turn(rig, "go")
    assert "fake exited with status 9." in state.outcome_detail and MASKED in state.outcome_detail
    assert "Whether it took effect is unknown" in rig.outputs()[0]
    assert turn(rig, "again").native_id == state.native_id
    assert (said(rig), agent.prompts()) == (["go", "Half of", "again", "Noted."], ["go", "again"])


def test_death_while_idle_is_told_and_the_next_prompt_starts_it_again(rig):
    agent = ScriptedAgent(rig, loads="resume")
    turn(rig, "one")
    os.kill(agent.process["pid"], signal.SIGKILL)
    state = rig.settle()
    assert (state.status, "exited with status 137" in state.warnings[0]) == ("idle", True)
    assert turn(rig, "two").outcome == "success"


def test_an_agent_that_ignores_a_cancel_is_ended(rig, monkeypatch):
    monkeypatch.setattr(session, "TO_CANCEL_S", 0.1)
    agent = ScriptedAgent(rig, deaf=True, loads="resume")
    agent.script("go", say("Busy"), wait_for("never"))
    start(rig)
    rig.send(cmd.Prompt("go"))
    rig.streamed("Busy")
    rig.send(cmd.Interrupt())
    state = finished(rig, 1)
    assert (state.outcome, is_gone(agent.process["pid"])) == ("cancelled", True)
    assert "did not stop" in state.warnings[0]
    turn(rig, "again")
    assert said(rig) == ["go", "Busy", "again", "Noted."]


def test_an_interrupt_ends_an_agent_that_hangs_at_its_start(rig):
    agent = ScriptedAgent(rig, start=[wait_for("never")])
    start(rig)
    rig.send(cmd.Prompt("never mind"))
    until((agent.folder / "process").exists)
    rig.send(cmd.Interrupt())
    assert finished(rig, 1).outcome == "cancelled" and is_gone(agent.process["pid"])
    agent.change(start=[])
    turn(rig, "this instead")
    assert agent.prompts() == ["this instead"]


def test_a_spent_quota_is_a_limit_until_it_resets(rig):
    agent = ScriptedAgent(rig)
    data = {"message": "You've hit your usage limit. Try again in 2 hours."}
    agent.script("go", {"error": {"code": -32603, "message": "Internal error", "data": data}})
    state = turn(rig, "go")
    assert state.status == "limited" and 7_000_000 < state.limit.resets_at - now_ms() <= 7_200_000
    assert turn(rig, "try now").status == "idle"


def test_a_reply_that_cannot_be_logged_fails_the_turn(rig):
    agent = ScriptedAgent(rig)
    agent.script("go", update("plan", entries=[]), wait_for("never"))
    with rig.refusing("plan_updated"):
        state = turn(rig, "go")
    assert "could not be logged" in state.outcome_detail and rig.events(ev.PlanUpdated) == []
