"""Whether a Codex is alive, with real processes and locks."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.sources.codex_data import A, B, T, begin, call, finish, header, save
from tests.sources.watched import listed, watch_too
from zsx.sources.codex import presence

HOLD = "import fcntl, sys; file = open(sys.argv[1], 'a'); {}; print(flush=True); sys.stdin.read()"


@contextmanager
def agent(path, *, locks=True):
    """A process named codex that has the file open. It is killed at the end."""
    program = Path.home() / "codex"
    if not program.exists():
        program.symlink_to(sys.executable)
    code = HOLD.format("fcntl.flock(file, fcntl.LOCK_EX)" if locks else "pass")
    with subprocess.Popen([program, "-S", "-c", code, path], stdin=-1, stdout=-1) as process:
        assert process.stdout.readline()
        yield
        process.kill()


def at_work(thread=A, *ending):
    rows = [header(thread[:36]), *begin(), call("c1", "exec_command", cmd="make"), *ending]
    return save(Path.home(), *rows, thread=thread, start=time.time() - T / 1000 - 60)


def lock(thread=A):
    path = Path.home() / f".codex/thread-writer-locks/{thread}.lock"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    return path


def alive(folders):
    return {id: state.status for id, state in listed(folders).items() if state.agent_open}


@pytest.mark.parametrize("has_table", [True, False])
def test_a_thread_lives_while_its_lock_is_held(folders, monkeypatch, has_table):
    if not has_table:
        monkeypatch.setattr(presence, "LOCK_TABLE", str(Path.home() / "none"))
    at_work()
    at_work(B)
    lock(B)  # left by a kill
    with agent(lock()):
        assert alive(folders) == {A: "working"}
        at_work(A, *finish())
        assert alive(folders) == {A: "idle"}
        at_work()
    assert (alive(folders), listed(folders)[A].outcome) == ({}, "interrupted")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc/locks")
def test_a_lock_that_is_only_open_is_not_held(folders):
    at_work()
    with agent(lock(), locks=False):
        assert alive(folders) == {}


@pytest.mark.parametrize("others_lock", [True, False])
def test_a_version_without_locks_keeps_its_rollout_open(folders, others_lock):
    if others_lock:
        lock(B)
    with agent(at_work(), locks=False):
        assert alive(folders) == {A: "working"}
    assert listed(folders)[A].outcome == "interrupted"


def test_a_thread_that_went_on_in_a_new_file_lives_there(folders):
    save(Path.home(), header(), *begin())
    at_work(f"{A}_{B}")
    with agent(lock()):
        assert alive(folders) == {f"{A}_{B}": "working"}


def test_the_locks_beside_an_extra_sessions_folder_count(folders):
    at_work()
    with agent(lock()):
        watch_too(folders, "codex", (Path.home() / ".codex").rename(Path.home() / "other") / "sessions")
        assert alive(folders) == {A: "working"}


def test_resuming_a_killed_thread_does_not_put_it_back_to_work(folders):
    os.utime(at_work(), (time.time() - 50,) * 2)
    with agent(lock()):
        assert alive(folders) == {A: "failed"}
