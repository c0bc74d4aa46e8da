import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from types import SimpleNamespace

import psutil
import pytest

from tests.sources.helpers import write_rows
from zsx.sources import process_table
from zsx.sources.claude import ClaudeSource
from zsx.sources.gemini import GeminiSource
from zsx.sources.gemini.projects import hash_of
from zsx.sources.guessing import presence_among
from zsx.sources.pi import PiSource
from zsx.sources.pi import presence as pi_presence
from zsx.sources.process_table import Process
from zsx.sources.source import Sought

NOBODY = 1 << 30  # above every real pid
# It says its pid, and then runs a script as a child, under the name that it is sent.
AGENT = """
echo $$
while read -r name script; do (exec -a "$name" bash "$script") <&0 & done
"""


@pytest.fixture(params=["proc", "psutil"])
def start(request, monkeypatch, project):
    if request.param == "proc" and not process_table.HAS_PROC:
        pytest.skip("there is no /proc")
    if process_table.HAS_PROC:  # only Linux gives psutil its boot time in whole seconds
        booted = time.time() - time.clock_gettime(time.CLOCK_BOOTTIME)
        monkeypatch.setattr("psutil._pslinux.boot_time", lambda: booted)
    monkeypatch.setattr(process_table, "HAS_PROC", request.param == "proc")
    started = []

    def start(name, script="agent", *more):
        (project / (more[0] if script == "--norc" else script)).write_text(AGENT)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        arguments = [name, script, *more]
        started.append(subprocess.Popen(arguments, executable="bash", cwd=project, **pipes))
        started[-1].stdout.readline()
        return started[-1]

    yield start
    for process in started:
        with suppress(OSError):
            process.communicate()


def spawn(parent, line):
    print(line, file=parent.stdin, flush=True)
    return int(parent.stdout.readline())


def just_now(id, cwd, path="", ago=0):
    now = int(time.time() * 1000) + 20 - ago
    return Sought(id, str(cwd), str(path), now, now, True)


def pids(source, *sought):
    return {id: presence.pid for id, presence in source.presence([], sought).items()}


@pytest.mark.parametrize(
    ("source", "command", "is_agent"),
    [
        (PiSource(), ["pi"], True),
        (PiSource(), ["node", "pi"], True),
        (PiSource(), ["less", "pi"], False),
        (ClaudeSource(), ["node", "--norc", "claude"], True),
        (ClaudeSource(), ["less", "claude"], False),
        (GeminiSource(), ["node", "gemini", "-y"], True),
        (GeminiSource(), ["node", "gemini", "mcp", "list"], False),
        (GeminiSource(), ["node", "server.js", "gemini"], False),
    ],
)
def test_presence_ends_with_the_process(start, project, tmp_path, source, command, is_agent):
    (link := tmp_path / "link").symlink_to(project)
    agent = start(*command)
    sought = [just_now("s", link), just_now("before", link, ago=60_000), just_now("apart", tmp_path)]
    assert pids(source, *sought) == ({"s": agent.pid} if is_agent else {})
    agent.kill()
    while psutil.Process(agent.pid).status() != psutil.STATUS_ZOMBIE:
        os.sched_yield()
    assert pids(source, *sought) == {}


def test_a_launcher_and_its_child_are_one_agent(start, project):
    launcher = start("node", "gemini")
    killed = just_now("killed", project)
    child = spawn(launcher, "node gemini")
    found = pids(GeminiSource(), killed._replace(at_work=False), just_now("own", project, ago=-900))
    assert list(found.values()) == [child]


def test_a_running_command_tells_its_session(start, project):
    agent = start("pi")
    own, killed = just_now("own", project), just_now("killed", project)
    spawn(agent, "tool agent")
    resumed = own._replace(started_at=1)
    assert pids(PiSource(), resumed, killed._replace(updated_at=killed.updated_at + 5000)) == {
        "own": agent.pid
    }


def test_a_command_that_another_thread_started_is_a_child_too(start):
    with ThreadPoolExecutor(1) as thread:
        command = thread.submit(start, "tool").result()
        assert command.pid in [child.pid for child in process_table.children_of(os.getpid())]


def test_an_idle_pi_does_not_run_a_command(start, project, tmp_path, monkeypatch):
    agent = start("pi")
    path = write_rows(tmp_path / "s.jsonl", [{"content": [{"name": "bash", "arguments": {}}]}])
    own, killed = (
        just_now("own", project)._replace(at_work=False),
        just_now("killed", project, path, ago=-900),
    )
    monkeypatch.setattr(pi_presence, "time", SimpleNamespace(time=lambda: killed.updated_at / 1000 + 60))
    assert pids(PiSource(), own, killed) == {"own": agent.pid}


def test_gemini_in_an_editor_runs_many_and_a_hash_tells_the_folder(start, project):
    agent = start("node", "gemini", "--acp")
    sought = [just_now(id, "", f"/tmp/{hash_of(str(project))}/chats/{id}.json") for id in "ab"]
    assert pids(GeminiSource(), *sought, just_now("c", "")) == {"a": agent.pid, "b": agent.pid}


def agent(number, started, *arguments, parent=0, terminal=None):
    return Process(NOBODY + number, NOBODY + parent, ["agent", *arguments], "/w", started * 1000, terminal)


def session(id, started, updated, at_work=True):
    return Sought(id, "/w", "", started * 1000, updated * 1000, at_work)


def runs(agents, sessions):
    return {id: presence.pid - NOBODY for id, presence in presence_among(agents, sessions).items()}


@pytest.mark.parametrize(
    ("agents", "sessions", "expected"),
    [
        ([agent(1, 0), agent(2, 100)], [session("a", 1, 300), session("b", 101, 200)], {"a": 1, "b": 2}),
        ([agent(1, 0)], [session("a", 1, 150), session("killed", 101, 200)], {"a": 1}),
        ([agent(2, 100)], [session("killed", 1, 300), session("b", 101, 200)], {"b": 2}),
        ([agent(1, 201)], [session("killed", 1, 200)], {}),
        ([agent(1, 201)], [session("resumed", 1, 202)], {"resumed": 1}),
        ([agent(1, 0)], [session("cleared", 1, 50, False), session("next", 60, 70)], {"next": 1}),
        (
            [agent(1, 50, "-s=long-name")],
            [session("long-name", 1, 60), session("b", 55, 70)],
            {"long-name": 1},
        ),
        ([agent(1, 0), agent(2, 1, parent=1)], [session("a", 2, 9), session("killed", 60, 70)], {"a": 2}),
        ([agent(1, 0), agent(2, 9, parent=1)], [session("a", 2, 8), session("b", 10, 11)], {"a": 1, "b": 2}),
    ],
)
def test_agents_in_one_folder(agents, sessions, expected):
    assert runs(agents, sessions) == runs(agents[::-1], sessions[::-1]) == expected


@pytest.mark.parametrize(("drawn", "expected"), [(50, "a"), (200, "b")])
def test_an_agent_whose_screen_was_still_began_no_session(tmp_path, drawn, expected):
    os.utime(terminal := write_rows(tmp_path / "terminal", []), (drawn, drawn))
    sessions = [session("a", 1, 50, False), session("b", 100, 200)]
    assert runs([agent(1, 0, terminal=str(terminal))], sessions) == {expected: 1}
