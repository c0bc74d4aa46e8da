"""The TCP ports on which jobs listen. A user can see those of their own processes without root."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from zsx.core.runtime import Job, SessionRuntime
from zsx.sources.process_table import HAS_PROC, open_files

Ports = tuple[int, ...]

_CLOCK_SLACK_S = 1.0  # Linux gives the time of its boot in whole seconds, and corrects it with the clock
_REPORTED_WITHIN_S = 30.0
_LISTEN = "0A"  # in /proc/net/tcp


class JobProcess(NamedTuple):
    """Pids are reused, so one is the job's only if its process began between these two times."""

    pid: int
    earliest: float
    latest: float

    @classmethod
    def of(cls, session: SessionRuntime, job: Job) -> "JobProcess | None":
        if not job.running or job.pid <= 0 or session.host:
            return None
        if began := job.process_started:
            return cls(job.pid, began - _CLOCK_SLACK_S, began + _CLOCK_SLACK_S)
        if not session.is_native:  # another agent gives only the pid, just after it has started it
            reported = job.started_at / 1000
            return cls(job.pid, reported - _REPORTED_WITHIN_S, reported + _CLOCK_SLACK_S)
        return None

    def is_there(self) -> bool:
        import psutil

        try:
            return self.earliest <= psutil.Process(self.pid).create_time() <= self.latest
        except (psutil.Error, OverflowError):
            return False


def job_processes(sessions: Iterable[SessionRuntime]) -> set[JobProcess]:
    return {it for state in sessions for job in state.running_jobs if (it := JobProcess.of(state, job))}


def listening_ports(jobs: Collection[JobProcess]) -> dict[JobProcess, Ports]:
    """One pass over the machine's processes and sockets, however many jobs there are."""
    found: dict[JobProcess, Ports] = dict.fromkeys(jobs, ())
    if living := [job for job in jobs if job.is_there()]:
        families = _families([job.pid for job in living])
        pids = {pid for family in families.values() for pid in family}
        ports = _ports_from_proc(pids) if HAS_PROC else _ports_from_psutil(pids)
        for job in living:
            found[job] = tuple(sorted({port for pid in families[job.pid] for port in ports.get(pid, ())}))
    return found


def _families(leaders: list[int]) -> dict[int, list[int]]:
    """A job leads a session of processes. Its family is that, and the sessions that it has started."""
    import psutil

    members, started_by = defaultdict(list), defaultdict(list)
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            members[session := os.getsid(pid)].append(pid)
            if session == pid and (parent := psutil.Process(pid).ppid()):
                started_by[os.getsid(parent)].append(pid)
    families = {}
    for leader in leaders:
        sessions = [leader]
        for session in sessions:
            sessions += [each for each in started_by[session] if each not in sessions]
        families[leader] = [pid for session in sessions for pid in members[session]]
    return families


def _ports_from_proc(pids: set[int]) -> dict[int, list[int]]:
    """psutil would read the kernel's tables anew for each process, at some 15 ms a time."""
    sockets = {pid: [file for file in open_files(pid) if file.startswith("socket:")] for pid in pids}
    listening = {}
    for table in ("/proc/net/tcp", "/proc/net/tcp6") if any(sockets.values()) else ():
        with suppress(OSError):
            for fields in map(str.split, Path(table).read_text().splitlines()[1:]):
                if fields[3] == _LISTEN:
                    listening[f"socket:[{fields[9]}]"] = int(fields[1].rpartition(":")[2], 16)
    return {pid: [listening[each] for each in own if each in listening] for pid, own in sockets.items()}


def _ports_from_psutil(pids: set[int]) -> dict[int, list[int]]:
    """By process: on macOS, only root may list every connection."""
    import psutil

    ports = {}
    for pid in pids:
        with suppress(psutil.Error, OSError):
            connections = psutil.Process(pid).net_connections("tcp")
            ports[pid] = [each.laddr.port for each in connections if each.status == psutil.CONN_LISTEN]
    return ports
