import json
import os
import pty
import select
import threading

import pytest

from tests.support.model_server import Call, Fail, Say
from tests.support.rig import HANG, is_gone, until, written_pid
from zsx.core.events import TurnStarted
from zsx.core.usage import Tokens

LOOK = Call("glob", pattern="*")


def test_the_reply_goes_to_stdout_and_the_rest_to_stderr(rig):
    rig.script(Fail(503, headers={"retry-after": 0}), Say("Looking.", LOOK, reasoning="hm"), "Done.")
    out, err = rig.zsx("run", "-", input="\ufeffline one\r\nline two\r\n")
    assert out == "Looking.\nDone.\n" and rig.requests[0].last == "line one\nline two"
    assert "Try 2 of 6" in err and "✓ glob *" in err and f"session {rig.adopt()} · success · main 240" in err


def test_flags_choose_the_folder_mode_and_model_and_continue_a_session(rig, project):
    (project / "sub").mkdir()
    rig.script(Call("write", path="a", content="x"), "One.", "Two.")
    first = rig.json("run", "one", "--cwd", "sub", "--mode", "edit", "--model", "local/first")
    assert (project / "sub/a").exists() and first == rig.json("show", first["id"])
    second = rig.json("run", "two", "--session", first["id"][:6], "--mode", "plan", "--model", "local/second")
    assert (second["id"], second["prompts"], second["mode"]) == (first["id"], 2, "plan")
    assert [request.body["model"] for request in rig.requests] == ["first", "first", "second"]
    assert "That session works in" in rig.zsx("run", "x", "--session", first["id"], "--cwd", ".", status=2)[1]


def test_a_run_after_a_crash_reports_only_its_own_turn(rig):
    rig.sessions.log.append(rig.start(), [TurnStarted()])
    rig.script("Done.")
    assert "unexpectedly" not in rig.zsx("run", "go", "--session", rig.session)[1]
    assert rig.outcomes() == ["interrupted", "success"]


@pytest.mark.prevents("record split at a separator")
def test_events_stream_as_json_lines(rig):
    rig.script(LOOK, "Done\u2028\x85.")
    events = [json.loads(line) for line in rig.zsx("run", "go", "--events")[0].splitlines()]
    assert "".join(event["text"] for event in events if event["type"] == "stream_token") == "Done\u2028\x85."
    stored = [event for event in events if event["seq"]]
    assert stored == rig.json("log", rig.adopt())[: len(stored)] and stored[-1]["type"] == "turn_ended"


@pytest.mark.parametrize(
    ("flags", "steps", "status", "outcome"),
    [
        (["--max-steps", "1"], [LOOK], 3, "step_limit"),
        (["--max-cost", "0.5"], [Say(LOOK, tokens=Tokens(1_000_000))], 3, "budget_limit"),
        ([], ["", "", ""], 1, "no_action"),
        ([], [Fail(401)], 1, "failed"),
    ],
)
def test_the_exit_status_follows_the_outcome_and_stderr_says_why(rig, flags, steps, status, outcome):
    rig.script(*steps)
    out, err = rig.zsx("run", "go", "--json", *flags, status=status)
    session = json.loads(out)
    assert session["outcome"] == outcome and session["outcome_detail"] in err


@pytest.mark.prevents("dropped request")
def test_without_a_terminal_what_would_be_asked_is_denied(rig, project):
    touch = Call("bash", command="touch a")
    rig.script(touch, "Report.", when="child")
    rig.script(Say(touch, Call("ask", question="Which?"), Call("task", prompt="child")), "Done.")
    rig.zsx("run", "go", input="y\ny\ny\n")
    assert not (project / "a").exists() and "nobody is there" in rig.requests[2].last
    assert rig.requests[3].text.lower().count("nobody is there") == 2


def test_on_a_terminal_approvals_and_questions_are_asked(rig, project):
    touch = [
        Call("bash", command=f"touch {name}")
        for name in ("yes" + "\n" * 40, "no #\x1b[2K", "always", "always")
    ]
    rig.script(*touch, Call("ask", question="Which?", options=["Red", "Blue"]), "Done.")
    terminal, theirs = pty.openpty()
    os.write(terminal, b"n\n")  # typed ahead
    process, screen = rig.spawn("run", "go", stdin=theirs, stderr=theirs), bytearray()

    def prompts():
        while select.select([terminal], [], [], 0)[0]:
            screen.extend(os.read(terminal, 4096))
        return screen.count(b"Allow?") + screen.count(b"Your answer:")

    for number, answer in enumerate([b"y\n", b"\n", b"a\n", b"2\n"], 1):
        until(lambda number=number: prompts() == number)
        os.write(terminal, answer)
    until(lambda: prompts() and process.poll() is not None)
    os.close(theirs)
    os.close(terminal)
    assert process.returncode == 0 and sorted(path.name for path in project.iterdir()) == ["always", "yes"]
    assert screen.count(b"Scroll up to see its start: touch yes") == 1
    assert b"touch no #<U+001B>[2K" in screen and rig.requests[-1].last == "Blue"


def test_a_run_waits_for_its_subagents_and_review_and_then_ends_its_jobs(rig, project):
    rig.configure(review={"enabled": True})
    release = threading.Event()
    rig.script(Say(Call("write", path="a", content="x"), hold=release), "Report.", when="child")
    rig.script('{"findings": [{"message": "Too short."}]}', when="Review this")
    background = Call("bash", command=HANG, background=True), Call("task", prompt="child", background=True)
    rig.script(Say(*background), "Waiting.", "Done.")
    process = rig.spawn("run", "go", "--mode", "auto")
    pid = written_pid(project / "pid")
    assert process.stdout.readline() == "Waiting.\n"
    release.set()
    assert process.stdout.read() == "Done.\n" and "Too short." in process.stderr.read()
    assert process.wait() == 0 and is_gone(pid)


@pytest.mark.prevents("raw control code")
def test_control_codes_never_reach_the_terminal(rig):
    codes = "\x1b[2J\x1b]0;title\x07"
    rig.script(Call("bash", command=f"printf '{codes}10%%\\r90%%'; false"), f"ab{codes}cd\x1b")
    out, err = rig.zsx("run", f"go{codes}\udcff", "--mode", "auto")
    assert out == "abcd\n" and "90%" in err  # the server sends three characters at a time
    session = rig.adopt()
    printed = [err, *(rig.zsx(*command)[0] for command in (["ls"], ["show", session], ["log", session]))]
    assert not set("".join(printed)) & set("\x1b\x07")


def test_a_reader_that_leaves_stops_the_run_quietly(rig):
    rig.script(Say("So far", hold=threading.Event()))
    reader, writer = os.pipe()
    os.close(reader)
    assert rig.zsx("run", "go", stdout=writer, status=1)[1] == ""
    assert rig.zsx("ls", "--json", stdout=writer, status=1)[1] == ""
    os.close(writer)
    assert rig.sessions.runtime(rig.adopt()).outcome == "cancelled"
