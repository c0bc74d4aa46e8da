"""Jobs whose worker was killed."""

import os
import signal
import threading

import psutil
import pytest

from tests.support.model_server import Call, Say
from tests.support.rig import HANG, WAIT_FOR_GO, is_gone, until, written_pid
from zsx.core import events as ev
from zsx.core.commands import KillJob, Prompt, RunShell
from zsx.sessions.watcher import Watcher
from zsx.sessions.workers.locks import holder

pytestmark = pytest.mark.detached


def orphan(rig, command):
    rig.start()
    rig.send(RunShell(command))
    pid = written_pid(rig.project / "pid")
    os.kill(holder(rig.folders, rig.session), signal.SIGKILL)
    return rig.wait(lambda state: state.orphans)[0], pid


@pytest.mark.parametrize(
    "command",
    [
        HANG,
        "trap '' TERM; env -i sleep 300 & echo $! > pid; wait",
        "python -c 'import os, time; os.setsid(); print(os.getpid(), flush=True); time.sleep(300)' > pid & wait",
    ],
)
def test_an_orphan_is_found_and_all_of_it_can_be_stopped(rig, command):
    job, pid = orphan(rig, command)
    assert not is_gone(pid) and (rig.settle().status, rig.outcomes()) == ("failed", ["interrupted"])
    assert [each["orphaned"] for each in rig.json("show", rig.session)["jobs"]] == [True]
    rig.sessions.send(rig.session, KillJob(job.id)).wait()
    assert is_gone(pid) and is_gone(job.pid) and rig.settle().jobs[job.id].killed


def test_an_orphan_is_found_after_its_shell_has_gone(rig):
    job, pid = orphan(rig, HANG)
    os.kill(job.pid, signal.SIGKILL)
    until(lambda: is_gone(job.pid))
    assert rig.sessions.runtime(rig.session).orphans
    rig.zsx("stop", "--all")
    assert is_gone(pid)


def test_an_orphans_output_is_kept_and_its_end_is_noticed(rig, project, monkeypatch):
    monkeypatch.setattr("zsx.sessions.watcher._LOOK_FOR_ORPHANS_S", 0.05)
    job, _ = orphan(
        rig, f"echo $$ > pid; {WAIT_FOR_GO}; echo later; head -c 9000000 /dev/zero && touch whole"
    )
    watcher = Watcher(rig.sessions, rig.board, lambda: None)
    watcher.start()
    (project / "go").touch()
    rig.wait(lambda state: not state.running_jobs)
    watcher.stop()
    output = (rig.folders.job_output(rig.session) / f"{job.id}.log").read_bytes()
    assert output.startswith(b"later\n") and len(output) <= 2 << 20 and (project / "whole").exists()


def test_the_next_worker_can_read_and_stop_an_orphan(rig):
    job, pid = orphan(rig, HANG)
    state = rig.turn("go", Call("job_output", id=job.id), Call("job_kill", id=job.id), "Done.")
    assert [output.split("\n")[0] for output in rig.outputs()] == [
        f"Job {job.id} {how}." for how in ("is running", "was killed")
    ]
    assert is_gone(pid) and not state.running_jobs


def test_the_next_worker_notices_an_orphans_end(rig):
    job, pid = orphan(rig, HANG)
    rig.script(Say("Half", hold=threading.Event()))
    rig.send(Prompt("go"))
    rig.streamed("Half")
    os.kill(pid, signal.SIGKILL)
    rig.wait(lambda state: not state.jobs[job.id].running)


def test_a_reused_pid_is_never_signalled(rig):
    stranger = rig.spawn("300", program=["sleep"])
    started = psutil.Process(stranger.pid).create_time() - 0.02
    rig.start()
    rig.sessions.log.append(
        rig.session, [ev.JobStarted("j1", "old", stranger.pid, "", started), ev.JobOrphaned("j1")]
    )
    rig.sessions.send(rig.session, KillJob("j1")).wait()
    rig.sessions.shut_down([rig.session])
    job = rig.settle().jobs["j1"]
    assert (job.running, job.killed) == (False, False)
    stranger.send_signal(signal.SIGUSR1)
    assert stranger.wait() == -signal.SIGUSR1
