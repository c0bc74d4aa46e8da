"""Real processes are killed. Each time the session must list truthfully, and go on."""

import signal
import threading

import pytest

from tests.support.model_server import Call, Say
from tests.support.rig import HANG, ZSX, is_gone, on_every_protocol, until, written_pid
from zsx.core import events as ev

ASKING_HOST = """
import sys, threading
from zsx.config.folders import Folders
from zsx.core.commands import Prompt
from zsx.sessions.host import Sessions
Sessions(Folders.from_environment()).send(sys.argv[1], Prompt("go"))
threading.Event().wait()
"""


def kill(rig, process):
    assert [state.status for state in rig.sessions.runtimes()] in (["working"], ["waiting"])
    process.kill()
    process.wait()
    # A child that was being started holds the dead process's lock until its exec.
    until(lambda: not any(state.needs_worker for state in rig.sessions.runtimes()))


def going_on(rig, status="failed", outcome="interrupted"):
    """The request that the next prompt leads to."""
    (state,) = rig.sessions.runtimes()
    assert (state.status, state.outcome) == (status, outcome)
    assert not state.needs_worker and not state.pending_tools
    assert rig.turn("go on", "Done.").outcome == "success"
    return rig.requests[-1]


@pytest.mark.prevents("call without a result")
@on_every_protocol
def test_a_kill_during_the_second_of_three_calls(rig, project):
    commands = "echo once >> count", HANG, "touch never"
    rig.script(Say(*(Call("bash", command=command) for command in commands)))
    process = rig.spawn("run", "go", "--mode", "auto")
    pid = written_pid(project / "pid")
    rig.adopt()
    kill(rig, process)
    first, second, third = (text for role, text in going_on(rig).messages if role == "tool")
    assert (
        "Interrupted" not in first and "took effect is unknown" in second and "before this call ran" in third
    )
    assert [result.is_error for result in rig.events(ev.ToolResult)] == [False, True, True]
    assert (project / "count").read_text() == "once\n" and not (project / "never").exists()
    until(lambda: is_gone(pid))


def test_a_kill_mid_stream_keeps_the_text(rig):
    rig.script(Say("So far", hold=threading.Event()))
    process = rig.spawn("run", "go")
    rig.adopt()
    until(lambda: rig.sessions.log.partial_reply(rig.session) == "So far")
    kill(rig, process)
    assert going_on(rig).messages == [("user", "go"), ("assistant", "So far"), ("user", "go on")]
    assert rig.settle().usage.incomplete and rig.sessions.log.partial_reply(rig.session) == ""


def test_a_kill_during_an_approval(rig, project):
    rig.script(Call("write", path="never", content=""))
    process = rig.spawn("-c", ASKING_HOST, rig.start(mode="ask"), program=ZSX[:1])
    until(lambda: rig.events(ev.RequestOpened))
    shown = rig.json("show", rig.session)
    assert (shown["status"], shown["pending_tools"][0]["execution"]) == ("waiting", "deferred")
    assert set(shown["pending_tools"][0]) == {"id", "name", "arguments", "execution"}
    kill(rig, process)
    assert [row["status"] for row in rig.json("ls")] == ["failed"]
    assert "before this call ran" in going_on(rig).text and not (project / "never").exists()


def test_a_kill_with_a_job_and_a_subagent_running(rig, project):
    rig.script(Say("Looking", hold=threading.Event()), when="child")
    background = Call("bash", command=HANG, background=True), Call("task", prompt="child", background=True)
    rig.script(Say(*background), Say(hold=threading.Event()))
    process = rig.spawn("run", "go", "--mode", "auto")
    pid = written_pid(project / "pid")
    rig.server.wait_for_requests(3)
    rig.adopt()
    kill(rig, process)
    heard, state = going_on(rig).text, rig.settle()
    ((job,), (child,)) = state.jobs.values(), state.subagents.values()
    assert f"Job {job.id} runs on" in heard and f"Subagent {child.id} (child) was interrupted" in heard
    assert (job.exit_code, child.status, rig.sessions.runtime(child.id).outcome) == (
        None,
        *["interrupted"] * 2,
    )
    assert job.orphaned and not is_gone(pid)
    rig.sessions.shut_down([rig.session])
    assert is_gone(pid)


@pytest.fixture
def heeded_hangups():
    """A child inherits an ignored signal, as when the tests run under nohup."""
    before = signal.signal(signal.SIGHUP, signal.SIG_DFL)
    yield
    signal.signal(signal.SIGHUP, before)


@pytest.mark.prevents("stray process")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP], ids=lambda n: n.name)
def test_a_signal_stops_a_run_in_good_order(rig, project, number, heeded_hangups):
    rig.script(Call("bash", command=HANG))
    process = rig.spawn("run", "go", "--mode", "auto")
    pid = written_pid(project / "pid")
    process.send_signal(number)
    assert "Traceback" not in process.communicate()[1] and process.returncode == 130 and is_gone(pid)
    rig.adopt()
    assert "Cancelled" in going_on(rig, "idle", "cancelled").text


def test_a_run_under_nohup_outlasts_a_hangup(rig, need):
    release = threading.Event()
    rig.script(Say("Done.", hold=release))
    process = rig.spawn("run", "go", program=(need("nohup"), *ZSX))
    rig.server.wait_for_requests(1)
    process.send_signal(signal.SIGHUP)
    release.set()
    assert (process.communicate()[0], process.returncode) == ("Done.\n", 0)


@pytest.mark.prevents("no disk space")
def test_a_full_disk_is_reported_and_earlier_events_still_load(rig):
    rig.turn("first", "Kept.")
    rig.script("x" * 3_000_000)
    limited = ("bash", "-c", 'ulimit -f 1000; exec "$@"', "bash", *ZSX)
    _, err = rig.zsx("run", "second", "--session", rig.session, program=limited, status=1)
    assert "Cannot use the session log" in err
    assert [state.status for state in rig.sessions.runtimes()] == ["failed"]
    rig.turn("go on", "Done.")
    assert rig.requests[-1].messages[:3] == [("user", "first"), ("assistant", "Kept."), ("user", "second")]


DYING_HOST = """
import os, pathlib, sys
from zsx.cli import main
from zsx.store.log import Log

def dying(function, is_due):
    return lambda *given, **named: os.kill(os.getpid(), 9) if is_due(*given) else function(*given, **named)

match sys.argv.pop(1):
    case "rename":
        pathlib.Path.replace = dying(pathlib.Path.replace, lambda draft, _: draft.name.startswith(".zsx-"))
    case "subagent":
        Log.append = dying(Log.append, lambda log, stream, events: getattr(events[0], "owner", None))
    case "report":
        Log.append = dying(Log.append, lambda log, stream, events: "finished:" in str(events))
main()
"""


def die_before(rig, moment, *arguments):
    rig.zsx("-c", DYING_HOST, moment, *arguments, program=ZSX[:1], status=-signal.SIGKILL)


def test_a_killed_write_leaves_no_draft_in_the_project(rig, project):
    (project / ".zsx-mine.tmp").touch()
    rig.script(Call("write", path="made", content="text"))
    die_before(rig, "rename", "run", "go", "--mode", "auto")
    assert len(list(project.iterdir())) == 2
    rig.sessions.runtimes()
    assert [path.name for path in project.iterdir()] == [".zsx-mine.tmp"]


@pytest.mark.parametrize("way_on", [("rewind", "--undo", "--yes"), ("run", "go on", "--session")])
def test_a_killed_rewind_leaves_no_draft_once_the_session_goes_on(rig, project, way_on):
    (project / "file").write_text("old")
    rig.turn("go", Call("write", path="file", content="new"), "Done.")
    rig.script("Going on.")
    die_before(rig, "rename", "rewind", rig.session, "--to", "1", "--files", "--yes")
    assert len(list(project.iterdir())) == 2
    rig.zsx(*way_on, rig.session)
    assert {path.name: path.read_text() for path in project.iterdir()} == {"file": "new"}


def test_a_subagent_that_was_killed_before_its_first_event_can_be_opened(rig):
    rig.script(Call("task", prompt="child"))
    die_before(rig, "subagent", "run", "go")
    (child,) = rig.sessions.runtime(rig.adopt()).subagents
    state = rig.sessions.runtime(child)
    assert (state.owner, state.title, state.outcome) == (rig.session, "child", "interrupted")


def test_the_model_hears_of_a_subagent_that_was_killed_as_it_ended(rig):
    rig.script("The report.", when="child")
    rig.script(Call("task", prompt="child", background=True))
    rig.server.default = "Waiting."
    die_before(rig, "report", "run", "go")
    (child,) = rig.sessions.runtime(rig.adopt()).subagents
    rig.turn("go on")
    assert f"Subagent {child} (child) was interrupted" in rig.requests[-1].text
