"""Whether a Claude Code is alive, with real processes."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from tests.sources.claude_data import A, B, T, answer, call, save, typed
from tests.sources.watched import listed, watch_too

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")


@pytest.fixture
def agent(project):
    """A process that calls itself claude, and lives until its input closes."""
    program = shutil.which("cat")
    with subprocess.Popen(
        ["claude"], executable=program, cwd=project, stdin=-1, stdout=-1, bufsize=0
    ) as process:
        process.stdin.write(b"\n")
        process.stdout.readline()
        yield process


def now():
    return time.time() - T / 1000


def at_work(session=A, **fields):
    rows = [typed("Go"), call(session, "Bash", command="make")]
    save(Path.home(), *(each | {"timestamp": time.time() * 1000} | fields for each in rows), session=session)


def ticks(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[19]


def printed(pid, offset=0):
    return time.asctime(time.gmtime(psutil.Process(pid).create_time() + offset))


def register(pid, status="busy", **fields):
    entry = {"pid": pid, "sessionId": A, "status": status, "statusUpdatedAt": time.time() * 1000 + 1}
    path = Path.home() / f".claude/sessions/{pid}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(entry | fields))
    return path


@pytest.mark.prevents("misread pane")
@pytest.mark.parametrize("start", [pytest.param(ticks, marks=on_linux), printed, lambda pid: None])
def test_a_killed_agent_is_not_working_though_its_entry_says_so(folders, agent, start):
    at_work()
    register(agent.pid, procStart=start(agent.pid))
    assert listed(folders)[A].status == "working"
    agent.kill()
    while psutil.Process(agent.pid).status() != psutil.STATUS_ZOMBIE:
        os.sched_yield()
    assert listed(folders)[A].outcome == "interrupted"
    agent.wait()
    assert listed(folders)[A].outcome == "interrupted"


def test_a_process_that_took_over_the_pid_is_not_the_agent(folders, agent):
    at_work()
    for earlier in ({"procStart": "1"}, {"procStart": printed(agent.pid, -60)}, {"startedAt": T // 2}):
        register(agent.pid, **earlier)
        assert not listed(folders)[A].agent_open


def test_the_entry_tells_what_the_transcript_cannot(folders, agent):
    at_work()
    register(agent.pid, "waiting", waitingFor="permission prompt")
    state = listed(folders)[A]
    assert (state.status, state.requests[0].request.subject) == ("waiting", "make")
    for status in ("idle", "shell"):  # Esc may leave no row
        register(agent.pid, status)
        state = listed(folders)[A]
        assert (state.status, state.agent_open) == ("idle", True)
    save(Path.home(), typed("Go", now() - 2), answer("m1", at=now() - 1))
    register(agent.pid, "busy")
    assert listed(folders)[A].status == "working"


def test_an_entry_that_is_half_rewritten_is_no_death(folders, agent):
    at_work()
    entry = register(agent.pid)
    entry.with_name("1.json").write_text("[")
    assert listed(folders)[A].status == "working"
    entry.write_text("")
    assert listed(folders)[A].status == "working"
    entry.unlink()
    assert listed(folders)[A].outcome == "interrupted"


def test_the_entries_beside_an_extra_projects_folder_count(folders, agent):
    at_work()
    register(agent.pid)
    watch_too(folders, "claude", (Path.home() / ".claude").rename(Path.home() / "other") / "projects")
    assert listed(folders)[A].status == "working"


def test_a_version_without_entries_is_found_by_its_folder(folders, agent, project):
    at_work(cwd=str(project), version="2.0.30")
    at_work(B, cwd=str(project))
    assert {id: state.agent_open for id, state in listed(folders).items()} == {A: True, B: False}
    agent.kill()
    agent.wait()
    assert listed(folders)[A].outcome == "interrupted"
