"""Notices with no app open: from detached workers and from hooks."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

from hypothesis import given
from hypothesis import strategies as st

from tests.sources.test_hook_signals import Hooks
from tests.support.claude_session import ClaudeSession
from tests.support.model_steps import Call, Fail, Say
from tests.support.rig import is_gone, until, written_pid
from zsx.config.settings import Notify, Settings
from zsx.sessions.notices import channels
from zsx.sessions.notices.claims import APP, Claims
from zsx.sessions.notices.desktop import choose_route, sequence
from zsx.sessions.notices.due import Notice
from zsx.sessions.workers.locks import is_locked

HOSTILE = "make $(touch pwned) `touch pwned` <b>&amp;</b>"


def test_the_command_gets_the_details_as_data_and_can_answer(rig, heard, all_quiet, project, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-made-up")
    answer = 'zsx answer "$ZSX_NOTICE_REQUEST" deny'
    command = (
        f'cd {project}; {heard.command}; [ "$ZSX_NOTICE_EVENT" = finished ] || {{ env > env; {answer}; }}'
    )
    rig.configure(notify={"command": command})
    rig.script(Call("bash", command=HOSTILE), "Very well.")
    session = rig.zsx("run", "--detach", "Build")[0].strip()
    all_quiet()
    asked, finished = heard.notices
    assert (asked["event"], asked["kind"], asked["session"]) == ("request", "authz", session)
    assert (asked["request"]["subject"], finished["event"]) == (HOSTILE, "finished")
    environment = (project / "env").read_text()
    assert f"ZSX_NOTICE_TEXT={HOSTILE}\n" in environment and "sk-made-up" not in environment
    assert not (project / "pwned").exists()


def test_a_subagent_s_request_is_announced(rig, heard):
    rig.script(Call("task", prompt="Build it"), Call("bash", command="make"))
    session = rig.zsx("run", "--detach", "Delegate")[0].strip()
    asked = heard.wait(1)
    assert (asked["session"], asked["text"]) == (session, "make") and asked["request"]["subagent"]


def test_only_the_last_of_queued_turns_is_announced_and_no_stopped_one(rig, heard, all_quiet):
    first, never = threading.Event(), threading.Event()
    rig.script(Say("One", hold=first), "Two", Say("Three", hold=never), Fail(400, "No such model"))
    session = rig.zsx("run", "--detach", "1")[0].strip()
    rig.zsx("send", session, "2")
    first.set()
    all_quiet()
    rig.zsx("send", session, "3")
    until(lambda: len(rig.requests) == 3)
    rig.zsx("stop", session)
    all_quiet()
    rig.zsx("send", session, "4")
    all_quiet()
    assert heard.events == ["finished", "failed"] and "No such model" in heard.notices[1]["text"]


def test_a_limit_is_announced_and_a_finish_need_not_be(rig, heard, all_quiet):
    rig.configure(notify={"finished": False}, limits={"auto_continue": False})
    rig.script("Done.", Fail(429, "Slow down", {"retry-after": "86400"}))
    for prompt in "12":
        rig.zsx("run", "--detach", prompt)
        all_quiet()
    assert heard.events == ["limit"] and heard.notices[0]["text"].startswith("Resets at ")


def test_the_system_notifier_gets_text_as_text(rig, desktop, all_quiet):
    rig.script("Done.")
    rig.zsx("run", "--detach", "--", "-u <a href=x>\\074")
    all_quiet()
    ((*_, separator, heading, body),) = desktop()
    assert (separator, heading) == ("--", "zsx in project finished")
    assert body in ("-u &lt;a href=x&gt;\\\\074", "-u <a href=x>\\074" * (os.uname().sysname == "Darwin"))


def test_a_worker_frees_its_session_and_then_steps_in_for_an_app_that_is_stuck(rig, heard, folders):
    app = Claims(folders).be_present(APP)
    rig.script("Done.")
    session = rig.zsx("run", "--detach", "Go")[0].strip()
    until(lambda: not is_locked(folders, session))
    assert heard.events == []
    assert heard.wait(1)["event"] == "finished"
    app.close()


def test_a_failure_is_kept_for_the_user(rig, all_quiet):
    rig.configure(notify={"command": "echo no token >&2; exit 3"})
    rig.script("Done.")
    rig.zsx("run", "--detach", "Go")
    all_quiet()
    assert "notify.command exited with status 3 (no token)" in rig.zsx("doctor")[0]
    assert "status 3 (no token)" in rig.zsx("attention", "--test", status=1)[1]


def test_a_command_that_hangs_is_stopped_with_its_children(tmp_path, monkeypatch):
    monkeypatch.setattr(channels, "COMMAND_TIMEOUT_S", 0.5)
    settings = Settings(notify=Notify(command=f"sleep 300 & echo $! > {tmp_path}/pid; wait"))
    (problem,) = channels.send(Notice("", "test", 0, ""), settings)
    assert "was stopped after 0.5 s" in problem
    until(lambda: is_gone(written_pid(tmp_path / "pid")))


def test_hooks_announce_a_watched_session(rig, heard, folders, all_quiet):
    claude = ClaudeSession().prompt("Migrate").call("c1", command="make migrate")
    hooks = Hooks("claude", folders)
    with claude.running("waiting"):
        hooks.fire("Notification", session_id=claude.id, message="Claude needs your permission")
        asked = heard.wait(1)
        assert (asked["agent"], asked["text"]) == ("claude", "make migrate")
        claude.set_status("busy")
        hooks.fire("PostToolUse", session_id=claude.id)
        hooks.fire("Stop", session_id=claude.id)  # before the transcript says so
        claude.result("c1").reply("Done.").set_status("idle")
        heard.wait(2)
        all_quiet()
    assert heard.events == ["request", "finished"]


def test_a_claim_has_one_winner_and_old_ones_are_pruned(folders):
    folders.data.mkdir()
    with ThreadPoolExecutor(8) as pool:
        won = list(pool.map(lambda number: Claims(folders).take(f"../{number // 8}"), range(400)))
    assert sum(won) == 50
    claims, place = Claims(folders), folders.data / "notices"
    assert place.stat().st_mode & 0o077 == 0
    for path in place.iterdir():
        path.unlink() if path.name.startswith("pruned") else os.utime(path, (0, 0))
    assert claims.take("new") and not claims.is_taken("../1") and claims.is_taken("new")


@given(st.lists(st.text() | st.sampled_from(["\x1b\\", "\a", "\x9c", ";", "\n", "\x1b]0;x"])).map("".join))
def test_no_text_breaks_out_of_a_sequence(text):
    notice = Notice("", "finished", 0, text, agent=text, title=text, cwd=text)
    for route, count, fields in (("osc9", 1, 2), ("osc777", 1, 4), ("osc99", 2, 3)):
        *parts, rest = sequence(route, notice).split("\x1b\\")
        assert (len(parts), rest) == (count, "")
        for part in parts:
            assert part.startswith("\x1b]") and len(part.split(";")) == fields
            assert not any(ord(char) < 32 or 127 <= ord(char) < 160 for char in part[1:])


def test_each_terminal_gets_one_kind(desktop):
    names = ("xterm-kitty ", "xterm-256color iTerm2 3.5", "xterm-ghostty ", "foot ", "alacritty ", None)
    local, remote = ([choose_route(name, is_remote) for name in names] for is_remote in (False, True))
    assert local == ["osc99", "osc9", "osc777", "osc777", "system", "system"]
    assert remote == [*local[:4], "osc777", "system"]
