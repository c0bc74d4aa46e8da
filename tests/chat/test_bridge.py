"""Threads and their sessions, in process."""

import os
import threading
from functools import partial
from types import SimpleNamespace

import pytest

from tests.support import acp_agent, mock_claude
from tests.support.lark_service import BOT, COLLEAGUE, OWNER, STRANGER
from tests.support.model_server import Call, Fail, Say
from tests.support.rig import until
from zsx.core import commands as cmd
from zsx.core import events as ev
from zsx.core.errors import UsageError
from zsx.remote.chat import context, posting
from zsx.remote.chat.context import TRIES_AT_S
from zsx.remote.chat.replies import log_reply
from zsx.remote.chat.service import Unsent

STALE = "This button no longer works."
KEY = "sk-" + "a1B2c3D4" * 4


def prompts(rig):
    return [each.text for each in rig.events(ev.UserMessage)]


def test_who_is_heard_in_a_group_and_what_the_commands_do(rig, chat):
    group, to_bot = {"chat": "oc_group"}, {"chat": "oc_group", "mentions": [BOT, COLLEAGUE]}
    rig.script(Say("Thinking. ", hold=threading.Event()), "Second.", "Afresh.")
    with chat.running():
        chat.say("Lunch?", **group)
        chat.say("@_user_1 beep", by="app", **to_bot)
        for _ in range(3):
            chat.say("@_user_1 let me in", sender=STRANGER, **to_bot)
        chat.say({"image_key": "img"}, kind="image", **to_bot)
        chat.say("@_user_1 /status", **to_bot)
        chat.wait("no session here"), chat.wait(STRANGER)
        assert len(chat.having("only text")) == 1 and len(chat.posted) == 3 and not rig.sessions.log.streams()

        line = [{"tag": "at", "user_id": "@_user_1"}, {"tag": "text", "text": "ask "}]
        post = {"title": "", "content": [[*line, {"tag": "at", "user_id": "@_user_2"}], [{"tag": "img"}]]}
        chat.hear(event := chat.message(post, kind="post", **to_bot))
        chat.hear(event)
        card, first = chat.wait("Thinking.", "Working"), rig.adopt()
        second = chat.say("@_user_1 and then", sender=COLLEAGUE, **to_bot)
        chat.wait("1 queued", "Working")
        assert chat.press(stop := card.buttons["Stop"]) == "Stopping."
        assert chat.wait("/go sends them", "Stopped") is card and not card.buttons
        chat.say("@_user_1 /go", **to_bot)
        answer = chat.wait("Second.", "")
        assert (answer.quoting, answer.in_thread) == (second, False) and f"<at id={COLLEAGUE}>" in answer.text
        assert prompts(rig) == ["ask @colleague", "and then"] and chat.press(stop) == STALE

        for text in ("/stop", "/status", "/help", "/new", "anew"):
            chat.say(f"@_user_1 {text}", **to_bot)
        chat.wait("Afresh.", "")
        assert all(
            map(chat.having, ("Nothing is running", first[:8], "/status  show", "starts a new session"))
        )
        assert rig.sessions.runtime(first).status == "ended" and len(rig.sessions.log.streams()) == 2
        until(lambda: not chat.context.chats.outlet(first))
        with pytest.raises(UsageError, match="has no chat thread"):
            log_reply(rig.sessions.log, first, "Hello")

        rig.configure(lark={"users": [], "language": "zh"})
        chat.say("@_user_1 still me", **to_bot)
        assert OWNER in chat.wait("你无权").text and len(rig.requests) == 3


def test_requests_are_buttons_and_only_what_is_shown_whole_can_be_allowed(rig, chat):
    rig.script(
        Call("write", path="big.txt", content="line\n" * 9000),
        Call("bash", command=f"touch {KEY}"),
        Call("bash", command="touch made"),
        *[Call("ask", question=f"Colour {number}?", options=["red", "green"]) for number in range(2)],
        "Chosen.",
    )
    with chat.running():
        root = chat.say("Go")
        big = chat.wait("big.txt", "Needs your approval")
        assert list(big.buttons) == ["Deny"] and f"zsx open {rig.adopt()[:8]}" in big.text
        forged = {"value": big.buttons["Deny"]["value"] | {"action": "allow"}}
        assert chat.press(forged) == chat.press({"value": {"other": 1}}) == STALE
        rig.send(cmd.Answer(rig.open_request().id, "deny", "Too long"))
        assert chat.wait("Too long", "Denied") is big and not big.buttons

        hidden = chat.wait("touch [masked]", "Needs your approval")
        assert list(hidden.buttons) == ["Deny"] and chat.press(hidden.buttons["Deny"]) == "Denied"
        plain = chat.wait("touch made\n", "Needs your approval")
        assert chat.press(plain.buttons["Always allow"]) == "Allowed from now on"
        assert chat.press(chat.wait("Colour 0?", "Needs your decision").buttons["2. green"]) == "Answered"
        chat.wait("Colour 1?", "Needs your decision")
        chat.say("1", root_id=root)
        chat.wait("Chosen.", "")
    assert rig.outputs()[-2:] == ["green", "red"] and prompts(rig) == ["Go"]
    assert [path.name for path in rig.project.iterdir()] == ["made"] and KEY not in str(chat.posted)


def test_what_happens_while_the_bridge_or_lark_is_down_is_posted_once_and_in_order(rig, chat):
    long = "".join(f"Line {number} of the 答案.\n" for number in range(3500))
    rig.script("First.", "Said already.", long, Fail(400, "No such model"), "Late.", "Lost.", when="Begin")
    rig.script("Other.", when="Elsewhere")
    chat.bridge._intake.close()  # as if it died right after the acknowledgement
    root = chat.say("Begin")
    chat.renew()
    with chat.running():
        chat.wait("First.", "")
    rig.adopt()
    log_reply(rig.sessions.log, rig.session, "Said already.\n")
    for prompt in ("From the app", "At length", "Fail"):
        rig.turn(prompt)
    rig.sessions.set_attention(rig.session, ev.AttentionRaised("blocked", "The disk is full"))
    rig.sessions.log.append(rig.session, [ev.LimitReached("Out of quota", 1_800_000_000_000)])

    chat.interfere = lambda where, content: where == "oc_direct" and 230020
    with chat.running():
        chat.say("Elsewhere", chat="oc_direct2")
        chat.wait("Other.", ""), until(lambda: "230020" in str(chat.reports))
        chat.interfere = lambda where, content: "Late." in content and 230028
        chat.wait("It resets at 2027-01-15", "A limit was reached")
        titles = [each.title for each in chat.posted if each.chat == "oc_direct"]
        assert titles == [
            "Done",
            "",
            "",
            "Done",
            "Done",
            *[""] * 4,
            "Failed",
            "Failed",
            "Blocked",
            titles[-1],
        ]
        assert len(chat.having("Said already.", "")) == 1 and chat.having("› From the app", "Done")
        assert "".join(each.text for each in chat.having("答案", "")) == long.strip()
        assert chat.having("No such model", "Failed")

        chat.say("More", root_id=root)
        chat.wait("Lark refused this message")
        chat.withdrawn |= {root, chat.say("/help", root_id=root)}
        rig.send(cmd.Prompt("Anyone there?"))
        until(lambda: not chat.context.chats.outlet(rig.session))
    assert rig.sessions.runtime(rig.session).ended_reason == "its thread was withdrawn"


def test_a_thread_goes_on_after_its_session_is_archived_or_deleted_in_the_app(rig, chat):
    rig.script("First.", "Second.", "Third.")
    with chat.running():
        root = chat.say("One")
        chat.wait("First.", "")
        rig.sessions.archive(first := rig.adopt(), "done")
        chat.say("Two", root_id=root)
        chat.wait("Second.", "")
        assert prompts(rig) == ["One", "Two"]
        rig.settle()
        rig.sessions.remove(first)
        chat.say("Three", root_id=root)
        assert chat.wait("Third.", "").in_thread and rig.adopt() != first


def test_an_acp_agent_answers_again_what_was_replied_long_ago(rig, chat, monkeypatch):
    monkeypatch.setattr(posting, "_SAME_REPLY_MS", -1)
    rig.configure(lark={"agent": "missing"})
    agent = acp_agent.ScriptedAgent(rig)
    with chat.running():
        root = chat.say("Hello")
        assert "missing" in chat.wait(title="Your message was not taken").text
        rig.configure(lark={"agent": "fake"})
        chat.say("Hello", root_id=root)
        chat.wait("Noted.", "")
        log_reply(rig.sessions.log, rig.adopt(), "Noted.")
        chat.say("Again", root_id=root)
        chat.wait("Noted.", "", count=3)
    assert "zsx reply TEXT" in agent.prompts()[0]


def test_a_pane_shows_its_screen_and_takes_several_options(rig, chat, need, tmp_path, monkeypatch):
    need("tmux")
    monkeypatch.setenv("PATH", f"{mock_claude.install(tmp_path / 'bin')}{os.pathsep}{os.environ['PATH']}")
    rig.configure(lark={"pane": ["claude"]})
    with chat.running():
        root = chat.say("several")
        buttons = (question := chat.wait(title="Needs your decision")).buttons
        first, second, *_ = buttons
        assert chat.press(buttons["Send"]) == "Mark an option first."
        assert [chat.press(buttons[first], event="same") for _ in range(2)] == ["Noted.", None]
        chat.press(buttons[second])
        until(lambda: {f"✓ {first}", f"✓ {second}"} <= question.buttons.keys())
        assert "```" in chat.wait(second[3:], "Waiting for you").text
        assert chat.press(buttons["Send"]) == "Answered"
        assert chat.wait(f"{first[3:]}\n{second[3:]}", "Answered") is question
        chat.wait(title="Done")
        assert rig.adopt() and len(rig.notes("chat")) == 1
        chat.say("/new", root_id=root)
        chat.wait("starts a new session")


def test_a_post_is_tried_at_0_5_and_15_seconds_or_when_a_rate_limit_resets(chat, monkeypatch):
    clock, tries = [0], []

    def send(wait_s):
        tries.append(clock[0])
        raise Unsent("Busy.", wait_s)

    monkeypatch.setattr(context, "TRIES_AT_S", TRIES_AT_S)
    monkeypatch.setattr(context, "time", SimpleNamespace(monotonic=lambda: clock[0]))
    chat.context.is_closing.wait = lambda seconds: clock.insert(0, clock[0] + seconds)
    for wait_s in (0, 40):
        with pytest.raises(Unsent):
            chat.context.persist(partial(send, wait_s))
    assert tries == [0, 5, 15, 15, 55, 95]
