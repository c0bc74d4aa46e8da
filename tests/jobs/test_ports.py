import os
import signal
import socket
import subprocess
import time
from contextlib import suppress

import psutil
import pytest

from tests.jobs.listening import listener, port_in
from zsx.core.runtime import Job, SessionRuntime
from zsx.sessions import ports
from zsx.sessions.ports import JobProcess, listening_ports


@pytest.fixture(params=["proc", "psutil"])
def run(request, project, monkeypatch):
    """Starts a command as a job is started. The way through psutil is the one that macOS takes."""
    monkeypatch.setattr(ports, "HAS_PROC", ports.HAS_PROC and request.param == "proc")
    started = []

    def run(command):
        started.append(
            shell := subprocess.Popen(["bash", "-c", command], cwd=project, start_new_session=True)
        )
        began = psutil.Process(shell.pid).create_time()
        return Job("j1", command, int(time.time() * 1000), shell.pid, "", process_started=began)

    yield run
    for shell in started:
        for child in psutil.Process(shell.pid).children(recursive=True):
            with suppress(psutil.Error):
                child.kill()
        with shell:
            os.killpg(shell.pid, signal.SIGKILL)


def ports_of(*jobs, kind="native"):
    processes = [JobProcess.of(SessionRuntime("s", kind=kind), job) for job in jobs]
    found = listening_ports([each for each in processes if each])
    return [found.get(each, ()) for each in processes]


def test_each_job_has_the_ports_of_its_own_family(run, project):
    child, adopted = listener(project, "child"), listener(project, "adopted")
    apart = listener(project, "apart", own_session=True)
    jobs = run(f"{child} & ({adopted} &); {apart} & wait"), run(listener(project, "other")), run("sleep 60")
    family = tuple(sorted(port_in(project, name) for name in ("child", "adopted", "apart")))
    other = port_in(project, "other")
    with socket.create_server(("127.0.0.1", 0)):
        assert ports_of(*jobs) == [family, (other,), ()]


def test_ipv6_counts(run, project):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("needs IPv6 on loopback")
    job, port = run(listener(project, host="::1")), port_in(project)
    assert ports_of(job) == [(port,)]


def test_a_pid_counts_only_with_the_time_that_its_process_began(run, project):
    job, port = run(listener(project)), port_in(project)
    assert ports_of(job) == [(port,)]
    job.process_started -= 5
    assert ports_of(job) == [()]

    job.process_started = 0
    assert (ports_of(job), ports_of(job, kind="watched")) == ([()], [(port,)])
    reported = job.started_at
    for job.started_at in (reported - 10_000, reported + 600_000):
        assert ports_of(job, kind="watched") == [()]
    job.started_at = reported
    for job.pid in (0, -1, 999_999_999, 1 << 70):
        assert ports_of(job, kind="watched") == [()]
