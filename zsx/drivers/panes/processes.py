"""What the system says of a pane's process."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from zsx.core.driven import Pane
from zsx.sources.process_table import stat_of

_DRIFT_S = 2.0  # a start is worked out from the time of boot, which moves as the clock is corrected


def started_at(pid: int) -> float | None:
    """None once it has ended, though its parent may not have noticed."""
    with suppress(psutil.Error, OSError, ValueError, OverflowError):
        process = psutil.Process(pid)
        if pid and process.status() not in (psutil.STATUS_ZOMBIE, psutil.STATUS_DEAD):
            return process.create_time()
    return None


def is_alive(pane: Pane) -> bool:
    if (started := started_at(pane.pid)) is None:
        return False
    return abs(started - pane.process_started) <= _DRIFT_S or 0 < pane.process_ticks == ticks_of(pane.pid)


def ticks_of(pid: int) -> int:
    return stat.ticks if (stat := stat_of(pid)) else 0


def ancestors(pid: int) -> list[int]:
    """Its parent first. Empty once it has ended."""
    with suppress(psutil.Error):
        return [parent.pid for parent in psutil.Process(pid).parents()]
    return []


def _ps_field(pid: int, name: str) -> str:
    return subprocess.check_output(
        ["/bin/ps", "-o", f"{name}=", "-p", str(pid)], text=True, timeout=5
    ).strip()


def in_front_of(pid: int) -> int:
    """The leader of the processes that get its terminal's keys, or else the process itself."""
    with suppress(OSError, ValueError, subprocess.SubprocessError):
        leader = stat.in_front if (stat := stat_of(pid)) else int(_ps_field(pid, "tpgid"))
        return leader if leader > 0 else pid
    return pid


def is_inside(pane: Pane, pid: int) -> bool:
    """Whether the pane's agent has started that process."""
    return bool(pid) and pane.pid in ancestors(pid)


def runs_under(pane: Pane, first_pid: int) -> bool:
    """Whether the pane's process is alive, and is this one or descends from it."""
    return is_alive(pane) and (first_pid == pane.pid or first_pid in ancestors(pane.pid))


def terminal_of(pid: int) -> str | None:
    """psutil knows only the terminals that were there when it was first asked."""
    with suppress(OSError, subprocess.SubprocessError):
        if sys.platform == "linux":
            device = stat.device if (stat := stat_of(pid)) else 0
            path = f"/dev/pts/{os.minor(device & 0xFFFFFFFF)}"
            return path if Path(path).stat().st_rdev == device else None
        name = _ps_field(pid, "tty")
        return f"/dev/{name}" if Path("/dev", name).is_char_device() else None
    return None


@contextmanager
def opened_terminal(pid: int) -> Iterator[int | None]:
    descriptor = None
    with suppress(OSError):
        if path := terminal_of(pid):
            descriptor = os.open(path, os.O_RDONLY | os.O_NOCTTY | os.O_NONBLOCK)
    try:
        yield descriptor
    finally:
        if descriptor is not None:
            os.close(descriptor)


def size_of(pid: int) -> tuple[int, int]:
    """The columns and rows of its terminal, or zeros."""
    with suppress(OSError), opened_terminal(pid) as terminal:
        if terminal is not None:
            columns, rows = os.get_terminal_size(terminal)
            return columns, rows
    return 0, 0
