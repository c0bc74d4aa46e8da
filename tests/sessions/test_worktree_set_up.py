"""The command that sets a new worktree up."""

import os
import signal
from pathlib import Path

import pytest

from tests.support.repositories import commit, write
from tests.support.rig import HANG, MODEL, WAIT_FOR_GO, is_gone, until, written_pid
from zsx.core.commands import Interrupt, Prompt
from zsx.sessions.workers.locks import holder
from zsx.sessions.worktrees.making import create_in_worktree

HANG_ONCE = f"echo >> runs; [ -e pid ] || {{ {HANG}; }}"


@pytest.fixture
def tree(rig, project, need):
    need("git")
    commit(project, {"src/a": "one\n", ".gitignore": ".env\n"})
    rig.session = create_in_worktree(rig.sessions, project / "src", MODEL, "auto", "Tidy")
    return Path(rig.sessions.runtime(rig.session).worktree.path)


def test_it_runs_once_at_the_top_before_the_first_request(rig, project, tree):
    write(project, {".env": "SECRET=1"})
    command = f'cp "$ZSX_REPOSITORY/.env" . && echo "$ZSX_BRANCH" | tee -a runs; {WAIT_FOR_GO}'
    rig.configure(worktrees={"setup": "exit 1", "repositories": {"~/../project": {"setup": command}}})
    rig.script("Done.")
    rig.send(Prompt("Go"))
    rig.wait(lambda state: "zsx/tidy" in state.live.job_output.values())
    assert rig.requests == []
    (tree / "go").touch()
    assert rig.settle().outcome == rig.turn("More", "Done.").outcome == "success"
    assert ((tree / ".env").read_text(), (tree / "runs").read_text()) == ("SECRET=1", "zsx/tidy\n")


def test_after_a_failure_the_next_prompt_goes_on_and_the_model_hears_why(rig, tree):
    rig.configure(worktrees={"setup": "echo >> runs; seq 50; echo no such $((6*7)); exit 3"})
    state = rig.turn("Paint it red")
    assert state.outcome == "failed" and "status 3" in state.outcome_detail
    assert "50\n  no such 42\nYour prompt is kept" in state.outcome_detail
    assert rig.turn("Go on", "Done.").outcome == "success" and (tree / "runs").read_text() == "\n"
    assert all(words in str(rig.requests[0].body) for words in ("Paint it red", "no such 42", "Go on"))


def test_one_that_takes_too_long_is_ended_and_a_changed_one_is_run(rig, tree):
    rig.configure(worktrees={"setup": "sleep 300", "setup_timeout": 0.05})
    state = rig.turn("Go")
    assert "took over 0.05 s" in state.outcome_detail and not state.running_jobs
    rig.configure(worktrees={"setup": "touch mended", "setup_timeout": 60})
    assert rig.turn("Again", "Done.").outcome == "success" and (tree / "mended").exists()


def test_one_that_is_cancelled_starts_again(rig, tree):
    rig.configure(worktrees={"setup": HANG_ONCE})
    rig.send(Prompt("Go"))
    pid = written_pid(tree / "pid")
    rig.send(Interrupt())
    assert rig.settle().outcome == "cancelled" and is_gone(pid)
    assert rig.turn("Again", "Done.").outcome == "success" and (tree / "runs").read_text() == "\n\n"


def test_one_that_outlives_its_worker_is_stopped_before_it_starts_again(rig, tree):
    rig.configure(worktrees={"setup": HANG_ONCE})
    rig.zsx("send", rig.session, "Go")
    pid = written_pid(tree / "pid")
    until(lambda: rig.sessions.runtime(rig.session).jobs)
    os.kill(holder(rig.folders, rig.session), signal.SIGKILL)
    until(lambda: rig.sessions.runtime(rig.session).orphans)
    assert rig.turn("Again", "Done.").outcome == "success"
    assert is_gone(pid) and (tree / "runs").read_text() == "\n\n"
