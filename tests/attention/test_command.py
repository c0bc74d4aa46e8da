"""`zsx attention`, and how a call shows in the other commands and in the app."""

import os
import time

import pytest

from tests.support.claude_session import ClaudeSession
from tests.support.model_steps import Call, Fail
from tests.ui.driver import NARROW, running
from zsx.core import events as ev
from zsx.store import log


def test_an_agent_calls_for_the_user_until_their_next_message(rig, heard, all_quiet):
    state = rig.turn("Deploy", Call("bash", command="zsx attention --kind blocked The VPN is down"), "Stuck.")
    assert (state.status, state.raised.kind, state.raised.reason) == ("idle", "blocked", "The VPN is down")
    assert rig.json("status")["waiting"] == 1
    assert "is blocked" in rig.zsx("inbox")[0] and rig.json("inbox") == []
    all_quiet()
    assert [(each["event"], each["kind"], each["text"]) for each in heard.notices] == [
        ("attention", "blocked", "The VPN is down")
    ]
    assert rig.turn("It is up", "Done.").raised is None


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--kind", "help", "x" * 501], "501 characters"),
        (["--kind", "help", " \x1b[2J\n"], "empty"),
        (["why"], "--kind authz|decision|blocked|help"),
        (["--clear", "why"], "no reason"),
        (["--kind", "help", "x" * 500], "--session ID"),
    ],
)
def test_bad_calls_are_refused(rig, arguments, complaint):
    assert complaint in rig.zsx("attention", *arguments, status=2)[1]


def test_a_watched_session_calls_however_old_until_a_prompt_or_clear(rig):
    claude = ClaudeSession(at=time.time() - 9 * 86400).turn("Migrate")
    inside = os.environ | {"CLAUDE_CODE_SESSION_ID": claude.id}

    def waiting():
        return rig.json("status")["waiting"]

    assert rig.json("attention", "--kind", "authz", "Log in", env=inside)["attention"]["kind"] == "authz"
    assert waiting() == 1
    assert rig.json("attention", "--clear", "--session", claude.id)["attention"] is None
    rig.zsx("attention", "--kind", "help", "Again", env=inside)
    assert waiting() == 1
    claude.at = None
    claude.turn("Here you are")
    assert waiting() == 0


def titled(rig, title, *steps, mode="auto"):
    rig.script(*steps)
    rig.start(title, mode)
    rig.wait(lambda state: state.outcome or state.requests)
    return rig.session


async def test_the_app_lists_a_call_and_the_inbox_visits_or_dismisses_it(rig, folders, project, monkeypatch):
    with monkeypatch.context() as long_ago:
        long_ago.setattr(log, "now_ms", lambda: 1_700_000_000_000)
        old = rig.start()
        rig.sessions.set_attention(old, ev.AttentionRaised("decision", "Tabs [/ or \x1b]0;spaces\a?"))
    for _ in range(5):
        rig.start()
    async with running(folders, project, NARROW) as ui:
        await ui.see("1 needs you", "needs a decision: Tabs [/ or ?")
        await ui.press("ctrl+t", "y")
        await ui.see("The agent needs a decision:", "dismiss")
        await ui.press("o")
        assert ui.desk.session.id == old and ui.desk.session.raised
        await ui.press("ctrl+t", "n")
        await ui.lose("needs")
        assert ui.app.dialog is None and rig.sessions.runtime(old).raised is None


async def test_one_key_goes_round_by_urgency(rig, folders, project):
    done = titled(rig, "done", "Done.")
    failed = titled(rig, "failed", Fail(400, "No."))
    calling = rig.start()
    asking = titled(rig, "asking", Call("bash", command="make"), mode="ask")
    rig.sessions.set_attention(calling, ev.AttentionRaised("help", "Look"))
    async with running(folders, project) as ui:
        visited = []
        for _ in range(7):
            await ui.press("ctrl+right_square_bracket")
            visited.append(ui.desk.session.id)
    assert visited == [asking, calling, failed, done, asking, calling, asking]
