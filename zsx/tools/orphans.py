"""Finding and stopping a job whose worker has died. Its pid may be another process's by now."""

import os
import signal
import time
from contextlib import suppress

import psutil

from zsx.core.runtime import Job
from zsx.tools.processes import GRACE_SECONDS, JOB_VARIABLE, POLL_SECONDS, is_alive

_START_TIME_TOLERANCE_S = 0.005  # half of Linux's clock tick


def is_running(job: Job) -> bool:
    return bool(_leader(job) or _members(job))


def stop_orphan(job: Job) -> None:
    members: set[psutil.Process] = set()
    for number in (signal.SIGTERM, signal.SIGKILL):
        members |= _members(job)
        for process in members:
            with suppress(psutil.Error):
                process.send_signal(number)  # psutil checks again that it is the same process
        deadline = time.monotonic() + GRACE_SECONDS
        while any(map(is_alive, members)) and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)


def _leader(job: Job) -> psutil.Process | None:
    with suppress(psutil.Error, ValueError, OverflowError):
        process = psutil.Process(job.pid)
        is_same = abs(process.create_time() - job.process_started) < _START_TIME_TOLERANCE_S
        if job.pid > 1 and is_same and is_alive(process):
            return process
    return None


def _members(job: Job) -> set[psutil.Process]:
    """Those that carry its id in their environment, and all of its session once one is known to be there."""
    members, in_session = set(filter(None, [_leader(job)])), set()
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if os.getsid(pid) == job.pid:
                in_session.add(process)
            if process.environ().get(JOB_VARIABLE) == job.id:
                members.add(process)
    if members & in_session:
        members |= in_session
    return {process for process in members if process.pid != os.getpid() and is_alive(process)}
