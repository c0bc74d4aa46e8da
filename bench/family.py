"""Every process that a program starts, detached ones too, and what they cost together."""

import ctypes
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

_PR_SET_CHILD_SUBREAPER = 36


class Family:
    """The descendants of this process that start from now on."""

    def __init__(self) -> None:
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # orphans come here, and not to init
        self._others = set(psutil.Process().children(recursive=True))

    def cpu_seconds(self) -> float:
        """One that has ended still counts: it is a zombie until `end`, or its parent has its time."""
        return self._sum(lambda process: sum(process.cpu_times()[:4]))

    def thread_nanoseconds(self) -> dict[Path, int]:
        """The ticks of `cpu_seconds` are too coarse for an idle program."""
        times = {}
        for process in self._members():
            for path in Path(f"/proc/{process.pid}/task").glob("*/schedstat"):
                with suppress(OSError):
                    times[path] = int(path.read_text().split()[0])
        return times

    def megabytes(self, kind: str = "pss") -> float:
        return self._sum(lambda process: getattr(process.memory_full_info(), kind)) / 1e6

    def end(self) -> None:
        while members := self._members():
            for process in members:
                with suppress(psutil.Error):
                    process.kill()
            for process in members:
                with suppress(ChildProcessError):
                    os.waitpid(process.pid, 0)

    def _members(self) -> list[psutil.Process]:
        return [each for each in psutil.Process().children(recursive=True) if each not in self._others]

    def _sum(self, measure: Callable[[psutil.Process], float]) -> float:
        total = 0.0
        for process in self._members():
            with suppress(psutil.Error):
                total += measure(process)
        return total
