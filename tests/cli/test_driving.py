"""`run --detach`, `send`, `stop`, `wait`, `inbox` and `answer`."""

import os
import re
import signal
import threading

import pytest

from tests.support.claude_session import ClaudeSession
from tests.support.model_server import Call, Fail, Say
from tests.support.rig import HANG, is_gone, until, written_pid
from zsx.core import events as ev

TOUCH = Call("bash", command="touch made")


def detached(rig, *steps, flags=()):
    rig.script(*steps)
    rig.session = rig.zsx("run", "go", "--detach", *flags)[0].strip()
    return rig.session


def held(rig, *later):
    release = threading.Event()
    detached(rig, Say("One.", hold=release), *later)
    rig.server.wait_for_requests(1)
    return release


def test_a_script_starts_answers_and_waits(rig, project):
    rig.script(TOUCH, "Made it.")
    started = rig.json("run", "go", "--detach")
    assert (started["status"], started["prompts"]) == ("working", 1)
    waiting = rig.json("wait", started["id"])
    assert (waiting["status"], waiting["attention"]["kind"]) == ("waiting", "authz")
    (request,) = rig.json("inbox")
    assert (request["session"], request["subject"], request["answerable"]) == (
        started["id"],
        "touch made",
        True,
    )
    assert f"{request['id']} · approval" in rig.zsx("inbox")[0]
    assert rig.json("answer", request["id"], "allow")["choice"] == "allow"
    assert rig.zsx("wait", started["id"])[0] == "Made it.\n" and (project / "made").exists()
    assert "answered elsewhere" in rig.zsx("answer", request["id"], "deny", status=1)[1]
    assert (
        "no open request" in rig.zsx("answer", started["id"], "deny", status=1)[1] and rig.json("inbox") == []
    )


@pytest.mark.parametrize(
    ("call", "words", "heard"),
    [
        (TOUCH, ["deny"], "Denied by the user."),
        (TOUCH, ["deny", "use", "make"], "Denied by the user, who says: use make"),
        (TOUCH, ["allow only the tests"], "Denied by the user, who says: allow only the tests"),
        (Call("ask", question="Which?", options=["red", "blue"]), ["2"], "blue"),
        (Call("ask", question="Which?"), ["no", "idea"], "no idea"),
    ],
)
def test_answers(rig, call, words, heard):
    rig.zsx("wait", detached(rig, call, "Done."))
    rig.zsx("answer", rig.session, *words)
    assert until(rig.outputs) == [heard]


def test_always_can_be_saved(rig):
    rig.zsx("wait", detached(rig, TOUCH, TOUCH, "Done."))
    assert "--save" in rig.zsx("answer", rig.session, "allow", "--save", status=2)[1]
    rig.zsx("answer", rig.session, "always", "--save")
    assert rig.json("wait", rig.session)["outcome"] == "success"
    assert rig.sessions.settings().permissions.allow == rig.events(ev.RequestOpened)[0].request.always


@pytest.mark.prevents("dropped request")
def test_a_child_and_a_grandchild_that_ask_together_are_both_answerable(rig, project):
    rig.script(
        Call("task", prompt="grandchild"), "Done.", when=lambda request: request.first_prompt == "middle"
    )
    for name in ("child", "grandchild"):
        rig.script(
            Call("bash", command=f"touch {name}"),
            "Done.",
            when=lambda request, name=name: request.first_prompt == name,
        )
    detached(rig, Say(Call("task", prompt="child"), Call("task", prompt="middle")), "Done.")
    until(lambda: len(rig.sessions.runtime(rig.session).requests) == 2)
    assert "2 requests" in rig.zsx("answer", rig.session, "allow", status=2)[1]
    first, second = rig.json("inbox")
    rig.zsx("answer", first["subagent"], "allow")
    rig.zsx("answer", second["id"][:8], "allow")
    assert rig.json("wait", rig.session)["outcome"] == "success"
    assert {path.name for path in project.iterdir()} == {"child", "grandchild"}


@pytest.mark.parametrize("disguise", ["", "env -u ZSX_SESSION"])
def test_a_sessions_own_tools_can_neither_answer_nor_widen_its_mode(rig, disguise):
    rig.zsx("wait", detached(rig, TOUCH))
    tries = f"{disguise} zsx answer {rig.session} allow; {disguise} zsx send {rig.session} --mode auto"
    rig.zsx("send", rig.session, "--shell", tries)
    assert until(lambda: rig.notes("shell"))[0].count("Use your own terminal") == 2
    state = rig.sessions.runtime(rig.session)
    assert (state.status, state.mode) == ("waiting", "ask")


def test_send_queues_and_wait_lasts_until_the_queue_is_done(rig):
    release = held(rig, "Two.", "Three.")
    assert rig.zsx("send", rig.session, "two")[0].startswith("Queued in")
    rig.zsx("send", rig.session, "-", input="\ufeffthree\r\n")
    assert "still working" in rig.zsx("wait", rig.session, "--timeout", "0", status=3)[1]
    waiter = rig.spawn("wait", rig.session)
    release.set()
    assert waiter.communicate()[0] == "Three.\n" and rig.requests[-1].last == "three"


def test_send_steers_and_sets_the_mode_and_the_model(rig):
    release = held(rig, "Steered.", "Other.")
    rig.zsx("send", rig.session, "left", "--steer")
    release.set()
    assert len(rig.json("wait", rig.session)["turn_durations_ms"]) == 1 and rig.requests[1].last == "left"
    assert rig.json("send", rig.session, "--mode", "edit")["mode"] == "edit"
    rig.zsx("send", rig.session, "again", "--model", "local/other")
    assert rig.server.wait_for_requests(3)[-1].body["model"] == "other"


def test_stop_leaves_jobs_and_the_queue_unless_told(rig, project):
    steps = Call("bash", command=HANG, background=True), Say("Half", hold=threading.Event())
    detached(rig, *steps, flags=["--mode", "auto"])
    pid = written_pid(project / "pid")
    rig.server.wait_for_requests(2)
    rig.zsx("send", rig.session, "later")
    assert "Its jobs go on" in rig.zsx("stop", rig.session)[1]
    shown = rig.json("wait", rig.session, status=130)
    assert (shown["outcome"], shown["queued"], is_gone(pid)) == ("cancelled", ["later"], False)
    rig.zsx("stop", rig.session, "--jobs", "--queued")
    shown = rig.json("show", rig.session)
    assert (shown["queued"], shown["worker_pid"], is_gone(pid)) == ([], None, True)


def test_stop_takes_a_subagent(rig):
    rig.script(Say("Looking", hold=threading.Event()), when="child")
    detached(rig, Call("task", prompt="child"), "Without it.")
    rig.server.wait_for_requests(2)
    (child,) = rig.sessions.runtime(rig.session).subagents
    assert rig.zsx("stop", child)[0].startswith("Stopped")
    assert rig.zsx("wait", rig.session)[0] == "Without it.\n"


def test_wait_ends_when_the_worker_is_killed(rig):
    held(rig)
    waiter = rig.spawn("wait", rig.session)
    os.kill(rig.json("show", rig.session)["worker_pid"], signal.SIGKILL)
    assert "stopped unexpectedly" in waiter.communicate()[1] and waiter.returncode == 1


def test_the_limits_of_a_detached_run_are_its_own_prompts(rig):
    look = Call("glob", pattern="*")
    rig.zsx("send", rig.start(), "--shell", "sleep 300")  # keeps the one worker
    rig.script(look, look, "Done.")
    rig.zsx("run", "go", "--session", rig.session, "--detach", "--max-steps", "1")
    assert rig.json("wait", rig.session, status=3)["outcome"] == "step_limit"
    rig.zsx("send", rig.session, "on")
    assert rig.json("wait", rig.session)["outcome"] == "success"


def test_a_far_limit_ends_a_foreground_run_and_holds_a_detached_one(rig):
    limit = Fail(429, "Slow down", {"retry-after": "90000"})
    rig.script(limit)
    assert rig.json("run", "go", status=3)["limit"]["continues"] is False
    assert rig.json("wait", detached(rig, limit), status=3)["limit"]["continues"] is True
    assert len(re.findall(r"limited until \w{3} \d\d:\d\d", rig.zsx("ls")[0])) == 2


def test_a_run_queues_behind_another_workers_turn_and_prints_only_its_own(rig):
    release = held(rig, "Two.", "Three.")
    run = rig.spawn("run", "two", "--session", rig.session)
    until(lambda: rig.events(ev.PromptQueued))
    rig.zsx("send", rig.session, "three")
    release.set()
    out, err = run.communicate()
    assert (out, run.returncode) == ("Two.\n", 0) and "is queued" in err


@pytest.mark.parametrize("how", ["signal", "stop"])
def test_a_queued_run_that_never_starts(rig, how):
    held(rig)
    run = rig.spawn("run", "two", "--session", rig.session)
    until(lambda: rig.events(ev.PromptQueued))
    run.send_signal(signal.SIGINT) if how == "signal" else rig.zsx("stop", rig.session)
    error, state = run.communicate()[1], rig.sessions.runtime(rig.session)
    if how == "signal":
        assert (run.returncode, state.queue, state.status) == (130, [], "working")
    else:
        assert (run.returncode, len(state.queue)) == (1, 1) and "has not run" in error


def test_a_worker_started_from_another_environment_names_the_missing_key(rig):
    rig.use_key("THE_KEY")
    with_key = os.environ | {"THE_KEY": "made-up"}
    release = threading.Event()
    rig.script(Say("One.", hold=release), "Two.")
    session = rig.json("run", "go", "--detach", env=with_key)["id"]
    rig.zsx("send", session, "two")  # the worker has the key
    release.set()
    assert rig.zsx("wait", session)[0] == "Two.\n"
    assert re.search("THE_KEY (is|was) not set", rig.zsx("send", session, "three", status=2)[1])


def test_a_watched_session_can_be_waited_for_but_not_driven(rig):
    claude = ClaudeSession().prompt("go")
    with claude.running():
        assert "still working" in rig.zsx("wait", claude.id, "--timeout", "0", status=3)[1]
        waiter = rig.spawn("wait", claude.id)
        for arguments in (["send", claude.id, "hi"], ["stop", claude.id], ["answer", claude.id, "allow"]):
            assert "only watches" in rig.zsx(*arguments, status=2)[1]
        claude.reply("Finished.")
    assert (waiter.communicate()[0], waiter.returncode) == ("Finished.\n", 0)


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["send", "ID"], "nothing to send"),
        (["send", "ID", " "], "empty"),
        (["send", "ID", "--steer"], "Nothing is queued"),
        (["stop"], "--all"),
        (["stop", "ID", "--all"], "--all"),
        (["wait", "ID", "--timeout", "nan"], "--timeout"),
        (["answer", "zzz", "allow"], "No session"),
        (["run", "go", "--detach", "--events"], "zsx log"),
    ],
)
def test_wrong_calls(rig, arguments, advice):
    session = rig.start()
    assert advice in rig.zsx(*(session if word == "ID" else word for word in arguments), status=2)[1]


def test_wait_returns_on_an_idle_session_whose_job_keeps_the_worker(rig):
    rig.zsx("send", rig.start(), "--shell", "sleep 300")
    rig.zsx("rename", rig.session, "written behind the worker's back")
    assert rig.json("wait", rig.session)["status"] == "idle"


def test_a_run_can_be_interrupted_while_the_worker_is_suspended(rig):
    release = held(rig)
    run = rig.spawn("run", "two", "--session", rig.session)
    until(lambda: rig.events(ev.PromptQueued))
    os.kill(worker := rig.json("show", rig.session)["worker_pid"], signal.SIGSTOP)
    run.send_signal(signal.SIGINT)
    assert f"kill -CONT {worker}" in rig.zsx("send", rig.session, "--mode", "plan", status=1)[1]
    assert run.wait() == 130
    os.kill(worker, signal.SIGCONT)
    until(lambda: rig.events(ev.PromptUnqueued))
    release.set()
    assert (rig.zsx("wait", rig.session)[0], rig.outcomes()) == ("One.\n", ["success"])


def test_what_was_queued_behind_a_stopped_turn_does_not_run_after_the_correction(rig):
    held(rig, "Corrected.", "Released.")
    rig.zsx("send", rig.session, "delete the tests")
    assert "Held back: 1 queued prompt" in rig.zsx("stop", rig.session)[1]
    assert "Held back" in rig.zsx("send", rig.session, "do not")[1]
    assert rig.zsx("wait", rig.session)[0] == "Corrected.\n" and len(rig.requests) == 2
    rig.zsx("send", rig.session, "--steer")
    assert rig.zsx("wait", rig.session)[0] == "Released.\n"
