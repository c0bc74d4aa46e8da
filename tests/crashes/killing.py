"""Starting real processes, killing them at random moments, and counting where the kills landed."""

import fcntl
import multiprocessing
import os
import random
import signal
import sqlite3
import struct
import termios
import time
from collections import Counter
from contextlib import closing, suppress

import psutil
import pytest

from tests.crashes import preloaded
from tests.support.rig import until

KILLS = int(os.environ.get("ZSX_TEST_KILLS", 40))
SEED = os.environ.get("ZSX_TEST_SEED", "0")
PERCENT = {
    "worker": 20,
    "run": 15,
    "app": 10,
    "app --no-detach": 15,
    "bulk indexer": 7.5,
    "search indexer": 7.5,
}
PERCENT |= {"rewind": 10, "app in a rewind": 5, "migration": 7.5, "app in a migration": 2.5}
# A kill that lands there is checked like any other, and then tried again.
OUTSIDE = "outside its work"
landed = Counter()  # by victim and phase
_BATCH = 25  # kills in one home
_WAL_WRITE_LOCK = 120  # the byte of the -shm file
_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload([preloaded.__name__])


class Batch:
    def __init__(self, victim, number, kills):
        self.victim, self.number, self._left = victim, number, kills
        self.random = random.Random(f"{SEED} {victim} {number}")

    def __iter__(self):
        """Until enough kills have landed inside the victim's work."""
        for attempt in range(10 * self._left + 100):
            if not self._left:
                return
            yield attempt
        raise AssertionError(f"the kills of the {self.victim} keep missing")

    def strike(self, pid, is_due, spread_s, look):
        """Kill it up to `spread_s` after `is_due`. It is stopped first, so that `look` can name its phase."""
        deadline, phase = time.monotonic() + 60, None
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(pid)
            while not (is_due() or _is_over(process)):
                assert time.monotonic() < deadline, "the moment to kill never came"
                time.sleep(0.0005)
            time.sleep(spread_s * self.random.random() ** 2)
            process.suspend()
            until(lambda: process.status() in (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE))
            try:
                phase = None if _is_over(process) else look()
            finally:
                process.send_signal(signal.SIGKILL)
            until(lambda: _is_over(process))
        if phase:
            landed[self.victim, phase] += 1
            self._left -= phase != OUTSIDE
        return phase


def batches(*victims):
    made = []
    for victim in victims:
        kills = -int(-KILLS * PERCENT[victim] // 100)
        for number, first in enumerate(range(0, kills, _BATCH)):
            made.append(
                pytest.param(Batch(victim, number, min(_BATCH, kills - first)), id=f"{victim}-{number}")
            )
    return pytest.mark.parametrize("batch", made)


def table():
    rows = [f"{victim:<20}{phase:<32}{count:>6}" for (victim, phase), count in sorted(landed.items())]
    inside = sum(count for (_, phase), count in landed.items() if phase != OUTSIDE)
    return [*rows, f"{landed.total()} kills with seed {SEED}, {inside} of them inside the victim's work"]


class Victim:
    """A process that runs a module of zsx. It writes to the file `output`, or else has a terminal."""

    def __init__(self, cwd, *arguments, module="zsx", output=None):
        self._output, self._drawn, self._pty = output, b"", () if output else os.openpty()
        if output:
            output.write_text("")
        else:
            fcntl.ioctl(self._pty[1], termios.TIOCSWINSZ, struct.pack("4H", 30, 100, 0, 0))
            os.set_blocking(self._pty[0], False)
        start = module, list(map(str, arguments)), cwd, dict(os.environ), output or os.ttyname(self._pty[1])
        self._process = _forks.Process(target=preloaded.become, args=start)
        self._process.start()
        self.pid = self._process.pid

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        self._process.kill()
        self._process.join()
        said, status = self.said(), self._process.exitcode
        self._process.close()
        for descriptor in self._pty:
            os.close(descriptor)
        assert failure or (status in (0, -signal.SIGKILL) and "Traceback" not in said), said[-2000:]

    def said(self):
        if self._output:
            return self._output.read_text()
        with suppress(BlockingIOError):
            while True:
                self._drawn += os.read(self._pty[0], 1 << 16)
        return self._drawn.decode(errors="replace")

    def see(self, text):
        until(lambda: text in self.said(), 60)

    def type(self, text):
        os.write(self._pty[0], text.encode())


def is_being_written(database):
    """Whether another process is in a write transaction. This one must not have the database open."""
    with suppress(FileNotFoundError), database.with_name(f"{database.name}-shm").open("r+b") as memory:
        try:
            fcntl.lockf(memory, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, _WAL_WRITE_LOCK)
        except (BlockingIOError, PermissionError):
            return True
    return False


def check_integrity(*databases):
    for path in databases:
        with closing(sqlite3.connect(path)) as sql:
            assert sql.execute("PRAGMA integrity_check").fetchall() == [("ok",)], f"{path.name} is damaged"


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


def has_draft(folder):
    return any(folder.rglob(".zsx-*"))


def _is_over(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1
    except psutil.NoSuchProcess:
        return True
