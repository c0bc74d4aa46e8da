"""Living processes. Where there is a /proc it is read directly, which costs less than importing psutil."""

import os
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple

HAS_PROC = os.path.exists("/proc/self/stat")
_RUNTIMES = frozenset({"node", "nodejs", "bun"})
_OPTIONS_WITH_VALUE = frozenset({"-r", "--require", "--import", "--loader"})
_LONGEST = 1 << 16  # bytes of a command line that are read


class Process(NamedTuple):
    pid: int
    parent: int
    arguments: list[str]
    cwd: str
    started: float  # milliseconds since the epoch
    terminal: str | None


class Stat(NamedTuple):
    """What /proc/PID/stat says."""

    has_ended: bool  # though its parent has not noticed
    parent: int
    device: int  # of its terminal
    in_front: int  # the leader of the processes that get that terminal's keys, or -1
    ticks: int  # from the boot to its start, which no setting of the clock moves

    @property
    def started(self) -> float:
        """Milliseconds since the epoch. psutil knows the time of the boot only to the second."""
        booted = time.time() - time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))
        return (booted + self.ticks / os.sysconf("SC_CLK_TCK")) * 1000


def stat_of(pid: int) -> Stat | None:
    """None also where there is no /proc."""
    with suppress(OSError, IndexError):
        fields = _read(f"/proc/{pid}/stat").rpartition(b")")[2].split()
        return Stat(fields[0] in (b"Z", b"X"), *(int(fields[at]) for at in (1, 4, 5, 19)))
    return None


def processes(wanted: Callable[[list[str]], bool], among: Iterable[int] | None = None) -> list[Process]:
    """Those whose arguments are `wanted`. A zombie has none, and another user's process hides its folder."""
    return _from_proc(wanted, among) if HAS_PROC else _from_psutil(wanted, among)


def children_of(pid: int) -> list[Process]:
    if HAS_PROC:
        children: list[bytes] = []
        for thread in _names(f"/proc/{pid}/task"):  # each lists only those that it started
            with suppress(OSError):
                children += _read(f"/proc/{pid}/task/{thread}/children").split()
        return processes(bool, map(int, children))
    import psutil

    with suppress(psutil.Error):
        return processes(bool, [child.pid for child in psutil.Process(pid).children()])
    return []


def open_files(pid: int) -> list[str]:
    paths = []
    if HAS_PROC:
        for name in _names(f"/proc/{pid}/fd"):
            with suppress(OSError):
                paths.append(os.readlink(f"/proc/{pid}/fd/{name}"))
        return paths
    import psutil

    with suppress(psutil.Error, OSError, ValueError):
        return [file.path for file in psutil.Process(pid).open_files()]
    return []


def is_alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except (OSError, OverflowError) as error:
        return pid > 0 and isinstance(error, PermissionError)
    return pid > 0  # the others name groups


def command_of(arguments: list[str]) -> list[str]:
    """The arguments from the program on, which for node is the script that it runs."""
    if not arguments or os.path.basename(arguments[0]) not in _RUNTIMES:
        return arguments
    for at, word in enumerate(arguments[1:], 1):
        if not word.startswith("-") and arguments[at - 1] not in _OPTIONS_WITH_VALUE:
            return arguments[at:]
    return []


def _from_proc(wanted: Callable[[list[str]], bool], among: Iterable[int] | None) -> list[Process]:
    found = []
    for pid in map(int, filter(str.isdecimal, os.listdir("/proc"))) if among is None else among:
        try:
            line = _read(f"/proc/{pid}/cmdline").rstrip(b"\0 ")  # a process that renames itself pads the name
            if line and wanted(arguments := os.fsdecode(line).split("\0")) and (stat := stat_of(pid)):
                cwd = os.readlink(f"/proc/{pid}/cwd").removesuffix(" (deleted)")
                found.append(Process(pid, stat.parent, arguments, cwd, stat.started, _terminal(pid)))
        except OSError:  # it has just ended
            continue
    return found


def _from_psutil(wanted: Callable[[list[str]], bool], among: Iterable[int] | None) -> list[Process]:
    import psutil

    found = []
    for pid in psutil.pids() if among is None else among:
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if (arguments := [word for word in process.cmdline() if word]) and wanted(arguments):
                started = process.create_time() * 1000
                found.append(
                    Process(pid, process.ppid(), arguments, process.cwd(), started, process.terminal())
                )
    return found


def _terminal(pid: int) -> str | None:
    with suppress(OSError):
        if (path := os.readlink(f"/proc/{pid}/fd/1")).startswith(("/dev/pts/", "/dev/tty")):
            return path
    return None


def _names(folder: str) -> list[str]:
    with suppress(OSError):
        return os.listdir(folder)
    return []


def _read(path: str) -> bytes:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        return os.read(descriptor, _LONGEST)
    finally:
        os.close(descriptor)
